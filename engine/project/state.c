#include "engine/project/state.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "meta/cuboids.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { PROBER_SHARE = 4 }; /* of the memory */

/* What a state has taken in. */
struct counts {
    uint64_t definitions, catalog, doubts, resets;
};

struct state_keeper {
    const struct workspace *workspace;
    const struct source_context *context;
    struct memo_topic topic;
    struct watcher *definitions, *catalog;
    _Atomic uint64_t doubts, resets;

    pthread_mutex_t reading; /* held by the one thread that makes a state */
    pthread_mutex_t lock;    /* guards these, and is held only to read or set them */
    const struct project_state *state;
    struct counts counts;
    double expires;
};

size_t state_table_count(const struct project_state *state) {
    return state->tables ? state->manifest->def->tables.len : 0;
}

static struct project_state *state_new(void) {
    struct arena *arena = arena_new();
    struct project_state *state = NEW(arena, struct project_state);
    state->arena = arena;
    return state;
}

static void free_state(void *keeper) {
    arena_free(((struct state_keeper *)keeper)->state->arena);
}

struct state_keeper *state_keeper_new(struct arena *arena, const struct workspace *workspace, const char *project,
                                      const struct source_context *context) {
    struct state_keeper *keeper = NEW(arena, struct state_keeper);
    *keeper = (struct state_keeper){.workspace = workspace,
                                    .context = context,
                                    .topic = {.catalog = workspace->catalog, .project = project},
                                    .definitions = watcher_new(arena, workspace->notifier),
                                    .catalog = watcher_new(arena, workspace->notifier),
                                    .reading = PTHREAD_MUTEX_INITIALIZER,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .state = state_new()};
    arena_defer(arena, free_state, keeper);
    return keeper;
}

static void read_manifest(struct state_keeper *keeper, struct project_state *state) {
    watcher_begin(keeper->definitions);
    watcher_add(keeper->definitions, keeper->workspace->folder, false);
    state->manifest = manifest_read((struct manifest_reading){.context = keeper->context,
                                                              .watcher = keeper->definitions,
                                                              .project = keeper->topic,
                                                              .previous = keeper->state->manifest});
    watcher_end(keeper->definitions);
    if (state->manifest)
        arena_adopt(state->arena, state->manifest->arena);
}

