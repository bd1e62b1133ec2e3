#include "engine/advice/requirements.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/plan/match.h"
#include "engine/query/bound_statement.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <string.h>

struct finder {
    struct arena *arena;
    struct join_match *match;
    const struct model *model;
    struct index_requirement requirement;
    bool hopeless;
};

static bool is_ambiguous(const struct model *model, const char *name) {
    size_t count = named_expr_find(model->computed, name) != NULL;
    EACH (relation, model->relations)
        count += columns_find(relation->table->columns, name) != NULL;
    return count > 1;
}

static struct expr *with_names(void *context, struct expr *expr) {
    const struct finder *finder = context;
    struct arena *arena = finder->arena;
    if (expr->kind != EXPR_COLUMN)
        return expr_map(arena, expr, with_names, context);
    const char *name = sql_name_if_needed(arena, expr->text);
    return expr_sql(
        arena, is_ambiguous(finder->model, expr->text)
                   ? arena_printf(arena, "%s.%s",
                                  sql_name_if_needed(arena, finder->model->relations.at[expr->relation].alias), name)
                   : name);
}

static const char *name_from(struct finder *finder, const char *sql) {
    enum { LONGEST = 40 };
    char *name = text_lower(finder->arena, sql);
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? *c : ' ');
    const char *words = text_join(finder->arena, text_split(finder->arena, name, " "), "_");
    bool plain =
        strlen(words) <= LONGEST && !strpbrk(sql, "+-*/<>=") && !named_expr_find(finder->model->measures, words);
    return plain ? words : arena_printf(finder->arena, "%.*s_%.4s", LONGEST, words, digest_of(finder->arena, sql));
}

static void add(struct finder *finder, required_fields *list, struct required_field wanted) {
    EACH (earlier, *list)
        if (text_equal(earlier->name, wanted.name))
            return;
    PUSH(finder->arena, *list, wanted);
}

static bool add_known_dimension(struct finder *finder, struct expr *expr) {
    EACH (dimension, finder->model->dimensions) {
        if (text_equal(dimension->fields.at[0]->key, expr_key(finder->arena, expr, NULL))) {
            add(finder, &finder->requirement.dimensions,
                (struct required_field){.name = dimension->name, .expr = expr});
            return true;
        }
    }
    return false;
}

/* A timestamp is wanted by the day: at any finer grain an index is as large as the source. */
static void add_column(struct finder *finder, struct expr *column) {
    struct arena *arena = finder->arena;
    struct expr *day = type_is_timestamp(column->type) ? expr_cast(arena, column, "DATE") : NULL;
    finder->hopeless |= !type_equality_is_identity(column->type);
    if (day && add_known_dimension(finder, day))
        return;
    const char *name = column->text;
    if (day)
        name = arena_printf(arena, "%s_day", column->text);
    else if (is_ambiguous(finder->model, column->text))
        name = arena_printf(arena, "%s.%s", finder->model->relations.at[column->relation].alias, column->text);
    add(finder, &finder->requirement.dimensions,
        (struct required_field){.name = name,
                                .sql = day ? print_for_user(arena, with_names(finder, day)) : NULL,
                                .is_new = true,
                                .expr = day ? day : column});
}

static void add_values(struct finder *finder, struct expr *expr, bool in_condition);

static bool add_known_measure(struct finder *finder, const struct measure_kind *kind, const struct expr *call) {
    for (size_t i = 0; i < MOST_STATES && kind->states[i]; i++) {
        const struct field *state =
            map_get(&finder->model->fields, state_key(finder->arena, kind->states[i],
                                                      measure_state_args(finder->arena, kind, call, NULL), NULL));
        if (!state)
            return false;
        if (state != finder->model->row_count)
            add(finder, &finder->requirement.measures,
                (struct required_field){.name = state->name, .expr = (struct expr *)call});
    }
    return true;
}

