#include "engine/sql/window.h"

#include "base/buf.h"
#include "engine/duck/quote.h"

/* A form being put together. */
struct draft {
    struct buf text;
    exprs args;
};

static void draft_add(struct draft *draft, const char *text, struct expr *arg) {
    if (!arg)
        return;
    buf_add(&draft->text, text);
    PUSH(draft->text.arena, draft->args, arg);
}

static void draft_list(struct draft *draft, const char *opening, exprs list) {
    EACH (item, list) {
        buf_add(&draft->text, item == list.at ? opening : ", ");
        draft_add(draft, "$", *item);
    }
}

static void draft_orderings(struct draft *draft, orderings order) {
    EACH (ordering, order) {
        draft_add(draft, ordering == order.at ? " ORDER BY $" : ", $", ordering->expr);
        buf_add(&draft->text, ordering->descending ? " DESC" : "");
        buf_add(&draft->text, ordering->nulls_first ? " NULLS FIRST" : "");
    }
}

static void draft_bound(struct draft *draft, struct frame_bound bound) {
    static const char *const words[] = {[EDGE_FIRST] = "UNBOUNDED PRECEDING",
                                        [EDGE_PRECEDING] = " PRECEDING",
                                        [EDGE_CURRENT] = "CURRENT ROW",
                                        [EDGE_FOLLOWING] = " FOLLOWING",
                                        [EDGE_LAST] = "UNBOUNDED FOLLOWING"};
    draft_add(draft, "$", bound.distance);
    buf_add(&draft->text, words[bound.edge]);
}

struct expr *order_form(struct arena *arena, orderings order) {
    struct draft draft = {.text.arena = arena};
    draft_orderings(&draft, order);
    return order.len ? expr_new(arena, EXPR_FORM, draft.text.bytes, draft.args) : NULL;
}

struct expr *window_make(struct arena *arena, struct window parts) {
    struct draft draft = {.text.arena = arena};
    if (parts.start.edge == EDGE_FIRST && parts.end.edge == EDGE_LAST)
        parts.unit = "ROWS";
    draft_add(&draft, parts.distinct ? "$(DISTINCT " : "$(", expr_sql(arena, sql_name(arena, parts.name)));
    draft_list(&draft, "", parts.args);
    draft_orderings(&draft, parts.argument_order);
    buf_add(&draft.text, parts.ignores_nulls ? " IGNORE NULLS)" : ")");
    draft_add(&draft, " FILTER (WHERE $)", parts.filter);
    buf_add(&draft.text, " OVER (");
    draft_list(&draft, "PARTITION BY ", parts.partitions);
    draft_orderings(&draft, parts.order);
    buf_add(&draft.text, CONCAT(arena, " ", parts.unit, " BETWEEN "));
    draft_bound(&draft, parts.start);
    buf_add(&draft.text, " AND ");
    draft_bound(&draft, parts.end);
    buf_add(&draft.text, parts.exclusion ? CONCAT(arena, " EXCLUDE ", parts.exclusion, ")") : ")");
    struct expr *window = expr_new(arena, EXPR_WINDOW, draft.text.bytes, draft.args);
    window->value = parts.name;
    window->window = arena_copy(arena, &parts, sizeof parts);
    return window;
}

static exprs take_list(struct arena *arena, struct expr ***next, size_t count) {
    *next += count;
    return exprs_copy(arena, *next - count, count);
}

static orderings take_orderings(struct arena *arena, struct expr ***next, orderings written) {
    orderings order = {0};
    EACH (ordering, written) {
        PUSH(arena, order, *ordering);
        order.at[order.len - 1].expr = *(*next)++;
    }
    return order;
}

struct window window_parts(struct arena *arena, const struct expr *window) {
    struct window parts = *window->window;
    struct expr **next = window->args.at + 1;
    parts.args = take_list(arena, &next, parts.args.len);
    parts.argument_order = take_orderings(arena, &next, parts.argument_order);
    parts.filter = parts.filter ? *next++ : NULL;
    parts.partitions = take_list(arena, &next, parts.partitions.len);
    parts.order = take_orderings(arena, &next, parts.order);
    parts.start.distance = parts.start.distance ? *next++ : NULL;
    parts.end.distance = parts.end.distance ? *next : NULL;
    return parts;
}
