/* Expressions. */
#include "engine/sql/import.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/functions.h"
#include "engine/sql/window.h"

#include <string.h>

static struct expr *child(struct importer *importer, const json_t *node, const char *key) {
    return import_expr(importer, json_object_get(node, key));
}

static exprs children(struct importer *importer, const json_t *node) {
    return import_exprs(importer, json_object_get(node, "children"));
}

static struct expr *quoted(struct importer *importer, const char *name) {
    return expr_sql(importer->arena, sql_name(importer->arena, name ? name : ""));
}

static struct expr *import_name(struct importer *importer, const json_t *node) {
    struct expr *name = expr_new(importer->arena, EXPR_NAME, NULL, (exprs){0});
    name->names = import_names(importer, json_object_get(node, "column_names"));
    return name;
}

static struct expr *import_constant(struct importer *importer, const json_t *node) {
    return import_literal(importer, json_object_get(node, "value"));
}

static struct expr *import_cast(struct importer *importer, const json_t *node) {
    struct expr *cast = expr_cast(importer->arena, child(importer, node, "child"),
                                  import_type(importer, json_object_get(node, "cast_type")));
    cast->text = node_flag(node, "try_cast") ? "TRY_CAST" : "CAST";
    return cast;
}

static const char *comparison(struct importer *importer, const json_t *node, const char *key) {
    static const char *const symbols[][2] = {
        {"COMPARE_EQUAL", "="},
        {"COMPARE_NOTEQUAL", "<>"},
        {"COMPARE_LESSTHAN", "<"},
        {"COMPARE_GREATERTHAN", ">"},
        {"COMPARE_LESSTHANOREQUALTO", "<="},
        {"COMPARE_GREATERTHANOREQUALTO", ">="},
        {"COMPARE_DISTINCT_FROM", "IS DISTINCT FROM"},
        {"COMPARE_NOT_DISTINCT_FROM", "IS NOT DISTINCT FROM"},
    };
    const char *symbol = node_lookup(node, key, symbols, COUNT_OF(symbols));
    return symbol ? symbol : import_unsupported(importer, node_text(node, key))->text;
}

static struct expr *import_comparison(struct importer *importer, const json_t *node) {
    return OPERATOR(importer->arena, comparison(importer, node, "type"), child(importer, node, "left"),
                    child(importer, node, "right"));
}

static struct expr *import_conjunction(struct importer *importer, const json_t *node) {
    return expr_new(importer->arena, EXPR_OPERATOR, node_is(node, "type", "CONJUNCTION_AND") ? "AND" : "OR",
                    children(importer, node));
}

static struct expr *import_between(struct importer *importer, const json_t *node) {
    return expr_new(importer->arena, EXPR_BETWEEN, NULL,
                    EXPRS(importer->arena, child(importer, node, "input"), child(importer, node, "lower"),
                          child(importer, node, "upper")));
}

static struct expr *import_case(struct importer *importer, const json_t *node) {
    const json_t *checks = json_object_get(node, "case_checks");
    exprs args = {0};
    for (size_t i = 0; i < json_array_size(checks); i++) {
        PUSH(importer->arena, args, child(importer, json_array_get(checks, i), "when_expr"));
        PUSH(importer->arena, args, child(importer, json_array_get(checks, i), "then_expr"));
    }
    PUSH(importer->arena, args, child(importer, node, "else_expr"));
    return expr_new(importer->arena, EXPR_CASE, NULL, args);
}

static struct expr *import_collate(struct importer *importer, const json_t *node) {
    const char *collation = node_text(node, "collation");
    strings parts = text_split(importer->arena, collation ? collation : "", ".");
    EACH (part, parts)
        *part = sql_name(importer->arena, *part);
    return FORM(importer->arena, "($ COLLATE $)", child(importer, node, "child"),
                expr_sql(importer->arena, text_join(importer->arena, parts, ".")));
}

