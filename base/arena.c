#include "base/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20, SHORT_TEXT_SIZE = 512 };

struct block {
    struct block *previous;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

struct deferred {
    struct deferred *previous;
    void (*release)(void *);
    void *resource;
};

struct arena {
    struct block *block;
    struct deferred *deferred;
    size_t size;
    atomic_uint other_references;
};

static void *or_abort(void *memory) {
    if (!memory) {
        fputs("cuboidfs: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *heap_alloc(size_t size) {
    return or_abort(calloc(1, size ? size : 1));
}

void *heap_resize(void *memory, size_t size) {
    return or_abort(realloc(memory, size ? size : 1));
}

char *heap_copy(const char *text) {
    return or_abort(strdup(text));
}

struct arena *arena_new(void) {
    return heap_alloc(sizeof(struct arena));
}

void arena_retain(struct arena *arena) {
    arena->other_references++;
}

static void let_go(void *arena) {
    arena_free(arena);
}

void arena_adopt(struct arena *arena, struct arena *other) {
    assert(arena != other);
    arena_defer(arena, let_go, other);
}

void arena_keep(struct arena *arena, struct arena *other) {
    arena_retain(other);
    arena_adopt(arena, other);
}

void arena_free(struct arena *arena) {
    if (!arena || arena->other_references-- > 0)
        return;
    for (struct deferred *d = arena->deferred; d; d = d->previous)
        d->release(d->resource);
    while (arena->block) {
        struct block *previous = arena->block->previous;
        free(arena->block);
        arena->block = previous;
    }
    free(arena);
}

size_t arena_size(const struct arena *arena) {
    return arena->size;
}

void *arena_alloc(struct arena *arena, size_t size) {
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct block *block = arena->block;
    if (!block || block->size - block->used < size) {
        size_t room = MAX(size, MIN(arena->size + FIRST_BLOCK, (size_t)LARGEST_BLOCK));
        block = heap_resize(NULL, sizeof *block + room);
        *block = (struct block){.previous = arena->block, .size = room};
        arena->block = block;
        arena->size += room;
    }
    void *memory = block->bytes + block->used;
    block->used += size;
    return memset(memory, 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(struct arena *arena, const char *text) {
    return text ? arena_slice(arena, text, strlen(text)) : NULL;
}

char *arena_slice(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args) {
    char short_text[SHORT_TEXT_SIZE]; /* most fit, and then need only one pass */
    va_list again;
    va_copy(again, args);
    size_t length = (size_t)vsnprintf(short_text, sizeof short_text, format, again);
    va_end(again);
    if (length < sizeof short_text)
        return arena_slice(arena, short_text, length);
    char *text = arena_alloc(arena, length + 1);
    vsnprintf(text, length + 1, format, args);
    return text;
}

char *arena_concat(struct arena *arena, const char *const *texts, size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += strlen(texts[i]);
    char *whole = arena_alloc(arena, length + 1), *end = whole;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, texts[i]);
    return whole;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *resource) {
    struct deferred *d = NEW(arena, struct deferred);
    *d = (struct deferred){.previous = arena->deferred, .release = release, .resource = resource};
    arena->deferred = d;
}

void *arena_make_room(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size) {
    if (len < *cap)
        return items;
    *cap = len ? len * 2 : 4;
    void *grown = arena_alloc(arena, *cap * item_size);
    return len ? memcpy(grown, items, len * item_size) : grown;
}
