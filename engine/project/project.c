#include "engine/project/project.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/project/view_reads.h"
#include "engine/source/intake_state.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum { RUNNER_SHARE = 2 }; /* of the memory */

struct project {
    struct arena *arena;
    struct workspace *workspace;
    const char *name;
    struct source_context context;
    struct instance_settings settings;
    struct state_keeper *keeper;

    pthread_mutex_t publishing; /* held by the one thread that makes a snapshot */
    pthread_mutex_t lock;       /* guards these three, and is held only to read or set them */
    uint64_t rebindings;        /* how often definitions that had problems were bound again, to other columns */
    struct snapshot *snapshot;  /* NULL before the first, and while it rests */
    bool rests_with_problems;
    _Atomic double used_at; /* 0 while it has no snapshot */

    struct arena *noted_arena; /* project_refresh()'s own: the tables that it saw last, and their serials */
    const struct table_set *noted_tables;
    uint64_t *noted_serials;
};

static struct instance_settings settings_for(struct arena *arena, const struct workspace *workspace, const char *name) {
    struct instance_settings settings = {.limits = {.memory = workspace->options.memory / RUNNER_SHARE,
                                                    .shared_memory = workspace->options.memory / RUNNER_SHARE,
                                                    .threads = workspace->options.threads,
                                                    .spill_folder = path_join(arena, workspace->scratch, name)}};
    PUSH(arena, settings.store_folders, path_join(arena, workspace->builders_store, CUBOIDS_FOLDER));
    PUSH(arena, settings.store_folders, path_join(arena, workspace->builders_store, SPARK_FOLDER));
    PUSH(arena, settings.store_folders, path_join(arena, catalog_folder(workspace->catalog), COPIES_FOLDER));
    PUSH(arena, settings.store_folders, path_join(arena, workspace->scratch, COPIES_FOLDER));
    return settings;
}

