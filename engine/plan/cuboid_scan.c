#include "engine/plan/cuboid_scan.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

struct splitter {
    struct arena *arena;
    struct cuboid_scan *scan;
    const struct query *planned;
    enum scan_style style;
    struct map outputs; /* a key's or a merge's expr_key() -> its column */
    columns of_keys, of_merges;
    strings group_keys;
    bool is_in_a_merge;
    bool is_final; /* each of the scan's rows is one of the query's groups, so the rest need not group */
    bool needs_grouping, has_no_type;
};

const struct candidate *query_candidate(const struct query *planned) {
    const struct from *first = planned->from;
    while (first && first->kind == FROM_JOIN)
        first = first->left;
    return first ? first->candidate : NULL;
}

static const char *type_of(const struct splitter *splitter, struct expr *expr) {
    return typing_of(splitter->scan->candidate->match->block->bound->typing, splitter->arena, expr);
}

static bool is_beyond_a_row(void *context, const struct expr *expr) {
    const inputs *lookups = context;
    if (expr->kind == EXPR_COLUMN)
        return expr->relation != CUBE &&
               !(expr->relation - FIRST_INPUT < lookups->len && lookups->at[expr->relation - FIRST_INPUT].from);
    return expr->query || expr->kind == EXPR_OUTER || expr->kind == EXPR_WINDOW ||
           expr_is(expr, EXPR_CALL, "grouping") || (expr->kind == EXPR_FORM && strstr(expr->text, "COLLATE")) ||
           (call_traits(expr) & (FUNCTION_AGGREGATE | FUNCTION_CLOCK | FUNCTION_VOLATILE | FUNCTION_UNNESTS));
}

/* It has one value for each cuboid row, whenever it is computed. */
static bool is_of_a_row(const struct splitter *splitter, const struct expr *expr) {
    return expr_find_kind(expr, EXPR_COLUMN) && !expr_find(expr, is_beyond_a_row, &splitter->scan->lookups);
}

static struct expr *add_output(struct splitter *splitter, struct expr *expr, bool is_key) {
    const char *key = expr_key(splitter->arena, expr, NULL);
    struct expr *column = map_get(&splitter->outputs, key), *state = is_key ? NULL : expr->args.at[0];
    if (column)
        return column;
    /* A stored sum has room for that of all rows. */
    const char *type =
        type_of(splitter, state && (state->kind == EXPR_COLUMN || !text_equal(expr->text, "sum")) ? state : expr);
    exprs *list = is_key ? &splitter->scan->keys : &splitter->scan->merges;
    splitter->has_no_type |= !type;
    column = expr_column(splitter->arena, CUBE, arena_printf(splitter->arena, "%s%zu", is_key ? "#k" : "#m", list->len),
                         type ? type : "NULL");
    if (is_key && splitter->is_in_a_merge)
        PUSH(splitter->arena, splitter->scan->helpers, list->len);
    PUSH(splitter->arena, *list, expr);
    PUSH(splitter->arena, *(is_key ? &splitter->of_keys : &splitter->of_merges),
         (struct column){.name = column->text, .type = column->type});
    map_put(&splitter->outputs, key, column);
    return column;
}

static const struct state_kind *state_kind_of(const struct splitter *splitter, const struct expr *column) {
    EACH (field, splitter->scan->candidate->rewriter.used)
        if (column->relation == CUBE && text_equal((*field)->stored, column->text))
            return (*field)->kind;
    return NULL;
}

static bool is_a_state(void *splitter, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && state_kind_of(splitter, expr);
}

/* An expression that the rest computes for each of the scan's rows. */
static struct expr *over_rows(void *context, struct expr *expr) {
    struct splitter *splitter = context;
    if (expr->kind == EXPR_COLUMN && state_kind_of(splitter, expr))
        return add_output(splitter, CALL(splitter->arena, state_kind_of(splitter, expr)->merge, expr), false);
    if ((expr->kind == EXPR_COLUMN || splitter->style != SCAN_STORED) && is_of_a_row(splitter, expr) &&
        !expr_find(expr, is_a_state, splitter))
        return add_output(splitter, expr, true);
    return expr_operand_count(expr) ? expr_map(splitter->arena, expr, over_rows, splitter) : expr;
}

