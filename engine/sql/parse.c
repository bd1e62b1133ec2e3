#include "engine/sql/parse.h"

#include "base/bits.h"
#include "base/document.h"
#include "base/text.h"
#include "engine/duck/db_error.h"
#include "engine/duck/quote.h"
#include "engine/sql/functions.h"
#include "engine/sql/quick.h"
#include "engine/sql/token.h"

#include <string.h>

enum { SAFE_DIGITS = 18 };
#define LONG_NUMBER_OPENING "{\"" LONG_NUMBER_KEY "\":\""

/* jansson holds no integer past 63 bits, so longer ones are wrapped as text before it sees them. */
static json_t *load_tree(struct arena *arena, const char *text) {
    struct buf out = {0};
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, "\"-0123456789");
        bool too_long = false;
        if (*at == '"') {
            for (length = 1; at[length] && at[length] != '"'; length++)
                length += at[length] == '\\';
            length += at[length] == '"';
        } else if (!length) {
            length = strspn(at, "-+.eE0123456789");
            too_long = length > SAFE_DIGITS;
        }
        buf_add(&out, too_long ? LONG_NUMBER_OPENING : "");
        buf_append(&out, at, length);
        buf_add(&out, too_long ? "\"}" : "");
        at += length;
    }
    json_t *tree = json_in_arena(arena, json_loadb(buf_text(&out), out.len, 0, NULL));
    buf_free(&out);
    return tree;
}

void mention_function(struct arena *arena, struct mentions *mentions, const char *name) {
    if (!names_contain(mentions->functions, name))
        PUSH(arena, mentions->functions, name);
    mentions->varies |= (function_traits(name) & (FUNCTION_VOLATILE | FUNCTION_CLOCK)) || name_equal(name, "age");
}

static void mention_in_tree(struct arena *arena, json_t *node, struct mentions *mentions) {
    for (size_t i = 0; i < json_array_size(node); i++)
        mention_in_tree(arena, json_array_get(node, i), mentions);
    if (!json_is_object(node))
        return;
    if (node_is(node, "type", "BASE_TABLE") && node_text(node, "table_name"))
        PUSH(arena, mentions->tables,
             (struct table_name){.catalog = node_text(node, "catalog_name"),
                                 .schema = node_text(node, "schema_name"),
                                 .name = node_text(node, "table_name")});
    if (node_is(node, "type", "TABLE_FUNCTION"))
        PUSH(arena, mentions->table_functions, node_text(json_object_get(node, "function"), "function_name"));
    if (node_text(node, "function_name"))
        mention_function(arena, mentions, node_text(node, "function_name"));
    mentions->shows |= node_is(node, "type", "SHOW_REF") && !json_object_get(node, "query");
    mentions->varies |= json_object_get(node, "sample") ||
                        is_clock_keyword(json_string_value(json_array_get(json_object_get(node, "column_names"), 0)));
    for (void *entry = json_object_iter(node); entry; entry = json_object_iter_next(node, entry))
        mention_in_tree(arena, json_object_iter_value(entry), mentions);
}

static bool fail_not_a_query(struct error *err) {
    error_set(err, EACCES, "only one read-only query is allowed here");
    error_hint(err, "write a single SELECT; statements that change or set anything are refused");
    err->cause = CAUSE_WRITE;
    return false;
}

static bool fail_several_statements(struct error *err) {
    error_set(err, EINVAL, "there are several statements, and a result is that of one");
    error_hint(err, "put each query in a file of its own");
    return false;
}

/* These change nothing, so they are mistakes and not trespasses. */
static bool check_is_one_query(const struct tokens *tokens, struct error *err) {
    EACH (token, tokens->list)
        if (token_is_symbol(token, ';'))
            return fail_several_statements(err);
    if (token_is_word(tokens->list.at, "pragma")) {
        error_set(err, EINVAL, "PRAGMA is not supported");
        error_hint(err,
                   "DESCRIBE, SHOW TABLES and information_schema tell of the tables; settings are in project.json");
        return false;
    }
    return token_is_word(tokens->list.at,
                         "select with from values table pivot unpivot pivot_wider pivot_longer describe summarize") ||
           token_is_symbol(tokens->list.at, '(') || fail_not_a_query(err);
}