/* Whether it is another store than the last time, and so lacks the copies of sources. */
static bool read_revision(struct state_keeper *keeper, struct project_state *state) {
    const struct workspace *workspace = keeper->workspace;
    const char *published = path_join(state->arena, workspace->options.state, PUBLISHED_FILE);
    struct error ignored;
    cuboids_revision(workspace->catalog, keeper->topic.project, &state->revision,
                     &ignored); /* this remakes a deleted store */
    int fd = open(published, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    bool is_new = watcher_follow_file(keeper->catalog, published);
    cuboids_revision(workspace->catalog, keeper->topic.project, &state->revision,
                     &ignored); /* now no change can be missed */
    return is_new;
}

static void make_tables(struct state_keeper *keeper, struct project_state *state) {
    const struct workspace *workspace = keeper->workspace;
    state->tables_serial = state->serial;
    arena_adopt(state->arena, state->tables_arena = arena_new());
    struct table_set_options options = {
        .def = state->manifest->def,
        .def_arena = state->manifest->def_arena,
        .context = keeper->context,
        .project = keeper->topic,
        .scratch = workspace->scratch,
        .limits = {.memory = workspace->options.memory / PROBER_SHARE,
                   .threads = workspace->options.threads,
                   .spill_folder = arena_printf(state->arena, "%s/%s-probes-%" PRIu64, workspace->scratch,
                                                keeper->topic.project, state->serial)}};
    state->tables = table_set_new(state->tables_arena, options);
}

static void give_tables(struct state_keeper *keeper, struct project_state *state, bool anew) {
    const struct project_state *last = keeper->state;
    const struct manifest *now = state->manifest, *before = last->manifest;
    bool keeps = !anew && last->tables && before && now && now->def == before->def;
    bool is_same = keeps && text_equal(now->stamp, before->stamp) && state->revision == last->revision;
    state->serial = last->serial + !is_same;
    if (keeps) {
        state->tables = last->tables;
        state->tables_serial = last->tables_serial;
        arena_keep(state->arena, state->tables_arena = last->tables_arena);
    } else if (now && now->def) {
        make_tables(keeper, state);
    }
}

static struct counts counts_now(const struct state_keeper *keeper) {
    return (struct counts){.definitions = watcher_count(keeper->definitions),
                           .catalog = watcher_count(keeper->catalog),
                           .doubts = keeper->doubts,
                           .resets = keeper->resets};
}

static double next_expiry(struct state_keeper *keeper, const struct project_state *state, double expires) {
    if (watcher_blind_spot(keeper->definitions).why[0] || watcher_blind_spot(keeper->catalog).why[0])
        expires = MIN(expires, clock_seconds() + POLLED_LISTING_SECONDS);
    return state->manifest && state->manifest->forgets_at ? MIN(expires, state->manifest->forgets_at) : expires;
}

/* With `reading` held, so that the keeper's state and counts stay. */
static void read_again(struct state_keeper *keeper, double due_by) {
    struct counts counts = counts_now(keeper);
    const struct project_state *last = keeper->state;
    struct project_state *state = state_new();
    double expires = keeper->expires;
    if (expires <= due_by || counts.definitions != keeper->counts.definitions ||
        counts.doubts != keeper->counts.doubts) {
        expires = clock_seconds() + LEAST_LISTING_SECONDS;
        read_manifest(keeper, state);
    } else if ((state->manifest = last->manifest)) {
        arena_keep(state->arena, state->manifest->arena);
    }
    bool is_new_store = read_revision(keeper, state);
    give_tables(keeper, state, is_new_store || counts.resets != keeper->counts.resets);
    expires = next_expiry(keeper, state, expires);
    pthread_mutex_lock(&keeper->lock);
    keeper->state = state;
    keeper->counts = counts;
    keeper->expires = expires;
    pthread_mutex_unlock(&keeper->lock);
    arena_free(last->arena);
}

/* NULL if it is behind. */
static const struct project_state *state_if_current(struct state_keeper *keeper, struct counts wanted, double due_by,
                                                    struct arena *arena) {
    pthread_mutex_lock(&keeper->lock);
    struct counts has = keeper->counts;
    bool is_current = has.definitions >= wanted.definitions && has.catalog >= wanted.catalog &&
                      has.doubts >= wanted.doubts && has.resets >= wanted.resets && keeper->expires > due_by;
    const struct project_state *state = is_current ? keeper->state : NULL;
    if (state)
        arena_keep(arena, state->arena);
    pthread_mutex_unlock(&keeper->lock);
    return state;
}

const struct project_state *state_take(struct state_keeper *keeper, double due_by, struct arena *arena) {
    notifier_drain(keeper->workspace->notifier);
    struct counts wanted = counts_now(keeper);
    const struct project_state *state = state_if_current(keeper, wanted, due_by, arena);
    if (state)
        return state;
    pthread_mutex_lock(&keeper->reading);
    if (!(state = state_if_current(keeper, wanted, due_by, arena))) {
        read_again(keeper, due_by);
        arena_keep(arena, (state = keeper->state)->arena);
    }
    pthread_mutex_unlock(&keeper->reading);
    return state;
}

void state_doubt(struct state_keeper *keeper) {
    keeper->doubts++;
}

void state_reset(struct state_keeper *keeper) {
    keeper->resets++;
}

struct blind_spot state_blind_spot(struct state_keeper *keeper) {
    struct blind_spot spot = watcher_blind_spot(keeper->definitions);
    blind_spot_merge(&spot, watcher_blind_spot(keeper->catalog));
    return spot;
}