static void add_aggregate(struct finder *finder, struct expr *written) {
    struct arena *arena = finder->arena;
    struct expr *call = expr_aliased(arena, measure_plainly(arena, written), NULL);
    if (call->filter)
        add_values(finder, call->filter, true);
    call->filter = NULL;
    const struct measure_kind *kind = measure_kind_of(
        call, call->args.len ? typing_of(finder->match->block->bound->typing, arena, call->args.at[0]) : NULL);
    finder->hopeless |=
        !kind || expr_reaches_outside(call) || expr_find_trait(call, FUNCTION_VOLATILE | FUNCTION_CLOCK);
    if (finder->hopeless || add_known_measure(finder, kind, call))
        return;
    const char *sql = print_for_user(arena, with_names(finder, call));
    add(finder, &finder->requirement.measures,
        (struct required_field){.name = name_from(finder, sql), .sql = sql, .is_new = true, .expr = call});
}

static void add_values(struct finder *finder, struct expr *expr, bool in_condition) {
    if (call_traits(expr) & FUNCTION_AGGREGATE) {
        add_aggregate(finder, expr);
    } else if (!expr_relations(expr) && !expr_find_trait(expr, FUNCTION_AGGREGATE)) {
        return;
    } else if (period_use_of(expr).grain && expr->args.at[period_use_of(expr).operand]->kind == EXPR_COLUMN) {
        if (!add_known_dimension(finder, expr))
            add_values(finder, expr->args.at[period_use_of(expr).operand], true);
    } else if (!add_known_dimension(finder, expr)) {
        finder->hopeless |= expr->kind == EXPR_COLUMN && type_is_timestamp(expr->type) && !in_condition;
        if (expr->kind == EXPR_COLUMN)
            add_column(finder, expr);
        for (size_t i = 0; i < expr_operand_count(expr); i++)
            add_values(finder, *expr_operand(expr, i), in_condition);
    }
}

static const struct index *index_that_fits(struct finder *finder) {
    EACH (index, finder->model->indexes) {
        struct candidate candidate = {.match = finder->match,
                                      .rewriter = {.arena = finder->arena, .match = finder->match, .index = index}};
        if (candidate_rewrite(&candidate) &&
            (!candidate.residual.len ||
             rewrite_period_field(&candidate.rewriter, finder->model->segmenting.time, GRAIN_DAY)))
            return index;
    }
    return NULL;
}

static void add_requirement(struct block *block, const struct model_coverage *coverage, size_t fact_input,
                            index_requirements *found) {
    struct finder finder = {.arena = block->call.arena,
                            .match = join_match_make(block, coverage, fact_input, 0),
                            .model = coverage->model,
                            .hopeless = !block->aggregates};
    struct join_match *match = finder.match;
    for (int equalities = 1; equalities >= 0; equalities--)
        EACH (conjunct, match->conjuncts)
            if (expr_is(*conjunct, EXPR_OPERATOR, "=") == equalities)
                add_values(&finder, *conjunct, true);
    EACH (input, match->outside)
        for (size_t i = 0; input->from && i < input->on.len; i++)
            add_values(&finder, input->on.at[i], false);
    expr_places places = query_expressions(finder.arena, &match->clauses);
    EACH (place, places)
        add_values(&finder, **place, false);
    finder.requirement.served_by = index_that_fits(&finder);
    if (finder.requirement.served_by || !finder.hopeless)
        PUSH(finder.arena, *found, finder.requirement);
}

index_requirements requirements_of(struct db_call call, const struct snapshot *snapshot,
                                   const struct model_coverage *coverage, const char *sql) {
    index_requirements found = {0};
    struct tokens tokens;
    struct bound_statement statement;
    if (!query_tokenize(call.arena, sql, strlen(sql), &tokens, call.err) ||
        !query_bind(call, snapshot->bound, coverage->model->name, &tokens, &statement) || !statement.parsed.tree)
        return found;
    queries all = query_all(call.arena, statement.parsed.tree);
    EACH (query, all) {
        struct block *block =
            arena_copy(call.arena, &(struct block){.call = call, .bound = snapshot->bound}, sizeof *block);
        if (!(*query)->from || !block_read(block, *query, false))
            continue;
        for (size_t i = 0; i < block->inputs.len; i++)
            if (block->inputs.at[i].table == coverage->model->relations.at[0].table && !block->inputs.at[i].left)
                add_requirement(block, coverage, i, &found);
    }
    return found;
}
