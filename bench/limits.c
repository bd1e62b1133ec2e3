/* Wide values, large cuboids and many projects, each within its memory. */
#include "bench/bench.h"

#define QUERY MOUNTPOINT "/p/m/q"
enum { ROUNDS = 5 };

struct project_text {
    const char *rows, *model, *dimensions;
};

static void make_project(struct db *peer, const char *folder, struct project_text project) {
    sh("rm -rf '%s'; mkdir -p '%s/m'", folder, folder);
    peer_run(peer, text("COPY (%s) TO '%s/t.parquet'; CREATE OR REPLACE VIEW t AS FROM '%s/t.parquet'", project.rows,
                        folder, folder));
    put(text("%s/project.json", folder), "{\"tables\": {\"t\": {\"path\": \"t.parquet\"}}}");
    put(text("%s/m/model.json", folder),
        text("{\"fact\": \"t\", \"dimensions\": %s, \"measures\": %s}", project.dimensions, project.model));
    put(text("%s/m/indexes.json", folder), text("{\"indexes\": {\"all\": {\"dimensions\": %s}}}", project.dimensions));
}

/* The query ends in a comparison that lacks its constant. */
static void time_project(const char *title, struct project_text project, const char *options, const char *query,
                         const char *ending) {
    const char *workspace = WORK_FOLDER "/limits";
    struct db *peer = peer_open();
    make_project(peer, text("%s/p", workspace), project);
    struct measured build = build_anew(workspace, options);
    samples ours = {0}, theirs = {0};
    mount_workspace_with(workspace, options);
    double first = ask(QUERY, text("/*+ no_cache require_index */ %s -1 %s", query, ending)).seconds;
    for (int round = 0; round < ROUNDS; round++) {
        const char *sql = text("/*+ no_cache require_index */ %s %d %s", query, round, ending);
        struct asked wanted = peer_ask(peer, sql), got = ask(QUERY, sql);
        check_same_lines(title, got.csv, wanted.csv);
        PUSH(scratch, ours, got.seconds);
        PUSH(scratch, theirs, wanted.seconds);
    }
    db_close(peer);
    printf("%s, %s: built in %.1f s, peak %.0f MB; first asked %.0f ms, then %.1f ms: %.0fx DuckDB (%.0f ms); ", title,
           options, build.seconds, build.peak_mb, first * 1e3, percentile(ours, 0.5) * 1e3,
           percentile(theirs, 0.5) / percentile(ours, 0.5), percentile(theirs, 0.5) * 1e3);
    printf("the daemon's peak %.0f MB\n", unmount_workspace());
}

static void time_many_projects(int count) {
    const char *workspace = WORK_FOLDER "/projects";
    struct db *peer = peer_open();
    for (int i = 0; i < count; i++)
        make_project(peer, text("%s/p%d", workspace, i),
                     (struct project_text){.rows = "SELECT i % 9 AS a, i AS v FROM range(1000) r(i)",
                                           .model = "{\"v\": \"sum(v)\"}",
                                           .dimensions = "[\"a\"]"});
    const char *sql = "/*+ require_index */ SELECT a, sum(v) AS v FROM t GROUP BY a", *wanted = peer_ask(peer, sql).csv;
    db_close(peer);
    struct measured build = build_anew(workspace, "memory=256M");
    mount_workspace_with(workspace, "memory=256M");
    for (int i = 0; i < count; i++)
        check_same_lines("a small project", ask(text(MOUNTPOINT "/p%d/m/q", i), sql).csv, wanted);
    printf("%d projects, memory=256M: built in %.1f s, peak %.0f MB; the daemon's peak %.0f MB\n", count, build.seconds,
           build.peak_mb, unmount_workspace());
}

void bench_limits(double scale) {
    time_project(
        "Distinct UUIDs",
        (struct project_text){
            .rows = text("SELECT i %% 100 AS a, md5(i::VARCHAR)::UUID AS id FROM range(%.0f) r(i)", scale * 1e6),
            .model = "{\"ids\": \"count(DISTINCT id)\"}",
            .dimensions = "[\"a\"]"},
        "memory=1G", "SELECT count(DISTINCT id) AS n FROM t WHERE a <>", "");
    time_project("A cuboid as long as its source",
                 (struct project_text){.rows = text("SELECT i // 10000 AS a, i // 100 %% 100 AS b, i %% 100 AS c, "
                                                    "hash(i) %% 1000 AS v FROM range(%.0f) r(i)",
                                                    scale * 1e6),
                                       .model = "{\"v\": \"sum(v)\"}",
                                       .dimensions = "[\"a\", \"b\", \"c\"]"},
                 "memory=4G", "SELECT b, sum(v) AS v FROM t WHERE c <>", "GROUP BY b");
    time_many_projects(100);
}
