#include "engine/model/binding.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"
#include "engine/sql/guard.h"
#include "engine/sql/parse.h"
#include "engine/sql/print.h"
#include "engine/sql/resolve.h"
#include "engine/sql/types.h"

#include <string.h>

enum { STORED_NAME_DIGITS = 16, EXPRESSION_NODE_LIMIT = 20000 };

bool binding_fail_at(struct binding *binding, const char *file, const char *path_format, ...) {
    if (text_equal(binding->call.err->file, "project.json")) /* the fault is a table's */
        return false;
    va_list args;
    va_start(args, path_format);
    error_prefix(binding->call.err, "%s", arena_vprintf(binding->call.arena, path_format, args));
    va_end(args);
    error_in_file(binding->call.err, arena_printf(binding->call.arena, "%s/%s", binding->model->name, file));
    return false;
}

/* Counts the columns of this name; qualifier may be NULL. */
static size_t find_column(struct binding *binding, const char *qualifier, const char *name, struct expr **found) {
    size_t count = 0;
    EACH (relation, binding->model->relations) {
        const struct column *column = columns_find(relation->table->columns, name);
        if (!column || (qualifier && !name_equal(qualifier, relation->alias)))
            continue;
        *found = expr_column(binding->call.arena, (size_t)(relation - binding->model->relations.at), column->name,
                             column->type);
        count++;
    }
    return count;
}

static void fail_unknown(struct binding *binding, const char *typed) {
    struct arena *arena = binding->call.arena;
    strings known = named_expr_names(arena, binding->model->computed);
    EACH (relation, binding->model->relations)
        EACH (column, relation->table->columns)
            PUSH(arena, known,
                 strchr(typed, '.') ? arena_printf(arena, "%s.%s", relation->alias, column->name) : column->name);
    error_set(binding->call.err, EINVAL, "unknown column \"%s\"", typed);
    error_suggest(binding->call.err, typed, known.at, known.len);
}

static struct expr *resolve_column(void *context, struct expr *name, bool within_aggregate) {
    struct binding *binding = context;
    struct arena *arena = binding->call.arena;
    strings names = name->names;
    struct expr *column = NULL;
    if (names.len > 1 && find_column(binding, names.at[0], names.at[1], &column))
        return resolve_fields(arena, column, names, 2);
    size_t count = find_column(binding, NULL, names.at[0], &column);
    if (count == 1)
        return resolve_fields(arena, column, names, 1);
    const struct named_expr *computed = names.len == 1 ? named_expr_find(binding->model->computed, names.at[0]) : NULL;
    if (count) {
        error_set(binding->call.err, EINVAL, "more than one table has a column \"%s\"", names.at[0]);
        error_hint(binding->call.err, "say which: %s.%s", binding->model->relations.at[column->relation].alias,
                   names.at[0]);
    } else if (computed) {
        return computed->expr;
    } else if (is_clock_keyword(names.at[0])) {
        error_set(binding->call.err, EINVAL, "%s reads the clock, so its value cannot be stored", names.at[0]);
    } else {
        fail_unknown(binding, text_join(arena, names, "."));
    }
    return NULL;
}

static bool is_unstorable(void *nodes_left, const struct expr *expr) {
    return !--*(size_t *)nodes_left || expr->query || expr->kind == EXPR_WINDOW || expr->kind == EXPR_STAR ||
           expr->kind == EXPR_UNSEEN || (expr->kind == EXPR_FORM && strstr(expr->text, "COLLATE")) ||
           (call_traits(expr) & FUNCTION_UNNESTS);
}

static bool check_storable(struct binding *binding, const struct expr *expr, int aggregates) {
    struct error *err = binding->call.err;
    size_t nodes_left = EXPRESSION_NODE_LIMIT;
    const struct expr *culprit;
    if (expr_find(expr, is_unstorable, &nodes_left))
        return nodes_left
                   ? fail(err, EINVAL, "a subquery, window, *, unnest or COLLATE cannot be used here")
                   : fail(err, EINVAL, "the expression has more than the limit of %d parts", EXPRESSION_NODE_LIMIT);
    if ((culprit = expr_find_trait(expr, FUNCTION_VOLATILE | FUNCTION_CLOCK)))
        return fail(err, EINVAL, "%s() is not deterministic, so its value cannot be stored", culprit->text);
    if (aggregates == AGGREGATES_REFUSED && (culprit = expr_find_trait(expr, FUNCTION_AGGREGATE)))
        return fail(err, EINVAL, "the aggregate %s() belongs in measures", culprit->text);
    return true;
}

/* Queries lose them too, before they are matched. */
static struct expr *without_idle_casts(void *arena, struct expr *expr) {
    return expr_is_idle_cast(expr) ? without_idle_casts(arena, expr->args.at[0])
                                   : expr_map(arena, expr, without_idle_casts, arena);
}

