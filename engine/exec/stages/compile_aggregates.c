/* Aggregates and windows. */
#include "engine/exec/stages/compiler.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/sql/print.h"

static bool choose_sketch(const struct compiler *compiler, const char *name, struct aggregate *aggregate) {
    for (const struct sketch_kind *const *kind = sketch_kinds; *kind; kind++) {
        const char *builder = CONCAT(compiler->host->arena, "cuboidfs_", (*kind)->name),
                   *type = (*kind)->input == SAMPLE_INTEGER ? "BIGINT" : "DOUBLE";
        aggregate->sketch = *kind;
        aggregate->kind = text_equal(name, builder) ? AGGREGATE_SKETCH : AGGREGATE_MERGE;
        if (text_equal(name, CONCAT(compiler->host->arena, builder, "_merge")))
            return true;
        if (aggregate->kind == AGGREGATE_SKETCH && (*kind)->input != SAMPLE_BYTES)
            return (aggregate->value = formula_as(compiler, aggregate->value, type)) &&
                   (!aggregate->second || (aggregate->second = formula_as(compiler, aggregate->second, type)));
    }
    return stage_refuse(compiler, "it has no %s()", name);
}

static bool choose_kind(const struct compiler *compiler, const char *name, struct aggregate *aggregate) {
    static const char *const names[] = {[AGGREGATE_COUNT] = "count count_star",
                                        [AGGREGATE_SUM] = "sum",
                                        [AGGREGATE_AVERAGE] = "avg mean",
                                        [AGGREGATE_LEAST] = "min bool_and",
                                        [AGGREGATE_MOST] = "max bool_or"};
    size_t kind = 0;
    while (kind < COUNT_OF(names) && !name_listed(name, names[kind]))
        kind++;
    if (kind == COUNT_OF(names))
        return choose_sketch(compiler, name, aggregate);
    enum family family = aggregate->value->type.family;
    aggregate->kind = kind;
    bool fits = kind == AGGREGATE_COUNT || text_equal(aggregate->value->type.name, aggregate->type.name);
    if (kind == AGGREGATE_SUM || kind == AGGREGATE_AVERAGE)
        fits = (family == FAMILY_EXACT || family == FAMILY_REAL) &&
               aggregate->type.family == (kind == AGGREGATE_SUM ? family : FAMILY_REAL);
    return (fits && !aggregate->second) ||
           stage_refuse(compiler, "it has no %s() of %s", name, aggregate->value->type.name);
}

/* Its operands are compiled in this clause. */
static bool read_aggregate(struct clause clause, const struct expr *call, struct aggregate *aggregate) {
    const struct compiler *compiler = clause.compiler;
    const struct formula *operands[3] = {0};
    clause.is_condition = false;
    if (call->order || call->args.len > 2)
        return stage_refuse(compiler, "it has no such %s()", call->text);
    for (size_t i = 0; i < expr_operand_count(call); i++)
        if (!(operands[i] = (i < call->args.len ? compile_formula : compile_condition)(clause, *expr_operand(call, i))))
            return false;
    const char *type = type_with(compiler, call, operands);
    if (!type)
        return false;
    *aggregate = (struct aggregate){
        .value =
            call->args.len ? operands[0] : compile_formula(clause, expr_number(compiler->host->arena, "1", "INTEGER")),
        .second = call->args.len > 1 ? operands[1] : NULL,
        .filter = call->filter ? operands[call->args.len] : NULL,
        .distinct = call->distinct,
        .type = value_type_of(arena_text(compiler->host->lasting, type))};
    return choose_kind(compiler, call->text, aggregate);
}

const struct formula *compile_aggregate(struct clause clause, struct expr *call) {
    const struct stage_host *host = clause.compiler->host;
    struct stage *stage = clause.stage;
    const char *key = expr_key(host->arena, call, NULL);
    size_t number = 0;
    if (!clause.is_grouped)
        return stage_refuse(clause.compiler, "an aggregate is out of place");
    while (number < stage->aggregates.len && !text_equal(clause.aggregate_keys->at[number], key))
        number++;
    if (number == stage->aggregates.len) {
        struct aggregate aggregate;
        clause.is_grouped = false;
        if (!read_aggregate(clause, call, &aggregate))
            return NULL;
        PUSH(host->lasting, stage->aggregates, aggregate);
        PUSH(host->arena, *clause.aggregate_keys, key);
    }
    return formula_column(clause.compiler, 1 + stage->groups.len + number, stage->aggregates.at[number].type.name);
}

/* A bit for each argument, set where its group is left out. */
const struct formula *compile_grouping(struct clause clause, const struct expr *call) {
    const struct stage_host *host = clause.compiler->host;
    struct formula *formula = formula_new(clause.compiler, evaluate_grouping, "BIGINT", (formulas){0});
    if (!clause.is_grouped)
        return stage_refuse(clause.compiler, "GROUPING() is out of place");
    EACH (set, clause.stage->sets) {
        size_t value = 0;
        EACH (arg, call->args) {
            bool is_member = false;
            EACH (member, *set)
                is_member |= text_equal(clause.group_keys->at[*member], expr_key(host->arena, *arg, NULL));
            value = 2 * value + !is_member;
        }
        PUSH(host->lasting, formula->by_set, value);
    }
    return formula;
}