static bool is_a_merge(const struct expr *call) {
    return call->args.len == 1 && !call->order && !call->distinct &&
           (name_listed(call->text, "sum min max bool_and bool_or") ||
            (text_starts(call->text, "cuboidfs_") && text_ends(call->text, "_merge")));
}

static struct expr *split_aggregate(struct splitter *splitter, struct expr *call) {
    struct arena *arena = splitter->arena;
    struct expr *state = is_a_merge(call) ? call->args.at[0] : NULL;
    if (state && call->filter)
        state = FORM(arena, "CASE WHEN $ THEN $ END", call->filter, state);
    if (!state || !is_of_a_row(splitter, state) || (state->kind != EXPR_COLUMN && splitter->style == SCAN_STORED)) {
        splitter->needs_grouping = true;
        splitter->is_in_a_merge = state && is_of_a_row(splitter, state);
        struct expr *over_scan = expr_map(arena, call, over_rows, splitter);
        splitter->is_in_a_merge = false;
        return over_scan;
    }
    struct expr *column = add_output(splitter, CALL(arena, call->text, state), false),
                *again = CALL(arena, call->text, column);
    const char *type = splitter->is_final ? type_of(splitter, again) : NULL;
    splitter->needs_grouping |= !type;
    if (!type)
        return again;
    return text_equal(type, column->type) ? column : expr_cast(arena, column, type);
}

/* An expression that is computed for each of the query's groups. Under grouping sets, a group may be NULL there. */
static struct expr *over_groups(void *context, struct expr *expr) {
    struct splitter *splitter = context;
    exprs groups = splitter->planned->groups;
    for (size_t i = 0; i < splitter->group_keys.len; i++)
        if (groups.at[i]->kind == expr->kind &&
            text_equal(splitter->group_keys.at[i], expr_key(splitter->arena, expr, NULL)))
            return splitter->scan->rest.groups.at[i];
    if (call_traits(expr) & FUNCTION_AGGREGATE)
        return split_aggregate(splitter, expr);
    splitter->needs_grouping |= expr_is(expr, EXPR_CALL, "grouping");
    if (splitter->style != SCAN_STORED && splitter->planned->sets.len <= 1 && is_of_a_row(splitter, expr)) {
        struct expr *key = add_output(splitter, expr, true); /* the groups decide it, so it splits none of them */
        PUSH(splitter->arena, splitter->scan->rest.groups, key);
        return key;
    }
    return expr_operand_count(expr) ? expr_map(splitter->arena, expr, over_groups, splitter) : expr;
}

static void split_clause(struct splitter *splitter, struct expr **clause) {
    const struct expr *written = *clause;
    if (!written)
        return;
    *clause = (splitter->scan->candidate->match->block->aggregates ? over_groups : over_rows)(splitter, *clause);
    if ((*clause)->alias != written->alias)
        *clause = expr_aliased(splitter->arena, *clause, written->alias);
}

static void split_list(struct splitter *splitter, exprs *list) {
    *list = exprs_copy(splitter->arena, list->at, list->len);
    EACH (expr, *list)
        split_clause(splitter, expr);
}

static void split_groups(struct splitter *splitter) {
    struct query *rest = &splitter->scan->rest;
    rest->groups = (exprs){0};
    EACH (group, splitter->planned->groups) {
        bool is_key = is_of_a_row(splitter, *group);
        splitter->needs_grouping |= !is_key;
        PUSH(splitter->arena, rest->groups, is_key ? add_output(splitter, *group, true) : over_rows(splitter, *group));
        PUSH(splitter->arena, splitter->group_keys, expr_key(splitter->arena, *group, NULL));
    }
}

