/* Sets of values as bitmaps. A code book numbers the values of many stored sets, and recodes each as the bitmap of its
 * numbers, which merges and counts far sooner. Such a state is for memory only: it merges with the others of its book,
 * which need not be kept, and refuses any else. */
#pragma once

#include "engine/measure/sketch.h"

struct code_book;
struct code_book *code_book_new(size_t most_bytes);
void code_book_free(struct code_book *book); /* accepts NULL */
/* False if the state is damaged, or the book would grow too large. */
bool code_book_recode(struct code_book *book, const char *stored, size_t size, struct buf *out);

/* For value_set.c and code_book.c. A stored value is its length in 32 bits, and its bytes. */
#define CODED_MARK UINT32_MAX /* in place of the first length; the book's serial and a portable bitmap follow */

static inline size_t stored_value_size(const char *value) {
    uint32_t length;
    memcpy(&length, value, sizeof length);
    return sizeof length + length;
}

const char *stored_value_take(struct cursor *cursor); /* NULL if no whole one is left */
