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

void problems_of_project(const struct status_request *request, struct buf *out) {
    const struct bound_project *bound = request->snapshot->bound;
    struct error unwritable;
    add(bound->manifest->problem, out);
    for (size_t i = 0; i < bound->def->tables.len; i++)
        add(bound->tables[i]->problem, out);
    for (size_t i = 0; i < bound->def->views.len; i++)
        add(bound->views[i].problem, out);
    notes_of_project(bound, out);
    if (!catalog_is_writable(project_workspace(request->project)->catalog, &unwritable))
        buf_printf(out, "note: nothing can be built, and the history is not saved: %s\n", unwritable.message);
    struct blind_spot blind = project_blind_spot(request->project);
    if (blind.is_mendable)
        buf_printf(out, "note: polling for changes every %g seconds: %s\n", POLLED_LISTING_SECONDS, blind.why);
}

void notes_of_acl(const struct bound_project *bound, struct buf *out) {
    if (bound->manifest->acl_is_absent && access_has_rules(bound))
        buf_add(out,
                "note: acl.json is missing, so its last rules still hold; one that says {\"open\": true} lifts them\n");
}

void problems_of_acl(const struct status_request *request, struct buf *out) {
    add(request->snapshot->bound->rules.problem, out);
    notes_of_acl(request->snapshot->bound, out);
}

void problems_of_model(const struct status_request *request, struct buf *out) {
    const struct model_entry *entry = bound_model(request->snapshot->bound, request->model);
    add(entry ? entry->model_problem : NULL, out);
}

void problems_of_indexes(const struct status_request *request, struct buf *out) {
    const struct model_entry *entry = bound_model(request->snapshot->bound, request->model);
    add(entry ? entry->indexes_problem : NULL, out);
}
