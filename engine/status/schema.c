/* The tables, views and models that a reader may see. */
#include "engine/status/status.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/query/bound_statement.h"
#include "engine/query/model_joins.h"

static const char *description_in(const struct model *model, const char *column) {
    EACH (description, model->def->descriptions)
        if (name_equal(description->name, column))
            return description->text;
    return NULL;
}

/* A model describes the columns of its tables too. */
static const char *describe_column(const struct bound_project *bound, const struct table_def *table,
                                   const char *column) {
    EACH (entry, bound->models) {
        for (size_t n = 0; entry->model && n < entry->model->relations.len; n++) {
            const struct relation *relation = &entry->model->relations.at[n];
            if (relation->table->def == table && description_in(entry->model, column) &&
                (!n || !columns_find(entry->model->relations.at[0].table->columns, column)))
                return description_in(entry->model, column);
        }
    }
    return NULL;
}

static struct shown_table show(struct arena *arena, const char *schema, const char *name, const char *description,
                               columns list) {
    return (struct shown_table){.schema = arena_text(arena, schema),
                                .name = arena_text(arena, name),
                                .description = arena_text(arena, description),
                                .columns = columns_copy(arena, list)};
}

static void add_table(struct arena *arena, const struct bound_project *bound, const struct table_def *def, columns list,
                      shown_tables *all) {
    struct shown_table table =
        show(arena, name_equal(def->schema, "main") ? NULL : def->schema, def->name, def->description, list);
    table.is_view = def->is_view;
    table.is_unqualified = project_def_find(bound->def, NULL, def->name) == def;
    EACH (column, list)
        PUSH(arena, table.column_descriptions, arena_text(arena, describe_column(bound, def, column->name)));
    if (list.len)
        PUSH(arena, *all, table);
}

/* The model's table has a dimension on a fact column under that column's name. */
static void add_fields(struct arena *arena, const struct bound_project *bound, const struct model *model,
                       struct shown_table *table) {
    EACH (dimension, model->dimensions) {
        const struct column *column = columns_find(table->columns, dimension->name);
        if (!column && dimension->expr->kind == EXPR_COLUMN && !dimension->expr->relation)
            column = columns_find(table->columns, dimension->expr->text);
        if (column && model_shows(bound, model, dimension->expr))
            PUSH(arena, table->dimensions, column->name);
    }
    EACH (measure, model->measures) {
        if (!model_shows(bound, model, measure->expr))
            continue;
        PUSH(arena, table->measures, arena_text(arena, measure->name));
        PUSH(arena, table->measure_descriptions, arena_text(arena, description_in(model, measure->name)));
    }
}

static void add_model(struct arena *arena, const struct bound_project *bound, const struct model *model,
                      shown_tables *all) {
    struct db_call call = {.db = bound->binder, .arena = arena_new(), .err = &(struct error){0}};
    struct bound_statement statement;
    if (!project_def_find(bound->def, MODELS_SCHEMA, model->name) &&
        query_bind_text(call, bound, NULL,
                        CONCAT(call.arena, "FROM " MODELS_SCHEMA ".", sql_name(call.arena, model->name)), &statement)) {
        struct shown_table table = show(arena, MODELS_SCHEMA, model->name, model->def->description, statement.columns);
        table.is_view = table.is_model = true;
        EACH (column, table.columns)
            PUSH(arena, table.column_descriptions, arena_text(arena, description_in(model, column->name)));
        add_fields(arena, bound, model, &table);
        PUSH(arena, *all, table);
    }
    arena_free(call.arena);
}

shown_tables status_schema(struct arena *arena, const struct bound_project *seen) {
    shown_tables all = {0};
    for (size_t i = 0; i < seen->def->tables.len; i++)
        if (seen->grants[i])
            add_table(arena, seen, seen->tables[i]->def, seen->grants[i]->columns, &all);
    for (size_t i = 0; i < seen->def->views.len; i++)
        if (!seen->views[i].problem)
            add_table(arena, seen, seen->views[i].def, seen->views[i].columns, &all);
    EACH (entry, seen->models)
        if (entry->model)
            add_model(arena, seen, entry->model, &all);
    return all;
}
