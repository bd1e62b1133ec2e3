#include "server/postgres/values.h"

#include "base/number.h"
#include "base/text.h"
#include "server/postgres/bytes.h"
#include "server/postgres/times.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_NUMERIC_DIGITS = 400 };

/* Text goes as a plain literal and a number as its digits, so that each is matched as it would be if it were written
 * in the SQL. */
static struct parameter parameter_for(struct postgres_column column) {
    struct parameter parameter = {.is_list = column.is_array};
    switch (column.type ? column.type->oid : OID_TEXT) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_OID:
    case OID_NUMERIC:
        parameter.type = PARAMETER_NUMBER;
        break;
    case OID_BOOL:
        parameter.type = PARAMETER_BOOLEAN;
        break;
    case OID_DATE:
        parameter.type = PARAMETER_DATE;
        break;
    case OID_TIMESTAMP:
        parameter.type = PARAMETER_TIMESTAMP;
        break;
    case OID_TIMESTAMPTZ:
        parameter.type = PARAMETER_TIMESTAMPTZ;
        break;
    default:
        parameter.cast_to =
            column.type && !text_equal(column.type->duckdb_name, "VARCHAR") ? column.type->duckdb_name : NULL;
    }
    return parameter;
}

struct parameter value_stand_in(struct postgres_column column) {
    return (struct parameter){.cast_to = column.type->oid == OID_INT2 ? "INTEGER" : column.type->duckdb_name,
                              .is_list = column.is_array};
}

static bool decode_float(struct buf *out, struct byte_reader *in, size_t size) {
    union {
        int64_t wide_bits;
        int32_t single_bits;
        float single;
        double wide;
    } number = {.wide_bits = take_integer(in, size)};
    if (size == sizeof(float))
        number.single_bits = (int32_t)number.wide_bits;
    buf_printf(out, "%.17g", size == sizeof(float) ? number.single : number.wide);
    return true;
}

static bool decode_numeric(struct buf *out, struct byte_reader *in) {
    int64_t count = take_integer(in, 2), weight = take_integer(in, 2), sign = take_integer(in, 2),
            scale = take_integer(in, 2);
    if (count < 0 || (sign != 0 && sign != NUMERIC_NEGATIVE) || scale < 0 || scale > MOST_NUMERIC_DIGITS ||
        llabs(weight) * NUMERIC_BASE_DIGITS > MOST_NUMERIC_DIGITS)
        return false;
    buf_add(out, sign ? "-" : "");
    size_t start = out->len, point = start;
    for (int64_t place = MAX(weight, 0);
         place > weight - count || place * NUMERIC_BASE_DIGITS > -scale - NUMERIC_BASE_DIGITS; place--) {
        int64_t group = place <= weight && place > weight - count ? take_integer(in, 2) : 0;
        if (group < 0 || group > 9999 || in->is_broken)
            return false;
        buf_printf(out, "%s%0*" PRId64, place == -1 ? "." : "", out->len == start ? 1 : NUMERIC_BASE_DIGITS, group);
        point = place ? point : out->len;
    }
    buf_truncate(out, MIN(out->len, point + (size_t)scale + (scale > 0)));
    return true;
}

static bool decode_moment(struct buf *out, struct byte_reader *in, enum postgres_oid oid) {
    struct moment moment = {.has_offset = true};
    int64_t value = take_integer(in, oid == OID_DATE ? 4 : 8), greatest = oid == OID_DATE ? INT32_MAX : INT64_MAX;
    bool is_a_clock = oid == OID_TIME || oid == OID_TIMETZ;
    moment.infinity = (value == greatest) - (value == -greatest - 1);
    if (oid == OID_DATE) {
        moment.days = value;
    } else {
        moment.microseconds =
            is_a_clock ? value : (value % MICROSECONDS_A_DAY + MICROSECONDS_A_DAY) % MICROSECONDS_A_DAY;
        moment.days = is_a_clock ? 0 : value / MICROSECONDS_A_DAY - (value % MICROSECONDS_A_DAY < 0);
    }
    if (oid == OID_TIMETZ)
        moment.offset = (int)-(take_integer(in, 4) % (MICROSECONDS_A_DAY / 1000000));
    moment_write(out, moment, oid, true);
    return !is_a_clock || (value >= 0 && value <= MICROSECONDS_A_DAY);
}

static bool decode_binary(struct buf *out, const struct postgres_type *type, struct byte_reader *in) {
    int64_t number;
    switch (type->oid) {
    case OID_BOOL:
        buf_add(out, take_integer(in, 1) ? "true" : "false");
        return true;
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_OID:
        number = take_integer(in, (size_t)type->size);
        buf_printf(out, "%" PRId64, type->oid == OID_OID ? (uint32_t)number : number);
        return true;
    case OID_FLOAT4:
    case OID_FLOAT8:
        return decode_float(out, in, (size_t)type->size);
    case OID_NUMERIC:
        return decode_numeric(out, in);
    case OID_BYTEA:
    case OID_UUID:
        for (size_t count = type->size > 0 ? (size_t)type->size : in->left; count; count--)
            buf_printf(out, "%s%02X", type->oid == OID_BYTEA ? "\\x" : "", (unsigned char)take_integer(in, 1));
        return true;
    case OID_INTERVAL:
        number = take_integer(in, 8);
        buf_printf(out, "%" PRId64 " microseconds", number);
        buf_printf(out, " %" PRId64 " days", take_integer(in, 4));
        buf_printf(out, " %" PRId64 " months", take_integer(in, 4));
        return true;
    default:
        if (type->category == 'D')
            return decode_moment(out, in, type->oid);
        if (type->oid == OID_JSONB && take_integer(in, 1) != 1)
            return false;
        buf_append(out, in->at, in->left);
        return take_bytes(in, in->left);
    }
}

