#include "engine/source/number_range.h"

#include "base/number.h"

#include <ctype.h>

enum { DOUBLE_DIGITS = 15, DECIMAL_DIGITS = 38 };

static size_t count_digits(const char *at, const char *end) {
    size_t count = 0;
    while (at + count < end && isdigit((unsigned char)at[count]))
        count++;
    return count;
}

void number_range_add(struct number_range *range, const char *plain, size_t length) {
    const char *end = plain + length, *at = plain + (length && *plain == '-');
    size_t whole = count_digits(at, end), fraction = 0;
    at += whole;
    if (at < end && *at == '.')
        at += 1 + (fraction = count_digits(at + 1, end));
    range->whole_digits = MAX(range->whole_digits, (int)whole);
    range->fraction_digits = MAX(range->fraction_digits, (int)fraction);
    range->has_exponent |= at < end;
    if (whole <= DOUBLE_DIGITS || fraction || at < end)
        return;
    int128 value;
    bool fits = whole <= DECIMAL_DIGITS && number_parse(plain, length, 0, &value);
    range->past_bigint |= !fits || value < INT64_MIN || value > INT64_MAX;
    range->past_double |= !fits || (int128)(double)value != value;
}

const char *number_range_type(struct arena *arena, const struct number_range *range) {
    bool fits = range->whole_digits + range->fraction_digits <= DECIMAL_DIGITS;
    bool is_whole = !range->fraction_digits && !range->has_exponent;
    if (is_whole && !range->past_bigint)
        return "BIGINT";
    if (is_whole)
        return fits ? "HUGEINT" : "VARCHAR";
    return range->past_double && fits && !range->has_exponent
               ? arena_printf(arena, "DECIMAL(%d,%d)", DECIMAL_DIGITS, range->fraction_digits)
               : "DOUBLE";
}
