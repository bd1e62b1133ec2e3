/* The names that DuckDB gives plain select items. */
#include "engine/sql/quick.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <ctype.h>

static void put_name(struct buf *out, const char *name) {
    bool is_plain = !isdigit((unsigned char)*name) && keyword_of(text_lower(out->arena, name)) == KEYWORD_NONE;
    for (const char *at = name; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || *at == '_';
    if (is_plain)
        buf_add(out, name);
    else
        buf_quoted(out, '"', name);
}

static bool put(struct buf *out, const struct expr *expr);

static bool put_between(struct buf *out, const char *opening, exprs list, const char *separator, const char *closing) {
    buf_add(out, opening);
    EACH (item, list) {
        buf_add(out, item == list.at ? "" : separator);
        if (!put(out, *item))
            return false;
    }
    buf_add(out, closing);
    return true;
}

static bool put(struct buf *out, const struct expr *expr) {
    struct arena *arena = out->arena;
    switch (expr->kind) {
    case EXPR_NAME:
        EACH (name, expr->names) {
            buf_add(out, name == expr->names.at ? "" : ".");
            put_name(out, *name);
        }
        return true;
    case EXPR_LITERAL:
        buf_add(out, type_is_exact_number(expr->type) ? expr->value : expr->text);
        return !type_is_float(expr->type);
    case EXPR_CALL:
        put_name(out, expr->text);
        return !expr->filter && put_between(out, expr->distinct ? "(DISTINCT " : "(", expr->args, ", ", ")");
    case EXPR_OPERATOR:
        return expr->args.len == 2 && name_listed(expr->text, "+ - * / // % ||") &&
               put_between(out, "(", expr->args, CONCAT(arena, " ", expr->text, " "), ")");
    case EXPR_CAST:
        return put_between(out, "CAST(", expr->args, "", CONCAT(arena, " AS ", expr->type, ")"));
    default:
        return false;
    }
}

const char *quick_column_name(struct arena *arena, const struct expr *item) {
    struct buf name = {.arena = arena};
    return put(&name, item) ? name.bytes : NULL;
}
