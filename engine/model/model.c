#include "engine/model/binding.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/model/corrections.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/token.h"
#include "engine/sql/types.h"
#include "meta/cuboids.h"

#include <assert.h>
#include <string.h>

#define MODEL_FILE "model.json"

const struct named_expr *named_expr_find(named_exprs list, const char *name) {
    EACH (entry, list)
        if (name_equal(entry->name, name))
            return entry;
    return NULL;
}

strings named_expr_names(struct arena *arena, named_exprs list) {
    strings names = {0};
    EACH (entry, list)
        PUSH(arena, names, entry->name);
    return names;
}

relation_set expr_relations(const struct expr *expr) {
    relation_set set = expr->kind == EXPR_COLUMN && expr->relation < 64 ? RELATION(expr->relation) : 0;
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        set |= expr_relations(*expr_operand(expr, i));
    return set;
}

relation_set model_all_relations(const struct model *model) {
    return RELATION(model->relations.len) - 1;
}

relation_set model_with_needs(const struct model *model, relation_set relations) {
    relation_set all = FACT;
    for (size_t n = 0; n < model->relations.len; n++)
        all |= relations & RELATION(n) ? model->relations.at[n].needs : 0;
    return all;
}

static bool add_relation(struct binding *binding, struct model_sources sources, const char *name, const char *alias) {
    struct arena *arena = binding->call.arena;
    const struct table_def *def = project_def_table_by_key(arena, sources.project, name);
    if (!def && project_def_find_key(arena, sources.project, name))
        return fail(binding->call.err, EINVAL,
                    "%s is a view; build the model on its tables, and queries on the view will use it", name);
    if (!def) {
        strings known = {0};
        EACH (table, sources.project->tables)
            PUSH(arena, known, table->key);
        error_set(binding->call.err, EINVAL, "project.json has no table \"%s\"", name);
        error_suggest(binding->call.err, name, known.at, known.len);
        return false;
    }
    struct relation relation = {.alias = alias ? alias : def->name,
                                .table = sources.tables[def - sources.project->tables.at]};
    if (!relation.table->columns.len)
        return table_readable(relation.table, binding->call.err);
    EACH (other, binding->model->relations)
        if (name_equal(other->alias, relation.alias))
            return fail(binding->call.err, EINVAL, "the name \"%s\" is taken; give this join another \"alias\"",
                        relation.alias);
    relation.needs = FACT | RELATION(binding->model->relations.len);
    relation.signature = digest_of(arena, arena_printf(arena, "%s\n%s", def->reading, binding->model->time_zone));
    PUSH(arena, binding->model->relations, relation);
    return true;
}

static bool add_join_key(struct binding *binding, size_t number, struct expr *equality) {
    struct relation *relation = &binding->model->relations.at[number];
    bool is_equality = expr_is(equality, EXPR_OPERATOR, "=");
    size_t own = is_equality && expr_relations(equality->args.at[1]) == RELATION(number);
    relation_set outer = is_equality ? expr_relations(equality->args.at[!own]) : 0;
    if (!outer || outer >= RELATION(number) || expr_relations(equality->args.at[own]) != RELATION(number)) {
        error_set(binding->call.err, EINVAL, "%s does not equate %s with another table",
                  print_for_user(binding->call.arena, equality), relation->alias);
        error_hint(binding->call.err, "write equalities joined by AND: a.key = b.key AND a.day = b.day");
        return false;
    }
    struct join_key key = {.outer = equality->args.at[!own], .own = equality->args.at[own]};
    if (!(key.outer_type = bind_type(binding, key.outer)) || !(key.own_type = bind_type(binding, key.own)))
        return false;
    PUSH(binding->call.arena, relation->keys, key);
    for (size_t i = 0; i < number; i++)
        relation->needs |= outer & RELATION(i) ? binding->model->relations.at[i].needs : 0;
    return true;
}

static void set_version(struct arena *arena, const struct model *model, struct relation *lookup) {
    lookup->version =
        arena_printf(arena, "%s%s", lookup->table->version, join_was_wrong(model, lookup) ? BUILT_AFTER_0_1 : "");
}

