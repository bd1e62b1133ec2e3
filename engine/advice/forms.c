/* The forms of index that would answer a block. Each starts empty, and gains a field wherever the matcher lacks one. */
#include "engine/advice/needs.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

/* How much of a query's own expressions is computed beforehand. The more, the smaller the index, and the fewer other
 * queries it answers. */
enum computing { COMPUTES_NOTHING, COMPUTES_TESTS_OF_AMOUNTS, COMPUTES_ALL };

static const struct recipe {
    enum computing computing;
    enum grain longest; /* period by which it holds a time */
    double generality;
} recipes[] = {
    {.computing = COMPUTES_NOTHING, .longest = GRAIN_DAY, .generality = 1},
    {.computing = COMPUTES_NOTHING, .longest = GRAIN_MONTH, .generality = GENERAL_IN_CONSTANTS},
    {.computing = COMPUTES_TESTS_OF_AMOUNTS, .longest = GRAIN_MONTH, .generality = 0.85},
    {.computing = COMPUTES_ALL, .longest = GRAIN_MONTH, .generality = 0.82},
};

enum { FEWEST_ROWS_TO_LOOK_UP_LATER = 1000 };

struct former {
    struct drafts *drafts;
    struct draft *draft;
    struct arena *arena;
    struct question question;
    const struct recipe *recipe;
    struct join_match *match;
    struct shape shape;
};

static struct rewriter rewriter_of(const struct former *former) {
    struct index index = shape_as_index(former->arena, former->draft, former->shape);
    return (struct rewriter){
        .arena = former->arena, .match = former->match, .index = arena_copy(former->arena, &index, sizeof index)};
}

static bool has_value(const struct former *former, struct expr *expr) {
    struct rewriter rewriter = rewriter_of(former);
    return rewrite_value(&rewriter, expr);
}

static bool has_aggregate(const struct former *former, struct expr *call) {
    struct rewriter rewriter = rewriter_of(former);
    return rewrite_aggregate(&rewriter, call);
}

static bool add_key(struct former *former, struct expr *value) {
    const struct field *field = draft_dimension(former->drafts, former->draft, value);
    if (field)
        former->shape = shape_with(former->arena, former->draft, former->shape, field);
    return field;
}

static bool is_fleeting(void *context, const struct expr *expr) {
    const struct former *former = context;
    if (call_traits(expr) & (FUNCTION_CLOCK | FUNCTION_VOLATILE))
        return true;
    if (expr->kind != EXPR_LITERAL || !expr->value)
        return false;
    return texts_contain(former->question.demand->pattern->varying, expr->value) ||
           text_equal(expr->value, PIVOT_PLACEHOLDER) ||
           (former->question.reads_clock && plain_time_of(former->arena, expr->value).day);
}

/* A restricted reader's expression never goes into a definition, where admins' queries and builds would run it. Nor
 * does one with a constant that will be another next time. */
static bool may_compute(struct former *former, const struct expr *expr) {
    return !former->question.demand->is_restricted && !expr_reaches_outside(expr) &&
           !expr_find(expr, is_fleeting, former);
}

static bool is_time_column(const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && expr->relation < CUBE && type_is_time_point(expr->type);
}

static bool is_amount(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN && (type_is_decimal(expr->type) || type_is_float(expr->type));
}

static bool is_another_column(void *first, const struct expr *expr) {
    const struct expr *column = first;
    return expr->kind == EXPR_COLUMN && (expr->relation != column->relation || !text_equal(expr->text, column->text));
}

/* Of a time, or of the calendar that the segments follow. Its constants are the ones that change most. */
bool expr_is_about_time(const struct model *model, const struct expr *expr) {
    const struct expr *time = model->segmenting.time;
    struct expr *column = expr_find_kind(expr, EXPR_COLUMN);
    bool has_calendar = time && expr_relations(time) != FACT && !type_is_timestamp(model->segmenting.time_type);
    return (is_time_column(column) && !expr_find(expr, is_another_column, column)) ||
           (has_calendar && expr_relations(expr) == expr_relations(time));
}

