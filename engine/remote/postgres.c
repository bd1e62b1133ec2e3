/* PostgreSQL through libpq, without blocking, so that a call can be cancelled. */
#include "base/clock.h"
#include "base/text.h"
#include "engine/remote/database.h"

#include <libpq-fe.h>
#include <poll.h>

#define CONNECT_SECONDS 10.0
enum { CANCEL_CHECK_MS = 50, MOST_DIGITS = 38, OID_NUMERIC = 1700, TYPMOD_OFFSET = 4 };

#define BEFORE_CHRIST                                                                                                  \
    "CASE WHEN suffix(" REMOTE_TEXT ", ' BC') THEN regexp_replace(" REMOTE_TEXT ", '^(\\S+)(.*) BC$', '\\1 (BC)\\2')"  \
    " ELSE " REMOTE_TEXT " END"
#define FROM_JSON "CAST(" REMOTE_TEXT " AS JSON)"

enum order { UNORDERED, AS_NUMBER, AS_TIME };

/* By their numbers in pg_type, which never change. Any other type is text. */
static const struct known_type {
    Oid oid;
    enum order order;
    const char *type;
    const char *function; /* that the server applies, or NULL */
    const char *conversion;
} known_types[] = {
    {16, UNORDERED, "BOOLEAN", NULL, NULL},
    {17, UNORDERED, "BLOB", NULL, "unhex(substr(" REMOTE_TEXT ", 3))"},
    {20, AS_NUMBER, "BIGINT", NULL, NULL},
    {21, AS_NUMBER, "SMALLINT", NULL, NULL},
    {23, AS_NUMBER, "INTEGER", NULL, NULL},
    {26, UNORDERED, "UINTEGER", NULL, NULL},
    {700, AS_NUMBER, "FLOAT", NULL, NULL},
    {701, AS_NUMBER, "DOUBLE", NULL, NULL},
    {790, UNORDERED, "DECIMAL(22,3)", "pg_catalog.numeric", NULL},
    {1042, UNORDERED, "VARCHAR", "pg_catalog.text", NULL},
    {1082, AS_TIME, "DATE", NULL, BEFORE_CHRIST},
    {1083, UNORDERED, "TIME", NULL, NULL},
    {1114, AS_TIME, "TIMESTAMP", NULL, BEFORE_CHRIST},
    {1184, AS_TIME, "TIMESTAMPTZ", NULL, BEFORE_CHRIST},
    {OID_NUMERIC, AS_NUMBER, "DOUBLE", NULL, NULL},
    {2950, UNORDERED, "UUID", NULL, NULL},
    {1000, UNORDERED, "BOOLEAN[]", "to_json", FROM_JSON},
    {1005, UNORDERED, "SMALLINT[]", "to_json", FROM_JSON},
    {1007, UNORDERED, "INTEGER[]", "to_json", FROM_JSON},
    {1016, UNORDERED, "BIGINT[]", "to_json", FROM_JSON},
    {1021, UNORDERED, "FLOAT[]", "to_json", FROM_JSON},
    {1022, UNORDERED, "DOUBLE[]", "to_json", FROM_JSON},
    {1009, UNORDERED, "VARCHAR[]", "to_json", FROM_JSON},
    {1015, UNORDERED, "VARCHAR[]", "to_json", FROM_JSON},
    {1182, UNORDERED, "DATE[]", "to_json", FROM_JSON},
    {2951, UNORDERED, "UUID[]", "to_json", FROM_JSON},
};

struct session {
    struct remote_call call;
    PGconn *connection;
};

/* libpq's words hold no password. Always false. */
static bool refuse(const struct session *session, const char *words) {
    error_set(session->call.err, EIO, "%s",
              text_join(session->call.arena, text_split(session->call.arena, words, " \t\n"), " "));
    return false;
}