/* The join's own relation is the last so far, so that its condition sees no later one. */
static bool bind_join(struct binding *binding, const struct join_def *def) {
    struct arena *arena = binding->call.arena;
    size_t number = binding->model->relations.len - 1;
    struct relation *relation = &binding->model->relations.at[number];
    struct expr *on = bind_sql(binding, def->on, AGGREGATES_REFUSED);
    exprs equalities = {0};
    strings signatures = {0};
    expr_conjuncts(arena, on, &equalities);
    relation->signature =
        arena_printf(arena, "%s.%s %s", relation->table->def->schema, relation->table->def->name, relation->signature);
    EACH (equality, equalities) {
        if (!add_join_key(binding, number, *equality))
            return false;
        PUSH(arena, signatures, binding_signature(binding, *equality));
    }
    if (!on)
        return false;
    texts_sort(signatures);
    relation->signature = digest_of(arena, text_join(arena, signatures, " AND "));
    for (size_t i = 1; i < number; i++)
        if (text_equal(binding->model->relations.at[i].signature, relation->signature))
            return fail(binding->call.err, EINVAL, "this repeats the join of %s",
                        binding->model->relations.at[i].alias);
    relation->def = def;
    set_version(arena, binding->model, relation);
    relation->matched =
        bind_value_field(binding, relation->alias, expr_column(arena, number, MATCHED_COLUMN, "BOOLEAN"));
    return true;
}

/* Binds those that can be, until none is left: one may use another, in any order. */
static bool bind_computed(struct binding *binding, bool all) {
    struct model *model = binding->model;
    for (;;) {
        const struct named_text *failed = NULL;
        size_t before = model->computed.len;
        struct error first = {0};
        EACH (def, model->def->computed) {
            if (named_expr_find(model->computed, def->name))
                continue;
            struct expr *expr = bind_sql(binding, def->text, AGGREGATES_REFUSED);
            if (expr) {
                PUSH(binding->call.arena, model->computed, (struct named_expr){.name = def->name, .expr = expr});
            } else if (!failed) {
                failed = def;
                first = *binding->call.err;
            }
        }
        if (!failed || (!all && model->computed.len == before))
            return true;
        if (model->computed.len == before) {
            *binding->call.err = first;
            return binding_fail_at(binding, MODEL_FILE, "computed.%s", failed->name);
        }
    }
}

static bool mentions_computed(struct binding *binding, const char *sql) {
    struct tokens tokens = tokenize(binding->call.arena, sql);
    EACH (token, tokens.list)
        EACH (computed, binding->model->def->computed)
            if (name_equal(token_value(binding->call.arena, token), computed->name))
                return true;
    return false;
}

/* Leaves the model as it was if the join does not bind. */
static bool try_join(struct binding *binding, struct model_sources sources, const struct join_def *join) {
    struct model *model = binding->model;
    size_t relations = model->relations.len, computed = model->computed.len;
    ptrdiff_t i = join - model->def->joins.at;
    if (!add_relation(binding, sources, join->table, join->alias))
        return binding_fail_at(binding, MODEL_FILE, "joins[%td].table", i);
    if (mentions_computed(binding, join->on))
        bind_computed(binding, false);
    if (bind_join(binding, join))
        return true;
    model->relations.len = relations;
    model->computed.len = computed;
    return binding_fail_at(binding, MODEL_FILE, "joins[%td].on", i);
}

static const char *alias_of(const struct join_def *join) {
    if (join->alias)
        return join->alias;
    return strchr(join->table, '.') ? strchr(join->table, '.') + 1 : join->table;
}

/* Whether its condition names another of these joins. */
static bool awaits_another(struct binding *binding, const struct join_def *join, positions unbound) {
    struct tokens tokens = tokenize(binding->call.arena, join->on);
    EACH (i, unbound) {
        const struct join_def *other = &binding->model->def->joins.at[*i];
        EACH (token, tokens.list)
            if (other != join && token_is_symbol(token + 1, '.') &&
                name_equal(token_value(binding->call.arena, token), alias_of(other)))
                return true;
    }
    return false;
}

/* Joins come in any order. The mistake that is told is that of a join which waits for no other, if there is one. */
static bool bind_relations(struct binding *binding, struct model_sources sources) {
    const struct model_def *def = binding->model->def;
    positions unbound = {0};
    if (!add_relation(binding, sources, def->fact, NULL))
        return binding_fail_at(binding, MODEL_FILE, "fact");
    for (size_t i = 0; i < def->joins.len; i++)
        PUSH(binding->call.arena, unbound, i);
    while (unbound.len) {
        size_t next = 0, culprit = 0;
        while (next < unbound.len && !try_join(binding, sources, &def->joins.at[unbound.at[next]]))
            next++;
        if (next < unbound.len) {
            unbound.len--;
            memmove(unbound.at + next, unbound.at + next + 1, (unbound.len - next) * sizeof *unbound.at);
            continue;
        }
        while (culprit < unbound.len && awaits_another(binding, &def->joins.at[unbound.at[culprit]], unbound))
            culprit++;
        try_join(binding, sources, &def->joins.at[unbound.at[culprit % unbound.len]]);
        if (culprit == unbound.len)
            error_hint(binding->call.err, "these joins lead to each other, and none of them to the fact table");
        return false;
    }
    return true;
}

