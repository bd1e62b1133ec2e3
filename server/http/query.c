/* POST /api/v1/projects/P/query, ask and describe. */
#include "server/http/exchange.h"

#include "base/document.h"
#include "base/text.h"
#include "base/tidy.h"

#include <string.h>

static size_t read_format(struct place place) {
    const char *suffix = place_text(place, "json");
    strings known = {0};
    for (size_t i = 0; i < ANSWER_FORMAT_COUNT; i++)
        PUSH(place.document->arena, known, answer_format_suffix(i));
    if (answer_format_named(suffix) < 0)
        place_fail_unknown(place, "format", suffix, known);
    return (size_t)MAX(answer_format_named(suffix), 0);
}

/* NULL once it has refused. The caller has read the rest of the body. */
static struct statement *prepare(struct exchange *exchange, struct place root, struct execution *execution) {
    struct session *session = open_project(exchange, exchange->rest);
    struct statement_text text = {.sql = place_text(place_required(root, "sql"), ""),
                                  .model = place_text(place_key(root, "model"), NULL)};
    text.size = strlen(text.sql);
    execution->parameters = parameters_from_json(place_key(root, "params"));
    execution->cancel = &exchange->client->cancel;
    return session && request_is_sound(exchange, root) ? statement_prepare(session, exchange->arena, text) : NULL;
}

/* Likewise. */
static struct answer *answer_for(struct exchange *exchange, struct place root, struct execution execution) {
    struct statement *statement = prepare(exchange, root, &execution);
    struct answer *answer = statement ? statement_execute(statement, execution) : NULL;
    if (answer) {
        keep_answer(exchange, answer);
        tell_route(exchange, answer);
    }
    return answer;
}

void handle_query(struct exchange *exchange) {
    struct error err;
    struct place root = request_document(exchange, "sql params model format");
    size_t format = read_format(place_key(root, "format"));
    const char *suffix = answer_format_suffix(format);
    struct answer *answer = answer_for(exchange, root, (struct execution){.format = suffix});
    const struct spool *bytes = answer ? answer_bytes(answer, format, &err) : NULL;
    if (bytes)
        reply_bytes(exchange, media_type(CONCAT(exchange->arena, ".", suffix)), bytes);
    else if (answer)
        reply_error(exchange, &err);
}

struct rows_to_send {
    struct result_reader *reader;
    size_t width, count, sent;
    bool has_ended;
};

static void close_rows(void *rows) {
    answer_rows_close(((struct rows_to_send *)rows)->reader);
}

static bool send_more_rows(void *context, struct buf *out) {
    enum { PORTION = 1 << 16 };
    struct rows_to_send *rows = context;
    for (struct row row; rows->sent < rows->count && out->len < PORTION; buf_byte(out, ']')) {
        if (!answer_rows_next(rows->reader, &row, &(struct error){0}))
            return false;
        buf_add(out, rows->sent++ ? ",\n[" : "\n[");
        for (size_t i = 0; i < rows->width; i++) {
            json_t *cell =
                row.cells[i].text ? json_stringn_nocheck(row.cells[i].text, row.cells[i].length) : json_null();
            buf_add(out, i ? "," : "");
            json_append(out, cell, JSON_ENCODE_ANY);
            json_decref(cell);
        }
    }
    if (rows->sent == rows->count && !rows->has_ended)
        buf_add(out, "]}\n");
    rows->has_ended = rows->sent == rows->count;
    return true;
}

/* Each value is text, so that a browser keeps all its digits. */
void handle_ask(struct exchange *exchange) {
    enum { USUAL_LIMIT = 100000, MOST_ROWS = 10000000 };
    struct place root = request_document(exchange, "sql params model limit cache");
    struct execution execution = {.row_limit =
                                      (size_t)place_integer(place_key(root, "limit"), 1, MOST_ROWS, USUAL_LIMIT),
                                  .skips_cache = !place_bool(place_key(root, "cache"), true)};
    struct answer *answer = answer_for(exchange, root, execution);
    if (!answer || (answer_failure(answer) && !reply_error(exchange, answer_failure(answer))))
        return;
    const struct row_header *header = answer_header(answer);
    struct rows_to_send *rows = NEW(exchange->arena, struct rows_to_send);
    *rows = (struct rows_to_send){.reader = answer_rows_open(answer),
                                  .width = header->columns.len,
                                  .count = MIN(header->rows, execution.row_limit)};
    arena_defer(exchange->arena, close_rows, rows);
    reply_text(exchange, JSON_TYPE, "{\"plan\": ");
    answer_write_plan(answer, &exchange->reply.text);
    buf_add(&exchange->reply.text, ", \"rows\": [");
    exchange->reply.more = send_more_rows;
    exchange->reply.context = rows;
}

static json_t *parameters_to_json(const struct statement *statement) {
    static const char *const kinds[] = {[PARAMETER_UNTYPED] = "text",
                                        [PARAMETER_TEXT] = "text",
                                        [PARAMETER_NUMBER] = "number",
                                        [PARAMETER_BOOLEAN] = "boolean",
                                        [PARAMETER_DATE] = "date",
                                        [PARAMETER_TIME] = "time",
                                        [PARAMETER_INTERVAL] = "interval",
                                        [PARAMETER_TIMESTAMP] = "timestamp",
                                        [PARAMETER_TIMESTAMPTZ] = "timestamptz"};
    strings names = statement_parameters(statement);
    parameter_list defaults = statement_defaults(statement);
    json_t *list = json_array();
    EACH (name, names) {
        json_t *each = json_pack("{so ss}", "name", json_text(*name), "kind", "text");
        EACH (given, defaults)
            if (name_equal(given->name, *name))
                json_object_update_new(
                    each, json_pack("{ss so}", "kind", kinds[given->type], "default", json_text(given->value)));
        json_array_append_new(list, each);
    }
    return list;
}

void handle_describe(struct exchange *exchange) {
    struct execution execution = {0};
    struct statement *statement = prepare(exchange, request_document(exchange, "sql params model"), &execution);
    if (!statement)
        return;
    struct error err;
    columns described = {0};
    json_t *body = json_pack("{so s[]}", "parameters", parameters_to_json(statement), "columns");
    if (!statement_describe(statement, execution, exchange->arena, &described, &err))
        json_object_set_new(body, "error", error_to_json(&err));
    EACH (column, described)
        json_array_append_new(json_object_get(body, "columns"),
                              json_pack("{so so}", "name", json_text(column->name), "type", json_text(column->type)));
    reply_json(exchange, body);
}
