#include "base/number.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int128 power_of_ten(int exponent) {
    int128 power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

size_t number_format(char out[NUMBER_TEXT_SIZE], int128 value, int scale) {
    char reversed[NUMBER_TEXT_SIZE];
    int count = 0;
    uint128 wide = value < 0 ? -(uint128)value : (uint128)value;
    for (; wide > UINT64_MAX; wide /= 10)
        reversed[count++] = (char)('0' + wide % 10);
    for (uint64_t rest = (uint64_t)wide; rest || count <= scale; rest /= 10)
        reversed[count++] = (char)('0' + rest % 10);
    char *end = out;
    if (value < 0)
        *end++ = '-';
    while (count > 0) {
        if (count == scale)
            *end++ = '.';
        *end++ = reversed[--count];
    }
    *end = '\0';
    return (size_t)(end - out);
}

static bool append_digit(int128 *value, int digit) {
    static const int128 most = (int128)(~(uint128)0 >> 1);
    if (*value > most / 10 || (*value == most / 10 && digit > most % 10))
        return false;
    *value = *value * 10 + digit;
    return true;
}

bool number_parse(const char *text, size_t length, int scale, int128 *value) {
    bool negative = length && text[0] == '-', past_point = false, any_digit = false;
    *value = 0;
    for (size_t i = negative; i < length; i++) {
        if (text[i] == '.' && !past_point)
            past_point = true;
        else if (isdigit((unsigned char)text[i]) && (!past_point || scale-- > 0) && append_digit(value, text[i] - '0'))
            any_digit = true;
        else
            return false;
    }
    while (scale-- > 0)
        if (!append_digit(value, 0))
            return false;
    *value = negative ? -*value : *value;
    return any_digit;
}

bool size_parse(const char *text, size_t *bytes) {
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1024) << 10 * (unit - units));
        rest++;
    }
    *bytes = size >= 1 && size < 1e18 ? (size_t)size : 0;
    return *bytes && (!*rest || name_equal(rest, "B") || (unit && name_equal(rest, "iB")));
}

bool number_is_spelled(const char *text) {
    static const char digits[] = "0123456789";
    const char *at = text + (*text == '-' || *text == '+');
    size_t whole = strspn(at, digits), point = at[whole] == '.', places = strspn(at + whole + point, digits);
    at += whole + point + places;
    if ((*at == 'e' || *at == 'E') && at[1]) {
        at += 1 + ((at[1] == '-' || at[1] == '+') && at[2]);
        at += strspn(at, digits);
    }
    return whole + places > 0 && !*at;
}
