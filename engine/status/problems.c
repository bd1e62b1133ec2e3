/* What is wrong with a project's definitions and sources. */
#include "engine/status/status.h"

static void add(const struct error *problem, struct buf *out) {
    if (problem)
        error_describe(problem, out);
}

void notes_of_project(const struct bound_project *bound, struct buf *out) {
    enum { MOST_SHOWN = 10 };
    struct arena *arena = arena_new();
    for (size_t i = 0; i < bound->def->tables.len; i++) {
        strings notes = table_notes(arena, bound->tables[i]);
        for (size_t n = 0; n < MIN(notes.len, MOST_SHOWN); n++)
            buf_printf(out, "note: %s\n", notes.at[n]);
        if (notes.len > MOST_SHOWN)
            buf_printf(out, "note: and %zu more on %s\n", notes.len - MOST_SHOWN, bound->def->tables.at[i].key);
    }
    arena_free(arena);
}

void notes_of_gains(const struct bound_project *bound, struct buf *out) {
    for (size_t i = 0; i < bound->def->tables.len; i++) {
        const struct table *table = bound->tables[i];
        EACH (gain, table->gains)
            if (!columns_find(table->requested, gain->name))
                buf_printf(out, "note: with \"format\": 2 in project.json, %s.%s would be a %s, not a %s\n",
                           table->def->key, gain->name, gain->type, columns_find(table->columns, gain->name)->type);
    }
}

void problems_of_project(struct project *project, const char *unused, struct buf *out) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(project, ALL_TABLES, NULL, &err);
    add(snapshot ? snapshot->bound->manifest->problem : &err, out);
    for (size_t i = 0; snapshot && i < snapshot->bound->def->tables.len; i++)
        add(snapshot->bound->tables[i]->problem, out);
    if (snapshot)
        notes_of_project(snapshot->bound, out);
    if (!catalog_is_writable(project_workspace(project)->catalog, &err))
        buf_printf(out, "note: nothing can be built, and the history is not saved: %s\n", err.message);
    struct blind_spot blind = project_blind_spot(project);
    if (blind.is_mendable)
        buf_printf(out, "note: polling for changes every %g seconds: %s\n", POLLED_LISTING_SECONDS, blind.why);
    snapshot_release(snapshot);
}

void notes_of_acl(const struct bound_project *bound, struct buf *out) {
    if (bound->manifest->acl_is_absent && bound->rules.def && !bound->rules.def->open)
        buf_add(out,
                "note: acl.json is missing, so its last rules still hold; one that says {\"open\": true} lifts them\n");
}

void problems_of_acl(struct project *project, const char *unused, struct buf *out) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(project, ALL_TABLES, NULL, &err);
    add(snapshot ? snapshot->bound->rules.problem : &err, out);
    if (snapshot)
        notes_of_acl(snapshot->bound, out);
    snapshot_release(snapshot);
}

static void add_of_model(struct project *project, const char *model, bool of_indexes, struct buf *out) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(project, ALL_TABLES, NULL, &err);
    const struct model_entry *entry = snapshot ? bound_model(snapshot->bound, model) : NULL;
    add(!snapshot ? &err : !entry ? NULL : of_indexes ? entry->indexes_problem : entry->model_problem, out);
    snapshot_release(snapshot);
}

void problems_of_model(struct project *project, const char *model, struct buf *out) {
    add_of_model(project, model, false, out);
}

void problems_of_indexes(struct project *project, const char *model, struct buf *out) {
    add_of_model(project, model, true, out);
}
