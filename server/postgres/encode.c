#include "server/postgres/values.h"

#include "base/number.h"
#include "base/text.h"
#include "server/postgres/bytes.h"
#include "server/postgres/times.h"

#include <ctype.h>

static const char hex_digits[] = "0123456789abcdef";

static bool is_integer(const struct postgres_type *type) {
    return type->oid == OID_INT2 || type->oid == OID_INT4 || type->oid == OID_INT8 || type->oid == OID_OID;
}

static bool is_text(const struct postgres_type *type) {
    return type->category == 'S' || type->oid == OID_JSON;
}

struct output output_for(struct postgres_column column, const char *duckdb_type, bool is_binary) {
    const struct postgres_type *type = column.type;
    return (struct output){.column = column,
                           .is_binary = is_binary,
                           .is_json = type->oid == OID_JSON && !text_equal(duckdb_type, "JSON"),
                           .is_verbatim = !column.is_array &&
                                          (is_text(type) || (!is_binary && (is_integer(type) || type->oid == OID_UUID ||
                                                                            type->oid == OID_CHAR)))};
}

bool column_holds(struct postgres_column described, struct postgres_column actual) {
    const struct postgres_type *wide = described.type, *narrow = actual.type;
    if (described.is_array != actual.is_array)
        return false;
    if (wide->category == 'N' && narrow->category == 'N')
        return !is_integer(wide) || is_integer(narrow);
    return wide == narrow || (wide->oid == OID_TIMESTAMP && narrow->oid == OID_DATE);
}

static bool encode_integer(struct buf *out, const struct postgres_type *type, struct cell value) {
    int128 number, bound = (int128)1 << (8 * type->size - (type->oid != OID_OID));
    if (!number_parse(value.text, value.length, 0, &number) || number < -bound || number >= bound)
        return false;
    put_integer(out, (int64_t)number, (size_t)type->size);
    return true;
}

static bool encode_float(struct buf *out, const struct postgres_type *type, bool is_binary, struct cell value) {
    char text[NUMBER_TEXT_SIZE], last = value.text[value.length - 1];
    if (!is_binary) {
        if (last == 'n' || last == 'f')
            value = cell_of(last == 'n' ? "NaN" : &"-Infinity"[*value.text != '-']);
        buf_append(out, value.text, value.length);
        return true;
    }
    if (value.length >= sizeof text)
        return false;
    *(char *)mempcpy(text, value.text, value.length) = '\0';
    union {
        float single;
        double wide;
        int32_t single_bits;
        int64_t wide_bits;
    } number;
    if (type->oid == OID_FLOAT4)
        number.single = strtof(text, NULL);
    else
        number.wide = strtod(text, NULL);
    put_integer(out, type->oid == OID_FLOAT4 ? number.single_bits : number.wide_bits, (size_t)type->size);
    return true;
}

/* The four digits that start so many places after the point, or before it. */
static int numeric_group(struct cell digits, ptrdiff_t point, ptrdiff_t place) {
    int group = 0;
    for (ptrdiff_t i = place; i < place + NUMERIC_BASE_DIGITS; i++) {
        ptrdiff_t at = point + i + (i >= 0);
        group = group * 10 + (at >= 0 && at < (ptrdiff_t)digits.length ? digits.text[at] - '0' : 0);
    }
    return group;
}

static bool encode_numeric(struct buf *out, bool is_binary, struct cell value) {
    bool is_negative = *value.text == '-';
    struct cell digits = {.text = value.text + is_negative, .length = value.length - is_negative};
    if (!is_binary) {
        if (*digits.text == '.')
            buf_add(out, is_negative ? "-0" : "0");
        value = *digits.text == '.' ? digits : value;
        buf_append(out, value.text, value.length);
        return true;
    }
    const char *dot = memchr(digits.text, '.', digits.length);
    ptrdiff_t point = dot ? dot - digits.text : (ptrdiff_t)digits.length,
              scale = dot ? (ptrdiff_t)digits.length - point - 1 : 0,
              first = -((point + NUMERIC_BASE_DIGITS - 1) / NUMERIC_BASE_DIGITS),
              end = (scale + NUMERIC_BASE_DIGITS - 1) / NUMERIC_BASE_DIGITS;
    for (size_t i = 0; i < digits.length; i++)
        if (!isdigit((unsigned char)digits.text[i]) && digits.text + i != dot)
            return false;
    while (first < end && !numeric_group(digits, point, first * NUMERIC_BASE_DIGITS))
        first++;
    while (first < end && !numeric_group(digits, point, (end - 1) * NUMERIC_BASE_DIGITS))
        end--;
    put_integer(out, end - first, 2);
    put_integer(out, first < end ? -first - 1 : 0, 2);
    put_integer(out, is_negative ? NUMERIC_NEGATIVE : 0, 2);
    put_integer(out, scale, 2);
    for (ptrdiff_t i = first; i < end; i++)
        put_integer(out, numeric_group(digits, point, i * NUMERIC_BASE_DIGITS), 2);
    return end - first <= INT16_MAX;
}