/* `deadline` is on clock_seconds(), or 0. */
static bool await(const struct session *session, short event, double deadline) {
    struct pollfd socket = {.fd = PQsocket(session->connection), .events = event};
    while (cancel_allows(session->call.cancel, session->call.err)) {
        if (socket.fd < 0 || poll(&socket, 1, CANCEL_CHECK_MS) > 0)
            return true;
        if (deadline && clock_seconds() > deadline)
            return refuse(session, "the server does not answer");
    }
    return false;
}

/* The result is NULL after the last. The caller clears it. */
static bool next_result(const struct session *session, PGresult **result) {
    while (PQisBusy(session->connection)) {
        if (!await(session, POLLIN, 0))
            return false;
        if (!PQconsumeInput(session->connection))
            return refuse(session, PQerrorMessage(session->connection));
    }
    *result = PQgetResult(session->connection);
    const char *primary = PQresultErrorField(*result, PG_DIAG_MESSAGE_PRIMARY);
    if (!*result || PQresultStatus(*result) != PGRES_FATAL_ERROR)
        return true;
    refuse(session, primary ? primary : PQresultErrorMessage(*result));
    PQclear(*result);
    return false;
}

/* `take` gets a result for each row, and one without rows at the end of each statement. */
static bool run(const struct session *session, const char *sql, bool (*take)(void *context, const PGresult *result),
                void *context) {
    if (!PQsendQuery(session->connection, sql) || !PQsetSingleRowMode(session->connection))
        return refuse(session, PQerrorMessage(session->connection));
    for (PGresult *result = NULL; next_result(session, &result);) {
        if (!result)
            return true;
        bool ok = !take || take(context, result);
        PQclear(result);
        if (!ok)
            break;
    }
    return false;
}

static void disconnect(void *connection) {
    PQfinish(connection);
}

static void ignore_notice(void *context, const char *notice) {
}

static void *open_session(struct remote_call call, const struct connection_def *def) {
    const char *const keys[] = {"fallback_application_name", "dbname", "client_encoding", NULL}, *const values[] = {
                                                                                                     "cuboidfs",
                                                                                                     def->url, "UTF8",
                                                                                                     NULL};
    struct session *session = NEW(call.arena, struct session);
    *session = (struct session){.call = call, .connection = PQconnectStartParams(keys, values, true)};
    arena_defer(call.arena, disconnect, session->connection);
    PQsetNoticeProcessor(session->connection, ignore_notice, NULL);
    double deadline = clock_seconds() + CONNECT_SECONDS;
    for (PostgresPollingStatusType wanted = PGRES_POLLING_WRITING; wanted != PGRES_POLLING_OK;
         wanted = PQconnectPoll(session->connection))
        if (PQstatus(session->connection) == CONNECTION_BAD
                ? !refuse(session, PQerrorMessage(session->connection))
                : !await(session, wanted == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline))
            return NULL;
    /* Or a query that we give up would run on. Servers before 14 lack the setting. */
    return run(session,
               "SELECT set_config(name, '1000', false) FROM pg_catalog.pg_settings WHERE name = "
               "'client_connection_check_interval'",
               NULL, NULL) &&
                   run(session,
                       "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL datestyle = ISO; SET LOCAL "
                       "timezone = "
                       "'UTC';"
                       " SET LOCAL intervalstyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output "
                       "= hex;"
                       " SET LOCAL synchronize_seqscans = off",
                       NULL, NULL)
               ? session
               : NULL;
}

/* A numeric's modifier has its digits in the high half, and its scale in the low 11 bits, which may be negative. */
static const char *decimal_type(struct arena *arena, int modifier) {
    int digits = (modifier - TYPMOD_OFFSET) >> 16, scale = (((modifier - TYPMOD_OFFSET) & 0x7ff) ^ 0x400) - 0x400;
    digits = scale < 0 ? digits - scale : MAX(digits, scale);
    return modifier < 0 || digits > MOST_DIGITS ? NULL : arena_printf(arena, "DECIMAL(%d,%d)", digits, MAX(scale, 0));
}