static struct expr *import_slice(struct importer *importer, const json_t *node) {
    const json_t *parts = json_object_get(node, "children");
    struct buf form = {.arena = importer->arena};
    exprs args = {0};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        bool left_open = node_is(json_object_get(json_object_get(part, "value"), "type"), "id", "LIST");
        static const char *const openers[] = {"(", ")[", ":"};
        buf_add(&form, openers[MIN(i, COUNT_OF(openers) - 1)]);
        if (!left_open) {
            buf_add(&form, "$");
            PUSH(importer->arena, args, import_expr(importer, part));
        } else if (i == 2 && json_array_size(parts) == 4) {
            buf_add(&form, "-");
        }
    }
    buf_add(&form, "]");
    return expr_new(importer->arena, EXPR_FORM, form.bytes, args);
}

static struct expr *import_operator(struct importer *importer, const json_t *node) {
    static const char *const calls[][2] = {
        {"OPERATOR_COALESCE", "coalesce"}, {"GROUPING_FUNCTION", "grouping"}, {"OPERATOR_TRY", "try"}};
    struct arena *arena = importer->arena;
    if (node_is(node, "type", "ARRAY_SLICE"))
        return import_slice(importer, node);
    exprs args = children(importer, node);
    const char *type = node_text(node, "type"), *call = node_lookup(node, "type", calls, COUNT_OF(calls));
    if (call)
        return expr_new(arena, EXPR_CALL, call, args);
    if (text_equal(type, "OPERATOR_NOT"))
        return expr_new(arena, EXPR_OPERATOR, "NOT", args);
    if (name_listed(type, "OPERATOR_IS_NULL OPERATOR_IS_NOT_NULL COMPARE_IN COMPARE_NOT_IN")) {
        struct expr *test = expr_new(arena, text_ends(type, "NULL") ? EXPR_IS_NULL : EXPR_IN, NULL, args);
        return strstr(type, "_NOT_") ? OPERATOR(arena, "NOT", test) : test;
    }
    if (text_equal(type, "ARRAY_EXTRACT"))
        return expr_new(arena, EXPR_FORM, "($)[$]", args);
    if (text_equal(type, "STRUCT_EXTRACT") && args.len == 2)
        return FORM(arena, "($).$", args.at[0], quoted(importer, args.at[1]->value));
    if (text_equal(type, "ARRAY_CONSTRUCTOR"))
        return expr_new(arena, EXPR_CALL, "list_value", args);
    return import_unsupported(importer, type);
}

/* `a -> b` is JSON's operator, except as an argument of a function that takes a lambda. */
static struct expr *import_arrow(struct importer *importer, const json_t *node) {
    return OPERATOR(importer->arena, "->", child(importer, node, "lhs"), child(importer, node, "expr"));
}

static struct expr *arrow_as_lambda(struct importer *importer, const struct expr *arrow) {
    struct expr *lambda = expr_new(importer->arena, EXPR_LAMBDA, NULL, EXPRS(importer->arena, arrow->args.at[1]));
    struct expr *head = arrow->args.at[0];
    exprs parameters = expr_is(head, EXPR_CALL, "row") ? head->args : EXPRS(importer->arena, head);
    EACH (parameter, parameters) {
        if ((*parameter)->kind != EXPR_NAME || (*parameter)->names.len != 1)
            return import_unsupported(importer, "a lambda with odd parameters");
        PUSH(importer->arena, lambda->names, (*parameter)->names.at[0]);
    }
    return lambda;
}

/* In a.b.f(x), DuckDB takes a.b for the first argument unless it is a schema. */
static struct expr *chained_argument(struct importer *importer, const json_t *node) {
    const char *catalog = node_text(node, "catalog"), *schema = node_text(node, "schema");
    if (!schema || name_listed(schema, "main pg_catalog system"))
        return NULL;
    struct expr *name = expr_new(importer->arena, EXPR_NAME, NULL, (exprs){0});
    if (catalog)
        PUSH(importer->arena, name->names, catalog);
    PUSH(importer->arena, name->names, schema);
    return name;
}

