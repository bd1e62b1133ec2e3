#include "engine/project/snapshot.h"

#include "base/text.h"
#include "engine/project/bindings.h"
#include "engine/source/landed.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

/* DuckDB keeps the footer of every cuboid and landed file that it has read, so its instances are renewed now and then.
 */
enum { REVISIONS_FOR_INSTANCES = 256, LISTINGS_FOR_INSTANCES = 2048 };

/* A model on its tables of the moment, with what is built for it. */
struct covered_model {
    struct arena *arena;         /* shared by its references */
    struct arena *records_arena; /* likewise: it lasts while the catalog stays as it is */
    const struct model_coverage *coverage;
};

struct maker {
    struct snapshot_inputs inputs;
    struct snapshot *snapshot;
    const struct opened_table **opened;
    const struct table **tables;
    struct arena *tables_arena; /* has those two, and keeps what they point to */
    struct error *err;
};

static void take_tables(struct maker *maker) {
    const struct project_state *state = maker->inputs.state;
    size_t count = state->manifest->def->tables.len;
    struct listing_mark *marks = NEW_ARRAY(maker->snapshot->arena, struct listing_mark, count);
    maker->opened = NEW_ARRAY(maker->tables_arena, const struct opened_table *, count);
    maker->tables = NEW_ARRAY(maker->tables_arena, const struct table *, count);
    for (size_t i = 0; i < count; i++) {
        maker->opened[i] = table_set_opened(state->tables, i, maker->tables_arena);
        maker->tables[i] = maker->opened[i]->table;
        marks[i] = maker->opened[i]->mark;
        landed_hold(maker->snapshot->arena, maker->tables[i]->listing);
    }
    maker->snapshot->marks = marks;
    maker->snapshot->opened = maker->opened;
}

/* All that the instances, and the binding of models, take from the tables. */
static const char *schema_key(const struct maker *maker, struct arena *arena) {
    const struct project_state *state = maker->inputs.state;
    struct buf key = {.arena = arena};
    buf_printf(&key, "%" PRIu64 " %u\n", state->tables_serial, maker->snapshot->revisions / REVISIONS_FOR_INSTANCES);
    buf_add(&key, state->manifest->views_stamp);
    for (size_t i = 0; i < state->manifest->def->tables.len; i++) {
        const struct table *table = maker->tables[i];
        buf_printf(&key, "%u %s\n%s\n", maker->opened[i]->overwrites, table->listing->root ? table->listing->root : "",
                   table->columns.len ? "" : table->problem->message);
        buf_printf(&key, "%d", maker->opened[i]->mark.serial > 0);
        if (table->def->topic)
            buf_printf(&key, " %" PRIu64, maker->opened[i]->mark.serial / LISTINGS_FOR_INSTANCES);
        EACH (column, table->columns)
            buf_printf(&key, "%zu %s %s\n", strlen(column->name), column->name, column->type);
    }
    return digest_of(arena, key.bytes);
}

static bool take_bindings(struct maker *maker) {
    struct snapshot *snapshot = maker->snapshot;
    const struct manifest *manifest = maker->inputs.state->manifest;
    struct bindings *previous = maker->inputs.previous ? maker->inputs.previous->bindings : NULL;
    struct binding_inputs inputs = {.manifest = manifest,
                                    .tables = maker->tables,
                                    .tables_arena = maker->tables_arena,
                                    .schema_key = schema_key(maker, snapshot->arena),
                                    .settings = maker->inputs.settings,
                                    .project = maker->inputs.project,
                                    .builders_store = maker->inputs.builders_store};
    if (previous && text_equal(previous->schema_key, inputs.schema_key) &&
        text_equal(previous->manifest->stamp, manifest->stamp)) {
        snapshot->bindings = previous;
        arena_keep(snapshot->arena, previous->arena);
        return true;
    }
    for (size_t i = 0; i < manifest->def->tables.len; i++)
        if (!snapshot->marks[i].serial)
            bits_add(snapshot->arena, &inputs.unread, i);
    if (!(snapshot->bindings = bindings_make(inputs, previous, maker->err)))
        return false;
    arena_adopt(snapshot->arena, snapshot->bindings->arena);
    return true;
}

/* The previous snapshot's, if the catalog is as it was then. */
static const struct covered_model *earlier_cover(const struct maker *maker, const char *model) {
    const struct snapshot *previous = maker->inputs.previous;
    const struct project_state *state = maker->inputs.state;
    if (!previous || previous->state->revision != state->revision ||
        previous->state->tables_serial != state->tables_serial)
        return NULL;
    const struct model_entry *entry = bound_model(previous->bound, model);
    return entry ? previous->covered[entry - previous->bound->models.at] : NULL;
}

static size_t number_of(const struct maker *maker, const struct relation *relation) {
    return (size_t)(relation->table->def - maker->inputs.state->manifest->def->tables.at);
}

