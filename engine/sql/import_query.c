/* Queries and what they select from. */
#include "engine/sql/import.h"

#include "base/text.h"

static const json_t *inner_node(const json_t *node, const char *key) {
    return json_object_get(json_object_get(node, key), "node");
}

static const char *import_sample(struct importer *importer, const json_t *sample) {
    if (!sample)
        return NULL;
    json_int_t seed = json_integer_value(json_object_get(sample, "seed"));
    return arena_printf(importer->arena, "%s(%.15g %s)%s", node_text(sample, "method"),
                        json_number_value(json_object_get(json_object_get(sample, "sample_size"), "value")),
                        node_flag(sample, "is_percentage") ? "PERCENT" : "ROWS",
                        seed < 0 ? "" : arena_printf(importer->arena, " REPEATABLE (%lld)", seed));
}

static enum join_kind kind_of_join(const json_t *node) {
    if (node_is(node, "join_type", "INNER"))
        return JOIN_INNER;
    if (node_is(node, "join_type", "LEFT"))
        return JOIN_LEFT;
    return node_is(node, "join_type", "RIGHT") ? JOIN_RIGHT : JOIN_OTHER;
}

static struct from *import_from(struct importer *importer, const json_t *node);

static void import_join(struct importer *importer, const json_t *node, struct from *from) {
    static const char *const kinds[][2] = {{"INNER", "JOIN"},     {"LEFT", "LEFT JOIN"}, {"RIGHT", "RIGHT JOIN"},
                                           {"FULL", "FULL JOIN"}, {"SEMI", "SEMI JOIN"}, {"ANTI", "ANTI JOIN"}};
    const char *words = node_lookup(node, "join_type", kinds, COUNT_OF(kinds)), *style = node_text(node, "ref_type");
    if (!words || !style || !name_listed(style, "REGULAR NATURAL CROSS POSITIONAL ASOF"))
        words = style = import_unsupported(importer, "this kind of join")->text;
    from->kind = FROM_JOIN;
    from->left = import_from(importer, json_object_get(node, "left"));
    from->right = import_from(importer, json_object_get(node, "right"));
    from->natural = text_equal(style, "NATURAL");
    from->join_words =
        name_listed(style, "REGULAR NATURAL") ? words : arena_printf(importer->arena, "%s %s", style, words);
    from->join = name_listed(style, "POSITIONAL ASOF") ? JOIN_OTHER : kind_of_join(node);
    from->on = import_expr(importer, json_object_get(node, "condition"));
    from->using_columns = import_names(importer, json_object_get(node, "using_columns"));
}

static void import_table(struct importer *importer, const json_t *node, struct from *from) {
    from->schema = node_text(node, "schema_name");
    from->name = node_text(node, "table_name");
    if (!from->name || node_text(node, "catalog_name") || json_object_get(node, "at_clause"))
        from->name = import_unsupported(importer, "a table named with its catalog or a version")->text;
    for (const struct cte_scope *scope = importer->ctes; scope && !from->schema && !from->cte; scope = scope->outer)
        if (name_equal(scope->cte->name, from->name))
            from->cte = scope->cte;
    from->kind = from->cte ? FROM_CTE : FROM_TABLE;
}

static struct expr *import_values(struct importer *importer, const json_t *rows) {
    struct arena *arena = importer->arena;
    strings holes = {0};
    exprs all = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        exprs row = import_exprs(importer, json_array_get(rows, i));
        EACH (value, row) {
            const char *row_opener = i ? "), ($" : "(VALUES ($";
            PUSH(arena, holes, value == row.at ? row_opener : ", $");
            PUSH(arena, all, *value);
        }
    }
    PUSH(arena, holes, "))");
    return expr_new(arena, EXPR_FORM, text_join(arena, holes, ""), all);
}

static struct from *import_from(struct importer *importer, const json_t *node) {
    if (!node || node_is(node, "type", "EMPTY"))
        return NULL;
    struct from *from = NEW(importer->arena, struct from);
    from->alias = node_text(node, "alias");
    from->column_aliases = import_names(importer, json_object_get(node, "column_name_alias"));
    from->sample = import_sample(importer, json_object_get(node, "sample"));
    from->kind = FROM_FORM;
    if (node_is(node, "type", "BASE_TABLE")) {
        import_table(importer, node, from);
    } else if (node_is(node, "type", "JOIN")) {
        import_join(importer, node, from);
    } else if (node_is(node, "type", "SUBQUERY")) {
        from->kind = FROM_QUERY;
        from->query = import_query(importer, inner_node(node, "subquery"));
    } else if (node_is(node, "type", "PIVOT")) {
        from->kind = FROM_QUERY;
        from->query = import_pivot(importer, node, import_from(importer, json_object_get(node, "source")));
    } else if (node_is(node, "type", "EXPRESSION_LIST")) {
        from->form = import_values(importer, json_object_get(node, "values"));
    } else if (node_is(node, "type", "TABLE_FUNCTION")) {
        struct expr *call = import_expr(importer, json_object_get(node, "function"));
        from->name = call->text;
        from->form = FORM(importer->arena,
                          node_is(node, "with_ordinality", "WITH_ORDINALITY") ? "$ WITH ORDINALITY" : "$", call);
    } else {
        from->form =
            import_unsupported(importer, node_is(node, "type", "SHOW_REF") ? "DESCRIBE" : node_text(node, "type"));
    }
    return from;
}

