#include "engine/sql/guard.h"

#include "base/text.h"
#include "engine/sql/dialect.h"
#include "engine/sql/functions.h"

#include <string.h>
#include <strings.h>

static const char harmless_table_functions[] = "range generate_series unnest repeat repeat_row json_each json_tree";

static bool is_internal(const char *name) {
    return name && strncasecmp(name, INTERNAL_PREFIX, strlen(INTERNAL_PREFIX)) == 0;
}

static bool refuse(struct error *err, const char *what, const char *name) {
    error_set(err, EACCES, "%s %s is not available here", what, name ? name : "");
    error_hint(err, "SQL reaches the tables in project.json and nothing else");
    return false;
}

bool guard_check(const struct mentions *mentions, const struct project_def *project, bool *about_schema,
                 struct error *err) {
    EACH (name, mentions->table_functions)
        if (!*name || !name_listed(*name, harmless_table_functions))
            return refuse(err, "the table function", *name);
    EACH (name, mentions->functions)
        if (is_internal(*name) || (function_traits(*name) & FUNCTION_PRIVATE))
            return refuse(err, "the function", *name);

    bool reads_data = false;
    *about_schema = mentions->shows;
    EACH (table, mentions->tables) {
        if (project_def_find(project, name_equal(table->schema, "memory") ? NULL : table->schema, table->name))
            reads_data = true;
        else if (name_equal(table->schema, "information_schema"))
            *about_schema = true;
        else if (is_system_view(table->name) || is_internal(table->schema) || is_internal(table->name))
            return refuse(err, "the table", table->name);
    }
    return !(*about_schema && reads_data) ||
           fail(err, EACCES, "a query can read information_schema or the project's tables, but not both");
}

bool guard_tokenize(struct arena *arena, const char *sql, struct tokens *tokens, struct error *err) {
    if (strlen(sql) > SQL_SIZE_LIMIT)
        return fail(err, EINVAL, "the SQL is longer than the limit of %d MB", SQL_SIZE_LIMIT >> 20);
    *tokens = tokenize(arena, sql);
    return tokens->depth <= SQL_DEPTH_LIMIT ||
           fail(err, EINVAL, "brackets nest deeper than the limit of %d", SQL_DEPTH_LIMIT);
}

static bool is_private_call(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_CALL && (is_internal(expr->text) || (call_traits(expr) & FUNCTION_PRIVATE));
}

struct expr *guard_parse_expression(struct db_call call, const char *sql) {
    struct tokens tokens;
    if (!guard_tokenize(call.arena, sql, &tokens, call.err))
        return NULL;
    struct expr *expr = parse_expression(call, dialect_translate(call.arena, &tokens, false).text);
    const struct expr *culprit = expr_find(expr, is_private_call, NULL);
    return !culprit || refuse(call.err, "the function", culprit->text) ? expr : NULL;
}
