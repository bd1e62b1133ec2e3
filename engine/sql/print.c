#include "engine/sql/print.h"

#include "base/buf.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/sql/workarounds.h"

#include <string.h>

enum style { AS_SQL, AS_KEY, FOR_USER };

/* A correlated subquery that is being printed. */
struct enclosure {
    exprs args;
    size_t depth;
    const struct enclosure *outer;
};

struct printer {
    const struct enclosure *enclosure; /* the innermost, or NULL */
    struct buf out;
    enum style style;
    const char *const *relations;
};

static void put_expr(struct printer *printer, const struct expr *expr);
static void put_query(struct printer *printer, const struct query *query);

static void put(struct printer *printer, const char *text) {
    buf_add(&printer->out, text);
}

static void put_name(struct printer *printer, const char *name) {
    if (printer->style == FOR_USER)
        put(printer, name);
    else
        buf_quoted(&printer->out, '"', name);
}

static void put_names(struct printer *printer, strings names, const char *separator) {
    EACH (name, names) {
        put(printer, name == names.at ? "" : separator);
        put_name(printer, *name);
    }
}

static void put_name_list(struct printer *printer, const char *opening, strings names) {
    if (!names.len)
        return;
    put(printer, opening);
    put_names(printer, names, ", ");
    put(printer, ")");
}

static void put_exprs(struct printer *printer, exprs list, size_t first, const char *separator) {
    for (size_t i = first; i < list.len; i++) {
        put(printer, i == first ? "" : separator);
        put_expr(printer, list.at[i]);
    }
}

static void put_items(struct printer *printer, exprs items) {
    EACH (item, items) {
        put(printer, item == items.at ? "" : ", ");
        put_expr(printer, *item);
        if ((*item)->alias) {
            put(printer, " AS ");
            put_name(printer, (*item)->alias);
        }
    }
}

static void put_clause(struct printer *printer, const char *keyword, const struct expr *expr) {
    if (expr) {
        put(printer, keyword);
        put_expr(printer, expr);
    }
}

static void put_form(struct printer *printer, const char *form, exprs args) {
    size_t next = 0;
    for (const char *hole; (hole = strchr(form, '$')) && next < args.len; form = hole + 1) {
        buf_append(&printer->out, form, (size_t)(hole - form));
        put_expr(printer, args.at[next++]);
    }
    put(printer, form);
}

/* Within a correlated subquery a relation has another alias, so that it hides none of the outer query's. */
static void put_relation(struct printer *printer, size_t relation) {
    char digits[NUMBER_TEXT_SIZE];
    put(printer, "\"#");
    buf_append(&printer->out, digits, number_format(digits, relation, 0));
    if (printer->enclosure)
        buf_printf(&printer->out, "/%zu", printer->enclosure->depth);
    put(printer, "\"");
}

static void put_column(struct printer *printer, const struct expr *column) {
    if (printer->relations)
        put(printer, printer->relations[column->relation]);
    else if (printer->style != FOR_USER)
        put_relation(printer, column->relation);
    put(printer, printer->relations || printer->style != FOR_USER ? "." : "");
    put_name(printer, column->text);
    if (printer->style == AS_KEY) {
        put(printer, "::");
        put(printer, column->type ? column->type : "(null)");
    }
}

static void put_call(struct printer *printer, const struct expr *call) {
    if (text_equal(call->text, "count_star"))
        put(printer, "count(*");
    else if (name_listed(call->text, "coalesce grouping try")) /* syntax, not functions */
        buf_printf(&printer->out, "%s(", call->text);
    else {
        put_name(printer, call->text);
        put(printer, call->distinct ? "(DISTINCT " : "(");
    }
    EACH (arg, call->args) {
        put(printer, arg == call->args.at ? "" : ", ");
        if ((*arg)->alias) {
            put_name(printer, (*arg)->alias);
            put(printer, " := ");
        }
        put_expr(printer, *arg);
    }
    put_clause(printer, " ", call->order);
    put(printer, ")");
    put_clause(printer, " FILTER (WHERE ", call->filter);
    put(printer, call->filter ? ")" : "");
}

