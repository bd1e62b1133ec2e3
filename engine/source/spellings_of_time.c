/* Dates, times of day and zones. */
#include "engine/source/spellings.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
enum { LONGEST_TEXT = 128, HOUR = 3600 };

struct slice_of_text {
    const char *start;
    size_t length;
};

struct moment {
    struct tm time;
    struct slice_of_text fraction; /* its digits */
    struct slice_of_text zone;     /* as written */
    int offset;                    /* in seconds east of UTC */
    bool has_time, has_offset, zone_by_format, misread;
    bool year_is_whole; /* so 0001 is no year cut short */
};

static bool read_digits(const char **at, int count, int most, int *number) {
    *number = 0;
    for (int i = 0; i < count; i++) {
        if (!isdigit((unsigned char)(*at)[i]))
            return false;
        *number = *number * 10 + (*at)[i] - '0';
    }
    *at += count;
    return *number <= most;
}

/* +01, +1, +0100 or +01:00. NULL if there is none. */
static const char *read_offset(const char *at, int *offset) {
    int sign = *at == '-' ? -1 : 1, hours, minutes = 0;
    if (*at != '+' && *at != '-')
        return NULL;
    at++;
    if (!read_digits(&at, strspn(at, DIGITS) == 1 ? 1 : 2, 15, &hours))
        return NULL;
    at += *at == ':' && isdigit((unsigned char)at[1]);
    if (isdigit((unsigned char)*at) && !read_digits(&at, 2, 59, &minutes))
        return NULL;
    *offset = sign * (hours * HOUR + minutes * 60);
    return at;
}

static bool is_region(const char *name) {
    char area[16];
    snprintf(area, sizeof area, "%.*s", (int)MIN(strcspn(name, "/"), sizeof area - 1), name);
    return name[strlen(area)] == '/' &&
           name_listed(area, "Africa America Antarctica Asia Atlantic Australia Europe Indian Pacific US Etc");
}

/* The abbreviations are those of RFC 5322, and others that have one meaning. NULL if there is no zone. */
static const char *read_zone(const char *at, struct moment *moment) {
    static const struct {
        const char *names;
        int hours;
    } zones[] = {{"Z UT UTC GMT WET", 0}, {"CET WEST", 1}, {"CEST EET", 2}, {"EEST", 3}, {"JST KST", 9}, {"EDT", -4},
                 {"EST CDT", -5},         {"CST MDT", -6}, {"MST PDT", -7}, {"PST", -8}};
    char name[8];
    size_t letters = strspn(at, LETTERS);
    const char *end = letters ? NULL : read_offset(at, &moment->offset);
    snprintf(name, sizeof name, "%.*s", (int)MIN(letters, sizeof name - 1), at);
    for (size_t i = 0; letters && !end && i < COUNT_OF(zones); i++) {
        if (!name_listed(name, zones[i].names))
            continue;
        moment->offset = zones[i].hours * HOUR;
        end = zones[i].hours ? NULL : read_offset(at + letters, &moment->offset); /* GMT+1 */
        end = end ? end : at + letters;
    }
    moment->has_offset = end;
    if (!end && letters && (moment->zone_by_format || is_region(at)))
        end = at + strspn(at, LETTERS DIGITS "/_+-");
    moment->zone = (struct slice_of_text){.start = at, .length = end ? (size_t)(end - at) : 0};
    return end;
}

/* What follows a date: 14:07, 2:07:05.250 PM, 14:07:05 -0500 and so on, to the end of the text. */
static bool read_time(const char *at, struct moment *moment) {
    struct tm *time = &moment->time;
    at += *at == ',' || *at == 'T' || *at == ':';
    at += text_starts(at, " at ") ? strlen(" at ") : strspn(at, " ");
    if (!read_digits(&at, at[0] && at[1] == ':' ? 1 : 2, 23, &time->tm_hour) || *at++ != ':' ||
        !read_digits(&at, 2, 59, &time->tm_min))
        return false;
    if (*at == ':') {
        at++;
        if (!read_digits(&at, 2, 59, &time->tm_sec))
            return false;
        if ((*at == '.' || *at == ',') && isdigit((unsigned char)at[1])) {
            moment->fraction = (struct slice_of_text){.start = at + 1, .length = strspn(at + 1, DIGITS)};
            at += 1 + moment->fraction.length;
        }
    }
    const char *next = at + space_length(at);
    if (strspn(next, LETTERS) == 2 && strchr("AaPp", next[0]) && strchr("Mm", next[1])) {
        if (!time->tm_hour || time->tm_hour > 12)
            return false;
        time->tm_hour = time->tm_hour % 12 + (strchr("Pp", next[0]) ? 12 : 0);
        at = next + 2;
    }
    if (*at && !(at = read_zone(at + space_length(at), moment)))
        return false;
    moment->has_time = true;
    bool is_comment = moment->has_offset && *at == ' ' && /* "+0100 CET", "GMT+0100 (Central European Time)" */
                      (!at[1 + strspn(at + 1, LETTERS)] || (at[1] == '(' && text_ends(at, ")")));
    return !*at || is_comment;
}

