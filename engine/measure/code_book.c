/* Values are numbered as they come, so the new values of each set make one run of its bitmap. */
#include "engine/measure/value_set.h"

#include <roaring/roaring.h>
#include <stdlib.h>
#include <xxhash.h>

enum { FIRST_SLOTS = 1024 };

struct code_book {
    uint64_t serial;
    size_t most_bytes;
    struct buf entries; /* each is a code of 32 bits, and a stored value */
    uint32_t *slots;    /* a hash table of the places of those values; 0 is none */
    size_t slot_count;
    uint32_t count;
};

struct code_book *code_book_new(size_t most_bytes) {
    static _Atomic uint64_t serials;
    struct code_book *book = heap_alloc(sizeof *book);
    *book = (struct code_book){.serial = ++serials, .most_bytes = MIN(most_bytes, UINT32_MAX)};
    return book;
}

void code_book_free(struct code_book *book) {
    if (!book)
        return;
    buf_free(&book->entries);
    free(book->slots);
    free(book);
}

static size_t home_of(const struct code_book *book, const char *value) {
    return XXH3_64bits(value, stored_value_size(value)) & (book->slot_count - 1);
}

static uint32_t *slot_for(const struct code_book *book, const char *value) {
    size_t i = home_of(book, value), size = stored_value_size(value);
    for (; book->slots[i]; i = (i + 1) & (book->slot_count - 1)) {
        const char *known = book->entries.bytes + book->slots[i];
        if (stored_value_size(known) == size && memcmp(known, value, size) == 0)
            break;
    }
    return &book->slots[i];
}

static void grow(struct code_book *book) {
    free(book->slots);
    book->slot_count = MAX(2 * book->slot_count, FIRST_SLOTS);
    book->slots = heap_alloc(book->slot_count * sizeof *book->slots);
    for (size_t at = sizeof(uint32_t); at < book->entries.len;
         at += stored_value_size(book->entries.bytes + at) + sizeof(uint32_t)) {
        size_t i = home_of(book, book->entries.bytes + at);
        while (book->slots[i])
            i = (i + 1) & (book->slot_count - 1);
        book->slots[i] = (uint32_t)at;
    }
}

static bool find_code(struct code_book *book, const char *value, uint32_t *code) {
    if (book->count >= book->slot_count / 3 * 2)
        grow(book);
    uint32_t *slot = slot_for(book, value);
    size_t size = stored_value_size(value);
    if (*slot) {
        memcpy(code, book->entries.bytes + *slot - sizeof *code, sizeof *code);
        return true;
    }
    if (book->entries.len + sizeof *code + size + book->slot_count * sizeof *book->slots > book->most_bytes)
        return false;
    *code = book->count++;
    buf_append(&book->entries, code, sizeof *code);
    *slot = (uint32_t)book->entries.len;
    buf_append(&book->entries, value, size);
    return true;
}

bool code_book_recode(struct code_book *book, const char *stored, size_t size, struct buf *out) {
    struct cursor body;
    roaring_bitmap_t *codes = roaring_bitmap_create();
    bool ok = sketch_open(&value_set_sketch, stored, size, &body);
    while (ok && body.left) {
        const char *value = stored_value_take(&body);
        uint32_t code;
        if ((ok = value && find_code(book, value, &code)))
            roaring_bitmap_add(codes, code);
    }
    roaring_bitmap_run_optimize(codes);
    sketch_begin(&value_set_sketch, out);
    buf_append(out, &(uint32_t){CODED_MARK}, sizeof(uint32_t));
    buf_append(out, &book->serial, sizeof book->serial);
    roaring_bitmap_portable_serialize(codes, buf_extend(out, roaring_bitmap_portable_size_in_bytes(codes)));
    sketch_end(out);
    roaring_bitmap_free(codes);
    return ok;
}
