#include "engine/source/spellings.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define NARROW_SPACE "\xE2\x80\xAF"
#define MINUS_SIGN "\xE2\x88\x92"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
enum { LONGEST_AMOUNT = 96 };

char *trim_spaces(char *text) {
    while (isspace((unsigned char)*text) || text_starts(text, NO_BREAK_SPACE))
        text += *text == NO_BREAK_SPACE[0] ? 2 : 1;
    for (size_t length = strlen(text);
         length && (isspace((unsigned char)text[length - 1]) || text_ends(text, NO_BREAK_SPACE));)
        text[length -= isspace((unsigned char)text[length - 1]) ? 1 : 2] = '\0';
    return text;
}

size_t space_length(const char *at) {
    if (*at == ' ')
        return 1;
    if (text_starts(at, NO_BREAK_SPACE))
        return 2;
    return text_starts(at, NARROW_SPACE) ? 3 : 0;
}

/* A plain space only counts where there are decimals, since telephone numbers have such groups too. */
static size_t group_mark_length(const char *at, char point, unsigned rules) {
    static const char *const marks[] = {"'", "\xE2\x80\x99", NO_BREAK_SPACE, NARROW_SPACE};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_starts(at, marks[i]))
            return strlen(marks[i]);
    return *at == (point == '.' ? ',' : '.') || (*at == ' ' && (strchr(at, point) || (rules & RULE_REQUESTED)));
}

/* In India, all groups but the last have two digits. */
static size_t group_length(const char *at, size_t mark, unsigned rules) {
    size_t digits = strspn(at + mark, DIGITS);
    bool is_indian = digits == 2 && *at == ',' && at[3] == ',' && (rules & RULE_REQUESTED);
    return digits == 3 || is_indian ? digits : 0;
}

/* Accountants write a negative as (1) or 1-. Gives what must follow its digits. */
static const char *closing_of(const char *number) {
    if (*number == '(')
        return ")";
    return *number != '-' && text_ends(number, "-") ? "-" : "";
}

static bool respell_number(const char *at, char point, unsigned rules, struct buf *plain) {
    const char *closing = closing_of(at);
    size_t sign = text_starts(at, MINUS_SIGN) ? 3 : *at == '-' || *at == '(', digits = strspn(at + sign, DIGITS);
    buf_add(plain, sign || *closing ? "-" : "");
    at += sign;
    if (at[0] == '0' && digits > 1 && !(rules & RULE_REQUESTED)) /* a code, whose zeros matter */
        return false;
    bool may_group = digits && digits <= 3 && at[0] != '0', any = digits;
    buf_append(plain, at, digits);
    at += digits;
    for (size_t mark;
         may_group && *at && (mark = group_mark_length(at, point, rules)) && (digits = group_length(at, mark, rules));
         at += mark + digits)
        buf_append(plain, at + mark, digits);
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

/* ISO 4217's, and RMB. */
static const char currency_codes[] =
    "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF "
    "CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK "
    "HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL "
    "MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB "
    "RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH "
    "UGX USD UYU UZS VES VND VUV WST XAF XCD XOF XPF YER ZAR ZMW ZWG";

static size_t currency_length(const char *at) {
    static const char *const signs[] = {"$",  "€",   "£",  "¥",   "￥", "₹",   "₩",   "₽", "₺",
                                        "₪",  "₫",   "₴",  "₦",   "₱",  "฿",   "元",  "円",  "zł",
                                        "Kč", "kr.", "kr", "Fr.", "Ft", "lei", "Rs.", "Rs",  "Rp"};
    size_t capitals = strspn(at, CAPITALS);
    if (capitals && capitals <= 3 && at[capitals] == '$') /* US$, R$ */
        return capitals + 1;
    if (capitals == 3 && name_listed((char[]){at[0], at[1], at[2], '\0'}, currency_codes))
        return capitals;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts(at, signs[i]))
            return strlen(signs[i]);
    return 0;
}

/* Where a currency may stand: before the digits or after them, with only signs, brackets and spaces between. */
static const char *find_currency(const char *value) {
    const char *last_digit = NULL, *at = value + strspn(value, "(+- ");
    at += text_starts(at, MINUS_SIGN) ? strlen(MINUS_SIGN) : 0;
    if (currency_length(at))
        return at;
    for (; *at; at++)
        last_digit = isdigit((unsigned char)*at) ? at : last_digit;
    at = last_digit ? last_digit + 1 + strspn(last_digit + 1, ")-") : at;
    at += space_length(at);
    return currency_length(at) ? at : NULL;
}

void amount_currency(const char *value, struct buf *currency) {
    const char *at = find_currency(value);
    buf_truncate(currency, 0);
    if (at)
        buf_append(currency, at, currency_length(at));
}

/* Copies an amount without its currency, plus sign, and the spaces that are not between digits. */
static void strip_amount(const char *value, const char *currency, char *bare) {
    for (const char *at = value, *start = bare; *at;) {
        size_t space = space_length(at);
        bool is_inside = bare > start && isdigit((unsigned char)bare[-1]) && isdigit((unsigned char)at[space]);
        if (at == currency)
            at += currency_length(at);
        else if (space && !is_inside)
            at += space;
        else if (*at == '+' && bare == start)
            at++;
        else
            *bare++ = *at++;
    }
    *bare = '\0';
}

/* As text, so that no digit is lost. */
static bool divide_by_100(struct buf *plain, size_t start) {
    start += plain->bytes[start] == '-';
    size_t whole = strspn(plain->bytes + start, DIGITS);
    char digits[LONGEST_AMOUNT + 4];
    if (strpbrk(plain->bytes + start, "eE"))
        return false;
    const char *fraction = plain->bytes + start + whole;
    snprintf(digits, sizeof digits, "00%.*s%s", (int)whole, plain->bytes + start, fraction + (*fraction == '.'));
    size_t zeros = MIN(strspn(digits, "0"), whole);
    buf_truncate(plain, start);
    buf_printf(plain, "%s%.*s.%s", zeros == whole ? "0" : "", (int)(whole - zeros), digits + zeros, digits + whole);
    return true;
}

static unsigned respell_amount(const char *value, char point, unsigned rules, struct buf *plain) {
    char bare[LONGEST_AMOUNT];
    size_t start = plain->len;
    if (strlen(value) >= sizeof bare)
        return respell_number(value, point, rules, plain);
    const char *currency = find_currency(value);
    strip_amount(value, currency, bare);
    bool is_percentage = !currency && text_ends(bare, "%");
    bare[strlen(bare) - is_percentage] = '\0';
    if (!respell_number(bare, point, rules, plain) || (is_percentage && !divide_by_100(plain, start)))
        return 0;
    bool implies_point = currency && (*currency == '$' || text_starts(currency, "£") || text_starts(currency, "¥") ||
                                      text_starts(currency, "₹") || text_starts(currency, "US"));
    return IS_SPELLED | (implies_point ? IMPLIES_POINT : 0);
}

unsigned respell(enum spelling spelling, const char *value, const struct spelling_rules *rules, struct buf *plain) {
    size_t before = plain->len;
    char point = spelling == DECIMAL_POINT ? '.' : ',';
    unsigned traits;
    if (!(spelling & NUMBERS))
        traits = respell_time(spelling, value, rules, plain);
    else if (rules->flags & RULE_REQUESTED)
        traits = respell_amount(value, point, rules->flags, plain);
    else
        traits = respell_number(value, point, rules->flags, plain);
    if (!traits)
        buf_truncate(plain, before);
    return traits;
}
