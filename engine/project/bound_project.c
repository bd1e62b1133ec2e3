#include "engine/project/bound_project.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"

#include <assert.h>

static const char *rows_of_view(void *context, struct arena *arena, size_t number, struct error *err) {
    const struct bound_project *bound = context;
    const struct table *table = bound->tables[number];
    assert(bound->grants[number]); /* or it would have no view */
    if (!table_readable(table, err))
        return NULL;
    if (!bound_is_restricted(bound))
        return table_scan(arena, table, table->files, false);
    strings names = {0};
    EACH (column, bound->grants[number]->columns)
        PUSH(arena, names, sql_name(arena, column->name));
    return arena_printf(arena, "SELECT %s FROM %s", text_join(arena, names, ", "),
                        access_scan(arena, bound, table, table->files));
}

void bound_use_instances(struct bound_project *bound, struct arena *arena, const struct instances *instances) {
    bound->binder = instances->binder;
    bound->runner = db_with_views(arena, instances->runner, (struct db_views){.context = bound, .rows = rows_of_view});
    bound->sprinter = instances->sprinter ? instances->sprinter : bound->runner;
    bound->typing = instances->typing;
    bound->views = instances->views;
}

const struct table *bound_table(const struct bound_project *bound, const char *schema, const char *name) {
    const struct table_def *def = project_def_table(bound->def, schema, name);
    return def ? bound->tables[def - bound->def->tables.at] : NULL;
}

const struct view *bound_view(const struct bound_project *bound, const char *schema, const char *name) {
    const struct table_def *def = project_def_find(bound->def, schema, name);
    return def && def->is_view ? &bound->views[def - bound->def->views.at] : NULL;
}

const struct model_entry *bound_model(const struct bound_project *bound, const char *name) {
    EACH (entry, bound->models)
        if (text_equal(entry->name, name))
            return entry;
    return NULL;
}

const struct grant *access_grant(const struct bound_project *bound, const struct table *table) {
    return bound->grants[table->def - bound->def->tables.at];
}

struct inspection {
    const struct bound_project *bound;
    const struct model *model;
};

static bool is_hidden(void *context, const struct expr *expr) {
    const struct inspection *inspection = context;
    if (expr->kind != EXPR_COLUMN)
        return false;
    const struct relation *relation = &inspection->model->relations.at[expr->relation];
    const struct grant *grant = access_grant(inspection->bound, relation->table);
    return !grant || !columns_find(grant->columns, expr->text);
}

bool access_allows(const struct bound_project *bound, const struct model *model, const struct expr *expr) {
    return !expr_find(expr, is_hidden, &(struct inspection){.bound = bound, .model = model});
}

/* DuckDB moves no condition past an OFFSET. */
const char *access_scan(struct arena *arena, const struct bound_project *bound, const struct table *table,
                        source_files files) {
    const struct grant *grant = access_grant(bound, table);
    const char *scan = table_scan(arena, table, files, false);
    return grant && !grant->rows
               ? scan
               : arena_printf(arena, "(FROM %s AS %s WHERE %s OFFSET 0)", scan, print_relation(arena, 0),
                              grant ? print_expr(arena, grant->rows) : "false");
}
