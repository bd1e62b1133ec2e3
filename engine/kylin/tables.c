/* Kylin's tables in project.json. */
#include "engine/kylin/importer.h"

#include "base/text.h"

#include <string.h>

const char *duckdb_type_for(struct arena *arena, const char *kylin_type) {
    static const char *const types[][2] = {{"varchar char string", "VARCHAR"},
                                           {"tinyint byte", "TINYINT"},
                                           {"smallint short", "SMALLINT"},
                                           {"integer int int4", "INTEGER"},
                                           {"bigint long long8", "BIGINT"},
                                           {"float real", "FLOAT"},
                                           {"double", "DOUBLE"},
                                           {"boolean", "BOOLEAN"},
                                           {"date", "DATE"},
                                           {"time", "TIME"},
                                           {"timestamp datetime", "TIMESTAMP"},
                                           {"binary", "BLOB"},
                                           {"decimal numeric", "DECIMAL(19,4)"}};
    if (!kylin_type)
        return NULL;
    const char *digits = strchrnul(kylin_type, '('),
               *name = arena_slice(arena, kylin_type, (size_t)(digits - kylin_type));
    char *comma;
    long precision = strtol(digits + (*digits != '\0'), &comma, 10),
         scale = *comma == ',' ? strtol(comma + 1, NULL, 10) : 0;
    if (name_listed(name, "decimal numeric") && *digits)
        return precision >= 1 && precision <= 38 && scale >= 0 && scale <= precision
                   ? arena_printf(arena, "DECIMAL(%ld,%ld)", precision, scale)
                   : NULL;
    for (size_t i = 0; *name && i < COUNT_OF(types); i++)
        if (name_listed(name, types[i][0]))
            return types[i][1];
    return NULL;
}

/* As schema.table in lower case. Kylin's DEFAULT is our main, which is also meant by no schema. */
static const char *identity_of(struct arena *arena, const char *key) {
    key = text_lower(arena, key);
    if (text_starts(key, "main."))
        key += strlen("main.");
    return strchr(key, '.') ? key : CONCAT(arena, "default.", key);
}

json_t *table_described(struct importer *importer, const char *key) {
    return map_get(&importer->tables, identity_of(importer->call.arena, key));
}

static json_t *new_entry(struct importer *importer, const char *key) {
    struct arena *arena = importer->call.arena;
    json_t *described = table_described(importer, key), *column;
    char *path = text_lower(arena, CONCAT(arena, "data/", key));
    for (char *at = path + strlen("data/"); *at; at++)
        if (strchr("/*?[", *at))
            *at = '_';
    json_t *entry = json_pack("{so}", "path", json_text(path));
    size_t i;
    json_array_foreach (json_object_get(described, "columns"), i, column) {
        const char *type = duckdb_type_for(arena, text_at(column, "datatype"));
        if (type && text_at(column, "name") && !text_at(column, "cc_expr"))
            json_object_set_new(json_member(entry, "columns", json_object), text_at(column, "name"), json_string(type));
    }
    if (text_at(described, "table_comment"))
        json_object_set(entry, "description", json_object_get(described, "table_comment"));
    PUSH(arena, importer->account->to_do,
         CONCAT(arena, key, ": put its files in ", path, "/, or change its path in project.json"));
    return entry;
}

static const char *own_key_of(struct arena *arena, json_t *tables, const char *key) {
    const char *own_key;
    json_t *entry;
    json_object_foreach (tables, own_key, entry)
        if (text_equal(identity_of(arena, own_key), identity_of(arena, key)))
            return own_key;
    return NULL;
}

/* The project's table of that name without a schema, unless Kylin has another that it may be. */
static const char *namesake_of(struct importer *importer, json_t *tables, const char *key) {
    struct arena *arena = importer->call.arena;
    const char *identity = identity_of(arena, key), *name = strchr(identity, '.') + 1;
    EACH (other_key, importer->table_keys) {
        const char *other = identity_of(arena, *other_key);
        if (!text_equal(other, identity) && text_equal(strchr(other, '.') + 1, name))
            return NULL;
    }
    return own_key_of(arena, tables, name);
}

const char *table_add(struct importer *importer, json_t *project, const char *key) {
    struct arena *arena = importer->call.arena;
    json_t *tables = json_member(project, "tables", json_object);
    const char *own_key = own_key_of(arena, tables, key);
    if (own_key)
        return own_key;
    const char *namesake = namesake_of(importer, tables, key);
    if (text_starts(identity_of(arena, key), "default.") && strchr(key, '.'))
        key = strchr(key, '.') + 1;
    if (namesake) /* it gets both names, so that Kylin's queries run unchanged */
        PUSH(arena, importer->account->to_do, CONCAT(arena, key, ": reads the files of ", namesake));
    json_object_set_new(tables, key,
                        namesake ? json_deep_copy(json_object_get(tables, namesake)) : new_entry(importer, key));
    return key;
}

void tables_add_unmodelled(struct importer *importer, json_t *project) {
    struct arena *arena = importer->call.arena;
    json_t *tables = json_member(project, "tables", json_object);
    EACH (key, importer->table_keys)
        if (own_key_of(arena, tables, *key) || namesake_of(importer, tables, *key))
            table_add(importer, project, *key);
        else
            PUSH(arena, importer->account->left_out,
                 CONCAT(arena, *key, ": no model uses this table; add it to project.json to query it"));
}

void tables_choose_default_schema(struct arena *arena, json_t *project) {
    const char *key, *common = NULL;
    json_t *entry;
    json_object_foreach (json_object_get(project, "tables"), key, entry) {
        const char *schema = arena_slice(arena, key, strcspn(key, "."));
        if (!strchr(key, '.') || (common && !name_equal(schema, common)))
            return;
        common = schema;
    }
    if (common)
        json_object_set_new(json_member(project, "settings", json_object), "default_schema", json_text(common));
}