struct project *project_new(struct workspace *workspace, const char *name) {
    struct arena *arena = arena_new();
    struct project *project = NEW(arena, struct project);
    *project = (struct project){.arena = arena,
                                .workspace = workspace,
                                .name = arena_text(arena, name),
                                .context = {.project_folder = path_join(arena, workspace->folder, name),
                                            .users_file = workspace->options.users
                                                              ? workspace->options.users
                                                              : path_join(arena, workspace->folder, USERS_FILE),
                                            .mountpoint = workspace->options.mountpoint,
                                            .store = workspace->builders_store,
                                            .shared = workspace->options.shared,
                                            .notifier = workspace->notifier},
                                .settings = settings_for(arena, workspace, name),
                                .publishing = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    project->keeper = state_keeper_new(arena, workspace, project->name, &project->context);
    return project;
}

void project_free(struct project *project) {
    arena_free(project->noted_arena);
    snapshot_release(project->snapshot);
    arena_free(project->arena);
}

struct workspace *project_workspace(const struct project *project) {
    return project->workspace;
}

const char *project_name(const struct project *project) {
    return project->name;
}

const char *project_folder(const struct project *project) {
    return project->context.project_folder;
}

struct model_key project_model_key(const struct project *project, const char *model) {
    return (struct model_key){.catalog = project->workspace->catalog, .project = project->name, .model = model};
}

static struct memo_topic topic_of(const struct project *project) {
    return (struct memo_topic){.catalog = project->workspace->catalog, .project = project->name};
}

const struct project_state *project_state(struct project *project, struct arena *arena) {
    return state_take(project->keeper, clock_seconds(), arena);
}

/* Those that it names itself, and through views and models.NAME. */
static bits tables_named_in(struct arena *arena, const struct project_state *state, const struct tokens *tokens) {
    bits named = table_set_named_in(state->tables, arena, tokens);
    bits_unite(arena, &named, views_tables_behind(state->manifest, arena, tokens));
    EACH (token, tokens->list) {
        if (!token_is_symbol(token + 1, '.') || token[2].kind == TOKEN_END ||
            !name_equal(token_value(arena, token), MODELS_SCHEMA))
            continue;
        EACH (model, state->manifest->models)
            if (name_equal(model->name, token_value(arena, token + 2)))
                bits_unite(arena, &named, model->tables);
    }
    return named;
}

static bits tables_read(struct arena *arena, const struct project_state *state, struct reads reads) {
    if (!state->tables || reads.kind == READS_NONE)
        return (bits){0};
    if (reads.kind == READS_ALL)
        return bits_below(arena, state_table_count(state));
    if (reads.kind == READS_SQL)
        return tables_named_in(arena, state, reads.sql);
    const struct model_files *model = manifest_model(state->manifest, reads.model);
    return model ? model->tables : (bits){0};
}

/* Models and rules are bound to their tables' columns, so those must have been read once, however long ago. */
static bits tables_bound_with(struct arena *arena, const struct project_state *state, bits read) {
    bits bound = {0};
    bits_unite(arena, &bound, state->manifest->rule_tables);
    EACH (model, state->manifest->models)
        if (bits_meet(model->tables, read))
            bits_unite(arena, &bound, model->tables);
    return bound;
}

/* Those, and the tables of each definition that bears on them and does not bind in this snapshot. It may need a column
 * that one of them has gained, and an earlier definition must not serve in its place for that. */
static bits tables_at_stake(struct arena *arena, const struct snapshot *snapshot, bits read) {
    const struct bound_project *bound = snapshot->bound;
    bits all = {0};
    bits_unite(arena, &all, read);
    if (bound->rules.problem)
        bits_unite(arena, &all, bound->manifest->rule_tables);
    for (size_t i = 0; i < bound->models.len; i++) {
        bits own = bound->manifest->models.at[i].tables;
        if ((bound->models.at[i].model_problem || bound->models.at[i].indexes_problem) && bits_meet(own, read))
            bits_unite(arena, &all, own);
    }
    return all;
}

static bool has_problems(const struct snapshot *snapshot) {
    EACH (entry, snapshot->bound->models)
        if (entry->model_problem || entry->indexes_problem)
            return true;
    return snapshot->bound->rules.problem;
}

static uint64_t version_of(const struct project_state *state, bits tables) {
    const char *stamp = state->manifest ? state->manifest->stamp : "";
    uint64_t version = XXH3_64bits_withSeed(stamp, strlen(stamp), state->tables_serial);
    for (size_t i = 0; i < state_table_count(state); i++)
        if (bits_have(tables, i))
            version =
                XXH3_64bits_withSeed(table_set_list(state->tables, i, clock_seconds()).stamp, STAMP_SIZE, version);
    return version;
}

uint64_t project_inputs_version(const struct project_state *state) {
    struct arena *arena = arena_new();
    uint64_t version = version_of(state, tables_read(arena, state, ALL_TABLES));
    arena_free(arena);
    return version;
}

uint64_t project_version(struct project *project, const struct project_state *state, struct reads reads) {
    struct arena *arena = arena_new();
    bits tables = tables_read(arena, state, reads);
    pthread_mutex_lock(&project->lock);
    uint64_t rebindings = project->rebindings;
    if (project->snapshot && project->snapshot->state->tables == state->tables)
        tables = tables_at_stake(arena, project->snapshot, tables);
    else if (project->rests_with_problems)
        tables = tables_read(arena, state, ALL_TABLES);
    pthread_mutex_unlock(&project->lock);
    uint64_t version = (version_of(state, tables) ^ (uint64_t)state->revision) + rebindings;
    arena_free(arena);
    return version;
}

struct stamp snapshot_stamp(struct arena *arena, const struct snapshot *snapshot, struct reads reads) {
    const struct project_state *state = snapshot->state;
    bits tables = tables_at_stake(arena, snapshot, tables_read(arena, state, reads));
    struct buf text = {.arena = arena}, of_streams = text;
    buf_add(&text, state->manifest->stamp);
    for (size_t i = 0; i < state_table_count(state); i++)
        if (bits_have(tables, i))
            buf_add(table_def_grows(&state->manifest->def->tables.at[i]) ? &of_streams : &text,
                    snapshot->marks[i].stamp);
    buf_printf(of_streams.len ? &of_streams : &text, " %" PRId64, state->revision);
    return (struct stamp){text.bytes, of_streams.len ? XXH3_64bits(of_streams.bytes, of_streams.len) | 1 : 0};
}

/* A log is current as of the moment at which its listing was last known to be. */
static int64_t table_as_of(struct arena *arena, const struct opened_table *opened, int64_t asked_at_ms) {
    const struct table *table = opened->table;
    if (table->def->topic)
        return MIN(intake_state_as_of(intake_state_read(arena, table->listing->root)), asked_at_ms);
    return table->def->append ? asked_at_ms : opened->seen_at_ms;
}

int64_t snapshot_as_of(struct arena *arena, const struct snapshot *snapshot, struct reads reads, int64_t asked_at_ms) {
    const struct project_state *state = snapshot->state;
    const struct project_def *def = state->manifest->def;
    bits tables = def->has_remote_tables || def->has_streams ? tables_read(arena, state, reads) : (bits){0};
    int64_t earliest = 0;
    for (size_t i = 0; i < state_table_count(state); i++) {
        int64_t seen = bits_have(tables, i) ? table_as_of(arena, snapshot->opened[i], asked_at_ms) : 0;
        earliest = seen && (!earliest || seen < earliest) ? seen : earliest;
    }
    return earliest;
}

/* For each table, the least serial of a listing that will do; 0 if it need not have been read. */
static uint64_t *serials_needed(struct arena *arena, const struct project_state *state, bits read) {
    bits bound = tables_bound_with(arena, state, read);
    uint64_t *serials = NEW_ARRAY(arena, uint64_t, state_table_count(state));
    for (size_t i = 0; i < state_table_count(state); i++)
        serials[i] =
            bits_have(read, i) ? table_set_list(state->tables, i, clock_seconds()).serial : bits_have(bound, i);
    return serials;
}

static bool satisfies(const struct snapshot *snapshot, const struct project_state *state, const uint64_t *serials) {
    const struct project_state *own = snapshot ? snapshot->state : NULL;
    if (!own || own->serial < state->serial || own->tables != state->tables ||
        !text_equal(own->manifest->stamp, state->manifest->stamp))
        return false;
    for (size_t i = 0; i < state_table_count(state); i++)
        if (snapshot->marks[i].serial < serials[i])
            return false;
    return true;
}

static struct snapshot *snapshot_if_satisfying(struct project *project, const struct project_state *state,
                                               const uint64_t *serials) {
    pthread_mutex_lock(&project->lock);
    struct snapshot *snapshot = satisfies(project->snapshot, state, serials) ? project->snapshot : NULL;
    if (snapshot)
        arena_retain(snapshot->arena);
    pthread_mutex_unlock(&project->lock);
    return snapshot;
}

/* With `publishing` held. A state that a later one has overtaken meanwhile gets a snapshot of its own. */
static struct snapshot *publish(struct project *project, const struct project_state *state, struct error *err) {
    struct snapshot *previous = project->snapshot;
    struct snapshot_inputs inputs = {.state = state,
                                     .previous = previous,
                                     .settings = project->settings,
                                     .project = topic_of(project),
                                     .builders_store = project->workspace->builders_store};
    struct snapshot *snapshot = folder_make(project->workspace->scratch, 0700, err) ? snapshot_make(inputs, err) : NULL;
    if (!snapshot || (previous && previous->state->serial > state->serial))
        return snapshot;
    arena_retain(snapshot->arena);
    bool may_mend = previous && previous->bindings != snapshot->bindings && has_problems(previous) &&
                    text_equal(previous->state->manifest->stamp, state->manifest->stamp);
    pthread_mutex_lock(&project->lock);
    project->snapshot = snapshot;
    project->rebindings += may_mend || (project->rests_with_problems && !has_problems(snapshot));
    project->rests_with_problems = false;
    project->used_at = previous ? project->used_at : clock_seconds();
    pthread_mutex_unlock(&project->lock);
    snapshot_release(previous);
    return snapshot;
}

static struct snapshot *catch_up(struct project *project, const struct project_state *state, const uint64_t *serials,
                                 const struct cancel *cancel, struct error *err) {
    struct snapshot *snapshot = snapshot_if_satisfying(project, state, serials);
    if (snapshot)
        return snapshot;
    for (size_t i = 0; i < state_table_count(state); i++)
        if (!table_set_open(state->tables, i, serials[i], cancel, err))
            return NULL;
    if (!cancel_lock(cancel, &project->publishing, err))
        return NULL;
    if (!(snapshot = snapshot_if_satisfying(project, state, serials)))
        snapshot = publish(project, state, err);
    pthread_mutex_unlock(&project->publishing);
    workspace_make_room(project->workspace);
    assert(!snapshot || satisfies(snapshot, state, serials));
    return snapshot;
}

struct snapshot *project_snapshot_from(struct project *project, const struct project_state *state, struct reads reads,
                                       const struct cancel *cancel, struct error *err) {
    if (!state->manifest) {
        error_set(err, ENOENT, "%s has no project.json", project->name);
        return NULL;
    }
    if (!state->tables) {
        *err = *state->manifest->problem;
        return NULL;
    }
    struct arena *arena = arena_new();
    bits read = tables_read(arena, state, reads);
    struct snapshot *snapshot = catch_up(project, state, serials_needed(arena, state, read), cancel, err);
    /* Each round makes more tables current, so it ends. */
    for (bits current = read, at_stake;
         snapshot && !bits_cover(current, at_stake = tables_at_stake(arena, snapshot, read));) {
        bits_unite(arena, &at_stake, current);
        current = at_stake;
        snapshot_release(snapshot);
        snapshot = catch_up(project, state, serials_needed(arena, state, current), cancel, err);
    }
    pthread_mutex_lock(&project->lock);
    project->used_at = project->snapshot ? clock_seconds() : 0;
    pthread_mutex_unlock(&project->lock);
    arena_free(arena);
    return snapshot;
}

struct snapshot *project_snapshot(struct project *project, struct reads reads, const struct cancel *cancel,
                                  struct error *err) {
    struct arena *arena = arena_new();
    struct snapshot *snapshot = project_snapshot_from(project, project_state(project, arena), reads, cancel, err);
    arena_free(arena);
    return snapshot;
}

bool project_has_read(struct project *project, struct reads reads) {
    struct arena *arena = arena_new();
    const struct project_state *state = project_state(project, arena);
    const uint64_t *serials = state->tables ? serials_needed(arena, state, tables_read(arena, state, reads)) : NULL;
    bool has = true;
    for (size_t i = 0; serials && has && i < state_table_count(state); i++)
        has = table_set_opened(state->tables, i, arena)->mark.serial >= serials[i];
    arena_free(arena);
    return has;
}

static void note_tables(struct project *project, const struct project_state *state) {
    if (project->noted_tables == state->tables)
        return;
    arena_free(project->noted_arena);
    project->noted_arena = arena_new();
    project->noted_tables = state->tables;
    project->noted_serials = NEW_ARRAY(project->noted_arena, uint64_t, state_table_count(state));
    if (state->tables)
        arena_keep(project->noted_arena, state->tables_arena);
}

void project_refresh(struct project *project, const struct cancel *cancel) {
    struct arena *arena = arena_new();
    double due_by = clock_seconds() + EARLY_SECONDS;
    const struct project_state *state = state_take(project->keeper, due_by, arena);
    uint64_t *serials = NEW_ARRAY(arena, uint64_t, state_table_count(state));
    bool any_stood_still = false;
    note_tables(project, state);
    for (size_t i = 0; i < state_table_count(state); i++) {
        struct listing_mark mark = table_set_list(state->tables, i, due_by);
        uint64_t serial = mark.serial;
        bool stood_still = (serial == project->noted_serials[i] && mark.stamp[0]) ||
                           table_def_grows(&state->manifest->def->tables.at[i]);
        serials[i] = stood_still ? serial : bits_have(state->manifest->rule_tables, i);
        project->noted_serials[i] = serial;
        any_stood_still |= stood_still;
    }
    if (any_stood_still && project_may_wake(project))
        snapshot_release(catch_up(project, state, serials, cancel, &(struct error){0}));
    arena_free(arena);
}

struct blind_spot project_blind_spot(struct project *project) {
    struct arena *arena = arena_new();
    const struct project_state *state = project_state(project, arena);
    struct blind_spot spot = state_blind_spot(project->keeper);
    for (size_t i = 0; i < state_table_count(state); i++)
        blind_spot_merge(&spot, table_set_blind_spot(state->tables, i));
    arena_free(arena);
    return spot;
}

bool project_doubt(struct project *project, struct reads reads, const struct cancel *cancel, struct error *err) {
    struct arena *arena = arena_new();
    state_doubt(project->keeper);
    const struct project_state *state = project_state(project, arena);
    bits read = tables_read(arena, state, reads);
    for (size_t i = 0; i < state_table_count(state); i++)
        if (bits_have(read, i))
            table_set_doubt(state->tables, i);
    bool ok = true;
    for (size_t i = 0; ok && i < state_table_count(state); i++)
        ok = !bits_have(read, i) || table_set_settle_doubt(state->tables, i, cancel, err);
    arena_free(arena);
    return ok;
}

void project_reset(struct project *project) {
    state_reset(project->keeper);
}

double project_used_at(const struct project *project) {
    return project->used_at;
}

bool project_may_wake(struct project *project) {
    return project->used_at > 0 || workspace_has_room(project->workspace);
}

bool project_rest(struct project *project) {
    if (pthread_mutex_trylock(&project->publishing) != 0)
        return false;
    pthread_mutex_lock(&project->lock);
    struct snapshot *last = project->snapshot;
    project->rests_with_problems |= last && has_problems(last);
    project->snapshot = NULL;
    project->used_at = 0;
    pthread_mutex_unlock(&project->lock);
    pthread_mutex_unlock(&project->publishing);
    if (last)
        table_set_rest(last->state->tables);
    snapshot_release(last);
    return true;
}