struct expr *bind_sql(struct binding *binding, const char *sql, int aggregates) {
    struct expr *expr = guard_parse_expression(binding->call, sql);
    expr = expr ? resolve_names(binding->call.arena, expr, resolve_column, binding) : NULL;
    return expr && check_storable(binding, expr, aggregates) && bind_type(binding, expr)
               ? without_idle_casts(binding->call.arena, expr)
               : NULL;
}

struct expr *bind_name(struct binding *binding, const char *name) {
    struct arena *arena = binding->call.arena;
    const struct named_expr *computed = named_expr_find(binding->model->computed, name);
    if (computed)
        return computed->expr;
    struct expr *column, *reference = expr_new(arena, EXPR_NAME, NULL, (exprs){0});
    const char *dot = find_column(binding, NULL, name, &column) ? NULL : strchr(name, '.');
    if (dot)
        PUSH(arena, reference->names, arena_slice(arena, name, (size_t)(dot - name)));
    PUSH(arena, reference->names, dot ? dot + 1 : name);
    column = resolve_column(binding, reference, false);
    if (!column && strchr(name, '('))
        error_hint(binding->call.err, "give the expression a name under \"computed\", and use the name here");
    return column;
}

const char *bind_type(struct binding *binding, const struct expr *expr) {
    struct arena *arena = binding->call.arena;
    if (expr->kind == EXPR_COLUMN)
        return expr->type;
    struct buf from = {.arena = arena};
    EACH (relation, binding->model->relations) {
        buf_separate(&from, ", ");
        buf_printf(&from, "%s AS %s", table_sql_name(arena, relation->table),
                   print_relation(arena, (size_t)(relation - binding->model->relations.at)));
    }
    columns described;
    const char *query = arena_printf(arena, "SELECT %s FROM %s", print_expr(arena, expr), from.bytes);
    return db_describe(binding->call, query, &described) ? described.at[0].type : NULL;
}

static const char *const *relation_signatures(struct binding *binding) {
    strings signatures = {0};
    EACH (relation, binding->model->relations)
        PUSH(binding->call.arena, signatures, relation->signature);
    return signatures.at;
}

const char *binding_signature(struct binding *binding, const struct expr *expr) {
    return expr_key(binding->call.arena, expr, relation_signatures(binding));
}

static const struct field *add_field(struct binding *binding, struct field field, char letter, const char *signature) {
    struct model *model = binding->model;
    struct arena *arena = binding->call.arena;
    field.relations = model_with_needs(model, field.relations);
    field.id = model->fields.len;
    field.stored = arena_printf(arena, "%c_%.*s", letter, STORED_NAME_DIGITS, digest_of(arena, signature));
    struct field *kept = arena_copy(arena, &field, sizeof field);
    map_put(&model->fields, field.key, kept);
    return kept;
}

const struct field *bind_value_field(struct binding *binding, const char *name, struct expr *expr) {
    struct field field = {.name = name,
                          .key = expr_key(binding->call.arena, expr, NULL),
                          .expr = expr,
                          .relations = expr_relations(expr)};
    const struct field *known = map_get(&binding->model->fields, field.key);
    if (known || !(field.type = bind_type(binding, expr)))
        return known;
    if (!type_in_parquet(field.type) || type_is_nested(field.type)) {
        error_set(binding->call.err, EINVAL, "%s has the type %s, which an index cannot hold", name, field.type);
        error_hint(binding->call.err, "use a computed column that casts it, or takes a part of it");
        return NULL;
    }
    field.subject = period_subject(expr, &field.grain);
    if (field.grain && !type_is_time_point(field.subject_type = bind_type(binding, field.subject)))
        field.grain = GRAIN_NONE;
    /* Where clocks change, a local hour may come twice, or start at half past. */
    if (field.grain == GRAIN_HOUR && type_is(field.subject_type, KIND_TIMESTAMPTZ) &&
        !text_equal(binding->model->time_zone, "UTC"))
        field.grain = GRAIN_NONE;
    return add_field(binding, field, expr_is(expr, EXPR_COLUMN, MATCHED_COLUMN) ? 'm' : 'd',
                     binding_signature(binding, expr));
}

const struct field *bind_state_field(struct binding *binding, const char *name, const struct state_kind *kind,
                                     exprs args) {
    struct arena *arena = binding->call.arena;
    struct field field = {.name = name, .key = state_key(arena, kind, args, NULL), .kind = kind, .args = args};
    const struct field *known = map_get(&binding->model->fields, field.key);
    const char *argument_type = NULL;
    if (known || (!kind->type && !(argument_type = bind_type(binding, args.at[0]))))
        return known;
    field.type = state_type(arena, kind, argument_type);
    EACH (arg, args)
        field.relations |= expr_relations(*arg);
    return add_field(binding, field, 's', state_key(arena, kind, args, relation_signatures(binding)));
}
