#include "engine/sql/tree.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"

struct expr *expr_new(struct arena *arena, enum expr_kind kind, const char *text, exprs args) {
    struct expr *expr = NEW(arena, struct expr);
    *expr = (struct expr){.kind = kind, .text = text, .args = args, .offset = -1};
    return expr;
}

exprs exprs_copy(struct arena *arena, struct expr *const *items, size_t count) {
    return (exprs){.at = arena_copy(arena, items, count * sizeof(void *)), .len = count, .cap = count};
}

struct expr *expr_copy(struct arena *arena, const struct expr *expr) {
    struct expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->key = NULL;
    copy->args = exprs_copy(arena, expr->args.at, expr->args.len);
    return copy;
}

struct expr *expr_aliased(struct arena *arena, const struct expr *expr, const char *alias) {
    struct expr *copy = expr_copy(arena, expr);
    copy->alias = alias;
    return copy;
}

struct expr *expr_sql(struct arena *arena, const char *sql) {
    return expr_new(arena, EXPR_SQL, sql, (exprs){0});
}

struct expr *expr_column(struct arena *arena, size_t relation, const char *name, const char *type) {
    struct expr *column = expr_new(arena, EXPR_COLUMN, name, (exprs){0});
    column->relation = relation;
    column->type = type;
    return column;
}

struct expr *expr_text(struct arena *arena, const char *value) {
    struct expr *literal = expr_new(arena, EXPR_LITERAL, sql_text(arena, value), (exprs){0});
    literal->value = value;
    literal->type = "VARCHAR";
    return literal;
}

struct expr *expr_number(struct arena *arena, const char *value, const char *type) {
    struct expr *literal =
        expr_new(arena, EXPR_LITERAL, *value == '-' ? CONCAT(arena, "(", value, ")") : value, (exprs){0});
    literal->value = value;
    literal->type = type;
    return literal;
}

struct expr *expr_null(struct arena *arena) {
    struct expr *literal = expr_new(arena, EXPR_LITERAL, "NULL", (exprs){0});
    literal->type = "NULL";
    return literal;
}

bool expr_is_idle_cast(const struct expr *expr) {
    bool is_whole_part = expr_is(expr, EXPR_CALL, WHOLE_PART) && expr->args.len == 1;
    if (expr->kind != EXPR_CAST && !is_whole_part)
        return false;
    const struct expr *column = expr->args.at[0];
    if (column->kind == EXPR_CALL && expr_is_idle_cast(column))
        column = column->args.at[0];
    return column->kind == EXPR_COLUMN &&
           (is_whole_part ? type_is_integer(column->type) : text_equal(expr->type, column->type));
}

struct expr *expr_cast(struct arena *arena, struct expr *expr, const char *type) {
    struct expr *cast = expr_new(arena, EXPR_CAST, "CAST", EXPRS(arena, expr));
    cast->type = type;
    return cast;
}

struct expr *expr_and(struct arena *arena, struct expr *a, struct expr *b) {
    if (a && b)
        return OPERATOR(arena, "AND", a, b);
    return a ? a : b;
}

struct expr *expr_and_all(struct arena *arena, exprs conjuncts) {
    if (conjuncts.len > 1)
        return expr_new(arena, EXPR_OPERATOR, "AND", conjuncts);
    return conjuncts.len ? conjuncts.at[0] : NULL;
}

void expr_conjuncts(struct arena *arena, struct expr *expr, exprs *into) {
    if (expr_is(expr, EXPR_OPERATOR, "AND"))
        EACH (arg, expr->args)
            expr_conjuncts(arena, *arg, into);
    else if (expr)
        PUSH(arena, *into, expr);
}

bool expr_is(const struct expr *expr, enum expr_kind kind, const char *texts) {
    return expr && expr->kind == kind && name_listed(expr->text, texts);
}

bool expr_is_null(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL && !expr->value;
}

const char *from_binding_name(const struct from *from) {
    return from->alias ? from->alias : from->name;
}

size_t expr_operand_count(const struct expr *expr) {
    return expr->args.len + (expr->filter != NULL) + (expr->order != NULL);
}

struct expr **expr_operand(const struct expr *expr, size_t i) {
    if (i < expr->args.len)
        return &expr->args.at[i];
    return (struct expr **)(i == expr->args.len && expr->filter ? &expr->filter : &expr->order);
}

