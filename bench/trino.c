/* Trino as a peer, over its HTTP protocol. scripts/with-trino starts it. */
#include "bench/ssb.h"

#include "base/document.h"

#include <string.h>

enum { PEER_ROUNDS = 3 };

static void add_rows(struct buf *csv, json_t *page) {
    size_t i, column;
    json_t *row, *cell;
    json_array_foreach (json_object_get(page, "data"), i, row) {
        json_array_foreach (row, column, cell) {
            buf_add(csv, column ? "," : "");
            if (json_is_string(cell))
                buf_add(csv, json_string_value(cell));
            else if (!json_is_null(cell))
                json_append(csv, cell, JSON_ENCODE_ANY);
        }
        buf_add(csv, "\n");
    }
}

/* The time is Trino's own count, so that starting curl for each page is not held against it. */
static struct asked trino_ask(const char *address, const char *sql) {
    static const char curl[] =
        "curl -sSf --noproxy '*' -H 'X-Trino-User: bench' -H 'X-Trino-Catalog: hive' -H 'X-Trino-Schema: ssb'";
    struct buf csv = {.arena = scratch};
    put(WORK_FOLDER "/trino.sql", sql);
    for (const char *reply = sh("%s --data-binary '@" WORK_FOLDER "/trino.sql' %s/v1/statement", curl, address);;) {
        json_t *page = json_in_arena(scratch, json_loads(reply, 0, NULL));
        const char *next = json_string_value(json_object_get(page, "nextUri"));
        if (json_object_get(page, "error"))
            stop("Trino: %s", json_string_value(json_object_get(json_object_get(page, "error"), "message")));
        add_rows(&csv, page);
        if (!next)
            return (struct asked){
                .csv = buf_text(&csv),
                .seconds =
                    json_number_value(json_object_get(json_object_get(page, "stats"), "elapsedTimeMillis")) / 1000};
        reply = sh("%s '%s'", curl, next);
    }
}

/* A table is a folder to Trino, so the files are linked into one each. */
static void declare_tables(const char *address, const char *workspace) {
    struct db *peer = peer_open();
    trino_ask(address, "CREATE SCHEMA hive.ssb");
    for (size_t i = 0; i < COUNT_OF(ssb_tables); i++) {
        const char *table = ssb_tables[i], *folder = text(WORK_FOLDER "/trino/tables/%s", table),
                   *files = ssb_table_files(workspace, table);
        sh("mkdir -p '%s'; n=0; for f in %s; do n=$((n + 1)); ln -f \"$f\" \"%s/$n.parquet\"; done", folder, files,
           folder);
        const char *listed =
            peer_ask(peer, text("SELECT column_name || ' ' || column_type FROM (DESCRIBE FROM '%s/*.parquet')", folder))
                .csv;
        trino_ask(address, text("CREATE TABLE %s(%s) WITH (format = 'PARQUET', external_location = 'file://%s')", table,
                                text_join(scratch, text_split(scratch, strchr(listed, '\n'), "\n"), ", "), folder));
        trino_ask(address, text("ANALYZE %s", table));
    }
    db_close(peer);
}

void bench_trino(double scale, const char *address) {
    const char *workspace = ssb_workspace(scale);
    strings names = ssb_query_names();
    samples trino = {0}, hits = {0}, pushed = {0};
    declare_tables(address, workspace);
    sh("'" PROGRAM "' build '%s'", workspace); /* after the links, which count as changes */
    EACH (name, names)                         /* a whole pass warms its JVM */
        trino_ask(address, ssb_query(*name, 0));
    mount_workspace(workspace);
    printf("ms          Trino  pushdown     mount\n");
    EACH (name, names) {
        samples own = {0}, ours = {0};
        for (size_t round = 0; round < PEER_ROUNDS; round++) {
            struct asked wanted = trino_ask(address, ssb_query(*name, round)),
                         got = ask(STAR "/q", text("/*+ no_index */ %s", ssb_query(*name, round)));
            check_same_lines(*name, strchr(ask(STAR "/q", ssb_query(*name, round)).csv, '\n'), wanted.csv);
            PUSH(scratch, own, wanted.seconds);
            PUSH(scratch, ours, got.seconds);
        }
        double in_engine, hit = ssb_time_hits(*name, &in_engine);
        PUSH(scratch, trino, percentile(own, 0.5));
        PUSH(scratch, pushed, percentile(ours, 0.5));
        PUSH(scratch, hits, hit);
        printf("%-7s %9.0f %9.1f %9.3f\n", *name, percentile(own, 0.5) * 1e3, percentile(ours, 0.5) * 1e3, hit * 1e3);
    }
    printf("Geometric means: Trino %.0f ms; hits %.0fx; pushdown %.1fx\n", geometric_mean(trino) * 1e3,
           geometric_mean(trino) / geometric_mean(hits), geometric_mean(trino) / geometric_mean(pushed));
    unmount_workspace();
}

/* Trino writes a folder of files for each table, and DuckDB makes one file of it. */
void bench_generate_tpcds(double scale, const char *address) {
    const char *folder = tpcds_folder(scale);
    struct db *peer = peer_open();
    trino_ask(address, "CREATE SCHEMA hive.ssb");
    sh("rm -rf '%s.new' && mkdir -p '%s.new'", folder, folder);
    strings tables = text_split(scratch, trino_ask(address, text("SHOW TABLES FROM tpcds.sf%g", scale)).csv, "\n");
    EACH (table, tables) {
        if (text_equal(*table, "dbgen_version"))
            continue;
        trino_ask(address,
                  text("CREATE TABLE %s WITH (format = 'PARQUET') AS TABLE tpcds.sf%g.%s", *table, scale, *table));
        peer_run(peer,
                 text("COPY (FROM read_parquet('" WORK_FOLDER "/trino/meta/ssb/%s/[0-9]*')) TO '%s.new/%s.parquet'",
                      *table, folder, *table));
    }
    sh("mv '%s.new' '%s'", folder, folder);
    db_close(peer);
}
