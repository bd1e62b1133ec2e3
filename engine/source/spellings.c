#include "engine/source/spellings.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xC2\xA0"

char *trim_spaces(char *text) {
    while (isspace((unsigned char)*text) || text_starts(text, NO_BREAK_SPACE))
        text += *text == NO_BREAK_SPACE[0] ? 2 : 1;
    for (size_t length = strlen(text);
         length && (isspace((unsigned char)text[length - 1]) || text_ends(text, NO_BREAK_SPACE));)
        text[length -= isspace((unsigned char)text[length - 1]) ? 1 : 2] = '\0';
    return text;
}

/* A plain space only counts where there are decimals, since telephone numbers have such groups too. */
static size_t group_mark_length(const char *at, char point) {
    static const char *const marks[] = {"'", "\xE2\x80\x99", NO_BREAK_SPACE, "\xE2\x80\xAF"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_starts(at, marks[i]))
            return strlen(marks[i]);
    return *at == (point == '.' ? ',' : '.') || (*at == ' ' && strchr(at, point));
}

static bool respell_number(const char *at, char point, struct buf *plain) {
    const char *closing = *at == '('                         ? ")"
                          : *at != '-' && text_ends(at, "-") ? "-"
                                                             : ""; /* as accountants write negatives */
    size_t sign = text_starts(at, "\xE2\x88\x92") ? 3 : *at == '-' || *at == '(', digits = strspn(at + sign, DIGITS);
    buf_add(plain, sign || *closing ? "-" : "");
    at += sign;
    if (at[0] == '0' && digits > 1) /* a code, whose zeros matter */
        return false;
    bool may_group = digits && digits <= 3 && at[0] != '0', any = digits;
    buf_append(plain, at, digits);
    at += digits;
    for (size_t mark; may_group && *at && (mark = group_mark_length(at, point)) && strspn(at + mark, DIGITS) == 3;
         at += mark + 3)
        buf_append(plain, at + mark, 3);
    if (*at == point && (digits = strspn(at + 1, DIGITS))) {
        buf_byte(plain, '.');
        buf_append(plain, at + 1, digits);
        at += 1 + digits;
        any = true;
    }
    if (*closing)
        return any && text_equal(at, closing);
    const char *exponent = *at == 'e' || *at == 'E' ? at + 1 + (at[1] == '+' || at[1] == '-') : NULL;
    buf_add(plain, at);
    return any && (!*at || (exponent && *exponent && !exponent[strspn(exponent, DIGITS)]));
}

static bool add_date(const struct tm *time, struct buf *plain) {
    struct tm normal = {.tm_year = time->tm_year, .tm_mon = time->tm_mon, .tm_mday = time->tm_mday};
    timegm(&normal);
    buf_printf(plain, "%04d-%02d-%02d", time->tm_year + 1900, time->tm_mon + 1, time->tm_mday);
    return normal.tm_mday == time->tm_mday && time->tm_year + 1900 >= 1000;
}

static bool add_time(const char *text, struct buf *plain) {
    static const char *const patterns[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct tm time = {0};
        const char *rest = strptime(text, patterns[i], &time);
        if (rest && !rest[strspn(rest, DIGITS ".+-:Z")]) { /* a fraction and a zone stay as they are */
            buf_printf(plain, " %02d:%02d:%02d%s", time.tm_hour, time.tm_min, time.tm_sec, rest);
            return true;
        }
    }
    return false;
}

static bool respell_by(const char *value, const char *pattern, bool has_time, struct buf *plain) {
    struct tm time = {.tm_mday = 1};
    size_t before = plain->len;
    const char *rest = pattern ? strptime(value, pattern, &time) : NULL;
    bool ok =
        rest && add_date(&time, plain) && (!*rest || (!has_time && strchr(" T,", *rest) && add_time(rest + 1, plain)));
    if (ok && has_time)
        buf_printf(plain, " %02d:%02d:%02d", time.tm_hour, time.tm_min, time.tm_sec);
    if (!ok)
        buf_truncate(plain, before);
    return ok;
}

static bool respell_date(enum spelling spelling, const char *value, const struct csv_options *options,
                         struct buf *plain) {
    static const struct {
        const char *pattern;
        unsigned spellings;
    } forms[] = {
        {"%Y-%m-%d", DAY_FIRST | MONTH_FIRST},
        {"%Y/%m/%d", DAY_FIRST | MONTH_FIRST},
        {"%Y.%m.%d", DAY_FIRST | MONTH_FIRST},
        {"%d.%m.%Y", DAY_FIRST | MONTH_FIRST},
        {"%d %b %Y", DAY_FIRST | MONTH_FIRST},
        {"%d-%b-%Y", DAY_FIRST | MONTH_FIRST},
        {"%b %d, %Y", DAY_FIRST | MONTH_FIRST},
        {"%b %d %Y", DAY_FIRST | MONTH_FIRST},
        {"%d/%m/%Y", DAY_FIRST},
        {"%d-%m-%Y", DAY_FIRST},
        {"%m/%d/%Y", MONTH_FIRST},
        {"%m-%d-%Y", MONTH_FIRST},
        {"%d/%m/%y", SHORT_YEAR},
        {"%m/%d/%y", SHORT_YEAR},
        {"%d.%m.%y", SHORT_YEAR},
        {"%d-%b-%y", SHORT_YEAR},
        {"%d-%m-%y", SHORT_YEAR},
        {"%m-%d-%y", SHORT_YEAR},
        {"%y-%m-%d", SHORT_YEAR},
    };
    if (spelling == SHORT_YEAR && strchr(value, '.') && strspn(value, DIGITS ".") != strlen("31.01.24")) /* a version */
        return false;
    if (spelling != SHORT_YEAR && (respell_by(value, options->timestamp_format, true, plain) ||
                                   respell_by(value, options->date_format, false, plain)))
        return true;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if ((forms[i].spellings & spelling) && respell_by(value, forms[i].pattern, false, plain))
            return true;
    return false;
}

bool respell(enum spelling spelling, const char *value, const struct csv_options *options, struct buf *plain) {
    size_t before = plain->len;
    bool ok = spelling & (DECIMAL_POINT | DECIMAL_COMMA)
                  ? respell_number(value, spelling == DECIMAL_POINT ? '.' : ',', plain)
                  : respell_date(spelling, value, options, plain);
    if (!ok)
        buf_truncate(plain, before);
    return ok;
}