struct expr *expr_map(struct arena *arena, const struct expr *expr, struct expr *(*map)(void *, struct expr *),
                      void *context) {
    struct expr *copy = expr_copy(arena, expr);
    for (size_t i = 0; i < expr_operand_count(expr); i++) {
        struct expr *operand = *expr_operand(expr, i), *mapped = map(context, operand);
        if (!mapped)
            return NULL;
        /* An argument's name belongs to its place, not to what stands there. */
        *expr_operand(copy, i) = mapped->alias == operand->alias ? mapped : expr_aliased(arena, mapped, operand->alias);
    }
    return copy;
}

struct expr *expr_find(const struct expr *expr, bool (*test)(void *, const struct expr *), void *context) {
    if (!expr || test(context, expr))
        return (struct expr *)expr;
    struct expr *found = NULL;
    for (size_t i = 0; !found && i < expr_operand_count(expr); i++)
        found = expr_find(*expr_operand(expr, i), test, context);
    return found;
}

static bool has_kind(void *kind, const struct expr *expr) {
    return expr->kind == *(enum expr_kind *)kind;
}

struct expr *expr_find_kind(const struct expr *expr, enum expr_kind kind) {
    return expr_find(expr, has_kind, &kind);
}

static void add_place(struct arena *arena, expr_places *places, struct expr **place) {
    if (*place)
        PUSH(arena, *places, place);
}

static void add_from_places(struct arena *arena, expr_places *places, struct from *from) {
    if (!from)
        return;
    add_place(arena, places, &from->on);
    add_place(arena, places, &from->form);
    add_from_places(arena, places, from->left);
    add_from_places(arena, places, from->right);
}

expr_places query_expressions(struct arena *arena, struct query *query) {
    expr_places places = {0};
    EACH (item, query->items) {
        add_place(arena, &places, item);
        if (*item && (*item)->kind == EXPR_STAR)
            EACH (replacement, (*item)->star->replacements)
                add_place(arena, &places, replacement);
    }
    EACH (target, query->distinct_on)
        add_place(arena, &places, target);
    EACH (group, query->groups)
        add_place(arena, &places, group);
    EACH (ordering, query->order)
        add_place(arena, &places, &ordering->expr);
    add_place(arena, &places, &query->where);
    add_place(arena, &places, &query->having);
    add_place(arena, &places, &query->qualify);
    add_place(arena, &places, &query->limit);
    add_place(arena, &places, &query->offset);
    add_from_places(arena, &places, query->from);
    return places;
}

static void add_leaves(struct arena *arena, froms *leaves, struct from *from) {
    if (from && from->kind == FROM_JOIN) {
        add_leaves(arena, leaves, from->left);
        add_leaves(arena, leaves, from->right);
    } else if (from) {
        PUSH(arena, *leaves, from);
    }
}

froms query_leaves(struct arena *arena, const struct query *query) {
    froms leaves = {0};
    add_leaves(arena, &leaves, query->from);
    return leaves;
}

static void add_subqueries(struct arena *arena, queries *found, const struct expr *expr) {
    if (expr->query)
        PUSH(arena, *found, expr->query);
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        add_subqueries(arena, found, *expr_operand(expr, i));
}

queries query_children(struct arena *arena, struct query *query) {
    queries children = {0};
    if (query->set_operation) {
        PUSH(arena, children, query->left);
        PUSH(arena, children, query->right);
    }
    froms leaves = query_leaves(arena, query);
    EACH (leaf, leaves)
        if ((*leaf)->query || (*leaf)->cte)
            PUSH(arena, children, (*leaf)->query ? (*leaf)->query : (*leaf)->cte->query);
    expr_places places = query_expressions(arena, query);
    EACH (place, places)
        add_subqueries(arena, &children, **place);
    return children;
}

static void add_reached(struct arena *arena, struct query *query, struct map *seen, queries *all) {
    const char *key = address_key(arena, query);
    if (map_get(seen, key))
        return;
    map_put(seen, key, query);
    queries children = query_children(arena, query);
    EACH (child, children)
        add_reached(arena, *child, seen, all);
    PUSH(arena, *all, query);
}

queries query_all(struct arena *arena, struct query *query) {
    queries all = {0};
    add_reached(arena, query, &(struct map){.arena = arena}, &all);
    return all;
}
