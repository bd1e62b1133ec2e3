#include "engine/exec/native/deltas.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/text.h"

#include <stdlib.h>

#define UNUSED_KEPT_SECONDS 1.0 /* for queries on a snapshot that is a little older */
#define RETRY_SECONDS 5.0
enum { SMALL_DELTA_ROWS = 16384, FEWEST_TO_MERGE = 4, MOST_UNMERGED = 64 };

struct deltas {
    struct cache *series;
};

/* The deltas of one fresh program, the oldest first. */
struct series {
    struct arena *arena;  /* shared by its references */
    pthread_mutex_t lock; /* guards these, and is held while new rows are read */
    struct arena *list_arena;
    delta_list list;
    double fails_until;
    bool is_merging;
};

static void retain_series(void *series) {
    arena_retain(((struct series *)series)->arena);
}

static void release_series(void *series) {
    arena_free(((struct series *)series)->arena);
}

struct deltas *deltas_new(size_t memory) {
    struct deltas *deltas = heap_alloc(sizeof *deltas);
    deltas->series = cache_new(memory, (struct cache_values){.retain = retain_series, .release = release_series});
    return deltas;
}

void deltas_free(struct deltas *deltas) {
    cache_free(deltas->series);
    free(deltas);
}

static void free_list(void *series) {
    arena_free(((struct series *)series)->list_arena);
}

static struct series *series_for(struct deltas *deltas, struct delta_call call) {
    struct series *series = cache_get(deltas->series, call.scan->fresh.key);
    if (!series) {
        struct arena *arena = arena_new();
        series = NEW(arena, struct series);
        *series = (struct series){.arena = arena, .lock = PTHREAD_MUTEX_INITIALIZER};
        arena_defer(arena, free_list, series);
        cache_put(deltas->series, call.scan->fresh.key, series, 0);
    }
    arena_adopt(call.load.call.arena, series->arena);
    return series;
}

/* With the lock held. */
static void set_list(struct deltas *deltas, struct delta_call call, struct series *series, delta_list list) {
    struct arena *before = series->list_arena, *arena = series->list_arena = arena_new();
    size_t bytes = 0;
    series->list = (delta_list){0};
    EACH (delta, list) {
        arena_keep(arena, (*delta)->arena);
        PUSH(arena, series->list, *delta);
        bytes += (*delta)->bytes;
    }
    arena_free(before);
    cache_put(deltas->series, call.scan->fresh.key, series, MIN(bytes, cache_budget(deltas->series) / 2));
}

/* What is yet to be covered: a source -> its portions. */
static struct map list_wanted(struct arena *arena, portions all) {
    struct map wanted = {.arena = arena};
    EACH (portion, all) {
        portions *own = map_get(&wanted, portion->source);
        if (!own)
            map_put(&wanted, portion->source, own = NEW(arena, portions));
        struct portion *last = own->len ? &own->at[own->len - 1] : NULL;
        if (last && last->is_surveyed == portion->is_surveyed && last->extent.end == portion->extent.start)
            last->extent.end = portion->extent.end;
        else
            PUSH(arena, *own, *portion);
    }
    return wanted;
}

static struct portion *find_around(const struct map *wanted, const struct portion *inner) {
    const portions *own = map_get(wanted, inner->source);
    for (size_t i = 0; own && i < own->len; i++)
        if (own->at[i].extent.start <= inner->extent.start && inner->extent.end <= own->at[i].extent.end)
            return &own->at[i];
    return NULL;
}

/* A delta must not reach from the rows that are being built into later ones: it would be of no use once they are. */
static bool cover_with(struct map *wanted, const struct delta *delta, bool *is_surveyed) {
    EACH (portion, delta->portions) {
        const struct portion *around = find_around(wanted, portion);
        if (!around || (portion != delta->portions.at && around->is_surveyed != *is_surveyed))
            return false;
        *is_surveyed = around->is_surveyed;
    }
    EACH (portion, delta->portions) {
        struct portion *around = find_around(wanted, portion), rest = *around;
        rest.extent.start = portion->extent.end;
        around->extent.end = portion->extent.start;
        if (around->extent.start == around->extent.end)
            *around = rest;
        else if (rest.extent.start < rest.extent.end)
            PUSH(wanted->arena, *(portions *)map_get(wanted, portion->source), rest);
    }
    return true;
}

static portions list_uncovered(const struct map *wanted, bool is_surveyed) {
    portions uncovered = {0};
    size_t cursor = 0;
    for (const portions *own; (own = map_next(wanted, &cursor));)
        EACH (portion, *own)
            if (portion->is_surveyed == is_surveyed && portion->extent.start < portion->extent.end)
                PUSH(wanted->arena, uncovered, *portion);
    return uncovered;
}

struct taking {
    delta_list taken, kept;
    delta_list latest; /* those of the taken that no build has begun with */
};

