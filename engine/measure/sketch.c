#include "engine/measure/sketch.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { STATE_VERSION = 1, HEADER_SIZE = 2 };

const struct sketch_kind *const sketch_kinds[] = {&integer_set_sketch, &value_set_sketch, &hll_sketch, &quantile_sketch,
                                                  &moments_sketch,     &counts_sketch,    NULL};

const char *cursor_take(struct cursor *cursor, size_t size) {
    if (size > cursor->left)
        return NULL;
    cursor->left -= size;
    cursor->at += size;
    return cursor->at - size;
}

bool cursor_read(struct cursor *cursor, void *into, size_t size) {
    const char *bytes = cursor_take(cursor, size);
    return bytes && memcpy(into, bytes, size);
}

void *sketch_new(const struct sketch_kind *kind) {
    return heap_alloc(kind->size);
}

void sketch_free(const struct sketch_kind *kind, void *state) {
    if (state && kind->release)
        kind->release(state);
    free(state);
}

void sketch_begin(const struct sketch_kind *kind, struct buf *out) {
    buf_truncate(out, 0);
    buf_byte(out, kind->tag);
    buf_byte(out, STATE_VERSION);
}

void sketch_end(struct buf *out) {
    uint32_t checksum = (uint32_t)XXH3_64bits(out->bytes, out->len);
    buf_append(out, &checksum, sizeof checksum);
}

void sketch_store(const struct sketch_kind *kind, void *state, struct buf *out) {
    sketch_begin(kind, out);
    kind->encode(state, out);
    sketch_end(out);
}

bool sketch_open(const struct sketch_kind *kind, const char *stored, size_t size, struct cursor *body) {
    uint32_t checksum;
    if (size < HEADER_SIZE + sizeof checksum || stored[0] != kind->tag || stored[1] != STATE_VERSION)
        return false;
    size -= sizeof checksum;
    memcpy(&checksum, stored + size, sizeof checksum);
    *body = (struct cursor){.at = stored + HEADER_SIZE, .left = size - HEADER_SIZE};
    return checksum == (uint32_t)XXH3_64bits(stored, size);
}

bool sketch_absorb(const struct sketch_kind *kind, void *state, const char *stored, size_t size) {
    struct cursor body;
    return sketch_open(kind, stored, size, &body) && kind->absorb(state, &body) && !body.left;
}

bool sketch_merge(const struct sketch_kind *kind, void *state, void *other) {
    struct buf encoded = {0};
    kind->encode(other, &encoded);
    bool ok = kind->absorb(state, &(struct cursor){.at = buf_text(&encoded), .left = encoded.len});
    buf_free(&encoded);
    return ok;
}
