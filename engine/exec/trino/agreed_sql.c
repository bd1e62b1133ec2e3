#include "engine/exec/trino/agreed_sql.h"

#include "base/text.h"
#include "engine/remote/database.h"
#include "engine/sql/types.h"

#include <fnmatch.h>

#define DAY_PATTERN "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
#define TIME_PATTERN DAY_PATTERN " [0-2][0-9]:[0-5][0-9]:[0-5][0-9]"

static const char *sql_of(struct binding *binding, struct expr *expr);

static const char *trino_type(const char *type) {
    if (type_is(type, KIND_TIMESTAMP))
        return "timestamp(6)";
    return type_is_decimal(type) ||
                   (type && name_listed(type, "BOOLEAN TINYINT SMALLINT INTEGER BIGINT DOUBLE VARCHAR DATE"))
               ? type
               : NULL;
}

static const char *cast(struct arena *arena, const char *sql, const char *type) {
    return sql && trino_type(type) ? CONCAT(arena, "CAST(", sql, " AS ", trino_type(type), ")") : NULL;
}

static const char *quoted(struct arena *arena, const char *text) {
    struct buf sql = {.arena = arena};
    buf_quoted(&sql, '\'', text);
    return sql.bytes;
}

static bool is_text_literal(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL && expr->value && type_is(expr->type, KIND_VARCHAR);
}

static bool loses_nothing(const char *from, const char *to) {
    return text_equal(from, to) || (type_is(from, KIND_DATE) && type_is(to, KIND_TIMESTAMP)) ||
           (type_is_exact_number(from) && type_is_exact_number(to) && type_scale(from) <= type_scale(to));
}

/* The two read only ISO's times alike, and round otherwise. */
static const char *converted(struct binding *binding, struct expr *expr, const char *type) {
    struct arena *arena = binding->call.arena;
    if (expr->kind == EXPR_LITERAL && !expr->value)
        return cast(arena, "NULL", type);
    if (is_text_literal(expr) && type_is_time_point(type)) {
        bool is_iso = fnmatch(DAY_PATTERN, expr->value, 0) == 0 ||
                      (type_is(type, KIND_TIMESTAMP) && fnmatch(TIME_PATTERN, expr->value, 0) == 0);
        return is_iso ? cast(arena, quoted(arena, expr->value), type) : NULL;
    }
    const char *own = bind_type(binding, expr);
    if (text_equal(own, type))
        return sql_of(binding, expr);
    return loses_nothing(own, type) || (type_is_number(own) && type_is(type, KIND_DOUBLE))
               ? cast(arena, sql_of(binding, expr), type)
               : NULL;
}

/* Of a comparison, in the first type that is no literal's. NULL unless all can be compared alike. */
static const char **comparands(struct binding *binding, exprs args) {
    const char **sql = NEW_ARRAY(binding->call.arena, const char *, args.len), *type = NULL;
    EACH (arg, args)
        type = type || (*arg)->kind == EXPR_LITERAL ? type : bind_type(binding, *arg);
    for (size_t i = 0; i < args.len; i++) {
        const char *own = bind_type(binding, args.at[i]);
        bool compare_as_they_are = (type_is_exact_number(own) && type_is_exact_number(type)) ||
                                   (type_is_time_point(own) && type_is_time_point(type));
        sql[i] = compare_as_they_are ? sql_of(binding, args.at[i]) : converted(binding, args.at[i], type);
        if (!sql[i] || type_is_float(type))
            return NULL;
    }
    return sql;
}

static const char *joined(struct arena *arena, const char **parts, size_t count, const char *separator) {
    for (size_t i = 0; parts && i < count; i++)
        if (!parts[i])
            return NULL;
    return parts ? CONCAT(arena, "(", text_join(arena, (strings){.at = parts, .len = count}, separator), ")") : NULL;
}

static const char *sql_of_operator(struct binding *binding, struct expr *expr, const char *type) {
    struct arena *arena = binding->call.arena;
    const char *separator = CONCAT(arena, " ", expr->text, " "),
               **parts = NEW_ARRAY(arena, const char *, expr->args.len);
    if (expr->args.len == 2 && expr_is(expr, EXPR_OPERATOR, "= <> != < <= > >="))
        return joined(arena, comparands(binding, expr->args), 2, separator);
    bool is_logic = expr_is(expr, EXPR_OPERATOR, "AND OR NOT");
    if (!is_logic && !(expr_is(expr, EXPR_OPERATOR, "+ - *") && type_is_number(type)))
        return NULL;
    for (size_t i = 0; i < expr->args.len; i++)
        parts[i] = type_is_exact_number(type) && type_is_exact_number(bind_type(binding, expr->args.at[i]))
                       ? sql_of(binding, expr->args.at[i])
                       : converted(binding, expr->args.at[i], type);
    const char *sql = joined(arena, parts, expr->args.len, separator);
    sql = sql && expr->args.len == 1 ? CONCAT(arena, "(", expr->text, " ", sql, ")") : sql;
    return is_logic ? sql : cast(arena, sql, type);
}

