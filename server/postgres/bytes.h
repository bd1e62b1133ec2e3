/* Reading and writing the protocol's integers and strings. */
#pragma once

#include "base/buf.h"

#include <string.h>

/* Past its end it gives zeroes and empty strings, and is broken. */
struct byte_reader {
    const char *at;
    size_t left;
    bool is_broken;
};

static inline const char *take_bytes(struct byte_reader *reader, size_t size) {
    const char *bytes = reader->at;
    if ((reader->is_broken |= size > reader->left))
        return NULL;
    reader->at += size;
    reader->left -= size;
    return bytes;
}

/* A signed one, of up to eight bytes. */
static inline int64_t take_integer(struct byte_reader *reader, size_t size) {
    const char *bytes = take_bytes(reader, size);
    uint64_t value = bytes && (bytes[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; bytes && i < size; i++)
        value = value << 8 | (unsigned char)bytes[i];
    return (int64_t)value;
}

static inline const char *take_string(struct byte_reader *reader) {
    const char *text = take_bytes(reader, strnlen(reader->at, reader->left) + 1);
    return text ? text : "";
}

static inline bool is_read_whole(const struct byte_reader *reader) {
    return !reader->is_broken && !reader->left;
}

static inline void store_integer(char *into, int64_t value, size_t size) {
    for (size_t i = 0; i < size; i++)
        into[i] = (char)((uint64_t)value >> 8 * (size - 1 - i));
}

static inline void put_integer(struct buf *out, int64_t value, size_t size) {
    store_integer(buf_extend(out, size), value, size);
}

static inline void put_string(struct buf *out, const char *text) {
    buf_append(out, text, strlen(text) + 1);
}

/* For what starts with its length: the first leaves room, and the second fills it in. */
static inline size_t begin_counted(struct buf *out) {
    buf_extend(out, sizeof(int32_t));
    return out->len;
}

static inline void end_counted(struct buf *out, size_t start, bool counts_itself) {
    store_integer(out->bytes + start - sizeof(int32_t),
                  (int64_t)(out->len - start + (counts_itself ? sizeof(int32_t) : 0)), sizeof(int32_t));
}
