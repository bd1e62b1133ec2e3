/* From a planned statement to stages. A query becomes one when:
 *  (1) it reads one cuboid scan, one other such query, or nothing; or it is a UNION of two with the same types;
 *  (2) it has no clause but WHERE, GROUP BY, HAVING, QUALIFY, DISTINCT, ORDER BY and a plain LIMIT;
 *  (3) each of its expressions becomes a formula. */
#include "engine/exec/stages/compiler.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/plan/cuboid_scan.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

enum { MOST_STAGES = 200 };

static columns columns_of_stage(const struct compiler *compiler, size_t number, strings names) {
    const struct stage *stage = &compiler->compiled->at[number];
    columns list = {0};
    for (size_t i = 0; i < stage->shown; i++)
        PUSH(compiler->host->arena, list,
             (struct column){.name = i < names.len ? names.at[i] : "", .type = stage->items.at[i]->type.name});
    return list;
}

/* (1) */
static bool read_source(struct clause *clause, struct query *query) {
    struct compiler *compiler = clause->compiler;
    struct stage *stage = clause->stage;
    if (query_candidate(query)) {
        stage->source = STAGE_OF_SCAN;
        clause->query = compiler->host->add_scan(compiler->host->context, query, &stage->input, &clause->input);
    } else {
        clause->query = query->resolved ? query->resolved : query;
    }
    const struct from *from = clause->query ? clause->query->from : NULL;
    if (!from || from->kind == FROM_JOIN)
        return from ? stage_refuse(compiler, "it makes no joins but those of a model") : clause->query;
    if (stage->source == STAGE_OF_SCAN)
        return true;
    if (from->sample || (from->cte ? from->cte->recursive : !from->query))
        return stage_refuse(compiler, "it reads nothing but cuboids");
    stage->source = STAGE_OF_STAGE;
    if (!compile_query(compiler, from->cte ? from->cte->query : from->query, &stage->input))
        return false;
    clause->input = columns_of_stage(compiler, stage->input, from->column_aliases);
    return true;
}

static bool add_item(struct clause clause, const struct formula *item) {
    PUSH(clause.compiler->host->lasting, clause.stage->items, item);
    return item;
}

static bool read_union(struct clause *clause, const struct query *query) {
    struct compiler *compiler = clause->compiler;
    struct stage *stage = clause->stage;
    *stage = (struct stage){.source = STAGE_OF_UNION, .distinct = text_equal(query->set_operation, "UNION")};
    clause->query = query;
    if (!stage->distinct && !text_equal(query->set_operation, "UNION ALL"))
        return stage_refuse(compiler, "it has no %s", query->set_operation);
    if (!compile_query(compiler, query->left, &stage->input) || !compile_query(compiler, query->right, &stage->other))
        return false;
    columns left = columns_of_stage(compiler, stage->input, (strings){0}),
            right = columns_of_stage(compiler, stage->other, (strings){0});
    for (size_t i = 0; i < left.len && i < right.len; i++) {
        if (!text_equal(left.at[i].type, right.at[i].type))
            return stage_refuse(compiler, "a UNION has both %s and %s", left.at[i].type, right.at[i].type);
        if (!add_item(*clause, formula_decoded(compiler, formula_column(compiler, i, left.at[i].type))))
            return false;
    }
    return true;
}

static bool read_condition(struct clause clause, struct expr *condition, const struct formula **into) {
    clause.is_condition = true;
    return !condition || (*into = compile_condition(clause, condition));
}

static bool aggregates(struct arena *arena, const struct query *query) {
    struct query clauses = *query;
    expr_places places = query_expressions(arena, &clauses);
    EACH (place, places)
        if (expr_find_trait(**place, FUNCTION_AGGREGATE))
            return true;
    return query->sets.len || query->having;
}

static bool read_groups(struct clause *clause) {
    const struct stage_host *host = clause->compiler->host;
    const struct query *query = clause->query;
    struct stage *stage = clause->stage;
    EACH (group, query->groups) {
        if ((*group)->kind == EXPR_LITERAL)
            return stage_refuse(clause->compiler, "it groups by a constant");
        PUSH(host->lasting, stage->groups, compile_formula(*clause, *group));
        PUSH(host->arena, *clause->group_keys, expr_key(host->arena, *group, NULL));
        if (!stage->groups.at[stage->groups.len - 1])
            return false;
    }
    EACH (set, query->sets)
        PUSH(host->lasting, stage->sets,
             (positions){.at = arena_copy(host->lasting, set->at, set->len * sizeof *set->at), .len = set->len});
    clause->is_grouped = aggregates(host->arena, query);
    if (clause->is_grouped && !stage->sets.len)
        PUSH(host->lasting, stage->sets, (positions){0});
    return true;
}

