#include "base/number.h"

#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int128 power_of_ten(int exponent) {
    static const int64_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};
    int128 power = 1;
    for (; exponent >= (int)COUNT_OF(powers); exponent -= (int)COUNT_OF(powers))
        power *= INT64_C(10000000000);
    return power * powers[MAX(exponent, 0)];
}

/* The digits are written from the end, two at a time. */
size_t number_format(char out[NUMBER_TEXT_SIZE], int128 value, int scale) {
    char digits[NUMBER_TEXT_SIZE], *end = digits + sizeof digits, *first = end, *at = out;
    uint128 wide = value < 0 ? -(uint128)value : (uint128)value;
    for (; wide > UINT64_MAX; wide /= 10)
        *--first = (char)('0' + wide % 10);
    for (uint64_t rest = (uint64_t)wide; rest; rest /= 100) {
        unsigned pair = rest % 100;
        *--first = (char)('0' + pair % 10);
        *--first = (char)('0' + pair / 10);
    }
    first += first < end && *first == '0';
    while (end - first <= scale)
        *--first = '0';
    if (value < 0)
        *at++ = '-';
    at = mempcpy(at, first, (size_t)(end - first - scale));
    if (scale) {
        *at++ = '.';
        at = mempcpy(at, end - scale, (size_t)scale);
    }
    *at = '\0';
    return (size_t)(at - out);
}

/* Above a power of two the steps are twice as long, so digits that read back may lie there, and not be the nearest. */
static size_t real_format_slowly(char out[NUMBER_TEXT_SIZE], double value) {
    if (!isfinite(value))
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%s%s", signbit(value) ? "-" : "", isnan(value) ? "nan" : "inf");
    int exponent, digits = fabs(value) < DBL_MIN ? 1 : DBL_DIG;
    long double shown = value, middle = fabs(frexp(value, &exponent)) == 0.5 ? shown * (1 + 0x1p-55L) : shown;
    while (snprintf(out, NUMBER_TEXT_SIZE, "%.*Le", digits - 1, shown) && digits < DBL_DECIMAL_DIG &&
           strtod(out, NULL) != value) {
        digits += shown == middle;
        shown = shown == middle ? value : middle;
    }
    const char *mark = strchr(out, 'e');
    exponent = (int)strtol(mark + 1, NULL, 10);
    for (const char *last = mark - 1; *last == '0' && digits > 1; last--)
        digits--;
    if (exponent < -4 || exponent >= 16)
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%.*Le", digits - 1, shown);
    return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%.*Lf", MAX(digits - 1 - exponent, 1), shown);
}

/* A value of a usual size is mantissa / 2^shift, so 128 bits tell exactly whether some digits lie within half a step.
 */
size_t real_format(char out[NUMBER_TEXT_SIZE], double value) {
    static const double least_with[] = {1e-4, 1e-3, 1e-2, 1e-1, 1,    1e1,  1e2,  1e3,  1e4, 1e5,
                                        1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14};
    double size = fabs(value);
    int exponent, places = DBL_DIG + 4;
    for (size_t i = 0; i < COUNT_OF(least_with) && size >= least_with[i]; i++)
        places--;
    if (!(size >= 1e-4 && size < 1e14))
        return real_format_slowly(out, value);
    uint64_t mantissa = (uint64_t)ldexp(frexp(size, &exponent), DBL_MANT_DIG);
    unsigned shift = (unsigned)(DBL_MANT_DIG - exponent);
    bool has_even_steps = mantissa & (mantissa - 1); /* below a power of two they are half as long */
    for (int tries = 0; tries <= DBL_DECIMAL_DIG - DBL_DIG; tries++, places++) {
        uint128 step = (uint128)power_of_ten(places), exact = mantissa * step, half = (uint128)1 << (shift - 1);
        uint64_t digits = (uint64_t)((exact + half) >> shift);
        uint128 back = (uint128)digits << shift, error = back > exact ? back - exact : exact - back;
        if (error == half || 2 * error == step || (error && !has_even_steps))
            break;
        if (2 * error > step)
            continue;
        for (; places > 1 && digits % 10 == 0; places--)
            digits /= 10;
        return number_format(out, value < 0 ? -(int128)digits : (int128)digits, places);
    }
    return real_format_slowly(out, value);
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