static struct expr *import_function(struct importer *importer, const json_t *node) {
    struct arena *arena = importer->arena;
    const char *name = node_text(node, "function_name");
    if (!name || node_flag(node, "export_state"))
        return import_unsupported(importer, "EXPORT_STATE");
    exprs args = {0}, written = children(importer, node);
    if (node_flag(node, "is_operator") && !name[strspn(name, "+-*/<>=~!@#%^&|?")])
        return expr_new(arena, EXPR_OPERATOR, name, written);

    struct expr *chained = chained_argument(importer, node);
    if (chained)
        PUSH(arena, args, chained);
    EACH (each, written) {
        struct expr *arg = *each;
        if (args.len && expr_is(arg, EXPR_OPERATOR, "->") && (function_traits(name) & FUNCTION_TAKES_LAMBDA))
            arg = arrow_as_lambda(importer, arg);
        if (name_listed(name, args.len ? "struct_pack struct_insert struct_update" : "struct_pack union_value") &&
            !arg->alias && arg->kind == EXPR_NAME) /* fields take columns' names */
            arg->alias = arg->names.at[arg->names.len - 1];
        PUSH(arena, args, arg);
    }
    struct expr *call = expr_new(arena, EXPR_CALL, text_lower(arena, name), args);
    call->distinct = node_flag(node, "distinct");
    call->filter = child(importer, node, "filter");
    call->order =
        order_form(arena, import_orderings(importer, json_object_get(json_object_get(node, "order_bys"), "orders")));
    return call;
}

static struct frame_bound import_frame_bound(struct importer *importer, const char *bound, struct expr *distance) {
    static const char *const names[] = {[EDGE_FIRST] = "UNBOUNDED_PRECEDING",
                                        [EDGE_PRECEDING] = "EXPR_PRECEDING",
                                        [EDGE_CURRENT] = "CURRENT_ROW",
                                        [EDGE_FOLLOWING] = "EXPR_FOLLOWING",
                                        [EDGE_LAST] = "UNBOUNDED_FOLLOWING"};
    for (size_t edge = 0; edge < COUNT_OF(names); edge++)
        if (text_starts(bound, names[edge]))
            return (struct frame_bound){.edge = (enum frame_edge)edge, .distance = distance};
    import_unsupported(importer, bound);
    return (struct frame_bound){0};
}

static struct expr *import_window(struct importer *importer, const json_t *node) {
    static const char *const exclusions[][2] = {{"CURRENT_ROW", "CURRENT ROW"}, {"GROUP", "GROUP"}, {"TIES", "TIES"}};
    const char *start = node_text(node, "start"), *end = node_text(node, "end"),
               *name = node_text(node, "function_name"),
               *exclusion = node_lookup(node, "exclude_clause", exclusions, COUNT_OF(exclusions));
    if (!name || !start || !end || (!exclusion && !node_is(node, "exclude_clause", "NO_OTHER")))
        return import_unsupported(importer, "a window frame");
    struct window window = {.name = name,
                            .distinct = node_flag(node, "distinct"),
                            .ignores_nulls = node_flag(node, "ignore_nulls"),
                            .args = children(importer, node),
                            .unit = strrchr(text_starts(start, "UNBOUNDED") ? end : start, '_') + 1,
                            .exclusion = exclusion};
    static const char *const further_args[] = {"offset_expr", "default_expr"};
    for (size_t i = 0; i < COUNT_OF(further_args); i++)
        if (json_object_get(node, further_args[i]))
            PUSH(importer->arena, window.args, child(importer, node, further_args[i]));
    window.argument_order = import_orderings(importer, json_object_get(node, "arg_orders"));
    window.filter = child(importer, node, "filter_expr");
    window.partitions = import_exprs(importer, json_object_get(node, "partitions"));
    window.order = import_orderings(importer, json_object_get(node, "orders"));
    window.start = import_frame_bound(importer, start, child(importer, node, "start_expr"));
    window.end = import_frame_bound(importer, end, child(importer, node, "end_expr"));
    return window_make(importer->arena, window);
}

