/* How costs grow with rows, segments, files and indexes. */
#include "bench/bench.h"

#define DAILY MOUNTPOINT "/daily/m/q"
enum { ROUNDS = 25 };

const char *daily_workspace(int files, int rows_in_a_file, const char *every) {
    const char *workspace = text(WORK_FOLDER "/daily-%d-%s", files, every);
    sh("rm -rf '%s'; mkdir -p '%s/daily/m'", workspace, workspace);
    struct db *peer = peer_open();
    peer_run(peer, text("COPY (SELECT i // %d AS n, DATE '2000-01-01' + n::INTEGER AS day, i %% 20 AS a, i %% 7 AS b, "
                        "i %% 100 AS v FROM range(%d) r(i))"
                        " TO '%s/daily/data' (FORMAT parquet, PARTITION_BY n)",
                        rows_in_a_file, files * rows_in_a_file, workspace));
    db_close(peer);
    put(text("%s/daily/project.json", workspace), "{\"tables\": {\"t\": {\"path\": \"data/*/*.parquet\"}}}");
    put(text("%s/daily/m/model.json", workspace),
        text("{\"fact\": \"t\", \"dimensions\": [\"day\", \"a\", \"b\"], \"measures\": {\"v\": \"sum(v)\"},"
             " \"refresh\": \"manual\", \"segments\": {\"column\": \"day\", \"every\": \"%s\"}}",
             every));
    put(text("%s/daily/m/indexes.json", workspace),
        "{\"indexes\": {\"a\": {\"dimensions\": [\"day\", \"a\"]}, \"b\": {\"dimensions\": [\"b\"]}}}");
    return workspace;
}

static double time_hits(void) {
    samples times = {0};
    for (int round = 0; round < ROUNDS; round++)
        PUSH(scratch, times,
             ask(DAILY, text("/*+ no_cache require_index */ SELECT b, sum(v) FROM t WHERE b <> %d GROUP BY b", round))
                 .seconds);
    return percentile(times, 0.5);
}

void bench_files(int files) {
    const char *workspace = daily_workspace(files, 100, "year");
    build_anew(workspace, "log=warning");
    mount_workspace(workspace);
    double hit = time_hits();
    put(text("%s/daily/data/unrelated", workspace), "");
    double looked = ask(DAILY, "/*+ no_cache */ SELECT b, sum(v) FROM t WHERE b <> 0 GROUP BY b").seconds;
    sh("cd '%s/daily/data/n=0' && cp data_0.parquet late.parquet", workspace);
    printf("%d source files: a hit %.2f ms; after an unrelated change %.0f ms; the first answer after a new file "
           "%.0f ms\n",
           files, hit * 1e3, looked * 1e3, ask(DAILY, "SELECT b, sum(v) FROM t GROUP BY b").seconds * 1e3);
    unmount_workspace();
}

static void time_planning(int indexes) {
    const char *workspace = daily_workspace(1, 10000, "year");
    struct buf computed = {.arena = scratch}, names = computed, defined = computed;
    for (int i = 0; i < 100; i++) {
        buf_printf(&computed, "%s\"d%d\": \"v // %d\"", i ? "," : "", i, i + 1);
        buf_printf(&names, "%s\"d%d\"", i ? "," : "", i);
    }
    for (int i = 0; i < indexes; i++)
        buf_printf(&defined, "%s\"i%d\": {\"dimensions\": [\"d%d\", \"d%d\"]}", i ? "," : "", i, i % 100,
                   (i % 100 + 1 + i / 100) % 100);
    put(text("%s/daily/m/model.json", workspace),
        text("{\"fact\": \"t\", \"computed\": {%s}, \"dimensions\": [%s]}", computed.bytes, names.bytes));
    put(text("%s/daily/m/indexes.json", workspace), text("{\"indexes\": {%s}}", defined.bytes));
    build_anew(workspace, "log=warning");
    mount_workspace(workspace);
    samples times = {0};
    for (int round = 0; round < ROUNDS; round++) {
        ask(DAILY,
            text("/*+ require_index */ SELECT v // 2 AS shape%d, count(*) FROM t WHERE v // 3 > 1 GROUP BY 1", round));
        PUSH(scratch, times, engine_seconds(DAILY, "plan"));
    }
    printf("Planning among %d indexes: %.2f ms\n", indexes, percentile(times, 0.5) * 1e3);
    unmount_workspace();
}

void bench_scaling(double scale) {
    for (int tenths = 1; tenths <= 10; tenths += 9) {
        struct measured build = build_anew(ssb_workspace(scale * tenths / 10), "memory=1G");
        printf("Scale %g under memory=1G: %.1f s, peak %.0f MB\n", scale * tenths / 10, build.seconds, build.peak_mb);
    }
    for (int days = 10; days <= 1000; days *= 100) {
        const char *workspace = daily_workspace(days, 10000, "day");
        struct measured build = build_anew(workspace, "log=warning");
        mount_workspace(workspace);
        printf("%d daily segments: built in %.1f s, peak %.0f MB; a hit on all %.2f ms\n", days, build.seconds,
               build.peak_mb, time_hits() * 1e3);
        unmount_workspace();
    }
    bench_files(10);
    bench_files(10000);
    time_planning(500);
}
