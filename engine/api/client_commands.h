/* What a PostgreSQL client sends as SQL: queries, and commands on its own session. Their texts live in the arena. */
#pragma once

#include "base/error.h"

enum client_command_kind {
    COMMAND_QUERY, /* or anything that the engine is left to refuse */
    COMMAND_BEGIN,
    COMMAND_COMMIT,
    COMMAND_ROLLBACK,
    COMMAND_SAVEPOINT,
    COMMAND_RELEASE,
    COMMAND_ROLLBACK_TO,
    COMMAND_SET,
    COMMAND_SHOW,
    COMMAND_DISCARD,
    COMMAND_DEALLOCATE,
    COMMAND_DECLARE,
    COMMAND_FETCH,
    COMMAND_MOVE,
    COMMAND_CLOSE,
    COMMAND_COPY,
    COMMAND_IDLE, /* it has nothing to do here */
    COMMAND_REFUSED,
};

enum cursor_move { MOVE_BY_ROWS, MOVE_RELATIVE, MOVE_ABSOLUTE }; /* the first passes each row on its way */

struct copy_options {
    enum { COPY_TEXT, COPY_CSV, COPY_BINARY } format;
    bool has_header;
    char delimiter;
    const char *null;
};

/* A call of set_config(), whose arguments are constants or parameters. */
struct setting_call {
    struct setting_argument {
        const char *value, *parameter;
    } name, value, is_local;
};

struct client_command {
    enum client_command_kind kind;
    const char *tag;                        /* with which it completes; a constant */
    const char *sql;                        /* of a query, also within DECLARE or COPY */
    size_t offset;                          /* of that in the client's text, in bytes */
    VEC(struct setting_call) setting_calls; /* among a query's items */
    const char *name;                       /* of a savepoint, setting, statement or cursor; NULL for ALL */
    const char *value; /* of a setting, or NULL for its default; of BEGIN, the isolation level, if it names one */
    bool is_local, is_held, chains;
    enum cursor_move move;
    int64_t count;
    struct copy_options copy;
    const struct error *refusal;
};

struct client_commands *client_commands_read(struct arena *arena, const char *text);
bool client_commands_next(struct client_commands *commands, struct client_command *command); /* false after the last */
strings client_names_read(struct arena *arena, const char *list); /* a, "B c", as a search path has them */
