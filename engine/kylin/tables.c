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
        if (strchr("./*?[", *at))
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

const char *table_add(struct importer *importer, json_t *project, const char *key) {
    struct arena *arena = importer->call.arena;
    const char *identity = identity_of(arena, key), *own_key;
    json_t *tables = json_member(project, "tables", json_object), *entry, *namesake = NULL;
    json_object_foreach (tables, own_key, entry) {
        if (text_equal(identity_of(arena, own_key), identity))
            return own_key;
        namesake =
            name_equal(own_key, strchr(identity, '.') + 1) && !table_described(importer, own_key) ? entry : namesake;
    }
    if (text_starts(identity, "default.") && strchr(key, '.'))
        key = strchr(key, '.') + 1;
    /* One that the project has without Kylin's schema gets both names, so that Kylin's queries run unchanged. */
    json_object_set_new(tables, key, namesake ? json_deep_copy(namesake) : new_entry(importer, key));
    return key;
}