static void put_sorted_operands(struct printer *printer, const struct expr *expr) {
    struct arena *arena = printer->out.arena;
    strings keys = {0};
    EACH (arg, expr->args)
        PUSH(arena, keys, expr_key(arena, *arg, printer->relations));
    texts_sort(keys);
    put(printer, text_join(arena, keys, CONCAT(arena, " ", expr->text, " ")));
}

static void put_operator(struct printer *printer, const struct expr *expr) {
    bool is_key = printer->style == AS_KEY, swaps = is_key && name_listed(expr->text, "> >=");
    put(printer, "(");
    if (expr->args.len == 1) {
        buf_printf(&printer->out, "%s ", expr->text);
        put_expr(printer, expr->args.at[0]);
    } else if (is_key && name_listed(expr->text, "+ * = <> AND OR")) {
        put_sorted_operands(printer, expr);
    } else if (swaps) {
        put_form(printer, expr->text[1] ? "$ <= $" : "$ < $",
                 EXPRS(printer->out.arena, expr->args.at[1], expr->args.at[0]));
    } else {
        put_exprs(printer, expr->args, 0, CONCAT(printer->out.arena, " ", expr->text, " "));
    }
    put(printer, ")");
}

static void put_case(struct printer *printer, exprs args) {
    put(printer, "CASE");
    for (size_t i = 0; i < args.len; i++) {
        const char *keyword = i % 2 ? " THEN " : " WHEN ";
        put_clause(printer, i + 1 == args.len ? " ELSE " : keyword, args.at[i]);
    }
    put(printer, " END");
}

static void put_star(struct printer *printer, const struct star *star) {
    if (star->relation)
        put_name(printer, star->relation);
    put(printer, star->relation ? ".*" : "*");
    put_name_list(printer, " EXCLUDE (", star->excluded);
    put(printer, star->replacements.len ? " REPLACE (" : "");
    put_items(printer, star->replacements);
    put(printer, star->replacements.len ? ")" : "");
}

static void put_subquery(struct printer *printer, const struct query *query) {
    put(printer, "(");
    put_query(printer, query);
    put(printer, ")");
}

static void put_correlated(struct printer *printer, const struct expr *subquery) {
    const struct enclosure *outer = printer->enclosure;
    struct enclosure own = {.args = subquery->args, .depth = outer ? outer->depth + 1 : 1, .outer = outer};
    if (printer->style == AS_KEY) { /* keys are made part by part, so the args cannot stand in their places */
        put_subquery(printer, subquery->query);
        put_exprs(printer, subquery->args, 0, ", ");
        return;
    }
    printer->enclosure = &own;
    put_subquery(printer, subquery->query);
    printer->enclosure = outer;
}

/* Apart from its query's surroundings it is NULL, which binds anywhere. */
static void put_outer(struct printer *printer, const struct expr *outer) {
    const struct enclosure *own = printer->enclosure;
    if (printer->style == AS_KEY) {
        buf_printf(&printer->out, "outer %zu", outer->relation);
    } else if (own) {
        printer->enclosure = own->outer;
        put_expr(printer, own->args.at[outer->relation]);
        printer->enclosure = own;
    } else if (printer->style == FOR_USER) {
        put_names(printer, outer->names, ".");
    } else {
        put(printer, "NULL");
    }
}

