#include "engine/lake/avro_rows.h"

#include <avro.h>
#include <math.h>

enum { DEEPEST = 16 };

static json_t *json_of_bytes(const void *bytes, size_t size) {
    static const char digits[] = "0123456789abcdef";
    struct buf hex = {0};
    for (const unsigned char *at = bytes; size--; at++) {
        buf_byte(&hex, digits[*at >> 4]);
        buf_byte(&hex, digits[*at & 15]);
    }
    json_t *json = json_stringn_nocheck(buf_text(&hex), hex.len);
    buf_free(&hex);
    return json;
}

static json_t *json_of_real(double number) {
    if (isfinite(number))
        return json_real(number);
    if (isnan(number))
        return json_string("NaN");
    return json_string(number < 0 ? "-Infinity" : "Infinity");
}

static json_t *json_of_plain(const avro_value_t *value) {
    int32_t small = 0;
    int64_t large = 0;
    float single = 0;
    double number = 0;
    const void *bytes = NULL;
    const char *text = NULL;
    size_t size = 0;
    if (avro_value_get_type(value) == AVRO_STRING && avro_value_get_string(value, &text, &size) == 0)
        return json_string_nocheck(text);
    if (avro_value_get_type(value) == AVRO_BOOLEAN && avro_value_get_boolean(value, &small) == 0)
        return json_boolean(small);
    if (avro_value_get_type(value) == AVRO_INT32 && avro_value_get_int(value, &small) == 0)
        return json_integer(small);
    if (avro_value_get_type(value) == AVRO_INT64 && avro_value_get_long(value, &large) == 0)
        return json_integer(large);
    if (avro_value_get_type(value) == AVRO_FLOAT && avro_value_get_float(value, &single) == 0)
        return json_of_real(single);
    if (avro_value_get_type(value) == AVRO_DOUBLE && avro_value_get_double(value, &number) == 0)
        return json_of_real(number);
    if ((avro_value_get_type(value) == AVRO_BYTES && avro_value_get_bytes(value, &bytes, &size) == 0) ||
        (avro_value_get_type(value) == AVRO_FIXED && avro_value_get_fixed(value, &bytes, &size) == 0))
        return json_of_bytes(bytes, size);
    return json_null();
}

static json_t *json_of(const avro_value_t *value, size_t depth) {
    avro_type_t type = avro_value_get_type(value);
    avro_value_t child;
    size_t count = 0;
    if (depth > DEEPEST)
        return json_null();
    if (type == AVRO_UNION)
        return avro_value_get_current_branch(value, &child) == 0 ? json_of(&child, depth + 1) : json_null();
    if (type != AVRO_RECORD && type != AVRO_ARRAY)
        return json_of_plain(value);
    json_t *json = type == AVRO_RECORD ? json_object() : json_array();
    avro_value_get_size(value, &count);
    const char *name = NULL;
    for (size_t i = 0; i < count && avro_value_get_by_index(value, i, &child, type == AVRO_RECORD ? &name : NULL) == 0;
         i++) {
        if (name)
            json_object_set_new_nocheck(json, name, json_of(&child, depth + 1));
        else
            json_array_append_new(json, json_of(&child, depth + 1));
    }
    return json;
}

static bool read_records(struct remote_call call, const char *name, avro_file_reader_t reader, avro_value_t *record,
                         bool (*take)(void *context, json_t *record), void *context) {
    int status;
    while ((status = avro_file_reader_read_value(reader, record)) == 0) {
        json_t *json = json_of(record, 0);
        bool ok = cancel_allows(call.cancel, call.err) && take(context, json);
        json_decref(json);
        if (!ok)
            return false;
    }
    return status == EOF || fail(call.err, EINVAL, "%s is damaged: %s", name, avro_strerror());
}

bool avro_rows_read(struct remote_call call, const struct lake_object *object,
                    bool (*take)(void *context, json_t *record), void *context) {
    avro_file_reader_t reader;
    avro_value_t record;
    FILE *file = fopen(object->path, "rbe");
    if (!file)
        return fail_errno(call.err, "cannot read %s", object->name);
    bool ok = avro_file_reader_fp(file, object->name, false, &reader) == 0 ||
              fail(call.err, EINVAL, "cannot read %s as Avro: %s", object->name, avro_strerror());
    if (ok) {
        avro_schema_t schema = avro_file_reader_get_writer_schema(reader);
        avro_value_iface_t *class = avro_generic_class_from_schema(schema);
        ok = (class && avro_generic_value_new(class, &record) == 0) ||
             fail(call.err, EINVAL, "cannot read %s as Avro: %s", object->name, avro_strerror());
        if (ok) {
            ok = read_records(call, object->name, reader, &record, take, context);
            avro_value_decref(&record);
        }
        if (class)
            avro_value_iface_decref(class);
        avro_schema_decref(schema);
        avro_file_reader_close(reader);
    }
    fclose(file);
    return ok;
}