static struct remote_column column_of(struct arena *arena, const PGresult *result, int i) {
    struct known_type known = {.type = "VARCHAR"};
    for (size_t n = 0; n < COUNT_OF(known_types); n++)
        known = known_types[n].oid == PQftype(result, i) ? known_types[n] : known;
    const char *name = database_name(arena, PQfname(result, i)),
               *decimal = known.oid == OID_NUMERIC ? decimal_type(arena, PQfmod(result, i)) : NULL,
               *position = known.order == AS_TIME ? CONCAT(arena, "date_part('epoch', ", name, ")") : name;
    return (struct remote_column){.name = arena_text(arena, PQfname(result, i)),
                                  .type = decimal ? decimal : known.type,
                                  .text = known.function ? CONCAT(arena, known.function, "(", name, ")") : name,
                                  .conversion = known.conversion,
                                  .position = known.order ? position : NULL,
                                  .is_rounded = known.oid == OID_NUMERIC && !decimal};
}

struct description {
    struct arena *arena;
    struct remote_table *table;
    Oid oid;
};

static bool take_columns(void *context, const PGresult *result) {
    struct description *description = context;
    for (int i = 0; i < PQnfields(result); i++)
        PUSH(description->arena, description->table->columns, column_of(description->arena, result, i));
    description->oid = PQftable(result, 0);
    return true;
}

static bool take_key(void *context, const PGresult *result) {
    struct remote_table *table = context;
    EACH (column, table->columns)
        if (PQntuples(result) && text_equal(column->name, PQgetvalue(result, 0, 0)))
            table->key = column;
    return true;
}

/* It must come before the snapshot, in which a table that is truncated meanwhile would be empty. Materialized views and
 * foreign tables refuse it. Any other cause of a failure shows again when the table is read. */
static bool lock_table(const struct session *session, const char *from) {
    PGresult *end;
    return run(session, CONCAT(session->call.arena, "SAVEPOINT unlocked; LOCK TABLE ", from, " IN ACCESS SHARE MODE"),
               NULL, NULL) ||
           (next_result(session, &end) && run(session, "ROLLBACK TO unlocked", NULL, NULL));
}

static bool describe(void *context, const char *name, struct remote_table *table) {
    const struct session *session = context;
    struct description description = {.arena = session->call.arena, .table = table};
    *table = (struct remote_table){.from = database_table_name(description.arena, name, 2)};
    return lock_table(session, table->from) &&
           run(session, CONCAT(description.arena, "SELECT * FROM ", table->from, " LIMIT 0"), take_columns,
               &description) &&
           run(session,
               arena_printf(
                   description.arena,
                   "SELECT attname FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute ON attrelid = indrelid"
                   " AND attnum = indkey[0] WHERE indrelid = %u AND indisprimary AND atttypid IN (20, 21, 23)",
                   description.oid),
               take_key, table);
}

struct rows {
    struct arena *arena;
    struct row_taker taker;
    const char **cells;
};

static bool take_row(void *context, const PGresult *result) {
    struct rows *rows = context;
    if (!PQntuples(result))
        return true;
    rows->cells = rows->cells ? rows->cells : NEW_ARRAY(rows->arena, const char *, (size_t)PQnfields(result));
    for (int i = 0; i < PQnfields(result); i++)
        rows->cells[i] = PQgetisnull(result, 0, i) ? NULL : PQgetvalue(result, 0, i);
    return rows->taker.take(rows->taker.context, rows->cells, (size_t)PQnfields(result));
}

static bool query(void *context, const char *sql, struct row_taker taker) {
    const struct session *session = context;
    return run(session, sql, take_row, &(struct rows){.arena = session->call.arena, .taker = taker});
}

static const char *hash(struct arena *arena, const char *values) {
    return CONCAT(arena, "hashtext(CAST(ROW(", values, ") AS text) COLLATE \"C\")");
}

const struct database_driver postgres_driver = {
    .connect = open_session, .describe = describe, .query = query, .hash = hash};