/* One of the directives that strptime(3) lacks or drops. NULL if the text does not fit it. */
static const char *read_directive(char letter, const char *at, struct moment *moment) {
    if (letter == 'f') {
        moment->fraction = (struct slice_of_text){.start = at, .length = strspn(at, DIGITS)};
        return moment->fraction.length ? at + moment->fraction.length : NULL;
    }
    moment->zone_by_format = true;
    if (letter != 's' && moment->has_offset) /* %z %Z */
        return letter == 'Z' ? at + strspn(at, LETTERS) : read_offset(at, &moment->offset);
    if (letter != 's')
        return read_zone(at + strspn(at, " "), moment);
    char *end;
    struct tm local;
    time_t seconds = strtoll(at, &end, 10);
    moment->zone = (struct slice_of_text){.start = "Z", .length = 1};
    moment->has_offset = true;
    moment->misread = localtime_r(&seconds, &local) && local.tm_gmtoff;
    return end > at && gmtime_r(&seconds, &moment->time) ? end : NULL;
}

static const char *find_directive(const char *pattern) {
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
        if (strchr("fzZs", pattern[1]))
            return pattern;
    return NULL;
}

/* Gives the rest of the value, or NULL. Our own directives are cut out, so that one strptime() sees all the others:
 * %p needs its %I. */
static const char *read_by_pattern(const char *value, const char *pattern, struct moment *moment) {
    char values[2 * LONGEST_TEXT] = "", patterns[2 * LONGEST_TEXT] = "", piece[LONGEST_TEXT];
    *moment = (struct moment){.time.tm_mday = 1};
    if (!find_directive(pattern))
        return strptime(value, pattern, &moment->time);
    if (strlen(value) >= LONGEST_TEXT || strlen(pattern) >= LONGEST_TEXT)
        return NULL;
    for (const char *directive = pattern; directive && value; pattern = directive ? directive + 2 : NULL) {
        directive = find_directive(pattern);
        snprintf(piece, sizeof piece, "%.*s", (int)(directive ? (size_t)(directive - pattern) : strlen(pattern)),
                 pattern);
        const char *end = strptime(value, piece, &(struct tm){0});
        if (!end)
            return NULL;
        snprintf(values + strlen(values), sizeof values - strlen(values), "%.*s|", (int)(end - value), value);
        snprintf(patterns + strlen(patterns), sizeof patterns - strlen(patterns), "%s|", piece);
        value = directive ? read_directive(directive[1], end, moment) : end;
    }
    return value && strptime(values, patterns, &moment->time) ? value : NULL;
}

static bool add_date(const struct moment *moment, struct buf *plain) {
    const struct tm *time = &moment->time;
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = time->tm_year + 1900;
    bool leaps = time->tm_mon == 1 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    buf_printf(plain, "%04d-%02d-%02d", year, time->tm_mon + 1, time->tm_mday);
    return year >= (moment->year_is_whole ? 1 : 1000) && year <= 9999 && time->tm_mon >= 0 && time->tm_mon < 12 &&
           time->tm_mday > 0 && time->tm_mday <= days[time->tm_mon] + leaps;
}

