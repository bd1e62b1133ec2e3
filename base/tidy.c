#include "base/tidy.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

enum { LINE_WIDTH = 100, INDENT = 2 };

static void add_entries(struct buf *out, json_t *json, int depth, size_t width, bool on_lines);

static bool holds_containers(json_t *json) {
    for (void *entry = json_object_iter(json); entry; entry = json_object_iter_next(json, entry))
        if (json_is_object(json_object_iter_value(entry)))
            return true;
    return json_is_object(json_array_get(json, 0));
}

static void add_value(struct buf *out, const char *key, json_t *json, int depth, size_t width) {
    if (!json_is_object(json) && !json_is_array(json)) {
        json_append(out, json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        return;
    }
    size_t start = out->len;
    add_entries(out, json, depth, width, false);
    if (depth == 1 && (out->len - start > width || holds_containers(json) ||
                       (json_object_size(json) && name_listed(key, "measures computed")))) {
        buf_truncate(out, start);
        add_entries(out, json, depth, width, true);
    }
}

static void add_entries(struct buf *out, json_t *json, int depth, size_t width, bool on_lines) {
    void *entry = json_object_iter(json);
    buf_byte(out, json_is_object(json) ? '{' : '[');
    for (size_t i = 0; entry || i < json_array_size(json); i++, entry = json_object_iter_next(json, entry)) {
        if (i)
            buf_add(out, on_lines ? "," : ", ");
        if (on_lines)
            buf_printf(out, "\n%*s", (depth + 1) * INDENT, "");
        json_t *key = entry ? json_string(json_object_iter_key(entry)) : NULL;
        if (key)
            json_append(out, key, JSON_ENCODE_ANY);
        buf_add(out, key ? ": " : "");
        add_value(out, key ? json_string_value(key) : "",
                  entry ? json_object_iter_value(entry) : json_array_get(json, i), depth + 1, width);
        json_decref(key);
    }
    if (on_lines)
        buf_printf(out, "\n%*s", depth * INDENT, "");
    buf_byte(out, json_is_object(json) ? '}' : ']');
}

void tidy_json(struct buf *out, json_t *json) {
    add_entries(out, json, 0, LINE_WIDTH, true);
    buf_byte(out, '\n');
}

void tidy_json_wide(struct buf *out, json_t *json) {
    add_entries(out, json, 0, SIZE_MAX, true);
    buf_byte(out, '\n');
}

bool tidy_save(const char *path, json_t *json, struct error *err) {
    struct buf text = {0};
    tidy_json(&text, json);
    bool ok = file_replace(path, text.bytes, text.len, err);
    buf_free(&text);
    return ok;
}

json_t *json_texts(strings texts) {
    json_t *array = json_array();
    EACH (text, texts)
        json_array_append_new(array, json_string(*text));
    return array;
}

json_t *json_member(json_t *object, const char *key, json_t *(*make)(void)) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

json_t *json_text(const char *text) {
    return text ? json_stringn(text, utf8_valid_length(text, strlen(text))) : json_null();
}