static void use(struct arena *arena, struct taking *taking, struct delta *delta, bool is_surveyed) {
    delta->used_at = clock_seconds();
    PUSH(arena, taking->taken, delta);
    if (!is_surveyed)
        PUSH(arena, taking->latest, delta);
}

/* With the lock held. */
static bool cover(struct series *series, struct delta_call call, struct taking *taking) {
    struct arena *arena = call.load.call.arena;
    struct map wanted = list_wanted(arena, call.scan->fresh.portions);
    EACH (delta, series->list) {
        bool is_surveyed = false;
        arena_keep(arena, (*delta)->arena);
        if (cover_with(&wanted, *delta, &is_surveyed))
            use(arena, taking, *delta, is_surveyed);
        if ((*delta)->used_at + UNUSED_KEPT_SECONDS > clock_seconds())
            PUSH(arena, taking->kept, *delta);
    }
    for (int is_surveyed = 1; is_surveyed >= 0; is_surveyed--) {
        portions uncovered = list_uncovered(&wanted, is_surveyed);
        struct delta *delta = uncovered.len ? delta_read(call, uncovered) : NULL;
        if (uncovered.len && !delta)
            return false;
        if (!delta)
            continue;
        arena_adopt(arena, delta->arena);
        use(arena, taking, delta, is_surveyed);
        PUSH(arena, taking->kept, delta);
    }
    return true;
}

/* A delta may hold half as many rows as have come after it. So they are few, and when a build takes the rows up to a
 * moment ago, the one that must be cut in two is small. */
static delta_list choose_to_merge(delta_list latest) {
    int64_t after = 0;
    for (size_t end = latest.len, start; end; end = start) {
        int64_t rows = latest.at[start = end - 1]->source_rows;
        while (start && rows + latest.at[start - 1]->source_rows <= MAX(SMALL_DELTA_ROWS, after / 2))
            rows += latest.at[--start]->source_rows;
        if (end - start >= FEWEST_TO_MERGE)
            return (delta_list){.at = latest.at + start, .len = end - start};
        after += rows;
    }
    return (delta_list){0};
}

static bool contains(delta_list list, const struct delta *delta) {
    EACH (each, list)
        if (*each == delta)
            return true;
    return false;
}

static delta_list replaced(struct arena *arena, delta_list list, delta_list parts, struct delta *merged) {
    delta_list result = {0};
    EACH (delta, list)
        if (*delta == parts.at[0] || !contains(parts, *delta))
            PUSH(arena, result, *delta == parts.at[0] ? merged : *delta);
    return result;
}

/* Queries go on meanwhile. */
static void merge_some(struct deltas *deltas, struct series *series, struct delta_call call, delta_list latest) {
    struct arena *arena = call.load.call.arena;
    struct delta *merged;
    for (delta_list parts; (parts = choose_to_merge(latest)).len && (merged = delta_merge(call, parts));) {
        arena_adopt(arena, merged->arena);
        latest = replaced(arena, latest, parts, merged);
        delta_columns(call, merged);
        pthread_mutex_lock(&series->lock);
        merged->used_at = clock_seconds();
        set_list(deltas, call, series, replaced(arena, series->list, parts, merged));
        pthread_mutex_unlock(&series->lock);
    }
    pthread_mutex_lock(&series->lock);
    series->is_merging = false;
    pthread_mutex_unlock(&series->lock);
}

bool deltas_take(struct deltas *deltas, struct delta_call *call, bool has_time, delta_list *taken) {
    enum { RESTS_FOR_A_FAILURE = 10 };
    struct error *err = call->load.call.err;
    struct series *series = series_for(deltas, *call);
    struct taking taking = {0};
    call->load.most_bytes = cache_budget(deltas->series) / 4;
    if (!cancel_lock(call->load.call.cancel, &series->lock, err))
        return false;
    double began = clock_seconds();
    bool is_due = began >= series->fails_until, ok = is_due && cover(series, *call, &taking);
    size_t bytes = 0;
    EACH (delta, taking.kept)
        bytes += (*delta)->bytes;
    bool is_too_large = bytes > cache_budget(deltas->series) / 2;
    if (is_due)
        set_list(deltas, *call, series, is_too_large ? (delta_list){0} : taking.kept);
    if (is_due && (is_too_large || (!ok && err->code != ESTALE && !cancel_fired(call->load.call.cancel))))
        series->fails_until = clock_seconds() + MAX(RETRY_SECONDS, RESTS_FOR_A_FAILURE * (clock_seconds() - began));
    bool merges = ok && !series->is_merging && (has_time || taking.latest.len > MOST_UNMERGED);
    series->is_merging |= merges;
    pthread_mutex_unlock(&series->lock);
    if (merges)
        merge_some(deltas, series, *call, taking.latest);
    *taken = taking.taken;
    return ok;
}