static int hex_value(char digit) {
    return (int)(strchrnul(hex_digits, tolower((unsigned char)digit)) - hex_digits);
}

static void put_byte(struct buf *out, bool is_binary, int byte) {
    if (is_binary)
        buf_byte(out, (char)byte);
    else
        buf_append(out, (char[]){hex_digits[byte >> 4 & 15], hex_digits[byte & 15]}, 2);
}

/* DuckDB writes most bytes as \xAB. */
static bool encode_bytes(struct buf *out, bool is_binary, struct cell value) {
    buf_add(out, is_binary ? "" : "\\x");
    for (const char *at = value.text, *end = at + value.length; at < end;) {
        bool is_escaped = *at == '\\' && end - at >= 4;
        put_byte(out, is_binary, is_escaped ? hex_value(at[2]) << 4 | hex_value(at[3]) : (unsigned char)*at);
        at += is_escaped ? 4 : 1;
    }
    return true;
}

static bool encode_uuid(struct buf *out, struct cell value) {
    for (size_t i = 0; i + 1 < value.length; i += value.text[i] == '-' ? 1 : 2)
        if (value.text[i] != '-')
            put_byte(out, true, hex_value(value.text[i]) << 4 | hex_value(value.text[i + 1]));
    return true;
}

/* Nearly all are spelled alike by both: those of our era, to the microsecond, with the time that their type has. */
static bool is_spelled_alike(enum postgres_oid oid, struct cell value) {
    const char *dot = memchr(value.text, '.', value.length);
    return !memchr(value.text, '(', value.length) && (oid != OID_TIMESTAMP || memchr(value.text, ':', value.length)) &&
           (!dot || oid == OID_TIMESTAMPTZ || oid == OID_TIMETZ ||
            value.text + value.length - dot <= (ptrdiff_t)strlen(".123456"));
}

static bool encode_moment(struct buf *out, enum postgres_oid oid, bool is_binary, struct cell value) {
    struct moment moment;
    if (!is_binary && is_spelled_alike(oid, value)) {
        buf_append(out, value.text, value.length);
        return true;
    }
    if (!moment_read(value, oid, &moment))
        return false;
    int128 instant = (int128)moment.days * MICROSECONDS_A_DAY + moment.microseconds -
                     (oid == OID_TIMESTAMPTZ ? moment.offset * INT64_C(1000000) : 0);
    if (!is_binary)
        moment_write(out, moment, oid, false);
    else if (oid == OID_DATE)
        put_integer(out, moment.infinity ? INT32_MAX * (int64_t)moment.infinity - (moment.infinity < 0) : moment.days,
                    4);
    else
        put_integer(out, moment.infinity ? INT64_MAX * moment.infinity - (moment.infinity < 0) : (int64_t)instant, 8);
    if (is_binary && oid == OID_TIMETZ)
        put_integer(out, -moment.offset, 4);
    return oid == OID_DATE ? moment.days > INT32_MIN : instant > INT64_MIN;
}

static bool encode_interval(struct buf *out, bool is_binary, struct cell value) {
    struct interval interval;
    if (!interval_read(value, &interval))
        return false;
    if (!is_binary) {
        interval_write(out, interval);
        return true;
    }
    put_integer(out, interval.microseconds, 8);
    put_integer(out, interval.days, 4);
    put_integer(out, interval.months, 4);
    return true;
}

