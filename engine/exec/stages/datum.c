#include "engine/exec/stages/datum.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

enum domain domain_of(const char *type) {
    if (type_is_exact_number(type))
        return DOMAIN_NUMBER;
    if (type_is(type, KIND_DATE) || type_is(type, KIND_TIMESTAMP))
        return DOMAIN_TIME;
    return type_is(type, KIND_VARCHAR) ? DOMAIN_TEXT : DOMAIN_NONE;
}

static bool read_time(struct cell text, int128 *microseconds) {
    static const char pattern[] = "0000-00-00 00:00:00.000000";
    enum { DATE_END = 10, MINUTE_END = 16, SECOND_END = 19 };
    int parts[7] = {0}, part = 0;
    if (text.length >= sizeof pattern || (text.length != DATE_END && text.length != MINUTE_END &&
                                          text.length != SECOND_END && text.length <= SECOND_END + 1))
        return false;
    for (size_t i = 0; i + 1 < sizeof pattern; i++) {
        char c = (char)(i < text.length ? text.text[i] : pattern[i]);
        if (pattern[i] == '0' ? c < '0' || c > '9' : c != pattern[i])
            return false;
        if (pattern[i] == '0')
            parts[part] = parts[part] * 10 + c - '0';
        else
            part++;
    }
    struct tm written = {.tm_year = parts[0] - 1900,
                         .tm_mon = parts[1] - 1,
                         .tm_mday = parts[2],
                         .tm_hour = parts[3],
                         .tm_min = parts[4],
                         .tm_sec = parts[5]};
    *microseconds = (int128)timegm(&written) * 1000000 + parts[6];
    return parts[0] && written.tm_mon == parts[1] - 1 && written.tm_mday == parts[2] && parts[3] < 24 &&
           parts[4] < 60 && parts[5] < 60;
}

bool rank_read(enum domain domain, struct cell text, int128 *rank) {
    return domain == DOMAIN_NUMBER ? number_parse(text.text, text.length, RANK_SCALE, rank)
                                   : domain == DOMAIN_TIME && read_time(text, rank);
}

struct value_type value_type_of(const char *name) {
    static const enum family families[KIND_NESTED + 1] = {
        [KIND_BOOLEAN] = FAMILY_TRUTH,      [KIND_INTEGER] = FAMILY_EXACT, [KIND_DECIMAL] = FAMILY_EXACT,
        [KIND_DOUBLE] = FAMILY_REAL,        [KIND_VARCHAR] = FAMILY_TEXT,  [KIND_DATE] = FAMILY_DATE,
        [KIND_TIMESTAMP] = FAMILY_TIMESTAMP};
    struct value_type type = {.name = name, .family = families[type_kind(name)], .most = (int128)(~(uint128)0 >> 1)};
    int bits = type.family == FAMILY_EXACT ? type_integer_bits(name) : 0;
    if (bits > 128)
        type.family = FAMILY_OPAQUE;
    else if (bits)
        type.most >>= 128 - bits;
    else if (type.family == FAMILY_EXACT)
        type.most = power_of_ten(type_precision(name)) - 1;
    else if (text_equal(name, "NULL"))
        type.family = FAMILY_NULL;
    type.scale = type.family == FAMILY_EXACT && !bits ? type_scale(name) : 0;
    type.least = *name == 'U' ? 0 : -type.most; /* the very least integer is left to DuckDB */
    return type;
}

bool datum_decode(struct datum *datum, const struct value_type *type) {
    const struct dictionary *dictionary = datum->dictionary;
    struct cell text = dictionary->texts[datum->code];
    int128 exact = 0;
    switch (type->family) {
    case FAMILY_TEXT:
        *datum = (struct datum){.kind = DATUM_TEXT, .text = text};
        return true;
    case FAMILY_REAL:
        *datum = REAL_DATUM(strtod(text.text, NULL));
        return true;
    case FAMILY_TRUTH:
        *datum = EXACT_DATUM(*text.text == 't');
        return true;
    case FAMILY_EXACT:
        if (!number_parse(text.text, text.length, type->scale, &exact))
            return false;
        *datum = EXACT_DATUM(exact);
        return true;
    case FAMILY_DATE:
    case FAMILY_TIMESTAMP:
        if (dictionary->ranks)
            *datum = EXACT_DATUM(dictionary->ranks[datum->code]);
        return dictionary->ranks;
    default:
        return false;
    }
}

