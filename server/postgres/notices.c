/* Errors, warnings and tags. */
#include "server/postgres/connection.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>

struct notice {
    const char *severity, *state, *message;
    const char *hint, *position, *routine; /* each may be NULL */
};

static void put_field(struct buf *out, char code, const char *text) {
    if (!text || !*text)
        return;
    buf_byte(out, code);
    buf_append(out, text, utf8_valid_length(text, strlen(text)));
    buf_byte(out, '\0');
}

static bool send_notice(struct connection *connection, struct notice notice) {
    struct buf *out = &connection->wire.out;
    size_t start = wire_begin(&connection->wire, text_equal(notice.severity, "WARNING") ? 'N' : 'E');
    const char *fields[] = {notice.severity, notice.severity, notice.state,  notice.message,
                            notice.hint,     notice.position, notice.routine};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_field(out, "SVCMHPR"[i], fields[i]);
    buf_byte(out, '\0');
    wire_end(&connection->wire, start);
    return false;
}

PRINTF_LIKE(4, 0)
static void say(struct connection *connection, const char *severity, const char *state, const char *format,
                va_list args) {
    char message[1024];
    vsnprintf(message, sizeof message, format, args);
    send_notice(connection, (struct notice){.severity = severity, .state = state, .message = message});
}

bool refuse(struct connection *connection, const char *state, const char *format, ...) {
    va_list args;
    va_start(args, format);
    say(connection, "ERROR", state, format, args);
    va_end(args);
    return false;
}

bool refuse_for_good(struct connection *connection, const char *state, const char *format, ...) {
    va_list args;
    va_start(args, format);
    say(connection, "FATAL", state, format, args);
    va_end(args);
    return false;
}

void warn(struct connection *connection, const char *state, const char *format, ...) {
    va_list args;
    va_start(args, format);
    say(connection, "WARNING", state, format, args);
    va_end(args);
}

bool refuse_stale(struct connection *connection) {
    /* Drivers know it by the name of PostgreSQL's own routine. */
    return send_notice(connection, (struct notice){.severity = "ERROR",
                                                   .state = "0A000",
                                                   .message = "cached plan must not change result type",
                                                   .routine = "RevalidateCachedQuery"});
}

static const char *state_of(const struct error *err) {
    static const char *const by_cause[] = {
        [CAUSE_SYNTAX] = "42601",           [CAUSE_UNKNOWN_TABLE] = "42P01",   [CAUSE_UNKNOWN_COLUMN] = "42703",
        [CAUSE_UNKNOWN_FUNCTION] = "42883", [CAUSE_UNKNOWN_TYPE] = "42704",    [CAUSE_AMBIGUOUS_COLUMN] = "42702",
        [CAUSE_GROUPING] = "42803",         [CAUSE_BINDING] = "42000",         [CAUSE_CONVERSION] = "22P02",
        [CAUSE_OUT_OF_RANGE] = "22003",     [CAUSE_UNKNOWN_SETTING] = "42704", [CAUSE_WRITE] = "25006",
        [CAUSE_DATABASE_BROKEN] = "XX000"};
    static const struct {
        int code;
        const char *state;
    } by_code[] = {{EACCES, "42501"}, {ECANCELED, "57014"}, {ETIMEDOUT, "57014"}, {ENOMEM, "53200"}, {ENOSPC, "53100"},
                   {EFBIG, "54000"},  {ENOTSUP, "0A000"},   {ENOENT, "58P01"},    {ESTALE, "40001"}};
    for (size_t i = 0; err->cause != CAUSE_WRITE && i < COUNT_OF(by_code); i++)
        if (by_code[i].code == err->code)
            return by_code[i].state;
    if (err->cause != CAUSE_OTHER)
        return by_cause[err->cause];
    return err->code == EINVAL ? "22000" : "58030";
}

/* In characters from 1, in all that the client sent; 0 if it has none there. */
static size_t position_of(const struct error *err, const struct prepared *source) {
    const struct client_command *command = &source->command;
    if (!err->line || err->file[0] || (command->sql && !text_starts(source->text + command->offset, command->sql)))
        return 0;
    size_t offset = command->offset + error_offset_in(err, command->sql ? command->sql : source->text), position = 1;
    for (size_t i = 0; i < offset; i++)
        position += !utf8_is_continuation(source->text[i]);
    return position;
}

bool refuse_error(struct connection *connection, const struct error *err, const struct prepared *source) {
    struct notice notice = {.severity = "ERROR", .state = state_of(err), .message = err->message, .hint = err->hint};
    char position[24];
    double deadline = connection->client.cancel.deadline;
    size_t place = source ? position_of(err, source) : 0;
    snprintf(position, sizeof position, "%zu", place);
    notice.position = place ? position : NULL;
    if (err->code == ECANCELED)
        notice.message = clients_are_draining(connection->doorway->clients)
                             ? "canceling statement, since the server is stopping"
                             : "canceling statement due to user request";
    if (err->code == ETIMEDOUT && deadline > 0 && clock_seconds() >= deadline)
        notice = (struct notice){.severity = notice.severity,
                                 .state = notice.state,
                                 .message = "canceling statement due to statement timeout"};
    return send_notice(connection, notice);
}

void send_complete(struct connection *connection, const char *tag, ptrdiff_t rows) {
    struct buf *out = &connection->wire.out;
    size_t start = wire_begin(&connection->wire, 'C');
    buf_add(out, tag);
    if (rows >= 0)
        buf_printf(out, " %td", rows);
    buf_byte(out, '\0');
    wire_end(&connection->wire, start);
}
