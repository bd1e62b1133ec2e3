/* POST /kylin/api/query. The rows are written as the client takes them. */
#include "server/http/kylin.h"

#include "base/document.h"
#include "base/scram.h"
#include "base/text.h"
#include "base/tidy.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { PART_SIZE = 1 << 16, NULLABLE = 1 };

struct results {
    struct result_reader *reader;
    size_t width, skipped, rows, next;
    struct kylin_type *types;
    const char *ending; /* NULL once it has been written */
};

static struct parameter read_parameter(struct place place, size_t i) {
    static const struct {
        const char *classes;
        struct parameter parameter;
    } kinds[] = {
        {"java.lang.Byte java.lang.Short java.lang.Integer java.lang.Long java.lang.Float java.lang.Double "
         "java.math.BigDecimal java.math.BigInteger",
         {.type = PARAMETER_NUMBER}},
        {"java.lang.String", {0}},
        {"java.lang.Boolean", {.type = PARAMETER_BOOLEAN}},
        {"java.sql.Date", {.type = PARAMETER_DATE}},
        {"java.sql.Time", {.type = PARAMETER_TIME}},
        {"java.sql.Timestamp", {.type = PARAMETER_TIMESTAMP}},
    };
    struct arena *arena = place.document->arena;
    bool has_class = json_is_object(place.json);
    const char *class_name = has_class ? place_text(place_key(place, "className"), "") : "";
    struct parameter parameter = parameter_from_json(has_class ? place_key(place, "value") : place);
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        if (name_listed(class_name, kinds[k].classes))
            parameter.type = kinds[k].parameter.type;
    parameter.name = arena_printf(arena, "%zu", i + 1);
    return parameter;
}

static struct execution read_execution(struct place root, size_t *offset) {
    struct execution execution = {0};
    struct place values = place_key(root, "params");
    int64_t limit = place_integer(place_key(root, "limit"), INT32_MIN, INT64_MAX / 2, 0);
    *offset = (size_t)place_integer(place_key(root, "offset"), 0, INT64_MAX / 2, 0);
    execution.row_limit = limit > 0 ? (size_t)limit + *offset : 0;
    for (size_t i = 0; i < place_array(values); i++)
        PUSH(root.document->arena, execution.parameters, read_parameter(place_item(values, i), i));
    if (place_bool(place_key(root, "forced_to_index"), false))
        execution.route = WANTS_AN_INDEX;
    if (place_bool(place_key(root, "forcedToPushDown"), false))
        execution.route = WANTS_THE_SOURCE;
    return execution;
}

static json_t *describe_column(const struct column *column) {
    struct kylin_type type = kylin_type_for(column->type);
    return json_pack("{so so si ss si si si si sb sb sb sb sb sb sb sb sn sn sn}", "label", json_text(column->name),
                     "name", json_text(column->name), "columnType", type.code, "columnTypeName", type.name,
                     "displaySize", type.precision, "precision", type.precision, "scale", type.scale, "isNullable",
                     NULLABLE, "signed", true, "caseSensitive", true, "searchable", false, "currency", false,
                     "autoIncrement", false, "readOnly", true, "writable", false, "definitelyWritable", false,
                     "schemaName", "catelogName", "tableName");
}

/* An index's full name is MODEL/INDEX. */
static json_t *describe_indexes(struct arena *arena, strings indexes) {
    json_t *list = json_array();
    EACH (name, indexes) {
        const char *slash = strchrnul(*name, '/'), *own = slash + (*slash != '\0');
        bool has_id = text_starts(own, "layout_") &&
                      isdigit((unsigned char)own[strlen("layout_")]); /* as import-kylin names them */
        json_array_append_new(list, json_pack("{so so sI ss}", "modelAlias",
                                              json_text(arena_slice(arena, *name, (size_t)(slash - *name))),
                                              "indexName", json_text(own), "layoutId",
                                              (json_int_t)(has_id ? cell_integer(own + strlen("layout_")) : -1),
                                              "indexType", "Agg Index"));
    }
    return list;
}