static const char *sql_of_case(struct binding *binding, exprs args, const char *type) {
    struct buf sql = {.arena = binding->call.arena};
    for (size_t i = 0; i < args.len; i++) {
        static const char *const words[] = {" WHEN ", " THEN "};
        bool is_last = i + 1 == args.len;
        const char *part = converted(binding, args.at[i], i % 2 || is_last ? type : "BOOLEAN");
        if (!part)
            return NULL;
        buf_printf(&sql, "%s%s", is_last && i % 2 == 0 ? " ELSE " : words[i % 2], part);
    }
    return CONCAT(sql.arena, "(CASE", buf_text(&sql), " END)");
}

static const char *sql_of_call(struct binding *binding, struct expr *call, const char *type) {
    static const char units[] = "year quarter month day hour minute";
    struct arena *arena = binding->call.arena;
    struct expr *time = call->args.len ? call->args.at[call->args.len - 1] : NULL;
    const char *sql =
                   time && type_is_time_point(bind_type(binding, time)) ? converted(binding, time, "TIMESTAMP") : NULL,
               *unit = call->args.len == 2 && is_text_literal(call->args.at[0]) ? call->args.at[0]->value : NULL;
    if (sql && call->args.len == 1 && name_listed(call->text, units))
        return cast(arena, CONCAT(arena, call->text, "(", sql, ")"), type);
    if (sql && unit && text_equal(call->text, "date_part") && name_listed(unit, units))
        return cast(arena, CONCAT(arena, unit, "(", sql, ")"), type);
    if (sql && unit && text_equal(call->text, "date_trunc") && (name_listed(unit, units) || name_equal(unit, "week")))
        return cast(arena, CONCAT(arena, "date_trunc(", quoted(arena, text_lower(arena, unit)), ", ", sql, ")"), type);
    return NULL;
}

static const char *sql_of_test(struct binding *binding, struct expr *expr) {
    struct arena *arena = binding->call.arena;
    const char **parts = comparands(binding, expr->args);
    if (!parts)
        return NULL;
    if (expr->kind == EXPR_IS_NULL)
        return CONCAT(arena, "(", parts[0], " IS NULL)");
    if (expr->kind == EXPR_BETWEEN)
        return CONCAT(arena, "(", parts[0], " BETWEEN ", parts[1], " AND ", parts[2], ")");
    return CONCAT(arena, "(", parts[0], " IN ", joined(arena, parts + 1, expr->args.len - 1, ", "), ")");
}

static const char *sql_of(struct binding *binding, struct expr *expr) {
    struct arena *arena = binding->call.arena;
    const char *type = bind_type(binding, expr);
    if (!trino_type(type))
        return NULL;
    switch (expr->kind) {
    case EXPR_COLUMN:
        return names_contain(binding->model->relations.at[0].table->listing->alike_columns, expr->text)
                   ? database_name(arena, expr->text)
                   : NULL;
    case EXPR_LITERAL:
        return cast(arena, expr->value ? quoted(arena, expr->value) : "NULL", type);
    case EXPR_CAST:
        if (type_is(type, KIND_DATE) && type_is(bind_type(binding, expr->args.at[0]), KIND_TIMESTAMP))
            return cast(arena, sql_of(binding, expr->args.at[0]), type);
        if (type_is(type, KIND_BOOLEAN) && is_text_literal(expr->args.at[0]) &&
            name_listed(expr->args.at[0]->value, "t f"))
            return name_equal(expr->args.at[0]->value, "t") ? "true" : "false"; /* as DuckDB parses those two words */
        return converted(binding, expr->args.at[0], type);
    case EXPR_OPERATOR:
        return sql_of_operator(binding, expr, type);
    case EXPR_CASE:
        return sql_of_case(binding, expr->args, type);
    case EXPR_CALL:
        return sql_of_call(binding, expr, type);
    case EXPR_BETWEEN:
    case EXPR_IN:
    case EXPR_IS_NULL:
        return sql_of_test(binding, expr);
    default:
        return NULL;
    }
}

const char *agreed_value(struct binding *binding, struct expr *expr) {
    return type_is_float(bind_type(binding, expr)) ? NULL : sql_of(binding, expr);
}

const char *agreed_state(struct binding *binding, const struct field *state) {
    struct arena *arena = binding->call.arena;
    const struct state_kind *kind = state->kind;
    if (kind == &state_rows && !state->args.len)
        return "count(*)";
    struct expr *arg = state->args.len == 1 ? state->args.at[0] : NULL;
    const char *sql = NULL;
    if (arg && kind == &state_rows)
        sql = converted(binding, arg, "BOOLEAN");
    else if (arg && (kind == &state_count || (kind == &state_sum && type_is_number(bind_type(binding, arg)))))
        sql = sql_of(binding, arg);
    else if (arg && (kind == &state_min || kind == &state_max))
        sql = agreed_value(binding, arg);
    return sql ? CONCAT(arena, kind == &state_rows ? "count_if" : kind->build, "(", sql, ")") : NULL;
}