static void add_zone(const struct moment *moment, struct buf *plain) {
    struct slice_of_text zone = moment->zone;
    int minutes = abs(moment->offset) / 60;
    if (!moment->has_offset)
        buf_printf(plain, " %.*s", (int)zone.length, zone.start);
    else if (*zone.start == 'Z' || (strchr("+-", *zone.start) && strspn(zone.start + 1, DIGITS) % 2 == 0))
        buf_append(plain, zone.start, zone.length);
    else
        buf_printf(plain, "%c%02d:%02d", moment->offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

/* DuckDB drops an offset when it casts to a type without a zone, so for one of those the offset becomes +00. */
static unsigned add_moment(struct moment moment, unsigned rules, struct buf *plain) {
    size_t start = plain->len;
    if (!add_date(&moment, plain))
        return 0;
    if (!moment.has_time)
        return IS_SPELLED | LACKS_ZONE;
    bool to_utc = (rules & RULE_TO_UTC) || (moment.zone_by_format && !(rules & RULE_FORMAT_2));
    unsigned traits = IS_SPELLED | HAS_TIME | (moment.zone.length ? 0 : LACKS_ZONE);
    if (moment.zone.length) {
        traits |= moment.zone_by_format ? HAS_FORMATS_ZONE : HAS_ZONE;
        traits |= !moment.has_offset && (to_utc || !is_region(moment.zone.start)) ? LACKS_OFFSET : 0;
        traits |= (to_utc ? moment.offset || moment.misread : moment.zone_by_format) ? WAS_MISREAD : 0;
    }
    if (to_utc && moment.offset) {
        moment.time.tm_sec -= moment.offset;
        timegm(&moment.time);
        moment.zone = (struct slice_of_text){.start = "Z", .length = 1};
        buf_truncate(plain, start);
        add_date(&moment, plain);
    }
    buf_printf(plain, " %02d:%02d:%02d", moment.time.tm_hour, moment.time.tm_min, moment.time.tm_sec);
    if (moment.fraction.length)
        buf_printf(plain, ".%.*s", (int)moment.fraction.length, moment.fraction.start);
    if (moment.zone.length)
        add_zone(&moment, plain);
    return traits;
}

/* Format 1 hands a fraction and a zone to DuckDB as they are, and lets it choose the type. */
static unsigned add_time_of_format_1(const char *text, struct buf *plain) {
    static const char *const patterns[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct tm time = {0};
        const char *rest = strptime(text, patterns[i], &time);
        if (rest && !rest[strspn(rest, DIGITS ".+-:Z")]) {
            buf_printf(plain, " %02d:%02d:%02d%s", time.tm_hour, time.tm_min, time.tm_sec, rest);
            return IS_SPELLED | HAS_TIME | (strpbrk(rest, "+-Z") ? HAS_ZONE : 0);
        }
    }
    return 0;
}

static unsigned respell_by(const char *value, const char *pattern, bool has_time, unsigned rules, struct buf *plain) {
    struct moment moment;
    size_t before = plain->len;
    const char *rest = pattern ? read_by_pattern(value, pattern, &moment) : NULL;
    unsigned traits = 0;
    moment.year_is_whole = rest && (rules & RULE_FORMAT_2) && text_equal(pattern, "%Y-%m-%d") &&
                           strspn(value, DIGITS "-") >= strlen("0001-01-01") && strspn(value, DIGITS) == 4;
    if (rest && !*rest) {
        moment.has_time = has_time;
        traits = add_moment(moment, rules, plain);
    } else if (rest && !has_time && (rules & RULE_FORMAT_2)) {
        traits = strchr(" T,:", *rest) && read_time(rest, &moment) ? add_moment(moment, rules, plain) : 0;
    } else if (rest && !has_time) {
        traits = strchr(" T,", *rest) && add_date(&moment, plain) ? add_time_of_format_1(rest + 1, plain) : 0;
    }
    if (!traits)
        buf_truncate(plain, before);
    return traits;
}

unsigned respell_time(enum spelling spelling, const char *value, const struct spelling_rules *rules,
                      struct buf *plain) {
    static const struct {
        const char *pattern;
        unsigned spellings, needs; /* the second is of rules */
    } forms[] = {
        {"%Y-%m-%d", DATES, 0},
        {"%Y/%m/%d", DATES, 0},
        {"%Y.%m.%d", DATES, 0},
        {"%d.%m.%Y", DATES, 0},
        {"%d %b %Y", DATES, 0},
        {"%d-%b-%Y", DATES, 0},
        {"%b %d, %Y", DATES, 0},
        {"%b %d %Y", DATES, 0},
        {"%d/%m/%Y", DAY_FIRST, 0},
        {"%d-%m-%Y", DAY_FIRST, 0},
        {"%m/%d/%Y", MONTH_FIRST, 0},
        {"%m-%d-%Y", MONTH_FIRST, 0},
        {"%d/%b/%Y", DATES, RULE_FORMAT_2},
        {"%a, %d %b %Y", DATES, RULE_FORMAT_2},
        {"%a, %b %d, %Y", DATES, RULE_FORMAT_2},
        {"%a %b %d %Y", DATES, RULE_FORMAT_2},
        {"%a %b %d %H:%M:%S %Y", DATES, RULE_FORMAT_2},
        {"%a %b %d %H:%M:%S %z %Y", DATES, RULE_FORMAT_2},
        {"%Y%m%dT%H%M%S", DATES, RULE_FORMAT_2},
        {"%Y%m%dT%H%M%S%z", DATES, RULE_FORMAT_2},
        {"%Y%m%d", DATES, RULE_REQUESTED},
        {"%d/%m/%y", SHORT_YEAR, 0},
        {"%m/%d/%y", SHORT_YEAR, 0},
        {"%d.%m.%y", SHORT_YEAR, 0},
        {"%d-%b-%y", SHORT_YEAR, 0},
        {"%d-%m-%y", SHORT_YEAR, 0},
        {"%m-%d-%y", SHORT_YEAR, 0},
        {"%y-%m-%d", SHORT_YEAR, 0},
    };
    unsigned traits = 0;
    if (spelling == SHORT_YEAR && strchr(value, '.') && strspn(value, DIGITS ".") != strlen("31.01.24")) /* a version */
        return 0;
    if (spelling != SHORT_YEAR && !(traits = respell_by(value, rules->timestamp_format, true, rules->flags, plain)))
        traits = respell_by(value, rules->date_format, false, rules->flags, plain);
    for (size_t i = 0; !traits && i < COUNT_OF(forms); i++) {
        const char *pattern = forms[i].pattern;
        bool lacks_digits = text_starts(pattern, "%Y%m") && strspn(value, DIGITS) != strlen("20240131");
        if (!(forms[i].spellings & spelling) || (forms[i].needs & ~rules->flags) || lacks_digits)
            continue;
        traits = respell_by(value, pattern, strstr(pattern, "%H"), rules->flags, plain);
        if (traits & LACKS_OFFSET && traits & HAS_FORMATS_ZONE) /* nobody said that the word is a zone */
            return 0;
    }
    return traits;
}
