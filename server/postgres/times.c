#include "server/postgres/times.h"

#include "server/postgres/bytes.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

enum { EPOCH_2000 = 946684800, SECONDS_A_DAY = 86400, MILLION = 1000000, MOST_DIGITS = 10 };

static bool take_text(struct byte_reader *reader, const char *text) {
    size_t length = strlen(text);
    return reader->left >= length && memcmp(reader->at, text, length) == 0 && take_bytes(reader, length);
}

static bool is_at_digit(const struct byte_reader *reader) {
    return reader->left && isdigit((unsigned char)*reader->at);
}

static int64_t take_digits(struct byte_reader *reader, int most) {
    int64_t value = 0;
    reader->is_broken |= !is_at_digit(reader);
    for (; most && !reader->is_broken && is_at_digit(reader); most--)
        value = value * 10 + (*take_bytes(reader, 1) - '0');
    return value;
}

/* HH:MM[:SS[.FFFFFF]] in microseconds, with hours up to `most_hours`. */
static int64_t take_clock(struct byte_reader *reader, int64_t most_hours) {
    int64_t hours = take_digits(reader, MOST_DIGITS), minutes = take_text(reader, ":") ? take_digits(reader, 2) : -1,
            seconds = take_text(reader, ":") ? take_digits(reader, 2) : 0, fraction = 0;
    if (take_text(reader, "."))
        for (int64_t unit = MILLION / 10; is_at_digit(reader); unit /= 10)
            fraction += take_digits(reader, 1) * unit;
    reader->is_broken |= hours > most_hours || minutes < 0 || minutes > 59 || seconds > 59;
    return reader->is_broken ? 0 : ((hours * 60 + minutes) * 60 + seconds) * MILLION + fraction;
}

static void take_offset(struct byte_reader *reader, struct moment *moment) {
    bool is_west = take_text(reader, "-") || take_text(reader, " -");
    moment->has_offset = is_west || take_text(reader, "+") || take_text(reader, " +");
    for (int unit = 3600; moment->has_offset && unit && (unit == 3600 || take_text(reader, ":") || is_at_digit(reader));
         unit /= 60)
        moment->offset += (int)take_digits(reader, 2) * (is_west ? -unit : unit);
    moment->has_offset |= take_text(reader, "Z");
}

static bool read_dated(struct byte_reader *reader, struct moment *moment) {
    int year = (int)take_digits(reader, 7), month = take_text(reader, "-") ? (int)take_digits(reader, 2) : 0,
        day = take_text(reader, "-") ? (int)take_digits(reader, 2) : 0;
    bool is_bc = take_text(reader, " (BC)");
    if (!reader->is_broken && reader->left > 1 && isdigit((unsigned char)reader->at[1]) &&
        (take_text(reader, " ") || take_text(reader, "T")))
        moment->microseconds = take_clock(reader, 23);
    take_offset(reader, moment);
    is_bc |= take_text(reader, " BC");
    if (!moment->has_offset)
        take_offset(reader, moment);
    struct tm date = {.tm_year = (is_bc ? 1 - year : year) - 1900, .tm_mon = month - 1, .tm_mday = day};
    moment->days = (timegm(&date) - EPOCH_2000) / SECONDS_A_DAY;
    return year && date.tm_mon == month - 1 && date.tm_mday == day;
}

bool moment_read(struct cell text, enum postgres_oid oid, struct moment *moment) {
    struct byte_reader reader = {.at = text.text, .left = text.length};
    *moment = (struct moment){0};
    if (oid == OID_TIME || oid == OID_TIMETZ) {
        moment->microseconds = take_clock(&reader, 24);
        take_offset(&reader, moment);
    } else if (take_text(&reader, "infinity") || take_text(&reader, "-infinity")) {
        moment->infinity = *text.text == '-' ? -1 : 1;
    } else if (!read_dated(&reader, moment)) {
        return false;
    }
    return is_read_whole(&reader);
}

static void write_clock(struct buf *out, uint64_t microseconds) {
    uint64_t seconds = microseconds / MILLION;
    buf_printf(out, "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64, seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (!(microseconds % MILLION))
        return;
    buf_printf(out, ".%06" PRIu64, microseconds % MILLION);
    while (out->bytes[out->len - 1] == '0')
        buf_truncate(out, out->len - 1);
}

static void write_offset(struct buf *out, int offset) {
    int64_t size = llabs(offset);
    buf_printf(out, "%c%02" PRId64, offset < 0 ? '-' : '+', size / 3600);
    if (size % 3600)
        buf_printf(out, ":%02" PRId64, size / 60 % 60);
    if (size % 60)
        buf_printf(out, ":%02" PRId64, size % 60);
}

void moment_write(struct buf *out, struct moment moment, enum postgres_oid oid, bool for_duckdb) {
    if (moment.infinity) {
        buf_add(out, moment.infinity < 0 ? "-infinity" : "infinity");
        return;
    }
    struct tm date = {0};
    gmtime_r(&(time_t){EPOCH_2000 + moment.days * SECONDS_A_DAY}, &date);
    int year = date.tm_year + 1900;
    if (oid != OID_TIME && oid != OID_TIMETZ)
        buf_printf(out, "%04d-%02d-%02d%s%s", year > 0 ? year : 1 - year, date.tm_mon + 1, date.tm_mday,
                   year <= 0 && for_duckdb ? " (BC)" : "", oid == OID_DATE ? "" : " ");
    if (oid != OID_DATE)
        write_clock(out, (uint64_t)moment.microseconds);
    if (moment.has_offset && (oid == OID_TIMESTAMPTZ || oid == OID_TIMETZ))
        write_offset(out, moment.offset);
    if (year <= 0 && !for_duckdb)
        buf_add(out, " BC");
}

bool interval_read(struct cell text, struct interval *interval) {
    struct byte_reader reader = {.at = text.text, .left = text.length};
    *interval = (struct interval){0};
    do {
        int64_t sign = take_text(&reader, "-") ? -1 : 1;
        struct byte_reader before = reader;
        int64_t count = sign * take_digits(&reader, MOST_DIGITS);
        if (take_text(&reader, " year")) {
            interval->months += 12 * count;
        } else if (take_text(&reader, " month")) {
            interval->months += count;
        } else if (take_text(&reader, " day")) {
            interval->days += count;
        } else {
            reader = before;
            interval->microseconds = sign * take_clock(&reader, INT64_MAX / 3600 / MILLION - 1);
        }
        take_text(&reader, "s");
    } while (take_text(&reader, " "));
    return is_read_whole(&reader);
}

void interval_write(struct buf *out, struct interval interval) {
    const struct {
        int64_t count;
        const char *unit;
    } parts[] = {{interval.months / 12, "year"}, {interval.months % 12, "mon"}, {interval.days, "day"}};
    const char *gap = "", *plus = ""; /* a part that follows a negative one shows its sign */
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].count)
            continue;
        buf_printf(out, "%s%s%" PRId64 " %s%s", gap, parts[i].count > 0 ? plus : "", parts[i].count, parts[i].unit,
                   parts[i].count == 1 ? "" : "s");
        gap = " ";
        plus = parts[i].count < 0 ? "+" : "";
    }
    if (!interval.microseconds && *gap)
        return;
    buf_printf(out, "%s%s", gap, interval.microseconds < 0 ? "-" : plus);
    write_clock(out, (uint64_t)llabs(interval.microseconds));
}