static json_t *query_id(void) {
    struct scram_key random = scram_random();
    struct buf id = {0};
    for (size_t i = 0; i < 16; i++)
        buf_printf(&id, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", random.bytes[i]);
    json_t *json = json_string(id.bytes);
    buf_free(&id);
    return json;
}

static json_t *describe_answer(struct arena *arena, const struct answer *answer, size_t rows, bool is_partial) {
    const struct error *failure = answer_failure(answer);
    struct answer_facts facts = answer_facts(answer);
    struct buf message = {.arena = arena};
    columns list = failure ? (columns){0} : answer_header(answer)->columns;
    json_t *described = json_array();
    bool is_pushed_down = facts.route && !text_equal(facts.route, "index");
    EACH (column, list)
        json_array_append_new(described, describe_column(column));
    if (failure)
        error_describe(failure, &message);
    return json_pack("{so sb so sI so sb sb sb sI s[I] sI ss so}", "columnMetas", described, "isException",
                     failure != NULL, "exceptionMessage", json_text(message.bytes), "duration",
                     (json_int_t)lround(facts.seconds * 1000), "queryId", query_id(), "pushDown", is_pushed_down,
                     "partial", is_partial, "storageCacheUsed", facts.is_cached, "totalScanRows",
                     (json_int_t)facts.scanned_rows, "scanRows", (json_int_t)facts.scanned_rows, "resultRowCount",
                     (json_int_t)rows, "engineType", is_pushed_down ? "DUCKDB" : "NATIVE", "realizations",
                     describe_indexes(arena, facts.indexes));
}

static void write_cell(struct buf *out, struct cell cell, bool has_zone) {
    const char *clock = cell.text && has_zone ? memchr(cell.text, ':', cell.length) : NULL;
    for (size_t i = clock ? (size_t)(clock - cell.text) : cell.length; i < cell.length; i++)
        cell.length = cell.text[i] == '+' || cell.text[i] == '-' ? i : cell.length;
    json_t *value = cell.text ? json_stringn_nocheck(cell.text, cell.length) : json_null();
    json_append(out, value, JSON_ENCODE_ANY);
    json_decref(value);
}

static bool write_rows(void *context, struct buf *out) {
    struct results *results = context;
    struct row row;
    for (; results->next < results->rows && out->len < PART_SIZE; results->next++) {
        if (!answer_rows_next(results->reader, &row, &(struct error){0}))
            return false;
        if (results->next < results->skipped)
            continue;
        buf_add(out, results->next > results->skipped ? ",[" : "[");
        for (size_t i = 0; i < results->width; i++) {
            write_cell(out, row.cells[i], results->types[i].has_zone);
            buf_byte(out, i + 1 < results->width ? ',' : ']');
        }
    }
    if (results->next == results->rows && results->ending) {
        buf_add(out, results->ending);
        results->ending = NULL;
    }
    return true;
}

static void close_reader(void *reader) {
    answer_rows_close(reader);
}

/* As in Kylin, a query that fails is a reply like another, with isException. */
static void reply_answer(struct exchange *exchange, const struct answer *answer, size_t offset, size_t row_limit) {
    struct arena *arena = exchange->arena;
    struct buf *out = &exchange->reply.text;
    struct row_header header = answer_failure(answer) ? (struct row_header){0} : *answer_header(answer);
    bool has_envelope = kylin_wants_envelope(exchange);
    struct results *results = NEW(arena, struct results);
    *results = (struct results){.reader = header.rows ? answer_rows_open(answer) : NULL,
                                .width = header.columns.len,
                                .skipped = offset,
                                .rows = header.rows,
                                .types = NEW_ARRAY(arena, struct kylin_type, header.columns.len),
                                .ending = has_envelope ? "]}}\n" : "]}\n"};
    arena_defer(arena, close_reader, results->reader);
    for (size_t i = 0; i < results->width; i++)
        results->types[i] = kylin_type_for(header.columns.at[i].type);
    reply_text(exchange, JSON_TYPE, has_envelope ? "{\"code\":\"000\",\"msg\":\"\",\"data\":" : "");
    json_append(out,
                json_in_arena(arena, describe_answer(arena, answer, header.rows - MIN(offset, header.rows),
                                                     answer_facts(answer).is_truncated && header.rows != row_limit)),
                JSON_COMPACT);
    buf_truncate(out, out->len - strlen("}"));
    buf_add(out, ",\"results\":[");
    exchange->reply.more = write_rows;
    exchange->reply.context = results;
}

void handle_kylin_query(struct exchange *exchange) {
    struct error err;
    struct document document = {.arena = exchange->arena, .file = "the body", .err = &err};
    struct place root = document_parse(&document, buf_text(&exchange->body), exchange->body.len);
    size_t offset;
    place_object(root, NULL);
    const char *sql = place_text(place_required(root, "sql"), ""),
               *project = place_text(place_required(root, "project"), "");
    struct execution execution = read_execution(root, &offset);
    const struct session *session =
        !document.failed || reply_error(exchange, &err) ? open_project(exchange, project) : NULL;
    if (!session)
        return;
    execution.cancel = &exchange->client->cancel;
    struct statement_text text = {.sql = sql, .size = strlen(sql), .has_question_marks = execution.parameters.len};
    struct answer *answer = statement_execute(statement_prepare(session, exchange->arena, text), execution);
    keep_answer(exchange, answer);
    tell_route(exchange, answer);
    reply_answer(exchange, answer, offset, execution.row_limit);
}
