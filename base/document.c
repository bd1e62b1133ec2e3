#include "base/document.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static void release_json(void *json) {
    json_decref(json);
}

json_t *json_in_arena(struct arena *arena, json_t *json) {
    if (json)
        arena_defer(arena, release_json, json);
    return json;
}

static int append_bytes(const char *bytes, size_t size, void *out) {
    buf_append(out, bytes, size);
    return 0;
}

void json_append(struct buf *out, const json_t *json, size_t flags) {
    json_dump_callback(json, append_bytes, out, flags | JSON_ENCODE_ANY);
}

struct place document_parse(struct document *document, const char *text, size_t size) {
    size_t bom = utf8_bom_length(text, size);
    json_error_t syntax;
    json_t *json = json_in_arena(document->arena, json_loadb(text + bom, size - bom, JSON_REJECT_DUPLICATES, &syntax));
    struct place root = {.document = document, .json = json, .path = ""};
    if (!json) {
        place_fail(root, "invalid JSON: %.*s", (int)utf8_valid_length(syntax.text, strlen(syntax.text)), syntax.text);
        document->err->line = MAX(syntax.line, 1);
        document->err->column = MAX(syntax.column, 1);
        if (utf8_valid_length(text, size) < size)
            error_hint(document->err, "save the file as UTF-8");
    }
    return root;
}

void place_fail(struct place place, const char *format, ...) {
    struct document *document = place.document;
    if (document->failed)
        return;
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(document->arena, format, args);
    va_end(args);
    error_set(document->err, EINVAL, "%s%s%s", place.path, place.path[0] ? ": " : "", message);
    error_in_file(document->err, document->file);
    document->failed = true;
}

void place_fail_unknown(struct place place, const char *what, const char *typed, strings known) {
    if (place.document->failed)
        return;
    place_fail(place, "unknown %s \"%s\"", what, typed);
    error_suggest(place.document->err, typed, known.at, known.len);
}

struct place place_key(struct place object, const char *key) {
    const char *path = arena_printf(object.document->arena, "%s%s%s", object.path, object.path[0] ? "." : "", key);
    json_t *json = json_object_get(object.json, key);
    return (struct place){.document = object.document, .json = json_is_null(json) ? NULL : json, .path = path};
}

struct place place_required(struct place object, const char *key) {
    struct place place = place_key(object, key);
    if (!place.json)
        place_fail(object, "the key \"%s\" is missing", key);
    return place;
}

struct place place_item(struct place array, size_t i) {
    return (struct place){.document = array.document,
                          .json = json_array_get(array.json, i),
                          .path = arena_printf(array.document->arena, "%s[%zu]", array.path, i)};
}

static bool holds(struct place place, bool right_type, const char *expected) {
    if (place.json && !right_type)
        place_fail(place, "expected %s", expected);
    return place.json && !place.document->failed;
}

strings place_object(struct place place, const char *allowed_keys) {
    struct arena *arena = place.document->arena;
    strings keys = {0}, allowed = text_split(arena, allowed_keys ? allowed_keys : "", " ");
    if (!holds(place, json_is_object(place.json), "an object, in { }"))
        return keys;
    for (void *entry = json_object_iter(place.json); entry; entry = json_object_iter_next(place.json, entry)) {
        const char *key = json_object_iter_key(entry);
        if (allowed_keys && !texts_contain(allowed, key))
            place_fail_unknown(place_key(place, key), "key", key, allowed);
        if (!key[0])
            place_fail(place, "a name cannot be empty");
        PUSH(arena, keys, key);
    }
    return keys;
}

size_t place_array(struct place place) {
    return holds(place, json_is_array(place.json), "a list, in [ ]") ? json_array_size(place.json) : 0;
}

const char *place_text(struct place place, const char *fallback) {
    bool right = json_is_string(place.json) && json_string_length(place.json);
    return holds(place, right, "some text, in quotes") ? json_string_value(place.json) : fallback;
}

strings place_texts(struct place place) {
    strings texts = {0};
    for (size_t i = 0; i < place_array(place); i++)
        PUSH(place.document->arena, texts, place_text(place_item(place, i), ""));
    return texts;
}

bool place_bool(struct place place, bool fallback) {
    return holds(place, json_is_boolean(place.json), "true or false") ? json_is_true(place.json) : fallback;
}

int64_t place_integer(struct place place, int64_t least, int64_t most, int64_t fallback) {
    int64_t value = json_integer_value(place.json);
    const char *expected =
        arena_printf(place.document->arena, "a whole number from %" PRId64 " to %" PRId64, least, most);
    return holds(place, json_is_integer(place.json) && value >= least && value <= most, expected) ? value : fallback;
}

double place_positive(struct place place, double fallback) {
    double value = json_number_value(place.json);
    return holds(place, value > 0 && value <= 1e9, "a number above 0, up to 1e9") ? value : fallback;
}

size_t place_choice(struct place place, const char *choices, size_t fallback) {
    const char *typed = place_text(place, NULL);
    if (!typed)
        return fallback;
    strings known = text_split(place.document->arena, choices, " ");
    for (size_t i = 0; i < known.len; i++)
        if (name_equal(known.at[i], typed))
            return i;
    place_fail(place, "\"%s\" is not one of: %s", typed, text_join(place.document->arena, known, ", "));
    error_suggest(place.document->err, typed, known.at, known.len);
    return fallback;
}
