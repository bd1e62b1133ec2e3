#include "base/buf.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buf_reserve(struct buf *buf, size_t size) {
    if (!buf->bytes || buf->cap - buf->len <= size) {
        buf->cap = MAX(MAX(buf->cap * 2, buf->len + size + 1), (size_t)64);
        if (buf->arena) {
            char *grown = arena_alloc(buf->arena, buf->cap);
            buf->bytes = buf->bytes ? memcpy(grown, buf->bytes, buf->len) : grown;
        } else {
            buf->bytes = heap_resize(buf->bytes, buf->cap);
            buf->bytes[buf->len] = '\0';
        }
    }
}

void buf_printf(struct buf *buf, const char *format, ...) {
    enum { USUAL_SIZE = 63 }; /* most fit, and then need only one pass */
    va_list args;
    for (size_t size = USUAL_SIZE;;) {
        buf_reserve(buf, size);
        va_start(args, format);
        size = (size_t)vsnprintf(buf->bytes + buf->len, buf->cap - buf->len, format, args);
        va_end(args);
        if (size < buf->cap - buf->len) {
            buf->len += size;
            return;
        }
    }
}

void buf_separate(struct buf *buf, const char *separator) {
    if (buf->len)
        buf_add(buf, separator);
}

void buf_quoted(struct buf *buf, char quote, const char *text) {
    buf_byte(buf, quote);
    for (const char *inner; (inner = strchr(text, quote)); text = inner + 1) {
        buf_append(buf, text, (size_t)(inner - text) + 1);
        buf_byte(buf, quote);
    }
    buf_add(buf, text);
    buf_byte(buf, quote);
}

void buf_truncate(struct buf *buf, size_t len) {
    assert(len <= buf->len);
    buf->len = len;
    if (buf->bytes)
        buf->bytes[len] = '\0';
}

const char *buf_text(const struct buf *buf) {
    return buf->bytes ? buf->bytes : "";
}

void buf_free(struct buf *buf) {
    if (!buf->arena)
        free(buf->bytes);
    *buf = (struct buf){.arena = buf->arena};
}
