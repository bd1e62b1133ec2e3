/* A result's columns and rows on the wire, as DataRows or as COPY's data. */
#include "server/postgres/connection.h"
#include <assert.h>

enum { MOST_COLUMNS = INT16_MAX, ROWS_BETWEEN_LOOKS = 1024 };

struct sender {
    struct connection *connection;
    const struct row_header *header;
    struct output *outputs;
    const struct copy_options *copy; /* or NULL */
    bool owes_signature;
    struct buf value;
};

void send_description(struct connection *connection, columns list, formats result_formats, bool has_modifiers) {
    struct buf *out = &connection->wire.out;
    size_t start = wire_begin(&connection->wire, 'T'), count = MIN(list.len, (size_t)MOST_COLUMNS);
    put_integer(out, (int64_t)count, 2);
    for (size_t i = 0; i < count; i++) {
        struct postgres_column column = postgres_column_for(list.at[i].type);
        put_string(out, list.at[i].name);
        put_integer(out, 0, 6); /* it is of no table */
        put_integer(out, postgres_column_oid(column), 4);
        put_integer(out, column.is_array ? -1 : column.type->size, 2);
        put_integer(out, has_modifiers ? column.modifier : -1, 4);
        put_integer(out, (result_formats.len <= 1 || i < result_formats.len) && is_binary_at(result_formats, i), 2);
    }
    wire_end(&connection->wire, start);
}

/* A client that has not asked what this portal's columns are goes by what it was told of the statement. */
static bool choose_outputs(struct sender *sender, const struct portal *asker) {
    columns actual = sender->header->columns,
            told = asker->is_described || !asker->prepared->described.len ? actual : asker->prepared->described;
    if (actual.len > MOST_COLUMNS)
        return refuse(sender->connection, "54011", "a result can have up to %d columns here", MOST_COLUMNS);
    if (told.len != actual.len)
        return refuse_stale(sender->connection);
    if (asker->result_formats.len > 1 && asker->result_formats.len != actual.len)
        return refuse(sender->connection, "08P01", "bind message has %zu result formats but query has %zu columns",
                      asker->result_formats.len, actual.len);
    sender->outputs = heap_alloc(actual.len * sizeof *sender->outputs);
    for (size_t i = 0; i < actual.len; i++) {
        struct postgres_column column = postgres_column_for(told.at[i].type);
        if (told.at != actual.at && !column_holds(column, postgres_column_for(actual.at[i].type)))
            return refuse_stale(sender->connection);
        sender->outputs[i] =
            output_for(column, actual.at[i].type,
                       sender->copy ? sender->copy->format == COPY_BINARY : is_binary_at(asker->result_formats, i));
    }
    return true;
}

/* Each of these gives how many of the row's values fit their types. */
static size_t put_fields(struct sender *sender, struct buf *out, struct row row) {
    size_t width = sender->header->columns.len;
    assert(sender->outputs);
    put_integer(out, (int64_t)width, 2);
    for (size_t i = 0; i < width; i++) {
        const struct output *output = &sender->outputs[i];
        struct cell cell = output->is_json && row.cells[i].text ? row.json[i] : row.cells[i];
        if (!cell.text) {
            put_integer(out, -1, 4);
        } else if (output->is_verbatim) {
            char *into = buf_extend(out, sizeof(int32_t) + cell.length);
            store_integer(into, (int64_t)cell.length, sizeof(int32_t));
            memcpy(into + sizeof(int32_t), cell.text, cell.length);
        } else {
            size_t start = begin_counted(out);
            if (!value_encode(out, output, cell))
                return i;
            end_counted(out, start, false);
        }
    }
    return width;
}

static void put_copied(struct buf *out, const struct copy_options *options, const char *text, size_t length) {
    static const char controls[] = "\b\f\n\r\t\v", letters[] = "bfnrtv";
    bool is_csv = options->format == COPY_CSV,
         is_quoted = is_csv && (strcspn(text, (char[]){options->delimiter, '"', '\r', '\n', 0}) < length ||
                                strcmp(text, options->null) == 0 || strcmp(text, "\\.") == 0);
    buf_add(out, is_quoted ? "\"" : "");
    for (const char *at = text; at < text + length; at++) {
        const char *control = is_csv || !*at ? NULL : strchr(controls, *at);
        if (is_csv ? *at == '"' : control || *at == '\\' || *at == options->delimiter)
            buf_byte(out, is_csv ? '"' : '\\');
        buf_append(out, control ? &letters[control - controls] : at, 1);
    }
    buf_add(out, is_quoted ? "\"" : "");
}

static size_t put_line(struct sender *sender, struct buf *out, struct row row) {
    size_t width = sender->header->columns.len;
    for (size_t i = 0; i < width; i++) {
        buf_truncate(&sender->value, 0);
        if (!row.cells[i].text)
            buf_add(out, sender->copy->null);
        else if (value_encode(&sender->value, &sender->outputs[i],
                              sender->outputs[i].is_json ? row.json[i] : row.cells[i]))
            put_copied(out, sender->copy, buf_text(&sender->value), sender->value.len);
        else
            return i;
        buf_append(out, i + 1 < width ? &sender->copy->delimiter : "\n", 1);
    }
    return width;
}