static bool bind_dimensions(struct binding *binding) {
    struct model *model = binding->model;
    EACH (name, model->def->dimensions) {
        struct named_expr dimension = {.name = *name, .expr = bind_name(binding, *name)};
        const struct field *field = dimension.expr ? bind_value_field(binding, *name, dimension.expr) : NULL;
        if (!field)
            return binding_fail_at(binding, MODEL_FILE, "dimensions[%td]", name - model->def->dimensions.at);
        PUSH(binding->call.arena, dimension.fields, field);
        PUSH(binding->call.arena, model->dimensions, dimension);
    }
    return true;
}

static bool add_states(struct binding *binding, struct named_expr *measure, struct expr *expr) {
    struct arena *arena = binding->call.arena;
    expr = measure_plainly(arena, measure_split_ranks(arena, expr));
    if (!(call_traits(expr) & FUNCTION_AGGREGATE)) {
        for (size_t i = 0; i < expr_operand_count(expr); i++)
            if (!add_states(binding, measure, *expr_operand(expr, i)))
                return false;
        return true;
    }
    if (expr_is(expr, EXPR_CALL, "intersect_count"))
        expr = measure_distinct_count(arena, expr->args.at[0]);
    const struct measure_kind *kind =
        measure_kind_of(expr, expr->args.len ? bind_type(binding, expr->args.at[0]) : NULL);
    if (!kind) {
        error_set(binding->call.err, EINVAL, "%s cannot be merged from partial results", print_for_user(arena, expr));
        error_hint(binding->call.err,
                   "measures use sum, count, count(DISTINCT), min, max, avg, approx_count_distinct, "
                   "median, quantile_cont, approx_quantile, stddev, variance, covar, corr, bool_and/or or bit_and/or");
        return false;
    }
    for (size_t i = 0; i < MOST_STATES && kind->states[i]; i++) {
        const struct field *state = bind_state_field(binding, measure->name, kind->states[i],
                                                     measure_state_args(arena, kind, expr, expr->filter));
        if (!state)
            return false;
        PUSH(arena, measure->fields, state);
    }
    return true;
}

static bool bind_measures(struct binding *binding) {
    struct model *model = binding->model;
    model->row_count = bind_state_field(binding, "count(*)", &state_rows, (exprs){0});
    EACH (def, model->def->measures) {
        struct named_expr measure = {.name = def->name, .expr = bind_sql(binding, def->text, AGGREGATES_ALLOWED)};
        if (!measure.expr || !add_states(binding, &measure, measure.expr) ||
            !(measure.fields.len ||
              fail(binding->call.err, EINVAL, "a measure needs an aggregate, such as sum(%s)", def->text)))
            return binding_fail_at(binding, MODEL_FILE, "measures.%s", def->name);
        PUSH(binding->call.arena, model->measures, measure);
    }
    return true;
}

static struct expr *bind_segment_column(struct binding *binding, const char *name, const char **type) {
    struct expr *expr = bind_name(binding, name);
    if (expr && !expr_relations(expr)) {
        error_set(binding->call.err, EINVAL, "%s is the same in every row", name);
        return NULL;
    }
    binding->model->segmenting.relations |= expr ? model_with_needs(binding->model, expr_relations(expr)) : 0;
    return expr && (*type = bind_type(binding, expr)) ? expr : NULL;
}

static bool bind_segment_time(struct binding *binding, const struct segments_def *def, struct segmenting *into) {
    struct arena *arena = binding->call.arena;
    struct expr *column = bind_segment_column(binding, def->column, &into->time_type);
    if (!column)
        return false;
    bool is_time = type_is_time_point(into->time_type);
    if (!is_time && !(def->format && (type_is_integer(into->time_type) || type_is(into->time_type, KIND_VARCHAR)))) {
        error_set(binding->call.err, EINVAL, "%s has the type %s, not a date or a timestamp", def->column,
                  into->time_type);
        error_hint(binding->call.err, "for integers or text, add a \"format\" such as \"%%Y%%m%%d\"");
        return false;
    }
    into->time = column;
    into->day = is_time ? expr_cast(arena, column, "DATE") : column;
    struct expr *subject = column; /* stored ranges are of this, so it stays short of an hour's truncation */
    for (struct period_use use; (use = period_use_of(subject)).truncates && use.grain >= GRAIN_DAY;)
        subject = subject->args.at[use.operand];
    const char *subject_type = bind_type(binding, subject);
    if (type_is_time_point(subject_type)) { /* its range prunes filters on either */
        into->time = subject;
        into->time_type = subject_type;
    }
    return true;
}