static bool mention_in_tokens(struct db_call call, const char *sql, struct parsed_statement *statement) {
    struct mentions *mentions = &statement->mentions;
    struct tokens tokens = tokenize(call.arena, sql);
    if (!check_is_one_query(&tokens, call.err))
        return false;
    EACH (token, tokens.list) {
        if (token_is_word(token, "insert update delete merge"))
            return fail_not_a_query(call.err);
        if (token->kind == TOKEN_ODD_STRING || (token->kind == TOKEN_STRING && token[1].kind == TOKEN_STRING))
            return fail(call.err, EACCES, "a PIVOT may hold only plain 'text', without prefixes, $$ or continuations");
        if (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_NUMBER)
            continue;
        const char *name = token_value(call.arena, token);
        bool qualified = token - tokens.list.at >= 2 && token_is_symbol(token - 1, '.');
        statement->pivots |= token_is_word(token, "pivot pivot_wider");
        mentions->varies |= token_is_word(token, "sample tablesample") || is_clock_keyword(name);
        PUSH(call.arena, mentions->tables,
             (struct table_name){
                 .catalog = NULL, .schema = qualified ? token_value(call.arena, token - 2) : NULL, .name = name});
        if (token_is_symbol(token + 1, '(') || qualified)
            mention_function(call.arena, mentions, name);
        if (token_is_symbol(token + 1, '(') && (function_traits(name) & FUNCTION_TABLE))
            PUSH(call.arena, mentions->table_functions, name);
    }
    return true;
}

bool parse_by_duckdb(struct db_call call, const char *sql, struct parsed_statement *statement) {
    *statement = (struct parsed_statement){0};
    grid serialised;
    if (!db_texts(
            call,
            arena_printf(call.arena, "SELECT json_serialize_sql(%s, skip_null := true)", sql_text(call.arena, sql)),
            &serialised))
        return false;
    json_t *tree = load_tree(call.arena, serialised.at[0][0]), *statements = json_object_get(tree, "statements");
    if (node_flag(tree, "error") && !node_is(tree, "error_type", "not implemented")) {
        ptrdiff_t offset = db_error_from(node_text(tree, "error_type"), node_text(tree, "error_message"),
                                         node_text(tree, "position"), sql, call.err);
        if (call.error_offset)
            *call.error_offset = offset;
        return false;
    }
    if (!tree || node_flag(tree, "error")) {
        if (!mention_in_tokens(call, sql, statement))
            return false;
        statement->unsupported = statement->pivots ? "PIVOT" : "a form that DuckDB gives no tree for";
        return true;
    }
    if (json_array_size(statements) != 1)
        return json_array_size(statements) ? fail_several_statements(call.err)
                                           : fail(call.err, EINVAL, "there is no query");

    mention_in_tree(call.arena, statements, &statement->mentions);
    struct importer importer = {.arena = call.arena, .call = call};
    struct query *query = import_query(&importer, json_object_get(json_array_get(statements, 0), "node"));
    statement->unsupported = importer.unsupported;
    statement->spells_out_a_pivot = importer.spelled_out_a_pivot;
    statement->tree = importer.unsupported ? NULL : query;
    return true;
}

static bool has_read_all(const struct quick_parser *parser) {
    return !parser->has_given_up && parser->at->kind == TOKEN_END;
}

/* Nothing would look at one that the tree does not reach. */
static bool reads_every_cte(struct arena *arena, struct query *statement, size_t count) {
    queries all = count ? query_all(arena, statement) : (queries){0};
    bits read = {0};
    EACH (query, all) {
        froms leaves = query_leaves(arena, *query);
        EACH (leaf, leaves) {
            count -= (*leaf)->cte && !bits_have(read, (*leaf)->cte->number);
            if ((*leaf)->cte)
                bits_add(arena, &read, (*leaf)->cte->number);
        }
    }
    return !count;
}

bool parse_quickly(struct arena *arena, const char *sql, struct parsed_statement *statement) {
    struct quick_parser parser = quick_begin(arena, sql);
    struct query *query = quick_query(&parser);
    *statement = (struct parsed_statement){.tree = query, .is_plain = true, .mentions = parser.mentions};
    return has_read_all(&parser) && reads_every_cte(arena, query, parser.cte_count);
}

bool parse_statement(struct db_call call, const char *sql, struct parsed_statement *statement) {
    return parse_quickly(call.arena, sql, statement) || parse_by_duckdb(call, sql, statement);
}

