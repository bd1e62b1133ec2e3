#include "engine/exec/native/shelf.h"

#include "base/cache.h"
#include "base/log.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    UNCOMPRESSED = 4,
    ROWS_FOR_A_FILE = 1000,
    MOST_ROWS_AT_ONCE = 150000,
    BOOK_SHARES = 6 /* a book lasts only for its load */
};

struct shelf {
    struct cache *columns;
    pthread_mutex_t loading[2]; /* one table at a time; but a small one does not wait for a large one */
};

struct shelf *shelf_new(size_t memory) {
    struct shelf *shelf = heap_alloc(sizeof *shelf);
    /* A load may take half as much again before anything is dropped for it. */
    *shelf = (struct shelf){
        .columns = cache_new(memory / 3 * 2, (struct cache_values){.retain = column_retain, .release = column_release}),
        .loading = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER}};
    return shelf;
}

void shelf_free(struct shelf *shelf) {
    cache_free(shelf->columns);
    free(shelf);
}

static size_t most_bytes(const struct shelf *shelf) {
    return cache_budget(shelf->columns) / 2;
}

static bool may_fit(const struct shelf *shelf, const struct scan_program *scan, size_t count) {
    size_t bytes = 0;
    for (const struct column_spec *spec = scan->columns.at; spec < scan->columns.at + count; spec++)
        bytes += scan->table.rows * (spec->kind == COLUMN_CODES ? sizeof(uint16_t) : sizeof(int64_t)) +
                 (spec->kind == COLUMN_BLOBS ? UNCOMPRESSED * scan->stored_bytes : 0);
    return bytes <= most_bytes(shelf) && scan->table.rows < UINT32_MAX;
}

static bool is_small(const struct scan_program *scan) {
    return !scan->has_bitmaps && scan->table.rows + ROWS_FOR_A_FILE * scan->table.stretches.len <= MOST_ROWS_AT_ONCE;
}

static bool is_of(const struct loaded_column *column, const struct scan_program *scan) {
    return column && text_equal(column->content, scan->table.content);
}

struct taking {
    struct shelf_visit *visit;
    const struct scan_program *scan;
    size_t count;
    const struct loaded_column **columns; /* as they were found, perhaps over earlier cuboids */
    struct error err;
};

static void hold(struct taking *taking, size_t i, struct loaded_column *column) {
    taking->columns[i] = column;
    if (column)
        arena_adopt(taking->visit->arena, column->arena);
}

/* Whether all are there. */
static bool look_up(struct taking *taking) {
    bool has_all = true;
    for (size_t i = 0; i < taking->count; i++) {
        if (!is_of(taking->columns[i], taking->scan))
            hold(taking, i, cache_get(taking->visit->shelf->columns, taking->scan->columns.at[i].key));
        has_all &= is_of(taking->columns[i], taking->scan);
    }
    return has_all;
}

/* A failure is remembered too, unless it may pass. */
static void keep(struct taking *taking, size_t i, struct loaded_column *column) {
    const struct column_spec *spec = &taking->scan->columns.at[i];
    hold(taking, i, column);
    if (column->usable || taking->err.code == EINVAL)
        cache_put(taking->visit->shelf->columns, spec->key, column, column->bytes);
    if (!column->usable)
        log_line(LOG_DEBUG, "%s: %.200s cannot be loaded: %s", taking->scan->index, spec->sql, taking->err.message);
}

static struct column_load load_of(struct taking *taking) {
    return (struct column_load){
        .call = {.db = taking->visit->runner, .cancel = taking->visit->cancel, .err = &taking->err},
        .table = &taking->scan->table,
        .most_bytes = most_bytes(taking->visit->shelf),
        .most_book_bytes = BOOK_SHARES * most_bytes(taking->visit->shelf)};
}

static bool is_lacking(const struct taking *taking, size_t i) {
    return !is_of(taking->columns[i], taking->scan);
}

static bool can_update(const struct taking *taking, size_t i) {
    return is_lacking(taking, i) && taking->columns[i] && taking->columns[i]->usable &&
           taking->scan->columns.at[i].kind != COLUMN_BITMAPS;
}