static void split_later_clauses(struct splitter *splitter) {
    struct arena *arena = splitter->arena;
    struct query *rest = &splitter->scan->rest;
    split_list(splitter, &rest->items);
    split_list(splitter, &rest->distinct_on);
    split_clause(splitter, &rest->having);
    split_clause(splitter, &rest->qualify);
    rest->order.at = arena_copy(arena, rest->order.at, rest->order.len * sizeof *rest->order.at);
    EACH (ordering, rest->order)
        split_clause(splitter, &ordering->expr);
    if (splitter->is_final) {
        rest->where = expr_and(arena, rest->where, rest->having);
        rest->having = NULL;
        rest->groups = (exprs){0};
        rest->sets = (grouping_sets){0};
    } else if (rest->sets.len == 1) { /* it may have gained groups */
        positions all = {0};
        while (all.len < rest->groups.len)
            PUSH(arena, all, all.len);
        rest->sets = (grouping_sets){.at = arena_copy(arena, &all, sizeof all), .len = 1};
    }
}

static bool joins_lookup(const struct splitter *splitter, const struct expr *condition, size_t relation) {
    for (size_t side = 0; expr_is(condition, EXPR_OPERATOR, "=") && side < 2; side++)
        if (condition->args.at[side]->kind == EXPR_COLUMN && condition->args.at[side]->relation == relation &&
            is_of_a_row(splitter, condition->args.at[!side]))
            return true;
    return false;
}

/* A table that is joined at run time becomes columns of the cuboids when:
 *  (1) it is one of the model's lookups, and the reader has no rule on the cuboids' rows;
 *  (2) it is joined on equalities with a cuboid's row, or with the lookups before it;
 *  (3) no row has two matches, which loading them finds out. */
static bool take_lookup(struct splitter *splitter, size_t number, exprs *conjuncts) {
    struct arena *arena = splitter->arena;
    const struct candidate *candidate = splitter->scan->candidate;
    struct input lookup = candidate->outside.at[number];
    exprs others = {0};
    bool is_known = false, has_key = false;
    EACH (relation, candidate->match->coverage->model->relations)
        is_known |= relation->def && relation->table == lookup.table;
    lookup.on.cap = lookup.on.len; /* so that adding to it makes a copy */
    EACH (conjunct, *conjuncts)
        PUSH(arena, *(!lookup.left && joins_lookup(splitter, *conjunct, FIRST_INPUT + number) ? &lookup.on : &others),
             *conjunct);
    EACH (condition, lookup.on)
        has_key |= joins_lookup(splitter, *condition, FIRST_INPUT + number);
    if (!lookup.left)
        PUSH(arena, others, expr_column(arena, FIRST_INPUT + number, MATCHED_COLUMN, "BOOLEAN"));
    splitter->scan->lookups.at[number] = lookup;
    *conjuncts = others;
    return is_known && !bound_is_restricted(candidate->match->block->bound) && has_key && /* (1) (2) */
           is_of_a_row(splitter, expr_and_all(arena, lookup.on));
}

/* The scan reads all the index's cuboids, so it tests each flag that is false in any. */
static void add_matched_flags(struct splitter *splitter, exprs *conjuncts) {
    const struct candidate *candidate = splitter->scan->candidate;
    const struct model *model = candidate->match->coverage->model;
    relation_set unmatched = 0;
    EACH (cuboid, splitter->scan->cuboids)
        unmatched |= (*cuboid)->batch->unmatched;
    for (size_t n = 1; n < model->relations.len; n++) {
        const struct field *flag = model->relations.at[n].matched;
        if (candidate->match->inner & unmatched & ~candidate->unmatched & RELATION(n))
            PUSH(splitter->arena, *conjuncts, expr_column(splitter->arena, CUBE, flag->stored, flag->type));
    }
}

