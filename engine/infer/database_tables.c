#include "engine/infer/database_tables.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/grid.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/remote/database.h"

#define TRINO_SCHEME "trino://"
#define PATIENCE_SECONDS 120.0

/* A partition's rows are its parent's. */
static const char postgres_tables[] =
    "SELECT nspname || '.' || relname, relkind IN ('r', 'p') AND pg_table_is_visible(c.oid) FROM pg_class c"
    " JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition"
    " AND nspname !~ '^(pg_|information_schema$)' AND has_table_privilege(c.oid, 'SELECT') ORDER BY 1";

struct choice {
    struct arena *arena;
    strings wanted; /* none takes those that the query marks */
    strings *tables;
};

static bool is_named(const char *table, const char *name) {
    return text_equal(table, name) || (text_ends(table, name) && table[strlen(table) - strlen(name) - 1] == '.');
}

static bool take_table(void *context, const char *const *cells, size_t count) {
    const struct choice *choice = context;
    if (count != 2 || !cells[0] || !strchr(cells[0], '.'))
        return true;
    bool is_taken = !choice->wanted.len && cell_true(cells[1]);
    EACH (name, choice->wanted)
        is_taken |= is_named(cells[0], *name);
    if (is_taken)
        PUSH(choice->arena, *choice->tables, arena_text(choice->arena, cells[0]));
    return true;
}

/* Gives the query for its tables, or NULL. The ports 443 and 8443 mean HTTPS. */
static const char *read_trino_url(struct arena *arena, const char *url, struct connection_def *def) {
    strings parts = text_split(arena, url + strlen(TRINO_SCHEME), "/");
    if (parts.len != 3)
        return NULL;
    const char *at = strrchr(parts.at[0], '@'), *host = at ? at + 1 : parts.at[0];
    *def = (struct connection_def){
        .type = CONNECTION_TRINO,
        .url = CONCAT(arena, text_ends(host, ":443") || text_ends(host, ":8443") ? "https://" : "http://", host),
        .user = at ? arena_slice(arena, parts.at[0], (size_t)(at - parts.at[0])) : NULL};
    def->password_env = text_starts(def->url, "https") && getenv("TRINO_PASSWORD") ? "TRINO_PASSWORD" : NULL;
    return CONCAT(arena, "SELECT table_catalog || '.' || table_schema || '.' || table_name, ",
                  "CAST(table_type = 'BASE TABLE' AS varchar) FROM ", database_name(arena, parts.at[1]),
                  ".information_schema.tables WHERE table_schema = ", sql_text(arena, text_lower(arena, parts.at[2])),
                  " ORDER BY 1");
}

static bool check_found(const struct choice *choice, const char *url, struct error *err) {
    EACH (name, choice->wanted) {
        bool is_found = false;
        EACH (table, *choice->tables)
            is_found |= is_named(*table, *name);
        if (!is_found)
            return fail(err, ENOENT, "%s has no table %s that may be read", url, *name);
    }
    return choice->tables->len || fail(err, ENOENT, "%s has no table that may be read", url);
}

bool database_tables_find(struct arena *arena, const char *url, struct database_tables *found, struct error *err) {
    const char *names = url + strcspn(url, "#"), *sql = NULL;
    struct connection_def def = {.type = CONNECTION_POSTGRES, .url = arena_slice(arena, url, (size_t)(names - url))};
    if (text_starts(url, "postgresql://") || text_starts(url, "postgres://"))
        sql = postgres_tables;
    else if (text_starts(url, TRINO_SCHEME))
        sql = read_trino_url(arena, def.url, &def);
    if (!sql)
        return fail(err, EINVAL,
                    "%s is none of s3://BUCKET/PREFIX, postgresql://USER@HOST/DATABASE and "
                    "trino://USER@HOST:PORT/CATALOG/SCHEMA",
                    url);
    *found = (struct database_tables){.type = def.type == CONNECTION_POSTGRES ? "postgres" : "trino"};
    found->connection = json_in_arena(arena, json_pack("{ssssss*ss*}", "type", found->type, "url", def.url, "user",
                                                       def.user, "password_env", def.password_env));
    struct choice choice = {.arena = arena, .wanted = text_split(arena, names, "#,"), .tables = &found->tables};
    struct cancel patience = {.deadline = clock_seconds() + PATIENCE_SECONDS};
    struct remote_call call = {.arena = arena_new(), .cancel = &patience, .err = err};
    const struct database_driver *driver = database_driver_for(&def);
    void *session = driver->connect(call, &def);
    bool ok = session && driver->query(session, sql, (struct row_taker){.context = &choice, .take = take_table});
    arena_free(call.arena);
    if (!ok)
        error_prefix(err, "cannot list the tables of %s", def.url);
    return ok && check_found(&choice, def.url, err);
}