static bool is_computed(struct former *former, const struct expr *expr) {
    if (expr->kind == EXPR_COLUMN || !may_compute(former, expr) || expr_is_about_time(former->draft->model, expr))
        return false;
    if (former->recipe->computing != COMPUTES_TESTS_OF_AMOUNTS)
        return former->recipe->computing == COMPUTES_ALL;
    return expr->kind != EXPR_CASE && !expr_is(expr, EXPR_OPERATOR, "AND OR NOT") &&
           (expr_find(expr, is_amount, NULL) || expr_find(expr, is_another_column, expr_find_kind(expr, EXPR_COLUMN)));
}

/* The model's own dimension for that period of the time, however it is written; or else a new one. */
static bool add_period(struct former *former, struct expr *time, enum grain grain) {
    struct arena *arena = former->arena;
    EACH (dimension, former->draft->dimensions) {
        const struct field *field = dimension->fields.at[0];
        if (field->grain == grain && text_equal(expr_key(arena, field->subject, NULL), expr_key(arena, time, NULL)))
            return add_key(former, field->expr);
    }
    if (grain != GRAIN_DAY)
        return add_key(former, CALL(arena, "date_trunc", expr_text(arena, grain_unit(grain)), time));
    return add_key(former, type_is(time->type, KIND_DATE) ? time : expr_cast(arena, time, "DATE"));
}

/* BETWEEN ... 23:59:59 is how many write a range of whole days. */
static void add_test_of_days_end(struct former *former, struct expr *comparison) {
    struct arena *arena = former->arena;
    struct rewriter rewriter = rewriter_of(former);
    if (comparison->kind == EXPR_BETWEEN)
        comparison = OPERATOR(arena, "<=", comparison->args.at[0], comparison->args.at[2]);
    struct expr *test = former->question.demand->is_restricted ? NULL : rewrite_clock_test(&rewriter, comparison);
    const char *text = test ? print_for_user(arena, test) : "";
    if (strstr(text, "'23:59") || (strstr(text, "'00:00:00'") && strstr(text, "<=")))
        add_key(former, test);
}

/* By the longest period that will do. At its own grain, a timestamp makes an index as large as the source. */
static bool hold_period(struct former *former, struct expr *expr, struct expr *time) {
    struct shape before = former->shape;
    enum grain shortest = type_is(time->type, KIND_DATE) ? GRAIN_DAY : GRAIN_HOUR;
    for (enum grain grain = former->recipe->longest; grain >= shortest; grain--) {
        if (add_period(former, time, grain) && grain == GRAIN_DAY && !has_value(former, expr))
            add_test_of_days_end(former, expr);
        if (has_value(former, expr))
            return true;
        former->shape = before;
    }
    return false;
}

static void hold_value(struct former *former, struct expr *expr) {
    if (!expr_relations(expr) || has_value(former, expr) || (is_computed(former, expr) && add_key(former, expr)))
        return;
    EACH (arg, expr->args)
        if (is_time_column(*arg) && hold_period(former, expr, *arg))
            return;
    if ((expr->kind == EXPR_COLUMN || !former->draft->may_define) && add_key(former, expr))
        return;
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        hold_value(former, *expr_operand(expr, i));
}

/* Where a range of the segments' time ends within a day, the source supplies that day. */
static void hold_condition(struct former *former, struct expr *conjunct) {
    struct shape before = former->shape;
    struct expr *time = former->draft->model->segmenting.time;
    if (match_filter_states(former->match, conjunct))
        return;
    hold_value(former, conjunct);
    if (!time || !type_is_timestamp(time->type) || time->kind != EXPR_COLUMN ||
        !match_can_judge(former->match, conjunct))
        return;
    const struct field *instant = map_get(&former->draft->model->fields, expr_key(former->arena, time, NULL));
    if (has_value(former, conjunct) && !(instant && bits_have(former->shape.fields, instant->id)))
        return;
    former->shape = before;
    add_period(former, time, GRAIN_DAY);
}

