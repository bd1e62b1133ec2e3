/* One client, from its first byte to its last. Private to this folder. One thread at a time serves it.
 * A function here that is false has told the client why. */
#pragma once

#include "base/map.h"
#include "engine/api/client_commands.h"
#include "server/postgres/messages.h"
#include "server/postgres/settings.h"
#include "server/postgres/values.h"
#include "server/postgres/wire.h"

enum transaction { TRANSACTION_NONE = 'I', TRANSACTION_OPEN = 'T', TRANSACTION_FAILED = 'E' };

struct savepoint {
    char *name; /* on the heap */
    struct settings_set *settings, *at_commit;
    uint64_t portals_made;
};

struct connection {
    struct client client;
    const struct doorway *doorway;
    void *door; /* the listener's own */
    struct wire wire;
    struct arena *arena;
    bool is_one_too_many;

    struct account account;
    uint64_t logins_version;       /* at which the account was last found unchanged */
    const struct session *session; /* NULL until it has logged in */

    struct postgres_connection state; /* from the first of these, for the engine */
    struct settings_set *settings, *at_commit, *at_rollback, *at_reset, *reported;
    enum transaction transaction;
    VEC(struct savepoint) savepoints;
    uint64_t portals_made, portals_before_transaction;

    struct map statements, portals; /* by name */
    size_t statement_bytes;
    bool skips_to_sync;
};

/* A prepared statement. Its arena is shared with its portals. */
struct prepared {
    struct arena *arena;
    const char *name, *text;
    size_t bytes; /* that it counts for */
    bool is_empty;
    struct client_command command;
    const struct statement *statement; /* of the command's query, or NULL */
    struct slot {
        const char *name; /* NULL if the SQL does not use it */
        uint32_t given_oid;
        struct postgres_column column; /* it has no type until one is known */
    } * slots;                         /* for its parameters */
    size_t slot_count;
    bool is_inferred;
    columns described; /* as the client was told, if it has asked */
};

/* A statement with its values, and how far its rows have been read. A cursor is one too. */
struct portal {
    struct arena *arena;
    const char *name;
    uint64_t serial; /* how many the connection had made before it */
    const struct prepared *prepared;
    parameter_list parameters;
    formats result_formats;
    bool is_cursor, is_described, has_run;
    bool is_read_whole;         /* at once, so its first rows may be sent while it runs */
    bool is_stuck;              /* on such a row, which its reader has passed */
    size_t sent_early;          /* and not yet counted */
    struct answer *answer;      /* once it is known */
    struct result_reader *rows; /* at `position` */
    size_t position; /* of the last row given: 0 before the first, and one more than their count after the last */
};

/* connection.c. The second is true when the client is only idle, and false when it is over. */
struct connection *connection_new(const struct doorway *doorway, int socket);
bool connection_serve(struct connection *connection);
void connection_free(struct connection *connection); /* it closes the socket */
void send_ready(struct connection *connection);

/* login.c */
bool log_in(struct connection *connection);
bool login_still_holds(struct connection *connection);

/* notices.c. All but the warning are false. `source` is the statement within which an error has its place, or NULL. */
bool refuse(struct connection *connection, const char *state, const char *format, ...) PRINTF_LIKE(3, 4);
bool refuse_for_good(struct connection *connection, const char *state, const char *format, ...) PRINTF_LIKE(3, 4);
bool refuse_error(struct connection *connection, const struct error *err, const struct prepared *source);
bool refuse_stale(struct connection *connection); /* so that the driver prepares it again */
void warn(struct connection *connection, const char *state, const char *format, ...) PRINTF_LIKE(3, 4);
void send_complete(struct connection *connection, const char *tag, ptrdiff_t rows); /* -1 for no count */

/* statements.c */
struct prepared *prepared_new(struct connection *connection, struct arena *arena, const char *text,
                              struct client_command command);
bool on_parse(struct connection *connection, const struct message *message);
bool on_describe_statement(struct connection *connection, const char *name);
bool on_bind(struct connection *connection, const struct message *message);
bool statement_close(struct connection *connection, const char *name); /* false in silence if there is none */
void statements_close_all(struct connection *connection);

/* portals.c */
struct portal *portal_new(const struct prepared *prepared, const char *name);
bool portal_keep(struct connection *connection, struct portal *portal); /* it takes it over, even if it fails */
struct portal *portal_find(struct connection *connection, const char *name);
void portal_close(struct connection *connection, const char *name);
void portals_close_from(struct connection *connection, uint64_t serial);
void portals_close_unheld(struct connection *connection);
struct execution execution_for(struct connection *connection, parameter_list parameters);
bool portal_describe(struct connection *connection, struct portal *portal, bool tells_no_data);
bool portal_execute(struct connection *connection, struct portal *portal, size_t most_rows);

/* rows.c. The second sends rows from the portal's position, as `asker` wants them, and counts them. */
void send_description(struct connection *connection, columns list, formats result_formats, bool has_modifiers);
bool send_rows(struct connection *connection, struct portal *portal, const struct portal *asker, size_t most_rows,
               size_t *count);
/* While the portal's query runs. It sends only what needs no waiting, and leaves a value that does not fit for later.
 */
void send_early_rows(struct connection *connection, struct portal *portal, const struct row_header *header);
bool send_copy(struct connection *connection, struct portal *portal, size_t *count);

/* session_commands.c */
bool may_run(struct connection *connection, const struct prepared *prepared); /* in a transaction that has failed */
bool run_session_command(struct connection *connection, const struct client_command *command);
bool obey_setting_calls(struct connection *connection, const struct portal *portal);
struct answer *show_setting(struct connection *connection, const char *name);    /* or NULL */
void use_settings(struct connection *connection, struct settings_set *settings); /* it takes over the reference */
void report_settings(struct connection *connection);
void end_transaction(struct connection *connection, bool is_committed);