static void put_expr(struct printer *printer, const struct expr *expr) {
    if (printer->style == AS_KEY && expr->key && !printer->relations) {
        put(printer, expr->key);
        return;
    }
    const struct expr *respelled = printer->style == AS_SQL ? workaround_for_node(printer->out.arena, expr) : NULL;
    if (respelled) {
        put_expr(printer, respelled);
        return;
    }
    switch (expr->kind) {
    case EXPR_NAME:
        put_names(printer, expr->names, ".");
        break;
    case EXPR_COLUMN:
        put_column(printer, expr);
        break;
    case EXPR_LITERAL:
    case EXPR_SQL:
        put(printer, expr->text);
        break;
    case EXPR_CALL:
        put_call(printer, expr);
        break;
    case EXPR_OPERATOR:
        put_operator(printer, expr);
        break;
    case EXPR_CAST:
        put(printer, expr->text);
        put_form(printer, "($ AS ", expr->args);
        put(printer, expr->type);
        put(printer, ")");
        break;
    case EXPR_CASE:
        put_case(printer, expr->args);
        break;
    case EXPR_BETWEEN:
        put_form(printer, "($ BETWEEN $ AND $)", expr->args);
        break;
    case EXPR_IN:
        put_form(printer, "($ IN (", expr->args);
        put_exprs(printer, expr->args, 1, ", ");
        put(printer, "))");
        break;
    case EXPR_IS_NULL:
        put_form(printer, "($ IS NULL)", expr->args);
        break;
    case EXPR_LAMBDA:
        put(printer, "lambda ");
        put_names(printer, expr->names, ", ");
        put_form(printer, ": $", expr->args);
        break;
    case EXPR_QUERY:
        if (expr->args.len)
            put_correlated(printer, expr);
        else
            put_subquery(printer, expr->query);
        break;
    case EXPR_OUTER:
        put_outer(printer, expr);
        break;
    case EXPR_STAR:
        put_star(printer, expr->star);
        break;
    case EXPR_FORM:
    case EXPR_WINDOW:
    case EXPR_UNSEEN:
        put_form(printer, expr->text, expr->args);
        break;
    }
}

static void put_from(struct printer *printer, const struct from *from) {
    const char *alias = from->alias;
    switch (from->kind) {
    case FROM_TABLE:
        if (from->schema)
            put_name(printer, from->schema);
        put(printer, from->schema ? "." : "");
        put_name(printer, from->name);
        break;
    case FROM_CTE:
        buf_printf(&printer->out, "\"#cte%zu\"", from->cte->number);
        alias = from_binding_name(from);
        break;
    case FROM_QUERY:
        put_subquery(printer, from->query);
        break;
    case FROM_FORM:
        put_expr(printer, from->form);
        break;
    case FROM_JOIN:
        put(printer, "(");
        put_from(printer, from->left);
        buf_printf(&printer->out, " %s%s ", from->natural ? "NATURAL " : "", from->join_words);
        put_from(printer, from->right);
        put_clause(printer, " ON ", from->on);
        put_name_list(printer, " USING (", from->using_columns);
        put(printer, ")");
        break;
    }
    if (alias || from->relation) {
        put(printer, " AS ");
        if (from->relation)
            put_relation(printer, from->relation);
        else
            put_name(printer, alias);
        put_name_list(printer, "(", from->column_aliases);
    }
    if (from->sample)
        buf_printf(&printer->out, " TABLESAMPLE %s", from->sample);
}

static void put_groups(struct printer *printer, const struct query *query) {
    if (query->group_all) {
        put(printer, " GROUP BY ALL");
    } else if (query->sets.len == 1 && query->groups.len) {
        put(printer, " GROUP BY ");
        put_exprs(printer, query->groups, 0, ", ");
    } else if (query->sets.len) {
        EACH (set, query->sets) {
            put(printer, set == query->sets.at ? " GROUP BY GROUPING SETS ((" : "), (");
            EACH (member, *set)
                put_clause(printer, member == set->at ? "" : ", ", query->groups.at[*member]);
        }
        put(printer, "))");
    }
}

static void put_select(struct printer *printer, const struct query *query) {
    if (query->distinct_on.len)
        put(printer, "SELECT DISTINCT ON (");
    else
        put(printer, query->distinct ? "SELECT DISTINCT " : "SELECT ");
    put_exprs(printer, query->distinct_on, 0, ", ");
    put(printer, query->distinct_on.len ? ") " : "");
    put_items(printer, query->items);
    if (query->from) {
        put(printer, " FROM ");
        put_from(printer, query->from);
    }
    put_clause(printer, " WHERE ", query->where);
    put_groups(printer, query);
    put_clause(printer, " HAVING ", query->having);
    put_clause(printer, " QUALIFY ", query->qualify);
    if (query->sample)
        buf_printf(&printer->out, " USING SAMPLE %s", query->sample);
}

