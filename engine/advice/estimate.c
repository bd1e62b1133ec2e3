#include "engine/advice/estimate.h"

#include "base/text.h"
#include "engine/sql/print.h"

#include <math.h>

/* Of compressed Parquet, as measured on the Star Schema Benchmark and the flights. */
#define BYTES_FOR_A_ROW 1.5
#define BYTES_FOR_A_KEY 0.4
#define BYTES_FOR_A_MEASURE 4.0
#define BYTES_FOR_A_DISTINCT_VALUE 3.0

static bool count_rows(struct estimator *estimator, const char *query, double *count) {
    grid rows;
    if (!map_get(&estimator->counts, query) &&
        db_query(estimator->call, arena_printf(estimator->call.arena, "SELECT count(*) FROM (%s)", query), &rows))
        map_put(&estimator->counts, query, rows.at[0][0]);
    *count = (double)cell_integer(map_get(&estimator->counts, query));
    return map_get(&estimator->counts, query);
}

static strings keys_within(struct arena *arena, const struct index_requirement *requirement, relation_set relations) {
    strings keys = {0};
    EACH (dimension, requirement->dimensions)
        if (expr_relations(dimension->expr) & relations)
            PUSH(arena, keys, print_expr(arena, dimension->expr));
    texts_sort(keys);
    return keys;
}

/* The relations that must be counted together with the fact table: a calendar, whose values follow the segments,
 * and those that a dimension mixes. */
static relation_set tied_to_fact(struct arena *arena, const struct model *model,
                                 const struct index_requirement *requirement) {
    relation_set tied = FACT;
    for (size_t n = 1; n < model->relations.len; n++) {
        const struct relation *relation = &model->relations.at[n];
        bool is_calendar = model->segmenting.time && text_equal(expr_key(arena, relation->keys.at[0].outer, NULL),
                                                                expr_key(arena, model->segmenting.day, NULL));
        EACH (dimension, requirement->dimensions)
            if ((expr_relations(dimension->expr) & RELATION(n)) &&
                (is_calendar || expr_relations(dimension->expr) != RELATION(n)))
                tied |= relation->needs;
    }
    return tied;
}

bool estimate_index(struct estimator *estimator, const struct index_requirement *requirement,
                    struct estimate *estimate) {
    struct arena *arena = estimator->call.arena;
    const struct model *model = estimator->model;
    const char **tables = NEW_ARRAY(arena, const char *, model->relations.len);
    for (size_t n = 0; n < model->relations.len; n++)
        tables[n] = table_sql_name(arena, model->relations.at[n].table);
    relation_set tied = tied_to_fact(arena, model, requirement);
    strings keys = keys_within(arena, requirement, tied);
    PUSH(arena, keys, "0");
    const struct segmenting *segmenting = &model->segmenting;
    double combinations, own;
    if (!count_rows(estimator, arena_printf(arena, "FROM %s", tables[0]), &estimate->source_rows) ||
        !count_rows(estimator,
                    arena_printf(arena,
                                 "SELECT DISTINCT keys, %s FROM (SELECT DISTINCT hash(%s) AS keys, %s AS day, %s AS "
                                 "part FROM %s AS %s%s)",
                                 rows_segment_name(arena, model, "day", "part"), text_join(arena, keys, ", "),
                                 segmenting->day ? print_expr(arena, segmenting->day) : "0",
                                 segmenting->by ? print_expr(arena, segmenting->by) : "0", tables[0],
                                 print_relation(arena, 0), rows_joins(arena, model, tied, 0, tables)),
                    &combinations))
        return false;
    for (size_t n = 1; n < model->relations.len; n++) {
        keys = keys_within(arena, requirement, RELATION(n) & ~tied);
        if (keys.len && !count_rows(estimator,
                                    arena_printf(arena, "SELECT DISTINCT %s FROM %s AS %s",
                                                 text_join(arena, keys, ", "), tables[n], print_relation(arena, n)),
                                    &own))
            return false;
        combinations *= keys.len ? own : 1;
    }
    estimate->rows = combinations > 0 ? -combinations * expm1(-estimate->source_rows / combinations)
                                      : 0; /* those that some row has */
    estimate->bytes = estimate->rows * (BYTES_FOR_A_ROW + BYTES_FOR_A_KEY * (double)requirement->dimensions.len +
                                        BYTES_FOR_A_MEASURE * (double)requirement->measures.len);
    EACH (measure, requirement->measures)
        estimate->bytes += measure->expr->distinct ? estimate->source_rows * BYTES_FOR_A_DISTINCT_VALUE : 0;
    return true;
}