/* Readers of a binary COPY expect its signature in one message with what follows. */
static size_t begin_row(struct sender *sender) {
    static const char signature[] = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0"; /* with no flags, and no more of a header */
    struct wire *wire = &sender->connection->wire;
    size_t start = wire_begin(wire, sender->copy ? 'd' : 'D');
    if (sender->owes_signature)
        buf_append(&wire->out, signature, sizeof signature);
    sender->owes_signature = false;
    return start;
}

static bool send_row(struct sender *sender, struct row row) {
    struct wire *wire = &sender->connection->wire;
    size_t before = wire->out.len, start = begin_row(sender),
           fitting =
               (sender->copy && sender->copy->format != COPY_BINARY ? put_line : put_fields)(sender, &wire->out, row);
    if (fitting == sender->header->columns.len) {
        wire_end(wire, start);
        return !wire->is_broken;
    }
    buf_truncate(&wire->out, before);
    return refuse(sender->connection, "22003", "a value of %s is out of range for the type %s",
                  sender->header->columns.at[fitting].name, sender->outputs[fitting].column.type->sql_name);
}

static bool send_some(struct sender *sender, struct portal *portal, size_t most_rows, size_t *count) {
    struct connection *connection = sender->connection;
    struct row row;
    struct error err;
    if (!portal->rows)
        portal->rows = answer_rows_open(portal->answer);
    connection->client.cancel.deadline = 0;
    for (*count = 0; *count < most_rows && portal->position < sender->header->rows; ++*count) {
        if ((*count % ROWS_BETWEEN_LOOKS == ROWS_BETWEEN_LOOKS - 1 &&
             !cancel_allows(&connection->client.cancel, &err)) ||
            !answer_rows_next(portal->rows, &row, &err))
            return refuse_error(connection, &err, NULL);
        portal->position++;
        if (!send_row(sender, row))
            return false;
    }
    if (*count < most_rows)
        portal->position = sender->header->rows + 1;
    return true;
}

bool send_rows(struct connection *connection, struct portal *portal, const struct portal *asker, size_t most_rows,
               size_t *count) {
    struct sender sender = {.connection = connection, .header = answer_header(portal->answer)};
    bool ok = choose_outputs(&sender, asker) && send_some(&sender, portal, most_rows, count);
    free(sender.outputs);
    return ok;
}

/* False for what choose_outputs() would refuse, or convert. */
static bool is_as_told(const struct portal *portal, columns actual) {
    columns told = portal->is_described || !portal->prepared->described.len ? actual : portal->prepared->described;
    return actual.len <= MOST_COLUMNS && columns_equal(told, actual) &&
           (portal->result_formats.len <= 1 || portal->result_formats.len == actual.len);
}

void send_early_rows(struct connection *connection, struct portal *portal, const struct row_header *header) {
    struct wire *wire = &connection->wire;
    struct sender sender = {.connection = connection, .header = header};
    size_t room = wire_room(wire);
    struct row row;
    if (portal->is_stuck || !is_as_told(portal, header->columns) || !choose_outputs(&sender, portal))
        return;
    wire->holds_back = true;
    while (wire->out.len < room / 2 && portal->position < header->rows && !portal->is_stuck) {
        size_t before = wire->out.len, start = begin_row(&sender);
        portal->is_stuck = !answer_rows_next(portal->rows, &row, &(struct error){0}) ||
                           put_fields(&sender, &wire->out, row) < header->columns.len;
        if (portal->is_stuck)
            buf_truncate(&wire->out, before);
        else
            wire_end(wire, start);
        portal->position += !portal->is_stuck;
    }
    wire->holds_back = false;
    portal->sent_early = portal->position;
    if (wire->out.len <= room)
        wire_flush(wire);
    free(sender.outputs);
}

static void begin_copy(struct sender *sender) {
    struct wire *wire = &sender->connection->wire;
    columns list = sender->header->columns;
    bool is_binary = sender->copy->format == COPY_BINARY;
    size_t start = wire_begin(wire, 'H');
    put_integer(&wire->out, is_binary, 1);
    put_integer(&wire->out, (int64_t)list.len, 2);
    for (size_t i = 0; i < list.len; i++)
        put_integer(&wire->out, is_binary, 2);
    wire_end(wire, start);
    if ((sender->owes_signature = is_binary) || !sender->copy->has_header)
        return;
    start = begin_row(sender);
    for (size_t i = 0; i < list.len; i++) {
        put_copied(&wire->out, sender->copy, list.at[i].name, strlen(list.at[i].name));
        buf_append(&wire->out, i + 1 < list.len ? &sender->copy->delimiter : "\n", 1);
    }
    wire_end(wire, start);
}

bool send_copy(struct connection *connection, struct portal *portal, size_t *count) {
    struct wire *wire = &connection->wire;
    struct sender sender = {
        .connection = connection, .header = answer_header(portal->answer), .copy = &portal->prepared->command.copy};
    bool ok = choose_outputs(&sender, portal);
    if (ok)
        begin_copy(&sender);
    if ((ok = ok && send_some(&sender, portal, SIZE_MAX, count)) && sender.copy->format == COPY_BINARY) {
        size_t start = begin_row(&sender);
        put_integer(&wire->out, -1, 2);
        wire_end(wire, start);
    }
    if (ok)
        wire_send(wire, 'c');
    free(sender.outputs);
    buf_free(&sender.value);
    return ok;
}
