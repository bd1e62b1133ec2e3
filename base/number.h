/* Exact numbers, as an integer and a count of decimal places. */
#pragma once

#include "base/arena.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

enum { NUMBER_TEXT_SIZE = 48 };

int128 power_of_ten(int exponent); /* up to 38 */
/* Writes value / 10^scale with all its places, and a NUL. Returns the length. */
size_t number_format(char out[NUMBER_TEXT_SIZE], int128 value, int scale);
/* As DuckDB spells one: the fewest digits that read back the same, with an exponent outside 1e-4 to 1e16. */
size_t real_format(char out[NUMBER_TEXT_SIZE], double value);
/* Reads [-]digits[.digits] times 10^scale. False for other text, for more places than scale, and on overflow. */
bool number_parse(const char *text, size_t length, int scale, int128 *value);
/* Reads a size such as 512M, 2GB or 1.5GiB; units are powers of 1024. */
bool size_parse(const char *text, size_t *bytes);
bool number_is_spelled(const char *text); /* as SQL would: a sign, digits, a point and an exponent, and nothing else */