/* \x and hex digits; or bytes, where a backslash is doubled or comes before three octal digits. */
static bool decode_bytes(struct buf *out, const char *text) {
    bool is_hex = text_starts(text, "\\x");
    for (const char *at = text + (is_hex ? 2 : 0); *at;) {
        size_t octal = *at == '\\' ? strspn(at + 1, "01234567") : 0;
        if (is_hex ? !isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1])
                   : *at == '\\' && at[1] != '\\' && octal < 3)
            return false;
        if (is_hex)
            buf_printf(out, "\\x%.2s", at);
        else
            buf_printf(out, "\\x%02X",
                       (unsigned char)(octal ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at));
        at += is_hex ? 2 : 1 + (*at == '\\') + (octal ? 2 : 0);
    }
    return true;
}

/* What is not understood here is left for the engine to judge. */
static bool decode_text(struct buf *out, const struct postgres_type *type, const char *text) {
    struct moment moment;
    if (type->oid == OID_BYTEA)
        return decode_bytes(out, text);
    if (type->category == 'D' && moment_read(cell_of(text), type->oid, &moment)) {
        moment_write(out, moment, type->oid, true);
    } else if (type->oid == OID_BOOL && name_listed(text, "t true y yes on 1 f false n no off 0")) {
        buf_add(out, name_listed(text, "t true y yes on 1") ? "true" : "false");
    } else if (type->oid == OID_INTERVAL) {
        for (const char *at = text; *at; at++)
            buf_append(out, at, *at != '+');
    } else {
        buf_add(out, text);
    }
    return type->category != 'D' || !text_ends(buf_text(out), " BC"); /* DuckDB would pass over that */
}

/* With an exponent, a numeric would be read as a double. */
static const char *without_exponent(struct arena *arena, const char *number) {
    const char *mark = strpbrk(number, "eE");
    if (!mark || !number_is_spelled(number))
        return number;
    const char *start = number + (*number == '-' || *number == '+');
    long exponent = strtol(mark + 1, NULL, 10), point = (long)strcspn(start, ".eE");
    if (exponent > MOST_NUMERIC_DIGITS || exponent < -MOST_NUMERIC_DIGITS)
        return number;
    const char *digits =
        text_join(arena, text_split(arena, arena_slice(arena, start, (size_t)(mark - start)), "."), "");
    struct buf out = {.arena = arena};
    buf_add(&out, *number == '-' ? "-" : "");
    point += exponent;
    for (long i = MIN(point - 1, 0), count = (long)strlen(digits); i < MAX(count, point); i++) {
        buf_add(&out, i == point ? "." : "");
        buf_byte(&out, (char)(i >= 0 && i < count ? digits[i] : '0'));
    }
    return buf_text(&out);
}

static const char *decode_plain(struct arena *arena, const struct postgres_type *type, bool is_binary,
                                struct cell bytes) {
    struct buf out = {.arena = arena};
    struct byte_reader in = {.at = bytes.text, .left = bytes.length};
    bool ok = is_binary ? decode_binary(&out, type, &in) && is_read_whole(&in)
                        : !memchr(bytes.text, '\0', bytes.length) &&
                              decode_text(&out, type, arena_slice(arena, bytes.text, bytes.length));
    if (!ok || strlen(buf_text(&out)) != out.len)
        return NULL;
    return type->oid == OID_NUMERIC ? without_exponent(arena, buf_text(&out)) : buf_text(&out);
}

static bool decode_binary_array(struct arena *arena, const struct postgres_type *type, struct cell bytes,
                                strings *items) {
    struct byte_reader in = {.at = bytes.text, .left = bytes.length};
    int64_t dimensions = take_integer(&in, 4), count = 0;
    take_bytes(&in, 8); /* whether it has NULLs, and its items' type */
    if (dimensions) {
        count = take_integer(&in, 4);
        take_integer(&in, 4);
    }
    for (; dimensions == 1 && count > 0 && !in.is_broken; count--) {
        int64_t length = take_integer(&in, 4);
        const char *item = length == -1 ? NULL : take_bytes(&in, (size_t)length);
        if (item && !(item = decode_plain(arena, type, true, (struct cell){.text = item, .length = (size_t)length})))
            return false;
        PUSH(arena, *items, item);
    }
    return !count && is_read_whole(&in);
}

static bool decode_text_array(struct arena *arena, const struct postgres_type *type, struct cell bytes,
                              strings *items) {
    if (memchr(bytes.text, '\0', bytes.length) ||
        !postgres_array_read(arena, arena_slice(arena, bytes.text, bytes.length), items))
        return false;
    EACH (item, *items)
        if (*item && !(*item = decode_plain(arena, type, false, cell_of(*item))))
            return false;
    return true;
}

bool value_decode(struct arena *arena, struct postgres_column column, bool is_binary, struct cell bytes,
                  struct parameter *parameter) {
    *parameter = !bytes.text && column.type ? value_stand_in(column) : parameter_for(column);
    if (!bytes.text)
        return true;
    if (!column.is_array)
        return (parameter->value = decode_plain(arena, column.type ? column.type : postgres_column_of(OID_TEXT).type,
                                                is_binary, bytes));
    parameter->value = "";
    return (is_binary ? decode_binary_array : decode_text_array)(arena, column.type, bytes, &parameter->items);
}
