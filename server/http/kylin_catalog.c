/* Kylin's calls that list things, in the shapes that its clients read. */
#include "server/http/kylin.h"

#include "base/text.h"
#include "base/tidy.h"

#include <string.h>

enum { TEXT_PRECISION = 4096, NULLABLE = 1 };

struct kylin_type kylin_type_for(const char *duckdb_type) {
    static const struct {
        enum postgres_oid oid;
        struct kylin_type type;
    } types[] = {{OID_BOOL, {"BOOLEAN", 16, 1, 0, false}},         {OID_INT2, {"SMALLINT", 5, 5, 0, false}},
                 {OID_INT4, {"INTEGER", 4, 10, 0, false}},         {OID_INT8, {"BIGINT", -5, 19, 0, false}},
                 {OID_FLOAT4, {"FLOAT", 6, 7, 0, false}},          {OID_FLOAT8, {"DOUBLE", 8, 15, 0, false}},
                 {OID_NUMERIC, {"DECIMAL", 3, 38, 0, false}},      {OID_DATE, {"DATE", 91, 10, 0, false}},
                 {OID_TIMESTAMP, {"TIMESTAMP", 93, 26, 6, false}}, {OID_TIMESTAMPTZ, {"TIMESTAMP", 93, 26, 6, true}}};
    /* A sum of integers is a BIGINT there. */
    struct postgres_column column = postgres_column_for(text_equal(duckdb_type, "HUGEINT") ? "BIGINT" : duckdb_type);
    for (size_t i = 0; !column.is_array && i < COUNT_OF(types); i++) {
        struct kylin_type type = types[i].type;
        postgres_digits(column, &type.precision, &type.scale);
        if (types[i].oid == column.type->oid)
            return type;
    }
    return (struct kylin_type){.name = "VARCHAR", .code = 12, .precision = TEXT_PRECISION};
}

bool kylin_wants_envelope(const struct exchange *exchange) {
    const char *accepted = request_header(exchange, MHD_HTTP_HEADER_ACCEPT);
    return accepted && strstr(accepted, "application/vnd.apache.kylin-v");
}

static void reply_data(struct exchange *exchange, json_t *data) {
    reply_json(exchange,
               kylin_wants_envelope(exchange) ? json_pack("{ss so ss}", "code", "000", "data", data, "msg", "") : data);
}

/* Version 4 gives a list as a page. */
static void reply_list(struct exchange *exchange, json_t *list) {
    const char *accepted = request_header(exchange, MHD_HTTP_HEADER_ACCEPT);
    json_int_t size = (json_int_t)json_array_size(list);
    reply_data(exchange, accepted && strstr(accepted, "kylin-v4")
                             ? json_pack("{so si sI sI}", "value", list, "offset", 0, "limit", size, "total_size", size)
                             : list);
}

static bool find_tables(struct exchange *exchange, shown_tables *tables) {
    parameter_list arguments;
    const char *project = NULL;
    struct error err;
    if (!request_arguments(exchange, &arguments))
        return false;
    EACH (argument, arguments)
        project = text_equal(argument->name, "project") ? argument->value : project;
    const struct session *session = project || reply_refusal(exchange, MHD_HTTP_BAD_REQUEST, "this needs ?project=NAME")
                                        ? open_project(exchange, project)
                                        : NULL;
    return session && (session_tables(session, exchange->arena, &exchange->client->cancel, tables, &err) ||
                       reply_error(exchange, &err));
}

static const char *schema_of(const struct shown_table *table) {
    return table->schema ? table->schema : "DEFAULT";
}

static json_t *type_with_digits(struct kylin_type type) {
    return text_equal(type.name, "DECIMAL") ? json_sprintf("DECIMAL(%d,%d)", type.precision, type.scale)
                                            : json_string(type.name);
}

static json_t *table_names(const struct shown_table *table) {
    return json_pack("{ss so so}", "table_CAT", "defaultCatalog", "table_SCHEM", json_text(schema_of(table)),
                     "table_NAME", json_text(table->name));
}

static json_t *describe_column(const struct shown_table *table, size_t i) {
    struct kylin_type type = kylin_type_for(table->columns.at[i].type);
    json_t *column = table_names(table);
    json_object_update_new(
        column, json_pack("{so si so si si si si si sI ss so}", "column_NAME", json_text(table->columns.at[i].name),
                          "data_TYPE", type.code, "type_NAME", type_with_digits(type), "column_SIZE", type.precision,
                          "decimal_DIGITS", type.scale, "num_PREC_RADIX", 10, "nullable", NULLABLE, "char_OCTET_LENGTH",
                          type.precision, "ordinal_POSITION", (json_int_t)i + 1, "is_NULLABLE", "YES", "remarks",
                          json_text(table->column_descriptions.at[i])));
    return column;
}

void handle_kylin_tables_and_columns(struct exchange *exchange) {
    shown_tables tables;
    if (!find_tables(exchange, &tables))
        return;
    json_t *list = json_array();
    EACH (table, tables) {
        json_t *entry = table_names(table), *described = json_member(entry, "columns", json_array);
        json_object_update_new(entry,
                               json_pack("{ss so}", "table_TYPE", "TABLE", "remarks", json_text(table->description)));
        for (size_t i = 0; i < table->columns.len; i++)
            json_array_append_new(described, describe_column(table, i));
        json_array_append_new(list, entry);
    }
    reply_data(exchange, list);
}

void handle_kylin_tables(struct exchange *exchange) {
    shown_tables tables;
    if (!find_tables(exchange, &tables))
        return;
    json_t *list = json_array();
    EACH (table, tables) {
        json_t *described = json_array();
        for (size_t i = 0; i < table->columns.len; i++)
            json_array_append_new(described, json_pack("{so so so}", "id", json_sprintf("%zu", i + 1), "name",
                                                       json_text(table->columns.at[i].name), "datatype",
                                                       type_with_digits(kylin_type_for(table->columns.at[i].type))));
        json_array_append_new(list, json_pack("{so so so}", "database", json_text(schema_of(table)), "name",
                                              json_text(table->name), "columns", described));
    }
    reply_list(exchange, list);
}

void handle_kylin_projects(struct exchange *exchange) {
    strings names = engine_project_names(exchange->doorway->tree->engine, exchange->arena);
    json_t *list = json_array();
    EACH (name, names)
        json_array_append_new(list, json_pack("{so ss}", "name", json_text(*name), "status", "ENABLED"));
    reply_list(exchange, list);
}

/* Versions differ in where they put the same facts. */
void handle_kylin_authentication(struct exchange *exchange) {
    json_t *user = json_pack("{so s[{ss}]}", "username", json_text(exchange->principal.account), "authorities",
                             "authority", exchange->principal.is_admin ? "ROLE_ADMIN" : "ALL_USERS");
    json_object_set_new(user, "userDetails", json_deep_copy(user));
    reply_data(exchange, user);
}