static void put_query(struct printer *printer, const struct query *query) {
    if (query->set_operation) {
        /* A long chain would otherwise nest as deep as it is long. */
        const struct query *left = query->left;
        bool chains =
            text_equal(left->set_operation, query->set_operation) && !left->order.len && !left->limit && !left->offset;
        (chains ? put_query : put_subquery)(printer, left);
        buf_printf(&printer->out, " %s ", query->set_operation);
        put_subquery(printer, query->right);
    } else {
        put_select(printer, query);
    }
    EACH (ordering, query->order) {
        put(printer, ordering == query->order.at ? " ORDER BY " : ", ");
        put(printer, query->order_all ? "ALL" : "");
        put_clause(printer, "", ordering->expr);
        put(printer, ordering->descending ? " DESC" : "");
        put(printer, ordering->nulls_first ? " NULLS FIRST" : "");
    }
    put_clause(printer, " LIMIT ", query->limit);
    put(printer, query->limit_is_percent ? " %" : "");
    put_clause(printer, " OFFSET ", query->offset);
}

static void put_ctes(struct printer *printer, struct query *query) {
    struct arena *arena = printer->out.arena;
    queries all = query_all(arena, query);
    VEC(const struct cte *) by_number = {0};
    bool recursive = false, first = true;
    EACH (each, all) {
        froms leaves = query_leaves(arena, *each);
        EACH (leaf, leaves) {
            const struct cte *cte = (*leaf)->cte;
            while (cte && by_number.len <= cte->number)
                PUSH(arena, by_number, NULL);
            if (cte)
                by_number.at[cte->number] = cte;
            recursive |= cte && cte->recursive;
        }
    }
    EACH (entry, by_number) {
        const struct cte *cte = *entry;
        if (!cte)
            continue;
        const char *opener = recursive ? "WITH RECURSIVE " : "WITH ";
        buf_printf(&printer->out, "%s\"#cte%zu\"", first ? opener : ", ", cte->number);
        put_name_list(printer, "(", cte->column_names);
        buf_printf(&printer->out, " AS %s", cte->materialization);
        put_subquery(printer, cte->query);
        first = false;
    }
    put(printer, first ? "" : " ");
}

const char *print_query(struct arena *arena, struct query *query) {
    struct printer printer = {.out.arena = arena};
    put_ctes(&printer, query);
    put_query(&printer, query);
    return buf_text(&printer.out);
}

static const char *print_as(struct arena *arena, const struct expr *expr, enum style style,
                            const char *const *relations) {
    struct printer printer = {.out.arena = arena, .style = style, .relations = relations};
    put_expr(&printer, expr);
    return buf_text(&printer.out);
}

const char *print_expr(struct arena *arena, const struct expr *expr) {
    return print_as(arena, expr, AS_SQL, NULL);
}

const char *print_relation(struct arena *arena, size_t relation) {
    return arena_printf(arena, "\"#%zu\"", relation);
}

const char *print_for_user(struct arena *arena, const struct expr *expr) {
    const char *text = print_as(arena, expr, FOR_USER, NULL);
    return expr->kind == EXPR_OPERATOR ? arena_slice(arena, text + 1, strlen(text) - 2) : text;
}

const char *expr_key(struct arena *arena, const struct expr *expr, const char *const *relations) {
    return expr->key && !relations ? expr->key : print_as(arena, expr, AS_KEY, relations);
}

const char *expr_keep_keys(struct arena *arena, struct expr *expr) {
    for (size_t i = 0; !expr->key && i < expr_operand_count(expr); i++)
        expr_keep_keys(arena, *expr_operand(expr, i));
    if (!expr->key)
        expr->key = expr_key(arena, expr, NULL);
    return expr->key;
}