/* What is only stored cannot fail by itself, so all of that is read in one pass. */
static void load_stored(struct taking *taking) {
    struct arena *arena = taking->visit->arena;
    column_specs specs = {0};
    for (size_t i = 0; i < taking->count; i++)
        if (is_lacking(taking, i) && !can_update(taking, i) && taking->scan->columns.at[i].is_stored)
            PUSH(arena, specs, &taking->scan->columns.at[i]);
    struct loaded_column **loaded = NEW_ARRAY(arena, struct loaded_column *, specs.len);
    if (specs.len)
        columns_load(load_of(taking), specs, loaded);
    for (size_t i = 0; i < specs.len; i++)
        keep(taking, (size_t)(specs.at[i] - taking->scan->columns.at), loaded[i]);
}

static void load_one(struct taking *taking, size_t i) {
    const struct column_spec *spec = &taking->scan->columns.at[i];
    const struct loaded_column *basis = spec->basis >= 0 ? taking->columns[spec->basis] : NULL;
    struct loaded_column *column;
    if (basis && basis->usable)
        column = column_derive(load_of(taking), spec, &taking->scan->columns.at[spec->basis], basis);
    else if (can_update(taking, i))
        column = column_update(load_of(taking), spec, taking->columns[i]);
    else
        columns_load(load_of(taking), (column_specs){.at = &spec, .len = 1}, &column);
    keep(taking, i, column);
}

/* A column from before a build has shown its worth, and one that follows from another costs little. */
static bool must_read_whole(const struct taking *taking) {
    for (size_t i = 0; i < taking->count; i++)
        if (is_lacking(taking, i) && !can_update(taking, i) && taking->scan->columns.at[i].basis < 0)
            return true;
    return false;
}

static const char *load_lacking(struct taking *taking) {
    struct shelf_visit *visit = taking->visit;
    pthread_mutex_t *lock = &visit->shelf->loading[is_small(taking->scan)];
    bool is_hasty = visit->patience == LOADS_LITTLE && !is_small(taking->scan) && !taking->scan->has_bitmaps;
    if (!may_fit(visit->shelf, taking->scan, taking->count))
        return "the index's columns do not fit in memory";
    if (is_hasty ? must_read_whole(taking) || pthread_mutex_trylock(lock) != 0
                 : !cancel_lock(visit->cancel, lock, &taking->err)) {
        visit->left_some = true;
        return "the index's columns are not in memory yet";
    }
    look_up(taking);
    load_stored(taking);
    for (size_t i = 0; i < taking->count; i++)
        if (is_lacking(taking, i))
            load_one(taking, i);
    pthread_mutex_unlock(lock);
    return NULL;
}

const char *shelf_take(struct shelf_visit *visit, const struct scan_program *scan,
                       const struct loaded_column ***taken) {
    bool takes_all = visit->patience == LOADS_AHEAD && may_fit(visit->shelf, scan, scan->columns.len);
    struct taking taking = {.visit = visit, .scan = scan, .count = takes_all ? scan->columns.len : scan->needed};
    *taken = taking.columns = NEW_ARRAY(visit->arena, const struct loaded_column *, taking.count);
    const char *refusal = look_up(&taking) ? NULL : load_lacking(&taking);
    for (size_t i = 0; !refusal && i < scan->needed; i++)
        if (!taking.columns[i]->usable)
            refusal = "a column could not be computed for all of the index's rows";
    return refusal;
}

size_t shelf_fineness(struct shelf *shelf, const struct scan_program *scan) {
    size_t product = 1;
    EACH (helper, scan->helpers) {
        struct loaded_column *column = cache_get(shelf->columns, scan->columns.at[*helper].key);
        if (!column || !column->usable || __builtin_mul_overflow(product, column->dictionary.distinct + 1, &product))
            product = SIZE_MAX;
        column_release(column);
    }
    return product;
}

bool shelf_has_all(struct shelf *shelf, const struct scan_program *scan) {
    bool has_all = true;
    for (size_t i = scan->needed; has_all && i < scan->columns.len; i++) {
        struct loaded_column *column = cache_get(shelf->columns, scan->columns.at[i].key);
        has_all = is_of(column, scan);
        column_release(column);
    }
    return has_all;
}

bool shelf_has_room(struct shelf *shelf) {
    return cache_size(shelf->columns) < cache_budget(shelf->columns) / 4 * 3;
}
