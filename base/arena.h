/* Memory that is freed all at once. One thread at a time allocates from an arena.
 * Nothing here returns NULL: when the heap itself is exhausted the process aborts. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, first_arg) __attribute__((format(printf, format_at, first_arg)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void *heap_alloc(size_t size); /* zeroed; the caller frees it */
void *heap_resize(void *memory, size_t size);
char *heap_copy(const char *text);

struct arena;
struct arena *arena_new(void);
/* What no longer changes may be shared: any thread may add a reference, and the last arena_free() frees it. */
void arena_retain(struct arena *arena);
void arena_keep(struct arena *arena, struct arena *other);  /* holds a reference to the other for as long as it lasts */
void arena_adopt(struct arena *arena, struct arena *other); /* likewise, taking over the caller's reference */
void arena_free(struct arena *arena);                       /* accepts NULL */
size_t arena_size(const struct arena *arena);

void *arena_alloc(struct arena *arena, size_t size); /* zeroed */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
#define NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

char *arena_text(struct arena *arena, const char *text); /* NULL gives NULL */
char *arena_slice(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Several times as fast as arena_printf(), for what is done to each of many files. */
char *arena_concat(struct arena *arena, const char *const *texts, size_t count);
#define CONCAT(arena, ...)                                                                                             \
    arena_concat(arena, (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

/* Calls release(resource) when the arena is freed, latest first. */
void arena_defer(struct arena *arena, void (*release)(void *), void *resource);

/* A growable array in an arena; all zeroes is the empty one. Growing moves the items. */
#define VEC(type)                                                                                                      \
    struct {                                                                                                           \
        type *at;                                                                                                      \
        size_t len, cap;                                                                                               \
    }
#define PUSH(arena, vec, ...)                                                                                          \
    do {                                                                                                               \
        __typeof__(*(vec).at) pushed_ = (__VA_ARGS__);                                                                 \
        (vec).at = arena_make_room(arena, (vec).at, (vec).len, &(vec).cap, sizeof pushed_);                            \
        (vec).at[(vec).len++] = pushed_;                                                                               \
    } while (0)
/* Loops with `item` pointing at each element. The body must not grow the array. */
#define EACH(item, vec) for (__typeof__(*(vec).at) *item = (vec).at; (size_t)(item - (vec).at) < (vec).len; item++)
void *arena_make_room(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size);

typedef VEC(const char *) strings;
typedef VEC(size_t) positions;