static bool still_holds(const struct maker *maker, const struct covered_model *covered) {
    if (maker->inputs.previous->bindings != maker->snapshot->bindings)
        return false;
    EACH (relation, covered->coverage->model->relations)
        if (relation->table != maker->tables[number_of(maker, relation)])
            return false;
    return true;
}

/* The snapshot's arena keeps it. */
static const struct covered_model *cover(struct maker *maker, const struct model *first_bound) {
    const struct covered_model *earlier = earlier_cover(maker, first_bound->name);
    if (earlier && still_holds(maker, earlier)) {
        arena_keep(maker->snapshot->arena, earlier->arena);
        return earlier;
    }
    struct arena *arena = arena_new();
    arena_adopt(maker->snapshot->arena, arena);
    arena_keep(arena, maker->snapshot->bindings->arena);
    EACH (relation, first_bound->relations)
        arena_keep(arena, maker->opened[number_of(maker, relation)]->arena);
    struct covered_model *covered = NEW(arena, struct covered_model);
    *covered = (struct covered_model){.arena = arena, .records_arena = earlier ? earlier->records_arena : arena_new()};
    (earlier ? arena_keep : arena_adopt)(arena, covered->records_arena);

    struct memo_topic project = maker->inputs.project;
    struct model_key key = {.catalog = project.catalog, .project = project.project, .model = first_bound->name};
    struct model_records records = earlier ? earlier->coverage->records : (struct model_records){0};
    if (!earlier && !cuboids_load(key, covered->records_arena, &records, maker->err))
        return NULL;
    struct model_sources sources = {.project = maker->inputs.state->manifest->def, .tables = maker->tables};
    covered->coverage = coverage_make(arena, project.catalog, model_on_tables(arena, first_bound, sources), records);
    return covered;
}

static bool cover_models(struct maker *maker, struct bound_project *bound) {
    struct snapshot *snapshot = maker->snapshot;
    model_entries entries = snapshot->bindings->models;
    snapshot->covered = NEW_ARRAY(snapshot->arena, const struct covered_model *, entries.len);
    snapshot->coverages = NEW_ARRAY(snapshot->arena, const struct model_coverage *, entries.len);
    for (size_t i = 0; i < entries.len; i++) {
        PUSH(snapshot->arena, bound->models, entries.at[i]);
        if (!entries.at[i].model)
            continue;
        if (!(snapshot->covered[i] = cover(maker, entries.at[i].model)))
            return false;
        snapshot->coverages[i] = snapshot->covered[i]->coverage;
        bound->models.at[i].model = snapshot->coverages[i]->model;
    }
    return true;
}

static bool bind_project(struct maker *maker) {
    struct snapshot *snapshot = maker->snapshot;
    struct arena *arena = snapshot->arena;
    const struct manifest *manifest = snapshot->state->manifest;
    struct bound_project *bound = NEW(arena, struct bound_project);
    *bound = (struct bound_project){.manifest = manifest,
                                    .def = manifest->def,
                                    .tables = maker->tables,
                                    .rules = snapshot->bindings->rules,
                                    .grants = NEW_ARRAY(arena, const struct grant *, manifest->def->tables.len),
                                    .rights = ""};
    for (size_t i = 0; i < manifest->def->tables.len; i++) {
        struct grant all = {.table = maker->tables[i]->def, .columns = maker->tables[i]->columns};
        bound->grants[i] = arena_copy(arena, &all, sizeof all);
    }
    bound_use_instances(bound, arena, snapshot->bindings->instances);
    snapshot->bound = bound;
    return cover_models(maker, bound);
}

struct snapshot *snapshot_make(struct snapshot_inputs inputs, struct error *err) {
    assert(inputs.state->tables);
    struct arena *arena = arena_new();
    struct snapshot *snapshot = NEW(arena, struct snapshot);
    *snapshot = (struct snapshot){.arena = arena, .state = inputs.state};
    if (inputs.previous)
        snapshot->revisions = inputs.previous->revisions + (inputs.previous->state->revision != inputs.state->revision);
    struct maker maker = {.inputs = inputs, .snapshot = snapshot, .tables_arena = arena_new(), .err = err};
    arena_keep(arena, inputs.state->arena);
    arena_adopt(arena, maker.tables_arena);
    take_tables(&maker);
    if (take_bindings(&maker) && bind_project(&maker))
        return snapshot;
    arena_free(arena);
    return NULL;
}

void snapshot_release(struct snapshot *snapshot) {
    arena_free(snapshot ? snapshot->arena : NULL);
}

const struct model_coverage *snapshot_coverage(const struct snapshot *snapshot, const char *model) {
    const struct model_entry *entry = bound_model(snapshot->bound, model);
    return entry ? snapshot->coverages[entry - snapshot->bound->models.at] : NULL;
}

uint64_t snapshot_bindings_serial(const struct snapshot *snapshot) {
    return snapshot->bindings->serial;
}