/* A literal's place ties it to a token of the user's statement, so one from any other text must have none. */
static bool forget_place(void *unused, const struct expr *expr) {
    if (expr->kind == EXPR_LITERAL)
        ((struct expr *)expr)->offset = -1;
    return false;
}

struct expr *parse_form(struct arena *arena, const struct expr *form) {
    struct quick_parser parser = quick_begin(arena, form->text);
    parser.holes = form->args;
    parser.reads_a_form = true;
    struct expr *expr = quick_expr(&parser);
    return has_read_all(&parser) && !parser.holes.len ? expr : NULL;
}

struct expr *parse_expression(struct db_call call, const char *sql) {
    struct parsed_statement statement;
    call.error_offset = NULL;
    if (!parse_statement(call, arena_printf(call.arena, "SELECT %s", sql), &statement))
        return NULL;
    struct query *query = statement.tree;
    if (!query)
        error_set(call.err, EINVAL, "%s cannot be used here", statement.unsupported);
    else if (query->items.len != 1 || query->from || query->distinct || query->sets.len || query->group_all ||
             query_expressions(call.arena, query).len != 1 || query->items.at[0]->alias)
        error_set(call.err, EINVAL, "expected one SQL expression, found: %s", sql);
    else if (!expr_find(query->items.at[0], forget_place, NULL))
        return query->items.at[0];
    return NULL;
}

/* Puts back what load_tree() changed. */
static const char *unwrap_numbers(struct arena *arena, const char *json) {
    struct buf out = {.arena = arena};
    for (const char *opening; (opening = strstr(json, LONG_NUMBER_OPENING));) {
        const char *number = opening + strlen(LONG_NUMBER_OPENING);
        buf_append(&out, json, (size_t)(opening - json));
        buf_append(&out, number, strcspn(number, "\""));
        json = number + strcspn(number, "}") + 1;
    }
    buf_add(&out, json);
    return buf_text(&out);
}

/* SQL for DuckDB's tree of a query with just this item. */
static const char *selection_of(struct arena *arena, const struct origin *origin) {
    if (!origin->node)
        return CONCAT(arena, "json_serialize_sql(", sql_text(arena, CONCAT(arena, "SELECT ", origin->text)), ")");
    struct buf json = {.arena = arena};
    buf_add(&json, "{\"error\":false,\"statements\":[{\"node\":{\"type\":\"SELECT_NODE\",\"cte_map\":{\"map\":[]},"
                   "\"select_list\":[");
    json_append(&json, origin->node, JSON_COMPACT);
    buf_add(&json, "],\"from_table\":{\"type\":\"EMPTY\"},\"aggregate_handling\":\"STANDARD_HANDLING\"}}]}");
    return sql_text(arena, unwrap_numbers(arena, json.bytes));
}

const char *parse_column_name(struct db_call call, const struct expr *item) {
    grid text;
    if (!item->origin || item->origin->name)
        return item->origin ? item->origin->name : NULL;
    if (!db_texts(call, CONCAT(call.arena, "SELECT json_deserialize_sql(", selection_of(call.arena, item->origin), ")"),
                  &text))
        return NULL;
    return text.at[0][0] + strlen("SELECT ");
}

void parse_pin_names(struct db_call call, struct query *query) {
    while (query->set_operation)
        query = query->left;
    EACH (each, query->items) {
        struct expr *item = *each;
        bool reads_its_name = expr_is(item, EXPR_CALL, "alias");
        if (!item->alias && item->kind != EXPR_NAME && !reads_its_name && !expr_find_kind(item, EXPR_STAR) &&
            !expr_find_kind(item, EXPR_UNSEEN))
            item->alias = parse_column_name(call, item);
    }
}

void parse_pin_inner_names(struct db_call call, struct query *statement) {
    queries all = query_all(call.arena, statement);
    EACH (each, all) {
        struct query *query = *each;
        if (query->set_operation && strstr(query->set_operation, "BY NAME")) {
            parse_pin_names(call, query->left);
            parse_pin_names(call, query->right);
        }
        froms leaves = query_leaves(call.arena, query);
        EACH (leaf, leaves)
            if ((*leaf)->query || (*leaf)->cte)
                parse_pin_names(call, (*leaf)->query ? (*leaf)->query : (*leaf)->cte->query);
    }
}