static bool bind_segments(struct binding *binding) {
    struct arena *arena = binding->call.arena;
    const struct segments_def *def = &binding->model->def->segments;
    struct segmenting *into = &binding->model->segmenting;
    into->signature = "all";
    into->relations = FACT;
    if (!def->column)
        return true;
    if (!bind_segment_time(binding, def, into))
        return binding_fail_at(binding, MODEL_FILE, "segments.column");
    if (def->format && !bind_type(binding, CALL(arena, "try_strptime", expr_sql(arena, "''"),
                                                expr_sql(arena, sql_text(arena, def->format)))))
        return binding_fail_at(binding, MODEL_FILE, "segments.format");
    if (def->by && (!(into->by = bind_segment_column(binding, def->by, &into->by_type)) ||
                    !(type_equality_is_identity(into->by_type) ||
                      fail(binding->call.err, EINVAL, "cannot partition by a %s", into->by_type))))
        return binding_fail_at(binding, MODEL_FILE, "segments.by");
    into->signature = digest_of(arena, arena_printf(arena, "%s\n%s\n%d\n%s", binding_signature(binding, into->day),
                                                    def->format ? def->format : "", (int)def->every,
                                                    into->by ? binding_signature(binding, into->by) : ""));
    return true;
}

static struct expr *bind_condition(struct binding *binding, const char *sql) {
    struct expr *condition = bind_sql(binding, sql, AGGREGATES_REFUSED);
    const char *type = condition ? bind_type(binding, condition) : NULL;
    return type && (type_is(type, KIND_BOOLEAN) ||
                    fail(binding->call.err, EINVAL, "a condition must be true or false, not %s", type))
               ? condition
               : NULL;
}

static bool bind_filter(struct binding *binding) {
    struct model *model = binding->model;
    struct segmenting *segmenting = &model->segmenting;
    if (!model->def->filter)
        return true;
    if (!(model->filter = bind_condition(binding, model->def->filter)))
        return binding_fail_at(binding, MODEL_FILE, "filter");
    segmenting->relations |= model_with_needs(model, expr_relations(model->filter));
    segmenting->signature = digest_of(binding->call.arena, CONCAT(binding->call.arena, segmenting->signature, "\n",
                                                                  binding_signature(binding, model->filter)));
    return true;
}

struct model *model_bind(struct db_call call, struct model_sources sources, const char *name,
                         const struct model_def *def) {
    struct model *model = NEW(call.arena, struct model);
    *model = (struct model){
        .name = name, .time_zone = sources.project->settings.time_zone, .def = def, .fields.arena = call.arena};
    struct binding binding = {.call = call, .model = model};
    bool ok = bind_relations(&binding, sources) && bind_computed(&binding, true) && bind_dimensions(&binding) &&
              bind_measures(&binding) && bind_segments(&binding) && bind_filter(&binding);
    return ok ? model : NULL;
}

struct model *model_on_tables(struct arena *arena, const struct model *model, struct model_sources sources) {
    struct model *moved = arena_copy(arena, model, sizeof *model);
    moved->relations.at = arena_copy(arena, model->relations.at, model->relations.len * sizeof *model->relations.at);
    EACH (relation, moved->relations) {
        const struct table *later = sources.tables[relation->table->def - sources.project->tables.at];
        assert(columns_equal(later->columns, relation->table->columns));
        relation->table = later;
    }
    for (size_t n = 1; n < moved->relations.len; n++)
        set_version(arena, moved, &moved->relations.at[n]);
    return moved;
}

struct expr *model_bind_condition(struct db_call call, const struct table *table, const char *sql) {
    struct model model = {0};
    struct binding binding = {.call = call, .model = &model};
    PUSH(call.arena, model.relations, (struct relation){.alias = table->def->name, .table = table});
    return bind_condition(&binding, sql);
}

bool model_try_dimension(struct db_call call, struct model *model, const char *sql, struct named_expr *dimension) {
    struct binding binding = {.call = call, .model = model};
    *dimension = (struct named_expr){.name = sql, .expr = bind_sql(&binding, sql, AGGREGATES_REFUSED)};
    const struct field *field = dimension->expr ? bind_value_field(&binding, sql, dimension->expr) : NULL;
    PUSH(call.arena, dimension->fields, field);
    return field;
}

bool model_try_measure(struct db_call call, struct model *model, const char *sql, struct named_expr *measure) {
    struct binding binding = {.call = call, .model = model};
    *measure = (struct named_expr){.name = sql, .expr = bind_sql(&binding, sql, AGGREGATES_ALLOWED)};
    return measure->expr && add_states(&binding, measure, measure->expr);
}
