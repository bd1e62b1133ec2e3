/* POST /api/v1/projects/P/query. */
#include "server/http/exchange.h"

#include "base/document.h"
#include "base/text.h"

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

void handle_query(struct exchange *exchange) {
    struct arena *arena = exchange->arena;
    struct error err;
    struct session *session = open_project(exchange, exchange->rest);
    if (!session)
        return;
    struct document document = {.arena = arena, .file = "the body", .err = &err};
    struct place root = document_parse(&document, buf_text(&exchange->body), exchange->body.len);
    place_object(root, "sql params format");
    const char *sql = place_text(place_required(root, "sql"), "");
    size_t format = read_format(place_key(root, "format"));
    struct execution execution = {.parameters = parameters_from_json(place_key(root, "params")),
                                  .cancel = &exchange->client->cancel,
                                  .format = answer_format_suffix(format)};
    if (document.failed) {
        reply_error(exchange, &err);
        return;
    }
    struct answer *answer = statement_execute(
        statement_prepare(session, arena, (struct statement_text){.sql = sql, .size = strlen(sql)}), execution);
    const struct spool *bytes = answer_bytes(answer, format, &err);
    keep_answer(exchange, answer);
    tell_route(exchange, answer);
    if (bytes)
        reply_bytes(exchange, media_type(CONCAT(arena, ".", execution.format)), bytes);
    else
        reply_error(exchange, &err);
}
