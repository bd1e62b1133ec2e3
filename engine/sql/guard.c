#include "engine/sql/guard.h"

#include "base/text.h"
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
        if (project_def_table(project, name_equal(table->schema, "memory") ? NULL : table->schema, table->name))
            reads_data = true;
        else if (name_equal(table->schema, "information_schema"))
            *about_schema = true;
        else if (is_system_view(table->name) || is_internal(table->schema) || is_internal(table->name))
            return refuse(err, "the table", table->name);
    }
    return !(*about_schema && reads_data) ||
           fail(err, EACCES, "a query can read information_schema or the project's tables, but not both");
}
