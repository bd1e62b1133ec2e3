#include "engine/sql/resolve.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"

struct resolver {
    struct arena *arena;
    struct expr *(*resolve)(void *, struct expr *, bool);
    void *context;
    strings parameters;
    bool within_aggregate;
};

static struct expr *resolve_node(void *context, struct expr *expr) {
    struct resolver inner = *(struct resolver *)context;
    if (expr->kind == EXPR_LITERAL)
        return expr;
    if (expr->kind == EXPR_NAME)
        return names_contain(inner.parameters, expr->names.at[0])
                   ? expr_sql(inner.arena, print_expr(inner.arena, expr))
                   : inner.resolve(inner.context, expr, inner.within_aggregate);
    inner.within_aggregate |= (call_traits(expr) & FUNCTION_AGGREGATE) != 0;
    inner.parameters.cap = inner.parameters.len; /* so that adding to it makes a copy */
    for (size_t i = 0; expr->kind == EXPR_LAMBDA && i < expr->names.len; i++)
        PUSH(inner.arena, inner.parameters, expr->names.at[i]);
    return expr_map(inner.arena, expr, resolve_node, &inner);
}

struct expr *resolve_names(struct arena *arena, struct expr *expr, struct expr *(*resolve)(void *, struct expr *, bool),
                           void *context) {
    return resolve_node(&(struct resolver){.arena = arena, .resolve = resolve, .context = context}, expr);
}

struct expr *resolve_fields(struct arena *arena, struct expr *column, strings names, size_t first) {
    for (size_t i = first; i < names.len; i++)
        column = FORM(arena, "($).$", column, expr_sql(arena, sql_name(arena, text_lower(arena, names.at[i]))));
    return column;
}