static void add_measure(struct former *former, struct expr *call) {
    struct arena *arena = former->arena;
    bool is_plain = !call->filter;
    call = expr_aliased(arena, call, NULL);
    call->order = NULL;
    call->key = NULL;
    if (expr_is(call, EXPR_CALL, "quantile quantile_cont quantile_disc") && is_plain) /* all ranks have one state */
        call = CALL(arena, "median", call->args.at[0]);
    EACH (arg, call->args)
        is_plain &= (*arg)->kind == EXPR_COLUMN;
    const bits *states = (is_plain && !expr_reaches_outside(call)) || may_compute(former, call)
                             ? draft_measure(former->drafts, former->draft, call)
                             : NULL;
    EACH (field, former->draft->fields)
        if (states && bits_have(*states, (*field)->id))
            former->shape = shape_with(arena, former->draft, former->shape, *field);
}

/* The operand from whose aggregate the matcher derives that of the whole; or NULL. */
static struct expr *core_of(const struct former *former, const struct expr *expr) {
    struct expr **args = expr->args.at;
    if (expr->kind == EXPR_CAST || (expr_is(expr, EXPR_OPERATOR, "-") && expr->args.len == 1))
        return args[0];
    if (expr->args.len != 2 ||
        !(expr_is(expr, EXPR_OPERATOR, "* / + -") || expr_is(expr, EXPR_CALL, "coalesce ifnull")))
        return NULL;
    if (has_value(former, args[1]))
        return args[0];
    return has_value(former, args[0]) ? args[1] : NULL;
}

static void hold_argument(struct former *former, const struct expr *call, struct expr *arg) {
    if (has_value(former, arg))
        return;
    struct expr *core = core_of(former, arg);
    if (arg->kind == EXPR_CASE) {
        for (size_t i = 0; i + 1 < arg->args.len; i += 2)
            hold_value(former, arg->args.at[i]);
        for (size_t i = 0; i < arg->args.len; i++)
            if (i % 2 || i + 1 == arg->args.len)
                hold_argument(former, call, arg->args.at[i]);
    } else if (core) {
        hold_argument(former, call, core);
    } else {
        struct expr *plain = expr_copy(former->arena, call);
        plain->args.at[0] = arg;
        plain->filter = NULL;
        add_measure(former, plain);
    }
}

/* Its conditions as keys and what remains as a measure, so that other conditions can be put in their place. */
static void hold_in_parts(struct former *former, struct expr *call) {
    if (expr_is(call, EXPR_CALL, "intersect_count") && call->args.len == 3) {
        hold_value(former, call->args.at[1]);
        call = measure_distinct_count(former->arena, call->args.at[0]);
    }
    if (call->filter)
        hold_value(former, call->filter);
    if (call->args.len)
        hold_argument(former, call, call->args.at[0]);
}

static void hold_as_keys(struct former *former, struct expr *call) {
    for (size_t i = 0; i < expr_operand_count(call); i++)
        hold_value(former, *expr_operand(call, i));
}

static void hold_aggregate(struct former *former, struct expr *written) {
    bool computes = former->recipe->computing == COMPUTES_ALL;
    void (*const ways[])(struct former *, struct expr *) = {computes ? add_measure : hold_in_parts,
                                                            computes ? hold_in_parts : add_measure, hold_as_keys};
    struct shape before = former->shape;
    for (size_t i = 0; i < COUNT_OF(ways) && !has_aggregate(former, written); i++) {
        former->shape = before;
        ways[i](former, measure_plainly(former->arena, written));
    }
}

static void hold_aggregates(struct former *former, struct expr *expr) {
    expr = measure_split_ranks(former->arena, expr);
    if (call_traits(expr) & FUNCTION_AGGREGATE) {
        hold_aggregate(former, expr);
        return;
    }
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        hold_aggregates(former, *expr_operand(expr, i));
}

static void hold_columns(struct former *former, size_t relation, const struct expr *rule) {
    if (rule->kind == EXPR_COLUMN)
        add_key(former, expr_column(former->arena, relation, rule->text, rule->type));
    for (size_t i = 0; i < expr_operand_count(rule); i++)
        hold_columns(former, relation, *expr_operand(rule, i));
}

