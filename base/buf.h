/* A growable run of bytes, always followed by a NUL. With an arena it lives there; without one it is
 * on the heap, and its owner calls buf_free(). */
#pragma once

#include "base/arena.h"

#include <string.h>

struct buf {
    struct arena *arena;
    char *bytes;
    size_t len, cap;
};

void buf_reserve(struct buf *buf, size_t size); /* room for so many more */

/* Gives the new, unset bytes at the end. */
static inline char *buf_extend(struct buf *buf, size_t size) {
    if (!buf->bytes || buf->cap - buf->len <= size)
        buf_reserve(buf, size);
    char *end = buf->bytes + buf->len;
    buf->len += size;
    end[size] = '\0';
    return end;
}

static inline void buf_append(struct buf *buf, const void *bytes, size_t size) {
    if (size)
        memcpy(buf_extend(buf, size), bytes, size);
}

static inline void buf_add(struct buf *buf, const char *text) {
    buf_append(buf, text, strlen(text));
}

static inline void buf_byte(struct buf *buf, char byte) {
    *buf_extend(buf, 1) = byte;
}

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_separate(struct buf *buf, const char *separator);      /* adds it unless the buffer is empty */
void buf_quoted(struct buf *buf, char quote, const char *text); /* in quotes, doubling those inside */
void buf_truncate(struct buf *buf, size_t len);
const char *buf_text(const struct buf *buf); /* borrowed; never NULL */
void buf_free(struct buf *buf);
