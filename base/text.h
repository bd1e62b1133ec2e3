/* Small questions about UTF-8 text. Names compare as SQL's do: without regard to ASCII letter case. */
#pragma once

#include "base/arena.h"

bool text_equal(const char *a, const char *b); /* NULL equals only NULL */
bool name_equal(const char *a, const char *b); /* likewise */
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
bool name_ends(const char *name, const char *suffix);
bool name_listed(const char *name, const char *list); /* list: names with a space between each two */
bool names_contain(strings names, const char *name);
bool texts_contain(strings texts, const char *text);
void texts_sort(strings texts);

char *text_lower(struct arena *arena, const char *text);
char *text_join(struct arena *arena, strings parts, const char *separator);
strings text_split(struct arena *arena, const char *text, const char *separators); /* drops empty parts */
/* The candidate with the smallest edit distance; NULL when there are none. */
const char *text_nearest(const char *typed, const char *const *candidates, size_t count);

/* 32 hex digits that stand for these bytes. Stored in catalogs, so the function never changes. */
char *text_digest(struct arena *arena, const void *bytes, size_t size);
char *digest_of(struct arena *arena, const char *text);

/* Writes %XX for "%", control characters and each byte in `reserved`. */
char *percent_encode(struct arena *arena, const char *text, const char *reserved);
char *percent_decode(struct arena *arena, const char *text); /* NULL for a bad escape or a NUL */

static inline bool utf8_is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}
size_t text_clip(const char *text, size_t limit);         /* the longest prefix within limit that splits no character */
size_t utf8_valid_length(const char *bytes, size_t size); /* the offset of the first bad byte or NUL, else size */
size_t utf8_bom_length(const char *bytes, size_t size);
