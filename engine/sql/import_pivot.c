/* PIVOT ... IN (values), as the filtered aggregates that DuckDB makes of it: one for each value and aggregate. */
#include "engine/sql/import.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/parse.h"
#include "engine/sql/types.h"

enum { MOST_CELLS = 1000 };

/* One combination of the values. */
struct pivot_cell {
    const char *name; /* NULL before the first */
    struct expr *test;
};
typedef VEC(struct pivot_cell) cells;

static const char *joined_name(struct arena *arena, const char *first, const char *second) {
    return first ? arena_printf(arena, "%s_%s", first, second) : second;
}

static struct pivot_cell with_entry(struct importer *importer, struct pivot_cell cell, exprs pivoted,
                                    const json_t *entry) {
    struct arena *arena = importer->arena;
    const json_t *values = json_object_get(entry, "values");
    const char *name = NULL;
    if (json_array_size(values) != pivoted.len)
        import_unsupported(importer, "PIVOT");
    for (size_t i = 0; i < MIN(json_array_size(values), pivoted.len); i++) {
        struct expr *value = import_literal(importer, json_array_get(values, i));
        struct expr *text = type_is(value->type, KIND_VARCHAR) ? value : expr_cast(arena, value, "VARCHAR");
        cell.test = expr_and(arena, cell.test,
                             OPERATOR(arena, "IS NOT DISTINCT FROM", expr_cast(arena, pivoted.at[i], "VARCHAR"), text));
        name = joined_name(arena, name, value->value ? value->value : "NULL");
    }
    cell.name = joined_name(arena, cell.name, node_text(entry, "alias") ? node_text(entry, "alias") : name);
    return cell;
}

static cells import_cells(struct importer *importer, const json_t *pivots, exprs *used) {
    struct arena *arena = importer->arena;
    cells all = {0};
    PUSH(arena, all, (struct pivot_cell){0});
    for (size_t i = 0; i < json_array_size(pivots); i++) {
        const json_t *pivot = json_array_get(pivots, i), *entries = json_object_get(pivot, "entries");
        exprs pivoted = import_exprs(importer, json_object_get(pivot, "pivot_expressions"));
        cells finer = {0};
        if (!pivoted.len || !json_array_size(entries) || all.len * json_array_size(entries) > MOST_CELLS)
            return (cells){0};
        EACH (column, pivoted)
            PUSH(arena, *used, *column);
        EACH (cell, all)
            for (size_t j = 0; j < json_array_size(entries); j++)
                PUSH(arena, finer, with_entry(importer, *cell, pivoted, json_array_get(entries, j)));
        all = finer;
    }
    return all;
}

struct filtering {
    struct importer *importer;
    struct expr *test;
};

static struct expr *filtered(void *context, struct expr *expr) {
    const struct filtering *filtering = context;
    struct expr *copy = expr_map(filtering->importer->arena, expr, filtered, context);
    if (expr->filter || expr->query)
        import_unsupported(filtering->importer, "PIVOT");
    if (call_traits(expr) & FUNCTION_AGGREGATE)
        copy->filter = filtering->test;
    return copy;
}

struct exclusion {
    struct arena *arena;
    struct star *star;
};

static bool exclude_name(void *context, const struct expr *expr) {
    const struct exclusion *exclusion = context;
    if (expr->kind == EXPR_NAME && !names_contain(exclusion->star->excluded, expr->names.at[expr->names.len - 1]))
        PUSH(exclusion->arena, exclusion->star->excluded, expr->names.at[expr->names.len - 1]);
    return false;
}

/* Without GROUP BY, all the columns that it does not use are its groups. */
static void add_groups(struct importer *importer, strings names, exprs used, struct query *query) {
    struct arena *arena = importer->arena;
    positions set = {0};
    EACH (name, names) {
        struct expr *group = expr_new(arena, EXPR_NAME, NULL, (exprs){0});
        PUSH(arena, group->names, *name);
        PUSH(arena, set, query->groups.len);
        PUSH(arena, query->groups, group);
        PUSH(arena, query->items, expr_copy(arena, group));
    }
    if (names.len) {
        PUSH(arena, query->sets, set);
        return;
    }
    struct expr *others = expr_new(arena, EXPR_STAR, NULL, (exprs){0});
    others->star = NEW(arena, struct star);
    EACH (expr, used)
        expr_find(*expr, exclude_name, &(struct exclusion){.arena = arena, .star = others->star});
    PUSH(arena, query->items, others);
    query->group_all = true;
}

struct query *import_pivot(struct importer *importer, const json_t *node, struct from *source) {
    struct arena *arena = importer->arena;
    struct query *query = arena_copy(arena, &(struct query){.from = source}, sizeof *query);
    exprs aggregates = import_exprs(importer, json_object_get(node, "aggregates"));
    exprs used = exprs_copy(arena, aggregates.at, aggregates.len);
    cells all = aggregates.len ? import_cells(importer, json_object_get(node, "pivots"), &used) : (cells){0};
    if (!all.len)
        import_unsupported(importer, aggregates.len ? "PIVOT" : "UNPIVOT");
    if (importer->unsupported)
        return query;
    importer->spelled_out_a_pivot = true;
    add_groups(importer, import_names(importer, json_object_get(node, "groups")), used, query);
    EACH (aggregate, aggregates)
        if (aggregates.len > 1 && !(*aggregate)->alias)
            (*aggregate)->alias = parse_column_name(importer->call, *aggregate);
    EACH (cell, all) {
        EACH (aggregate, aggregates) {
            struct expr *item = filtered(&(struct filtering){.importer = importer, .test = cell->test}, *aggregate);
            item->alias = (*aggregate)->alias ? joined_name(arena, cell->name, (*aggregate)->alias) : cell->name;
            PUSH(arena, query->items, item);
        }
    }
    return query;
}