int cell_compare(struct cell a, struct cell b) {
    int order = memcmp(a.text, b.text, MIN(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

int datum_compare(const struct datum *a, const struct datum *b) {
    switch (a->kind) {
    case DATUM_CODE:
        return (a->code > b->code) - (a->code < b->code);
    case DATUM_TEXT:
        return cell_compare(a->text, b->text);
    case DATUM_REAL: /* NaN is the greatest */
        return isnan(a->real) || isnan(b->real) ? !!isnan(a->real) - !!isnan(b->real)
                                                : (a->real > b->real) - (a->real < b->real);
    default:
        return (a->exact > b->exact) - (a->exact < b->exact);
    }
}

bool datum_is_same(const struct datum *a, const struct datum *b) {
    return a->kind == b->kind && (a->kind == DATUM_NULL || datum_compare(a, b) == 0);
}

uint64_t datum_hash(const struct datum *datum) {
    double real;
    switch (datum->kind) {
    case DATUM_NULL:
        return UINT64_MAX;
    case DATUM_CODE:
        return datum->code;
    case DATUM_TEXT:
        return XXH3_64bits(datum->text.text, datum->text.length);
    case DATUM_REAL:
        real = isnan(datum->real) ? 1 : datum->real + 0.0; /* which makes -0.0 zero */
        return XXH3_64bits(&real, sizeof real);
    default:
        return (uint64_t)datum->exact;
    }
}

static size_t spell_time(char room[NUMBER_TEXT_SIZE], int64_t microseconds, bool has_clock) {
    int fraction = (int)((microseconds % 1000000 + 1000000) % 1000000);
    time_t seconds = (microseconds - fraction) / 1000000;
    struct tm parts;
    gmtime_r(&seconds, &parts);
    size_t length = (size_t)snprintf(room, NUMBER_TEXT_SIZE, "%04d", parts.tm_year + 1900);
    length += strftime(room + length, NUMBER_TEXT_SIZE - length, has_clock ? "-%m-%d %H:%M:%S" : "-%m-%d", &parts);
    if (fraction)
        length += (size_t)snprintf(room + length, NUMBER_TEXT_SIZE - length, ".%06d", fraction);
    while (fraction && room[length - 1] == '0')
        length--;
    return length;
}

struct cell datum_spell(const struct datum *datum, const struct value_type *type, char room[NUMBER_TEXT_SIZE]) {
    if (datum->kind == DATUM_CODE)
        return datum->dictionary->texts[datum->code];
    if (datum->kind == DATUM_TEXT)
        return datum->text;
    if (datum->kind == DATUM_REAL)
        return (struct cell){room, real_format(room, datum->real)};
    if (datum->kind != DATUM_EXACT)
        return (struct cell){0};
    if (type->family == FAMILY_TRUTH)
        return cell_of(datum->exact ? "true" : "false");
    if (type->family != FAMILY_EXACT)
        return (struct cell){room, spell_time(room, (int64_t)datum->exact, type->family == FAMILY_TIMESTAMP)};
    size_t length = number_format(room, datum->exact, type->scale), sign = datum->exact < 0;
    if (type->scale && type->most < power_of_ten(type->scale)) /* it has no place before the point */
        memmove(room + sign, room + sign + 1, length-- - sign);
    return (struct cell){room, length};
}

/* As DuckDB does it: what a double cannot hold exactly is converted in two parts. */
double exact_to_real(int128 value, int scale) {
    int128 most = (int128)1 << DBL_MANT_DIG, unit = power_of_ten(scale);
    if (value > -most && value < most)
        return (double)(int64_t)value / (double)unit;
    int128 whole = value / unit;
    return (double)whole + (double)(value % unit) / (double)unit;
}
