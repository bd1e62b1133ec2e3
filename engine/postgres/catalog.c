#include "engine/postgres/catalog.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/exec/duckdb/execute.h"
#include "engine/postgres/definitions.h"
#include "engine/postgres/given.h"
#include "engine/query/gate.h"
#include "engine/sql/guard.h"

#include <string.h>
#include <xxhash.h>

#define QUERY_SECONDS 30.0
enum { INSTANCES_KEPT = 4, QUERIES_AT_ONCE = 4, INSTANCE_MEMORY = 256 << 20, MOST_RESULT_MB = 64 };

struct postgres_catalogs {
    struct cache *instances; /* by a digest of what they were given */
    struct gate gate;
};

struct instance {
    struct arena *arena; /* shared by its references */
    struct db *db;
};

/* One use of an instance. */
struct visit {
    const struct catalog_query *query;
    struct cancel cancel;
    struct db_call call;
    ptrdiff_t error_offset;
};

static void retain(void *instance) {
    arena_retain(((struct instance *)instance)->arena);
}

static void release(void *instance) {
    arena_free(((struct instance *)instance)->arena);
}

static void close_db(void *db) {
    db_close(db);
}

struct postgres_catalogs *postgres_catalogs_new(void) {
    struct postgres_catalogs *catalogs = heap_alloc(sizeof *catalogs);
    catalogs->instances = cache_new(INSTANCES_KEPT, (struct cache_values){.retain = retain, .release = release});
    gate_init(&catalogs->gate, QUERIES_AT_ONCE);
    return catalogs;
}

void postgres_catalogs_free(struct postgres_catalogs *catalogs) {
    if (!catalogs)
        return;
    cache_free(catalogs->instances);
    gate_destroy(&catalogs->gate);
    free(catalogs);
}

static const char *settings_of(void *connection, struct arena *arena, size_t number, struct error *err) {
    return given_settings_sql(arena, connection);
}

static struct db *with_settings(struct visit *visit, struct db *db) {
    return db_with_views(visit->call.arena, db,
                         (struct db_views){.context = (void *)visit->query->context.connection, .rows = settings_of});
}

static struct instance *make_instance(struct visit *visit, const char *given) {
    struct db_call call = visit->call;
    struct db *db = db_open((struct db_options){.memory = INSTANCE_MEMORY, .threads = 1}, call.err);
    if (!db)
        return NULL;
    struct arena *arena = arena_new();
    struct instance *instance = arena_copy(arena, &(struct instance){.arena = arena, .db = db}, sizeof *instance);
    arena_defer(arena, close_db, db);
    call.db = with_settings(visit, db);
    call.error_offset = NULL;
    if (db_confine(db, (strings){0}, call.err) &&
        db_run(call, CONCAT(call.arena, "BEGIN; CREATE VIEW given_settings AS ", db_view_sql(call.arena, 0), ";\n",
                            catalog_tables_sql(), given, catalog_contents_sql(), "COMMIT")))
        return instance;
    release(instance);
    return NULL;
}

static bool take_instance(struct visit *visit) {
    struct arena *arena = visit->call.arena;
    struct cache *instances = visit->query->catalogs->instances;
    const char *given = given_tables_sql(arena, visit->query), *key = digest_of(arena, given);
    struct instance *instance = cache_get(instances, key);
    if (!instance && (instance = make_instance(visit, given)))
        cache_put(instances, key, instance, 1);
    if (!instance)
        return false;
    arena_adopt(arena, instance->arena);
    visit->call.db = with_settings(visit, instance->db);
    return true;
}

static strings not_ours(struct arena *arena, strings names) {
    strings others = {0};
    EACH (name, names)
        if (!*name || !catalog_defines(text_lower(arena, *name)))
            PUSH(arena, others, *name);
    return others;
}

