#include "engine/postgres/definitions.h"

#include "base/embed.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/sql/token.h"

#include <pthread.h>

EMBED(tables_sql, "engine/postgres/tables.sql");
EMBED(functions_sql, "engine/postgres/functions.sql");
EMBED(rows_sql, "engine/postgres/rows.sql");

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct map names, table_functions;
static const char *contents;

static void read_names(struct arena *arena, const char *sql) {
    struct tokens tokens = tokenize(arena, sql);
    const char *name = NULL;
    EACH (token, tokens.list) {
        if (token_is_word(token, "create") && token_is_word(token + 1, "table view macro")) {
            name = token_value(arena, token_is_symbol(token + 3, '.') ? token + 4 : token + 2);
            map_put(&names, name, name);
        } else if (name && token_is_word(token, "as") && token_is_word(token + 1, "table")) {
            map_put(&table_functions, name, name);
        }
    }
}

static void read_all(void) {
    struct arena *arena = arena_new();
    names.arena = table_functions.arena = arena;
    contents = CONCAT(arena, functions_sql, rows_sql);
    read_names(arena, tables_sql);
    read_names(arena, contents);
}

const char *catalog_tables_sql(void) {
    return tables_sql;
}

const char *catalog_contents_sql(void) {
    pthread_once(&once, read_all);
    return contents;
}

bool catalog_defines(const char *name) {
    pthread_once(&once, read_all);
    return map_get(&names, name);
}

bool catalog_defines_table_function(const char *name) {
    pthread_once(&once, read_all);
    return map_get(&table_functions, name);
}
