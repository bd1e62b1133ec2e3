/* PostgreSQL's protocol, against a real PostgreSQL at POSTGRES_URL and DuckDB in the same run. */
#include "bench/ssb.h"

#include "engine/sql/token.h"

#include <libpq-fe.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define PASSWORD "bench"
enum {
    ROUNDS = 25,
    REPEATS = 20,
    STREAM_ROUNDS = 9,
    MILLION = 1000000,
    CLIENTS = 100,
    LOAD_SECONDS = 10,
    IDLE_CONNECTIONS = 1000
};

static PGconn *connect_to(const char *url) {
    PGconn *connection = PQconnectdb(url);
    if (PQstatus(connection) != CONNECTION_OK)
        stop("%s", PQerrorMessage(connection));
    return connection;
}

static PGresult *checked(PGresult *result) {
    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        stop("%s", PQresultErrorMessage(result));
    return result;
}

/* The query with a parameter for each constant after its WHERE: $1 and so on, or with a prefix, pgbench's :PREFIX1. */
static const char *with_parameters(const char *sql, const char *prefix, strings *values) {
    struct tokens tokens = tokenize(scratch, sql);
    struct buf out = {.arena = scratch};
    const char *copied = sql;
    bool is_past_where = false;
    *values = (strings){0};
    EACH (token, tokens.list) {
        is_past_where |= token_is_word(token, "where");
        if (!is_past_where || (token->kind != TOKEN_STRING && token->kind != TOKEN_NUMBER))
            continue;
        PUSH(scratch, *values, token_value(scratch, token));
        buf_printf(&out, "%.*s%s%s%zu", (int)(token->start - copied), copied, prefix ? ":" : "$", prefix ? prefix : "",
                   values->len);
        copied = token->start + token->length;
    }
    return text("/*+ require_index */ %s%s", buf_text(&out), copied);
}

static const char *csv_of(PGresult *result) {
    struct buf csv = {.arena = scratch};
    for (int row = -1; row < PQntuples(result); row++)
        for (int i = 0; i < PQnfields(result); i++)
            buf_printf(&csv, "%s%c", row < 0 ? PQfname(result, i) : PQgetvalue(result, row, i),
                       i + 1 < PQnfields(result) ? ',' : '\n');
    PQclear(result);
    return buf_text(&csv);
}

static PGresult *execute(PGconn *connection, const char *name, strings values) {
    return checked(PQexecPrepared(connection, name, (int)values.len, values.at, NULL, NULL, 0));
}

static void time_executions(PGconn *connection, const char *name, strings values, samples *seconds) {
    for (size_t i = 0; i < REPEATS; i++) {
        double began = clock_seconds();
        PQclear(execute(connection, name, values));
        PUSH(scratch, *seconds, clock_seconds() - began);
    }
}

/* Gives DuckDB's mean time. */
static double time_hits(const char *workspace, PGconn *ours, PGconn *postgres) {
    strings names = ssb_query_names(), values;
    struct db *peer = ssb_peer(workspace, "VIEW");
    samples hits = {0}, ones = {0};
    double mean = 0;
    PQclear(checked(PQprepare(postgres, "one", "SELECT 1", 0, NULL)));
    printf("ms         DuckDB  prepared      rows\n");
    EACH (name, names) {
        samples own = {0}, theirs = {0};
        PQclear(checked(PQprepare(ours, *name, with_parameters(ssb_query(*name, 0), NULL, &values), 0, NULL)));
        for (size_t round = 0; round < ROUNDS; round++) {
            with_parameters(ssb_query(*name, round), NULL, &values);
            time_executions(ours, *name, values, &own);
            time_executions(postgres, "one", (strings){0}, &ones);
        }
        const char *got = csv_of(execute(ours, *name, values));
        for (size_t i = 0; i < 3; i++) {
            struct asked wanted = peer_ask(peer, ssb_query(*name, ROUNDS - 1));
            check_same_lines(*name, got, wanted.csv);
            PUSH(scratch, theirs, wanted.seconds);
        }
        PUSH(scratch, hits, percentile(own, 0.5));
        mean += percentile(theirs, 0.5) / (double)names.len;
        printf("%-7s %9.1f %9.3f %9zu\n", *name, percentile(theirs, 0.5) * 1e3, percentile(own, 0.5) * 1e3,
               text_split(scratch, got, "\n").len - 1);
    }
    db_close(peer);
    printf("A prepared hit: %.3f ms by geometric mean, %.1f times PostgreSQL's SELECT 1 (%.3f ms)\n",
           geometric_mean(hits) * 1e3, geometric_mean(hits) / percentile(ones, 0.5), percentile(ones, 0.5) * 1e3);
    return mean;
}

