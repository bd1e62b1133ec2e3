/* Reading a JSON definition so that every mistake gets its file, its JSON path and a suggestion.
 * The first mistake is kept; after it every accessor returns its fallback, so callers check once, at the end. */
#pragma once

#include "base/error.h"

#include <jansson.h>

enum { DEFINITION_SIZE_LIMIT = 8 << 20 };

struct document {
    struct arena *arena; /* owns the JSON, and all text that the accessors return */
    const char *file;
    struct error *err;
    bool failed;
};

/* A value and the way to it, such as "joins[0].on". An absent value has no json. */
struct place {
    struct document *document;
    json_t *json;
    const char *path;
};

json_t *json_in_arena(struct arena *arena, json_t *json); /* the arena takes over the reference */
void json_append(struct buf *out, const json_t *json, size_t flags);

struct place document_parse(struct document *document, const char *text, size_t size);
void place_fail(struct place place, const char *format, ...) PRINTF_LIKE(2, 3);
void place_fail_unknown(struct place place, const char *what, const char *typed, strings known);

struct place place_key(struct place object, const char *key);
struct place place_required(struct place object, const char *key);
struct place place_item(struct place array, size_t i);

/* Checks that a present value is an object with only these space-separated keys; NULL allows any. */
strings place_object(struct place place, const char *allowed_keys);
size_t place_array(struct place place); /* its length */
const char *place_text(struct place place, const char *fallback);
strings place_texts(struct place place);
bool place_bool(struct place place, bool fallback);
int64_t place_integer(struct place place, int64_t least, int64_t most, int64_t fallback);
double place_positive(struct place place, double fallback);
size_t place_choice(struct place place, const char *choices, size_t fallback); /* the position in the list */