static bool split_sources(struct splitter *splitter) {
    struct arena *arena = splitter->arena;
    struct cuboid_scan *scan = splitter->scan;
    inputs outside = scan->candidate->outside,
           joined = {.at = NEW_ARRAY(arena, struct input, outside.len), .len = outside.len};
    exprs conjuncts = {0}, tested = {0}, later = {0};
    scan->lookups = (inputs){.at = NEW_ARRAY(arena, struct input, outside.len), .len = outside.len};
    expr_conjuncts(arena, splitter->planned->where, &conjuncts);
    add_matched_flags(splitter, &conjuncts);
    for (size_t i = 0; i < outside.len; i++) {
        if (outside.at[i].from && splitter->style == SCAN_DERIVED && !take_lookup(splitter, i, &conjuncts))
            return false;
        if (!outside.at[i].from || splitter->style == SCAN_DERIVED)
            continue;
        splitter->needs_grouping = true;
        joined.at[i] = outside.at[i];
        joined.at[i].on = exprs_copy(arena, outside.at[i].on.at, outside.at[i].on.len);
        EACH (condition, joined.at[i].on)
            *condition = over_rows(splitter, *condition);
    }
    expr_conjuncts(arena, scan->candidate->rules, &tested);
    EACH (conjunct, conjuncts) {
        if (is_of_a_row(splitter, *conjunct))
            PUSH(arena, tested, *conjunct);
        else
            PUSH(arena, later, over_rows(splitter, *conjunct));
    }
    splitter->needs_grouping |= scan->keys.len > 0;
    scan->filter = expr_and_all(arena, tested);
    scan->rest.where = expr_and_all(arena, later);
    scan->rest.from = inputs_joined(arena, scan->rows, joined);
    return true;
}

/* A rewritten query has a scan when:
 *  (1) it reads whole cuboids of an aggregate index, and nothing else of its fact table but fresh rows;
 *  (2) each of the index's cuboids fits its joins, since all are scanned as one table;
 *  (3) the reader's rules are conditions on a cuboid's row. */
static const char *check_candidate(const struct splitter *splitter) {
    const struct candidate *candidate = splitter->scan->candidate;
    if (candidate->rewriter.index->def->detail) /* (1) */
        return "it does not read detail indexes";
    const char *refusal = candidate_fresh_rows(candidate, &splitter->scan->fresh);
    if (refusal) /* (1) */
        return refusal;
    EACH (cuboid, splitter->scan->cuboids)
        if ((candidate->match->absorbed & ~(*cuboid)->joins) ||
            ((*cuboid)->batch->multiplied & ~candidate->match->absorbed)) /* (2) */
            return "some of the index's cuboids do not fit the query's joins";
    return expr_find(candidate->rules, is_beyond_a_row, &(inputs){0}) ? "a row rule reads more than the row"
                                                                      : NULL; /* (3) */
}

const char *cuboid_scan_make(const struct query *planned, enum scan_style style, struct cuboid_scan *scan) {
    const struct candidate *candidate = query_candidate(planned);
    struct arena *arena = candidate->rewriter.arena;
    for (bool is_final = planned->sets.len == 1 && planned->groups.len;; is_final = false) {
        struct splitter splitter = {.arena = arena,
                                    .scan = scan,
                                    .planned = planned,
                                    .style = style,
                                    .outputs.arena = arena,
                                    .is_final = is_final};
        *scan = (struct cuboid_scan){
            .candidate = candidate,
            .cuboids = candidate_coverage(candidate)->cuboids,
            .rest = *planned,
            .rows = arena_copy(arena, &(struct from){.kind = FROM_FORM, .relation = CUBE}, sizeof(struct from))};
        const char *refusal = check_candidate(&splitter);
        if (refusal || !split_sources(&splitter))
            return refusal ? refusal : "it makes no joins but those of a model";
        split_groups(&splitter);
        split_later_clauses(&splitter);
        if (is_final && splitter.needs_grouping)
            continue;
        scan->columns = splitter.of_keys;
        EACH (column, splitter.of_merges)
            PUSH(arena, scan->columns, *column);
        return splitter.has_no_type ? "it cannot tell an expression's type" : NULL;
    }
}