static void import_ctes(struct importer *importer, const json_t *node) {
    const json_t *entries = json_object_get(json_object_get(node, "cte_map"), "map");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i), *definition = json_object_get(entry, "value");
        const json_t *body = inner_node(definition, "query");
        struct cte *cte = NEW(importer->arena, struct cte);
        struct cte_scope *scope = NEW(importer->arena, struct cte_scope);
        *scope = (struct cte_scope){.cte = cte, .outer = importer->ctes};
        cte->name = node_text(entry, "key");
        cte->column_names = import_names(importer, json_object_get(definition, "aliases"));
        cte->materialization = "";
        if (node_is(definition, "materialized", "CTE_MATERIALIZE_ALWAYS"))
            cte->materialization = "MATERIALIZED ";
        else if (node_is(definition, "materialized", "CTE_MATERIALIZE_NEVER"))
            cte->materialization = "NOT MATERIALIZED ";
        cte->recursive = node_is(body, "type", "RECURSIVE_CTE_NODE");
        if (node_lists(definition, "key_targets"))
            import_unsupported(importer, "USING KEY");
        importer->ctes = cte->recursive ? scope : scope->outer;
        cte->query = import_query(importer, body);
        cte->number = importer->cte_count++; /* after all that it reads */
        importer->ctes = scope;
    }
}

static bool is_every_column(const struct expr *expr) {
    const struct expr *star = expr->kind == EXPR_UNSEEN && expr->args.len ? expr->args.at[0] : NULL;
    return star && star->kind == EXPR_STAR && !star->star->relation && !star->star->excluded.len &&
           !star->star->replacements.len;
}

static void import_modifiers(struct importer *importer, const json_t *modifiers, struct query *query) {
    for (size_t i = 0; i < json_array_size(modifiers); i++) {
        const json_t *modifier = json_array_get(modifiers, i);
        bool limited = query->limit || query->offset;
        if (node_is(modifier, "type", "DISTINCT_MODIFIER") && i == 0 && !query->set_operation) {
            query->distinct = true;
            query->distinct_on = import_exprs(importer, json_object_get(modifier, "distinct_on_targets"));
        } else if (node_is(modifier, "type", "ORDER_MODIFIER") && !limited && !query->order.len) {
            query->order = import_orderings(importer, json_object_get(modifier, "orders"));
            if ((query->order_all = query->order.len == 1 && is_every_column(query->order.at[0].expr)))
                query->order.at[0].expr = NULL;
        } else if ((node_is(modifier, "type", "LIMIT_MODIFIER") ||
                    node_is(modifier, "type", "LIMIT_PERCENT_MODIFIER")) &&
                   !limited) {
            query->limit_is_percent = node_is(modifier, "type", "LIMIT_PERCENT_MODIFIER");
            query->limit = import_expr(importer, json_object_get(modifier, "limit"));
            query->offset = import_expr(importer, json_object_get(modifier, "offset"));
        } else {
            import_unsupported(importer, node_text(modifier, "type"));
        }
    }
}

static void import_select(struct importer *importer, const json_t *node, struct query *query) {
    query->items = import_exprs(importer, json_object_get(node, "select_list"));
    query->from = import_from(importer, json_object_get(node, "from_table"));
    query->where = import_expr(importer, json_object_get(node, "where_clause"));
    query->groups = import_exprs(importer, json_object_get(node, "group_expressions"));
    query->group_all = node_is(node, "aggregate_handling", "FORCE_AGGREGATES");
    query->having = import_expr(importer, json_object_get(node, "having"));
    query->qualify = import_expr(importer, json_object_get(node, "qualify"));
    query->sample = import_sample(importer, json_object_get(node, "sample"));
    const json_t *sets = json_object_get(node, "group_sets");
    for (size_t i = 0; i < json_array_size(sets); i++) {
        const json_t *members = json_array_get(sets, i);
        positions set = {0};
        for (size_t j = 0; j < json_array_size(members); j++)
            PUSH(importer->arena, set, (size_t)json_integer_value(json_array_get(members, j)));
        PUSH(importer->arena, query->sets, set);
    }
}

void import_read_as(struct query *query, enum reading reading) {
    query->reading = reading;
    if (text_equal(query->set_operation, "UNION ALL") && !query->limit && !query->offset) {
        import_read_as(query->left, READ_AS_SET);
        import_read_as(query->right, READ_AS_SET);
    }
}

static void import_set_operation(struct importer *importer, const json_t *node, struct query *query) {
    bool by_name = node_is(node, "setop_type", "UNION_BY_NAME"),
         recursive = node_is(node, "type", "RECURSIVE_CTE_NODE");
    query->set_operation =
        arena_printf(importer->arena, "%s%s%s", by_name || recursive ? "UNION" : node_text(node, "setop_type"),
                     node_flag(node, recursive ? "union_all" : "setop_all") ? " ALL" : "", by_name ? " BY NAME" : "");
    query->left = import_query(importer, json_object_get(node, "left"));
    query->right = import_query(importer, json_object_get(node, "right"));
    if (!recursive && !node_flag(node, "setop_all")) {
        import_read_as(query->left, READ_AS_SET);
        import_read_as(query->right, READ_AS_SET);
    }
}

struct query *import_query(struct importer *importer, const json_t *node) {
    while (node_is(node, "type", "CTE_NODE")) /* its child repeats the whole WITH clause */
        node = json_object_get(node, "child");
    const struct cte_scope *outer = importer->ctes;
    struct query *query = NEW(importer->arena, struct query);
    import_ctes(importer, node);
    if (node_is(node, "type", "SELECT_NODE"))
        import_select(importer, node, query);
    else if (node_is(node, "type", "SET_OPERATION_NODE") || node_is(node, "type", "RECURSIVE_CTE_NODE"))
        import_set_operation(importer, node, query);
    else
        import_unsupported(importer, node_text(node, "type"));
    import_modifiers(importer, json_object_get(node, "modifiers"), query);
    importer->ctes = outer;
    return query;
}
