/* GET /api/v1/projects/P/catalog. */
#include "server/http/exchange.h"

#include "base/text.h"
#include "base/tidy.h"

static json_t *table_to_json(const struct shown_table *table) {
    json_t *list = json_array(), *measures = json_array();
    for (size_t i = 0; i < table->columns.len; i++)
        json_array_append_new(list, json_pack("{so so so}", "name", json_text(table->columns.at[i].name), "type",
                                              json_text(table->columns.at[i].type), "description",
                                              json_text(table->column_descriptions.at[i])));
    for (size_t i = 0; i < table->measures.len; i++)
        json_array_append_new(measures, json_pack("{so so}", "name", json_text(table->measures.at[i]), "description",
                                                  json_text(table->measure_descriptions.at[i])));
    const char *kind = table->is_view ? "view" : "table";
    return json_pack("{so so ss so so so so}", "schema", json_text(table->schema), "name", json_text(table->name),
                     "kind", table->is_model ? "model" : kind, "description", json_text(table->description), "columns",
                     list, "dimensions", json_texts(table->dimensions), "measures", measures);
}

void handle_catalog(struct exchange *exchange) {
    struct session *session = open_project(exchange, exchange->rest);
    struct error err;
    shown_tables tables;
    if (!session || (!session_tables(session, exchange->arena, &exchange->client->cancel, &tables, &err) &&
                     !reply_error(exchange, &err)))
        return;
    json_t *list = json_array();
    EACH (table, tables)
        json_array_append_new(list, table_to_json(table));
    reply_json(exchange, json_pack("{so}", "tables", list));
}