static void time_load(const char *url, double peer_seconds) {
    strings names = ssb_query_names(), values;
    struct buf options = {.arena = scratch};
    for (size_t n = 0; n < names.len; n++) {
        const char *prefix = text("q%zu_", n), *script = text(WORK_FOLDER "/pgbench-%zu.sql", n);
        put(script, text("%s ;\n", with_parameters(ssb_query(names.at[n], 0), prefix,
                                                   &values))); /* pgbench misreads a variable at the very end */
        buf_printf(&options, " -f '%s'", script);
        for (size_t i = 0; i < values.len; i++)
            buf_printf(&options, " -D '%s%zu=%s'", prefix, i + 1, values.at[i]);
    }
    const char *report =
                   sh("pgbench -n -M prepared -c %d -T %d %s '%s'", CLIENTS, LOAD_SECONDS, buf_text(&options), url),
               *line = strstr(report, "\ntps = ");
    double rate = line ? strtod(line + strlen("\ntps = "), NULL) : 0;
    printf("pgbench, %d clients: %.0f queries/s, %.0fx DuckDB's rate\n", CLIENTS, rate, rate * peer_seconds);
}

static double time_rows(PGconn *connection, const char *sql, int rows) {
    double began = clock_seconds();
    PGresult *result = checked(PQexec(connection, sql));
    double seconds = clock_seconds() - began;
    if (PQntuples(result) != rows)
        stop("%s gave %d rows", sql, PQntuples(result));
    PQclear(result);
    return seconds;
}

static double growth_for_rows(PGconn *ours, int millions) {
    double before = daemon_reset_peak();
    time_rows(ours, text("/*+ no_cache */ SELECT million.* FROM million, range(%d)", millions), millions * MILLION);
    return daemon_memory_mb("VmHWM:") - before;
}

static void make_million(const char *workspace) {
    struct db *peer = ssb_peer(workspace, "VIEW");
    sh("mkdir -p '%s/million'", workspace);
    peer_run(peer, text("COPY (SELECT lo_orderkey, lo_custkey, lo_orderdate, lo_quantity, lo_revenue, lo_shipmode FROM "
                        "lineorder LIMIT %d) TO '%s/million/rows.parquet'",
                        MILLION, workspace));
    put(text("%s/million/project.json", workspace), "{\"tables\": {\"million\": {\"path\": \"rows.parquet\"}}}");
    db_close(peer);
}

static void time_streams(const char *url, PGconn *postgres) {
    PGconn *ours = connect_to(url);
    samples own = {0}, theirs = {0};
    PQclear(checked(PQexec(postgres, "CREATE TABLE million(lo_orderkey bigint, lo_custkey int, lo_orderdate int, "
                                     "lo_quantity int, lo_revenue int, lo_shipmode text)")));
    sh("psql -X '%s' -c 'COPY million TO STDOUT' | psql -X \"$POSTGRES_URL\" -c 'COPY million FROM STDIN' -c 'VACUUM "
       "ANALYZE' -c CHECKPOINT",
       url);
    for (size_t round = 0; round < STREAM_ROUNDS; round++) {
        PUSH(scratch, own, time_rows(ours, "/*+ no_cache */ TABLE million", MILLION));
        PUSH(scratch, theirs, time_rows(postgres, "TABLE million", MILLION));
    }
    printf("A million rows: %.0f ms, %.2f times PostgreSQL's %.0f ms\n", percentile(own, 0.5) * 1e3,
           percentile(own, 0.5) / percentile(theirs, 0.5), percentile(theirs, 0.5) * 1e3);
    printf("  the daemon's memory grows by %.0f MB for them", growth_for_rows(ours, 1));
    printf(", and by %.0f MB for ten million\n", growth_for_rows(ours, 10));
    PQfinish(ours);
}

static void weigh_idle(const char *url) {
    static PGconn *connections[IDLE_CONNECTIONS];
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    sh("psql -X '%s' -c 'SELECT count(*) FROM dates'", url); /* it opens the project */
    double before = 0;
    for (double now; (now = daemon_memory_mb("VmRSS:")) > before + 1; clock_sleep(3)) /* it warms what was last asked */
        before = now;
    for (size_t i = 0; i < IDLE_CONNECTIONS; i++)
        PQclear(checked(PQexec(connections[i] = connect_to(url), text("SELECT count(*) + %zu FROM dates", i))));
    clock_sleep(3);
    printf("%d idle connections, each after a query: %.0f MB\n", IDLE_CONNECTIONS, daemon_memory_mb("VmRSS:") - before);
    for (size_t i = 0; i < IDLE_CONNECTIONS; i++)
        PQfinish(connections[i]);
}

static const char *url_of(const char *address, const char *project) {
    return text("postgresql://bench:" PASSWORD "@%s/%s", address, project);
}

/* Each part has a daemon of its own, so that no memory is at hand from before. */
void bench_server(double scale) {
    const char *workspace = ssb_workspace(scale), *peer_url = getenv("POSTGRES_URL");
    if (!peer_url || scale < 0.2)
        stop("run this through scripts/with-postgres, at a scale of 0.2 or more");
    make_million(workspace);
    sh("'" PROGRAM "' build '%s/ssb' && echo " PASSWORD " | '" PROGRAM "' user add '%s' bench", workspace, workspace);
    const char *url = url_of(serve_workspace(workspace), "ssb");
    PGconn *ours = connect_to(url), *postgres = connect_to(peer_url);
    time_load(url, time_hits(workspace, ours, postgres));
    PQfinish(ours);
    unmount_workspace();
    time_streams(url_of(serve_workspace(workspace), "million"), postgres);
    PQfinish(postgres);
    unmount_workspace();
    weigh_idle(url_of(serve_workspace(workspace), "ssb"));
    unmount_workspace();
}