/* The history does not say which rule was the reader's, so it holds what any of them tests. */
static void hold_rules(struct former *former) {
    const struct rules *rules = &former->drafts->bound.rules;
    const struct model *model = former->draft->model;
    for (size_t i = 0; former->question.demand->is_restricted && rules->def && i < rules->def->rules.len; i++)
        for (size_t n = 0; rules->grants[i].rows && n < model->relations.len; n++)
            if ((former->match->absorbed & RELATION(n)) && model->relations.at[n].table->def == rules->grants[i].table)
                hold_columns(former, n, rules->grants[i].rows);
}

static void hold_block(struct former *former) {
    struct join_match *match = former->match;
    expr_places places = query_expressions(former->arena, &match->clauses);
    former->shape = (struct shape){.joins = match->absorbed};
    hold_rules(former);
    EACH (group, match->clauses.groups)
        hold_value(former, *group);
    EACH (input, match->outside)
        for (size_t i = 0; input->from && i < input->on.len; i++)
            hold_value(former, input->on.at[i]);
    EACH (conjunct, match->conjuncts)
        hold_condition(former, *conjunct);
    EACH (place, places)
        (match->block->aggregates ? hold_aggregates : hold_value)(former, **place);
}

static void note_filters(struct former *former, struct form *form) {
    EACH (conjunct, former->match->conjuncts) {
        struct rewriter rewriter = rewriter_of(former);
        struct expr *rewritten = expr_reaches_outside(*conjunct) ? NULL : rewrite_value(&rewriter, *conjunct);
        if (!rewritten || rewriter.used.len != 1)
            continue;
        bool is_equality =
            rewritten->kind == EXPR_COLUMN || rewritten->kind == EXPR_IN || expr_is(rewritten, EXPR_OPERATOR, "=");
        bits_add(former->arena, is_equality ? &form->equalities : &form->ranges, rewriter.used.at[0]->id);
    }
}

static void add_forms(struct former *former, relation_set all_joins, forms *found) {
    for (former->recipe = recipes; former->recipe < recipes + COUNT_OF(recipes); former->recipe++) {
        hold_block(former);
        struct candidate candidate = {.match = former->match, .rewriter = rewriter_of(former)};
        struct form form = {.shape = former->shape,
                            .generality = former->recipe->generality,
                            .derived = all_joins & ~former->match->absorbed};
        bool is_new = candidate_rewrite(&candidate) && (!candidate.residual.len || candidate_period(&candidate));
        EACH (earlier, *found)
            is_new &= !(shape_covers(earlier->shape, form.shape) && shape_covers(form.shape, earlier->shape));
        if (!is_new)
            continue;
        note_filters(former, &form);
        PUSH(former->arena, *found, form);
    }
}

/* Its key may take less room than several of its columns. */
static bool is_worth_looking_up_later(const struct former *former, struct shape shape, size_t n) {
    fields keys = shape_keys(former->arena, former->draft, shape);
    size_t count = 0;
    EACH (key, keys)
        count += ((*key)->relations & RELATION(n)) != 0;
    return count > 1 &&
           files_rows(former->draft->model->relations.at[n].table->files) >= FEWEST_ROWS_TO_LOOK_UP_LATER &&
           !(former->draft->model->segmenting.relations & RELATION(n));
}

forms forms_of(struct drafts *drafts, struct draft *draft, struct question question, size_t fact_input) {
    struct former former = {.drafts = drafts,
                            .draft = draft,
                            .arena = drafts->call.arena,
                            .question = question,
                            .match = join_match_make(question.block, &draft->coverage, fact_input, 0)};
    relation_set all = former.match->absorbed, later = 0;
    forms found = {0};
    add_forms(&former, all, &found);
    bool has_none = !found.len; /* a model that may not change may have just the join's key */
    for (size_t n = 1; n < draft->model->relations.len; n++) {
        if (!(all & RELATION(n)) || !(has_none || is_worth_looking_up_later(&former, found.at[0].shape, n)))
            continue;
        later |= RELATION(n);
        former.match = join_match_make(question.block, &draft->coverage, fact_input, RELATION(n));
        add_forms(&former, all, &found);
    }
    if (later & (later - 1)) {
        former.match = join_match_make(question.block, &draft->coverage, fact_input, later);
        add_forms(&former, all, &found);
    }
    return found;
}