static bool read_select(struct clause *clause, struct query *planned) {
    struct stage *stage = clause->stage;
    if (!read_source(clause, planned))
        return false;
    const struct query *query = clause->query;
    if (query->distinct_on.len || query->sample || query->group_all) /* (2) */
        return stage_refuse(clause->compiler, "it has no DISTINCT ON or SAMPLE");
    stage->distinct = query->distinct;
    if (!read_condition(*clause, query->where, &stage->where) || !read_groups(clause))
        return false;
    EACH (item, query->items)
        if (!add_item(*clause, compile_formula(*clause, *item)))
            return false;
    return read_condition(*clause, query->having, &stage->having) &&
           read_condition(*clause, query->qualify, &stage->qualify);
}

static bool read_order(struct clause clause) {
    const struct query *query = clause.query;
    struct stage *stage = clause.stage;
    for (size_t i = 0; i < (query->order_all ? stage->shown : query->order.len); i++) {
        const struct ordering *ordering = &query->order.at[query->order_all ? 0 : i];
        size_t ordinal = query->order_all ? i + 1 : 0;
        if (!ordinal && ordering->expr->kind == EXPR_LITERAL && type_is_integer(ordering->expr->type))
            ordinal = (size_t)cell_integer(ordering->expr->value);
        if (!ordinal || ordinal > stage->shown) {
            if (stage->distinct || query->set_operation)
                return stage_refuse(clause.compiler, "it orders distinct rows only by their places");
            if (!add_item(clause, compile_formula(clause, ordering->expr)))
                return false;
            ordinal = stage->items.len;
        }
        PUSH(clause.compiler->host->lasting, stage->order,
             (struct sort_key){
                 .position = ordinal - 1, .descending = ordering->descending, .nulls_first = ordering->nulls_first});
    }
    return true;
}

static bool read_row_count(struct clause clause, struct expr *count, ptrdiff_t *comparand) {
    const struct stage_host *host = clause.compiler->host;
    *comparand = count && !clause.query->limit_is_percent && type_is_integer(count->type)
                     ? host->add_comparand(host->context, count, "BIGINT")
                     : -1;
    return !count || *comparand >= 0 || stage_refuse(clause.compiler, "a LIMIT or OFFSET is no plain number");
}

bool compile_query(struct compiler *compiler, struct query *query, size_t *number) {
    const struct stage_host *host = compiler->host;
    const char *key = address_key(host->arena, query);
    const size_t *known = map_get(&compiler->numbers, key);
    struct stage stage = {0};
    formulas windows = {0};
    struct clause clause = {.compiler = compiler,
                            .stage = &stage,
                            .group_keys = &(strings){0},
                            .aggregate_keys = &(strings){0},
                            .windows = &windows};
    if (known) {
        *number = *known;
        return true;
    }
    if (++compiler->begun > MOST_STAGES)
        return stage_refuse(compiler, "it takes up to %d SELECTs", MOST_STAGES);
    if (!(query->set_operation ? read_union(&clause, query) : read_select(&clause, query)))
        return false;
    stage.shown = stage.items.len;
    if (!read_order(clause) || !read_row_count(clause, clause.query->limit, &stage.limit) ||
        !read_row_count(clause, clause.query->offset, &stage.offset))
        return false;
    stage.width = clause.is_grouped ? 1 + stage.groups.len + stage.aggregates.len : clause.input.len;
    EACH (column, windows)
        ((struct formula *)*column)->position += stage.width;
    *number = compiler->compiled->len;
    map_put(&compiler->numbers, key, arena_copy(host->arena, number, sizeof *number));
    PUSH(host->lasting, *compiler->compiled, stage);
    return true;
}

bool stages_compile(struct stage_host *host, struct query *statement, stages *compiled) {
    size_t number;
    return compile_query(&(struct compiler){.host = host, .compiled = compiled, .numbers.arena = host->arena},
                         statement, &number);
}