static bool read_count(const struct compiler *compiler, const struct expr *literal, size_t *count) {
    if (literal->kind != EXPR_LITERAL || !text_equal(literal->type, "INTEGER") || *literal->value == '-')
        return stage_refuse(compiler, "a window's distance is no plain number");
    *count = (size_t)cell_integer(literal->value);
    return true;
}

static bool read_bound(const struct compiler *compiler, struct frame_bound written, bool by_rows,
                       struct row_bound *bound) {
    size_t distance = 0;
    if (written.distance && !by_rows)
        return stage_refuse(compiler, "it has no RANGE with a distance");
    if (written.distance && !read_count(compiler, written.distance, &distance))
        return false;
    *bound = (struct row_bound){
        .edge = written.edge, .distance = written.edge == EDGE_PRECEDING ? -(ptrdiff_t)distance : (ptrdiff_t)distance};
    return true;
}

static bool add_key(struct clause clause, struct ordering ordering, struct window_step *step) {
    struct arena *lasting = clause.compiler->host->lasting;
    const struct formula *key = compile_formula(clause, ordering.expr);
    PUSH(lasting, step->order,
         (struct sort_key){
             .position = step->keys.len, .descending = ordering.descending, .nulls_first = ordering.nulls_first});
    PUSH(lasting, step->keys, key);
    return key;
}

static bool read_frame(struct clause clause, const struct window *window, struct window_step *step) {
    step->by_rows = text_equal(window->unit, "ROWS");
    step->partition_count = window->partitions.len;
    EACH (partition, window->partitions)
        if (!add_key(clause, (struct ordering){.expr = *partition}, step))
            return false;
    EACH (ordering, window->order)
        if (!add_key(clause, *ordering, step))
            return false;
    return read_bound(clause.compiler, window->start, step->by_rows, &step->start) &&
           read_bound(clause.compiler, window->end, step->by_rows, &step->end);
}

/* Gives its type. */
static const char *read_function(struct clause clause, const struct window *window, struct window_step *step) {
    const struct compiler *compiler = clause.compiler;
    exprs args = window->args;
    if (step->kind == WINDOW_AGGREGATE) {
        const char *name = !args.len && name_equal(window->name, "count") ? "count_star" : window->name;
        struct expr *call = expr_new(compiler->host->arena, EXPR_CALL, name, args);
        call->filter = window->filter;
        return read_aggregate(clause, call, &step->aggregate) ? step->aggregate.type.name : NULL;
    }
    if (step->kind == WINDOW_NTILE && !(read_count(compiler, args.at[0], &step->count) &&
                                        (step->count || stage_refuse(compiler, "it has no ntile(0)"))))
        return NULL;
    if (step->kind <= WINDOW_NTILE)
        return step->kind == WINDOW_PERCENT_RANK || step->kind == WINDOW_CUME_DIST ? "DOUBLE" : "BIGINT";
    step->count = 1;
    if (!(step->value = compile_formula(clause, args.at[0])) ||
        (args.len > 1 && !read_count(compiler, args.at[1], &step->count)))
        return NULL;
    if (args.len > 2 &&
        !((step->fallback = formula_as(compiler, compile_formula(clause, args.at[2]), step->value->type.name)) &&
          (step->value = formula_decoded(compiler, step->value))))
        return NULL;
    return step->value->type.name;
}

const struct formula *compile_window(struct clause clause, struct expr *expr) {
    const struct stage_host *host = clause.compiler->host;
    struct window window = window_parts(host->arena, expr);
    strings names = text_split(host->arena, WINDOW_FUNCTIONS, " "); /* in the order of their kinds */
    struct window_step step = {0};
    while (step.kind < names.len && !name_equal(window.name, names.at[step.kind]))
        step.kind++;
    if (window.distinct || window.ignores_nulls || window.argument_order.len || window.exclusion ||
        text_equal(window.unit, "GROUPS") || text_starts(window.name, "cuboidfs_"))
        return stage_refuse(clause.compiler, "it has no such window as this %s()", window.name);
    clause.is_condition = false;
    const char *type = read_frame(clause, &window, &step) ? read_function(clause, &window, &step) : NULL;
    if (!type)
        return NULL;
    const struct formula *column = formula_column(clause.compiler, clause.stage->windows.len, type);
    PUSH(host->lasting, clause.stage->windows, step);
    PUSH(host->arena, *clause.windows, column);
    /* Its place is known only later, so nothing may copy it. */
    return formula_new(clause.compiler, evaluate_passed, type, formulas_of(clause.compiler, column, NULL));
}
