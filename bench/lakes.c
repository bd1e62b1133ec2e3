/* What it costs that a table is in a bucket, or is a lake's. scripts/with-minio starts the server. */
#include "bench/ssb.h"

#define DAILY MOUNTPOINT "/daily/m"
#define CURL_PUT                                                                                                       \
    "curl -fsS --aws-sigv4 \"aws:amz:$AWS_REGION:s3\" -u \"$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY\" -X PUT"         \
    " -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD'"
enum { APPENDS = 9, ROWS_IN_A_FILE = 1000 };

static const char *copy_to_bucket(const char *local) {
    const char *workspace = WORK_FOLDER "/bucket";
    sh("rm -rf '%s'; mkdir -p '%s/ssb'; cd '%s/ssb' && cp -r star '%s/ssb' &&"
       " sed 's|\"data/|\"s3://ssb/data/|' project.json >'%s/ssb/project.json'",
       workspace, workspace, local, workspace, workspace);
    sh("cd '%s/ssb' && %s \"$AWS_ENDPOINT_URL/ssb\" && for file in $(find data -type f); do"
       " %s -T \"$file\" \"$AWS_ENDPOINT_URL/ssb/$(echo \"$file\" | sed s/=/%%3D/g)\" || exit; done; sync",
       local, CURL_PUT, CURL_PUT);
    return workspace;
}

/* The answers go to `all`, to be compared. */
static double time_hits(const char *workspace, struct buf *all) {
    strings names = ssb_query_names();
    samples times = {0};
    mount_workspace(workspace);
    EACH (name, names) {
        PUSH(scratch, times, ssb_time_hits(*name, &(double){0}));
        buf_add(all, ask(STAR "/answer", ssb_query(*name, 0)).csv);
    }
    unmount_workspace();
    return geometric_mean(times);
}

static void time_bucket(double scale) {
    const char *local = ssb_workspace(scale), *remote = copy_to_bucket(local);
    struct buf wanted = {.arena = scratch}, got = wanted;
    double local_build = build_anew(local, "log=warning").seconds,
           remote_build = build_anew(remote, "log=warning").seconds;
    printf("A build from MinIO, with an empty cache: %.1f s, %.2f times the %.1f s from local files\n", remote_build,
           remote_build / local_build, local_build);
    sh("sync");
    double local_hit = time_hits(local, &wanted), remote_hit = time_hits(remote, &got);
    check_same_lines("the queries on the bucket", got.bytes, wanted.bytes);
    printf("A hit on a table in MinIO: %.2f ms, %.2f times the %.2f ms on local files\n", remote_hit * 1e3,
           remote_hit / local_hit, local_hit * 1e3);
    folder_remove(remote);
}

static const char *add_action(int day) {
    return text("{\"add\": {\"path\": \"n=%d/data_0.parquet\", \"size\": 1, \"modificationTime\": 0, "
                "\"partitionValues\": {}}}\n",
                day);
}

static void commit(const char *workspace, int version, const char *actions) {
    struct error err;
    if (!file_replace(text("%s/daily/data/_delta_log/%020d.json", workspace, version), actions, strlen(actions), &err))
        stop("%s", err.message);
}

static const char *delta_workspace(int files) {
    const char *workspace = daily_workspace(files + APPENDS, ROWS_IN_A_FILE, "month");
    strings names = text_split(scratch, "day a b v", " ");
    struct buf first = {.arena = scratch};
    buf_add(&first,
            "{\"protocol\": {\"minReaderVersion\": 1}}\n{\"metaData\": {\"schemaString\": \"{\\\"fields\\\": [");
    EACH (name, names)
        buf_printf(&first, "%s{\\\"name\\\": \\\"%s\\\", \\\"type\\\": \\\"%s\\\"}", name == names.at ? "" : ", ",
                   *name, name == names.at ? "date" : "long");
    buf_add(&first, "]}\"}}\n");
    for (int day = 0; day < files; day++)
        buf_add(&first, add_action(day));
    sh("mkdir '%s/daily/data/_delta_log'", workspace);
    commit(workspace, 0, first.bytes);
    put(text("%s/daily/project.json", workspace), "{\"tables\": {\"t\": {\"path\": \"data\"}}}");
    return workspace;
}

/* From the commit until an index alone answers with the new rows. */
static void time_appends(int files) {
    const char *workspace = delta_workspace(files);
    double whole = build_anew(workspace, "log=warning").seconds;
    samples times = {0};
    mount_workspace(workspace);
    for (int append = 1; append <= APPENDS; append++) {
        double began = clock_seconds();
        commit(workspace, append, add_action(files + append - 1));
        put(DAILY "/ctl", "build\n");
        while (strstr(slurp(DAILY "/status/jobs.csv"), ",running,") ||
               strstr(slurp(DAILY "/status/jobs.csv"), ",queued,"))
            clock_sleep(0.005);
        const char *count = ask(DAILY "/q", "/*+ require_index */ SELECT count(*) AS n FROM t").csv;
        PUSH(scratch, times, clock_seconds() - began);
        check_same_lines("the count after an append", count, text("n\n%d\n", (files + append) * ROWS_IN_A_FILE));
    }
    unmount_workspace();
    printf("A Delta table of %d files: built in %.1f s; an appended file is indexed in %.0f ms\n", files, whole,
           percentile(times, 0.5) * 1e3);
}

void bench_lakes(double scale) {
    time_appends(100);
    time_appends(10000);
    time_bucket(scale);
}