/* What the catalog does not define is held to the rules of any query. */
static bool check(struct visit *visit) {
    struct arena *arena = visit->call.arena;
    struct parsed_statement parsed;
    if (!parse_statement(visit->call, visit->query->sql, &parsed))
        return false;
    struct mentions others = {.functions = not_ours(arena, parsed.mentions.functions),
                              .table_functions = not_ours(arena, parsed.mentions.table_functions)};
    EACH (table, parsed.mentions.tables)
        if (!catalog_defines(text_lower(arena, table->name)))
            PUSH(arena, others.tables, *table);
    return guard_check(&others, &(struct project_def){0}, &(bool){false}, visit->call.err);
}

static uint64_t user_of(const struct catalog_query *query) {
    return XXH3_64bits(query->context.user, strlen(query->context.user));
}

/* The arena holds the instance from here on. */
static bool enter(struct visit *visit, const struct catalog_query *query, struct arena *arena, struct error *err) {
    *visit = (struct visit){.query = query,
                            .cancel = {.parent = query->cancel, .deadline = clock_seconds() + QUERY_SECONDS},
                            .error_offset = -1};
    visit->call =
        (struct db_call){.arena = arena, .cancel = &visit->cancel, .err = err, .error_offset = &visit->error_offset};
    return gate_enter(&query->catalogs->gate, user_of(query), &visit->cancel, err);
}

static bool leave(struct visit *visit, bool ok) {
    struct error *err = visit->call.err;
    gate_leave(&visit->query->catalogs->gate, user_of(visit->query));
    if (!ok && visit->error_offset >= 0)
        error_at_offset(err, visit->query->sql, MIN((size_t)visit->error_offset, strlen(visit->query->sql)));
    if (!ok && err->cause == CAUSE_UNKNOWN_TABLE)
        error_hint(err, "a query can read the catalog or the project's tables, but not both");
    return ok;
}

static void name_own_types(struct arena *arena, columns list) {
    EACH (column, list) {
        const char *brackets = text_ends(column->type, "[]") ? "[]" : "";
        if (text_starts(column->type, "UINTEGER") || text_starts(column->type, "ENUM"))
            column->type = CONCAT(arena, *column->type == 'U' ? TYPE_OID : TYPE_LETTER, brackets);
    }
}

static bool describe(struct visit *visit, columns *described) {
    if (!take_instance(visit) || !check(visit) || !db_describe(visit->call, visit->query->sql, described))
        return false;
    name_own_types(visit->call.arena, *described);
    return true;
}

bool catalog_describe(const struct catalog_query *query, struct arena *arena, columns *described, struct error *err) {
    struct arena *passing = arena_new();
    struct visit visit;
    struct result named = {0};
    bool ok = enter(&visit, query, passing, err) && leave(&visit, describe(&visit, described));
    if (ok)
        result_set_columns(&named, arena, *described);
    *described = named.header.columns;
    arena_free(passing);
    return ok;
}

bool catalog_parameter_types(const struct catalog_query *query, struct arena *arena, columns *types,
                             struct error *err) {
    struct arena *passing = arena_new();
    struct visit visit;
    columns found = {0};
    bool ok =
        enter(&visit, query, passing, err) &&
        leave(&visit, take_instance(&visit) && check(&visit) && db_parameter_types(visit.call, query->sql, &found));
    name_own_types(passing, found);
    *types = columns_copy(arena, found);
    arena_free(passing);
    return ok;
}

static bool execute(struct visit *visit, struct outcome *outcome) {
    columns described;
    if (!describe(visit, &described))
        return false;
    outcome->result.limits = (struct result_limits){.default_rows = SIZE_MAX, .most_mb = MOST_RESULT_MB};
    outcome->result.header.time_zone = "UTC";
    result_set_columns(&outcome->result, outcome->arena, described);
    visit->call.error_offset = NULL;
    return execute_on_duckdb(visit->call, visit->query->sql, true, &outcome->result);
}

void catalog_answer(const struct catalog_query *query, struct outcome *outcome) {
    struct arena *passing = arena_new();
    struct visit visit;
    struct error err;
    if (!enter(&visit, query, passing, &err) || !leave(&visit, execute(&visit, outcome)))
        outcome_fail(outcome, &err);
    arena_free(passing);
}