static struct expr *import_subquery(struct importer *importer, const json_t *node) {
    struct arena *arena = importer->arena;
    struct expr *subquery = expr_new(arena, EXPR_QUERY, NULL, (exprs){0});
    subquery->query = import_query(importer, json_object_get(json_object_get(node, "subquery"), "node"));
    if (node_is(node, "subquery_type", "SCALAR"))
        return subquery;
    import_read_as(subquery->query, node_is(node, "subquery_type", "EXISTS") ? READ_FOR_EXISTENCE : READ_AS_SET);
    if (node_is(node, "subquery_type", "EXISTS"))
        return FORM(arena, "(EXISTS $)", subquery);
    if (node_is(node, "subquery_type", "ANY"))
        return FORM(arena, arena_printf(arena, "($ %s ANY $)", comparison(importer, node, "comparison_type")),
                    child(importer, node, "child"), subquery);
    return import_unsupported(importer, node_text(node, "subquery_type"));
}

static struct expr *import_star(struct importer *importer, const json_t *node) {
    struct arena *arena = importer->arena;
    if (node_lists(node, "rename_list") || node_lists(node, "qualified_exclude_list") || node_flag(node, "unpacked"))
        return import_unsupported(importer, "* with RENAME or a qualified EXCLUDE");
    struct expr *star = expr_new(arena, EXPR_STAR, NULL, (exprs){0}), *pattern = child(importer, node, "expr");
    star->star = NEW(arena, struct star);
    star->star->relation = node_text(node, "relation_name");
    star->star->excluded = import_names(importer, json_object_get(node, "exclude_list"));
    const json_t *replaced = json_object_get(node, "replace_list");
    for (size_t i = 0; i < json_array_size(replaced); i++) {
        const json_t *entry = json_array_get(replaced, i);
        PUSH(arena, star->star->replacements,
             expr_aliased(arena, child(importer, entry, "value"), node_text(entry, "key")));
    }
    return node_flag(node, "columns")
               ? expr_new(arena, EXPR_UNSEEN, "COLUMNS($)", EXPRS(arena, pattern ? pattern : star))
               : star;
}

static struct expr *import_position(struct importer *importer, const json_t *node) {
    const char *text = arena_printf(importer->arena, "#%lld", json_integer_value(json_object_get(node, "index")));
    return expr_new(importer->arena, EXPR_UNSEEN, text, (exprs){0});
}

static const struct {
    const char *class;
    struct expr *(*import)(struct importer *, const json_t *);
} classes[] = {
    {"COLUMN_REF", import_name},
    {"CONSTANT", import_constant},
    {"FUNCTION", import_function},
    {"COMPARISON", import_comparison},
    {"CONJUNCTION", import_conjunction},
    {"CAST", import_cast},
    {"OPERATOR", import_operator},
    {"BETWEEN", import_between},
    {"CASE", import_case},
    {"COLLATE", import_collate},
    {"WINDOW", import_window},
    {"SUBQUERY", import_subquery},
    {"STAR", import_star},
    {"LAMBDA", import_arrow},
    {"POSITIONAL_REFERENCE", import_position},
};

struct expr *import_expr(struct importer *importer, const json_t *node) {
    if (!node)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!node_is(node, "class", classes[i].class))
            continue;
        struct expr *expr = classes[i].import(importer, node);
        const json_t *location = json_object_get(node, "query_location");
        expr->alias = node_text(node, "alias");
        expr->offset = json_is_integer(location) ? (ptrdiff_t)json_integer_value(location) : -1;
        expr->origin = arena_copy(importer->arena, &(struct origin){.node = node}, sizeof(struct origin));
        return expr;
    }
    return import_unsupported(importer, node_text(node, "class"));
}

exprs import_exprs(struct importer *importer, const json_t *nodes) {
    exprs list = {0};
    for (size_t i = 0; i < json_array_size(nodes); i++)
        PUSH(importer->arena, list, import_expr(importer, json_array_get(nodes, i)));
    return list;
}

orderings import_orderings(struct importer *importer, const json_t *nodes) {
    orderings list = {0};
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        PUSH(importer->arena, list,
             (struct ordering){.expr = child(importer, node, "expression"),
                               .descending = node_is(node, "type", "DESCENDING"),
                               .nulls_first = node_is(node, "null_order", "NULLS FIRST")});
    }
    return list;
}