static bool encode_plain(struct buf *out, const struct postgres_type *type, bool is_binary, struct cell value) {
    if (type->oid == OID_BYTEA)
        return encode_bytes(out, is_binary, value);
    if (type->oid == OID_CHAR && is_binary) {
        buf_append(out, value.length ? value.text : "", 1);
        return true;
    }
    if (is_text(type) || (!is_binary && (is_integer(type) || type->oid == OID_UUID || type->oid == OID_CHAR))) {
        buf_append(out, value.text, value.length);
        return true;
    }
    if (!value.length)
        return false;
    switch (type->oid) {
    case OID_BOOL:
        buf_byte(out, (is_binary ? "\0\1" : "ft")[*value.text == 't']);
        return true;
    case OID_FLOAT4:
    case OID_FLOAT8:
        return encode_float(out, type, is_binary, value);
    case OID_NUMERIC:
        return encode_numeric(out, is_binary, value);
    case OID_UUID:
        return encode_uuid(out, value);
    case OID_INTERVAL:
        return encode_interval(out, is_binary, value);
    default:
        return type->category == 'D' ? encode_moment(out, type->oid, is_binary, value)
                                     : is_integer(type) && encode_integer(out, type, value);
    }
}

/* From [1, NULL, 'a, b']. Only in quotes does a backslash escape. */
static struct cell take_item(struct byte_reader *list, struct buf *unquoted) {
    if (*list->at != '\'') {
        const char *comma = memchr(list->at, ',', list->left);
        size_t length = comma ? (size_t)(comma - list->at) : list->left;
        const char *text = take_bytes(list, length);
        return length == strlen("NULL") && memcmp(text, "NULL", length) == 0
                   ? (struct cell){0}
                   : (struct cell){.text = text, .length = length};
    }
    buf_truncate(unquoted, 0);
    take_bytes(list, 1);
    for (const char *at; (at = take_bytes(list, 1)) && *at != '\'';)
        buf_append(unquoted, *at == '\\' && list->left ? take_bytes(list, 1) : at, 1);
    return (struct cell){.text = buf_text(unquoted), .length = unquoted->len};
}

static void put_quoted(struct buf *out, const struct buf *item) {
    const char *text = buf_text(item);
    bool needs_quotes = !item->len || strcspn(text, "{},\"\\ \t\r\n\v\f") < item->len || name_equal(text, "NULL");
    buf_add(out, needs_quotes ? "\"" : "");
    for (size_t i = 0; i < item->len; i++) {
        buf_add(out, text[i] == '"' || text[i] == '\\' ? "\\" : "");
        buf_byte(out, text[i]);
    }
    buf_add(out, needs_quotes ? "\"" : "");
}

static bool put_item(struct buf *out, const struct output *output, struct cell item, struct buf *encoded) {
    buf_truncate(encoded, 0);
    if (item.text && !encode_plain(encoded, output->column.type, output->is_binary, item))
        return false;
    if (output->is_binary) {
        put_integer(out, item.text ? (int64_t)encoded->len : -1, 4);
        buf_append(out, buf_text(encoded), encoded->len);
    } else if (item.text) {
        put_quoted(out, encoded);
    } else {
        buf_add(out, "NULL");
    }
    return true;
}

static bool encode_array(struct buf *out, const struct output *output, struct cell value) {
    enum { HAS_NULLS_AT = 4, COUNT_AT = 12 };
    if (value.length < strlen("[]"))
        return false;
    struct byte_reader list = {.at = value.text + 1, .left = value.length - 2};
    struct buf unquoted = {0}, encoded = {0};
    size_t start = out->len;
    int64_t head[] = {list.left > 0, false, output->column.type->oid, 0, 1},
            count = 0; /* the last two are its one dimension's */
    for (size_t i = 0; output->is_binary && i < COUNT_OF(head) - (list.left ? 0 : 2); i++)
        put_integer(out, head[i], 4);
    buf_add(out, output->is_binary ? "" : "{");
    bool ok = true;
    while (ok && list.left) {
        struct cell item = take_item(&list, &unquoted);
        buf_add(out, count++ && !output->is_binary ? "," : "");
        ok =
            put_item(out, output, item, &encoded) && (!list.left || take_bytes(&list, strlen(", "))) && !list.is_broken;
        if (output->is_binary)
            store_integer(out->bytes + start + COUNT_AT, count, 4);
        if (output->is_binary && !item.text)
            store_integer(out->bytes + start + HAS_NULLS_AT, true, 4);
    }
    buf_add(out, output->is_binary ? "" : "}");
    buf_free(&unquoted);
    buf_free(&encoded);
    return ok;
}

bool value_encode(struct buf *out, const struct output *output, struct cell value) {
    return output->column.is_array ? encode_array(out, output, value)
                                   : encode_plain(out, output->column.type, output->is_binary, value);
}
