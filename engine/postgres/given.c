#include "engine/postgres/given.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum { PUBLIC_OID = 2200, FIRST_OWN_OID = 16384, OWN_OIDS = 1 << 30 };

struct giver {
    struct arena *arena;
    const struct catalog_query *query;
    struct map taken; /* the oids */
    strings schemas;
    struct buf schema_rows, relation_rows, column_rows;
};

/* From its name, so that it holds from one of a client's queries to the next while tables come and go. */
static uint32_t new_oid(struct giver *giver, const char *name) {
    uint32_t oid = FIRST_OWN_OID + (uint32_t)(XXH3_64bits(name, strlen(name)) % OWN_OIDS);
    const char *key;
    while (map_get(&giver->taken, key = arena_printf(giver->arena, "%" PRIu32, oid)))
        oid++;
    map_put(&giver->taken, key, key);
    return oid;
}

static const char *schema_of(const struct shown_table *table) {
    return table->schema ? table->schema : "public";
}

static void add_schema(struct giver *giver, const char *name) {
    if (texts_contain(giver->schemas, name))
        return;
    PUSH(giver->arena, giver->schemas, name);
    buf_printf(&giver->schema_rows, "(%" PRIu32 ", %s),",
               text_equal(name, "public") ? PUBLIC_OID : new_oid(giver, name), sql_text(giver->arena, name));
}

static const char *key_of(struct arena *arena, const char *schema, const char *name) {
    return text_lower(arena, CONCAT(arena, schema, ".", name));
}

/* Whether its name alone finds it, as names.c decides. */
static bool is_visible(struct giver *giver, const struct map *by_key, const struct shown_table *table) {
    EACH (schema, giver->query->context.connection->search_path) {
        const struct shown_table *found = map_get(by_key, key_of(giver->arena, *schema, table->name));
        if (found)
            return found == table;
    }
    return table->is_unqualified;
}

static void add_relation(struct giver *giver, const struct shown_table *table, bool is_visible) {
    struct arena *arena = giver->arena;
    uint32_t oid = new_oid(giver, key_of(arena, schema_of(table), table->name));
    add_schema(giver, schema_of(table));
    buf_printf(&giver->relation_rows, "(%" PRIu32 ", %s, %s, %d, %d, %s),", oid, sql_text(arena, schema_of(table)),
               sql_text(arena, table->name), table->is_view, is_visible, sql_text(arena, table->description));
    for (size_t i = 0; i < MIN(table->columns.len, INT16_MAX); i++) {
        struct postgres_column column = postgres_column_for(table->columns.at[i].type);
        buf_printf(&giver->column_rows, "(%" PRIu32 ", %zu, %s, %" PRIu32 ", %" PRId32 ", %s),", oid, i + 1,
                   sql_text(arena, table->columns.at[i].name), postgres_column_oid(column), column.modifier,
                   sql_text(arena, table->column_descriptions.at[i]));
    }
}

static void add_relations(struct giver *giver) {
    struct map by_key = {.arena = giver->arena};
    EACH (table, giver->query->tables) { /* a schema that is really called public wins */
        const char *key = key_of(giver->arena, schema_of(table), table->name);
        if (table->schema || !map_get(&by_key, key))
            map_put(&by_key, key, table);
    }
    add_schema(giver, "public");
    EACH (table, giver->query->tables)
        if (map_get(&by_key, key_of(giver->arena, schema_of(table), table->name)) == table)
            add_relation(giver, table, is_visible(giver, &by_key, table));
}

static void insert(struct buf *sql, const char *table, const struct buf *rows) {
    if (rows->len)
        buf_printf(sql, "INSERT INTO given_%s VALUES %s;\n", table, rows->bytes);
}

const char *given_tables_sql(struct arena *arena, const struct catalog_query *query) {
    struct buf sql = {.arena = arena}, types = sql, databases = sql;
    struct giver giver = {.arena = arena,
                          .query = query,
                          .taken.arena = arena,
                          .schema_rows = sql,
                          .relation_rows = sql,
                          .column_rows = sql};
    add_relations(&giver);
    for (const struct postgres_type *type = postgres_types; type->name; type++)
        buf_printf(&types, "(%d, %" PRIu32 ", '%s', '%s', %d, '%c'),", type->oid, type->array_oid, type->name,
                   type->sql_name, type->size, type->category);
    EACH (name, query->databases)
        buf_printf(&databases, "(%" PRIu32 ", %s),", new_oid(&giver, CONCAT(arena, "/", *name)),
                   sql_text(arena, *name));
    buf_printf(&sql, "INSERT INTO given_reader VALUES (%s, %d, %s);\n", sql_text(arena, query->context.user),
               query->is_admin, sql_text(arena, query->context.database));
    insert(&sql, "types", &types);
    insert(&sql, "databases", &databases);
    insert(&sql, "schemas", &giver.schema_rows);
    insert(&sql, "relations", &giver.relation_rows);
    insert(&sql, "columns", &giver.column_rows);
    return sql.bytes;
}

const char *given_settings_sql(struct arena *arena, const struct postgres_connection *connection) {
    strings names = {0}, values = {0};
    EACH (setting, connection->settings) {
        PUSH(arena, names, setting->name);
        PUSH(arena, values, setting->value);
    }
    return arena_printf(arena, "SELECT unnest(%s) AS name, unnest(%s) AS setting", sql_text_list(arena, names),
                        sql_text_list(arena, values));
}
