#include "bench/bench.h"

#include "base/document.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

_Thread_local struct arena *scratch;
static pid_t daemon_id;

void stop(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s\n", arena_vprintf(scratch, format, args));
    va_end(args);
    _exit(1);
}

static const char *read_all(int fd, const char *name) {
    struct buf content = {.arena = scratch};
    struct error err;
    if (fd < 0 || !fd_read(fd, name, SIZE_MAX / 2, &content, &err))
        stop("cannot read %s: %s", name, strerror(errno));
    return buf_text(&content);
}

const char *sh(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *script = arena_vprintf(scratch, format, args);
    va_end(args);
    FILE *pipe = popen(script, "r"); // NOLINT(cert-env33-c): the scripts are our own
    const char *output = read_all(pipe ? fileno(pipe) : -1, script);
    if (pclose(pipe) != 0)
        stop("failed: %s", script);
    return output;
}

const char *slurp(const char *path) {
    int fd = open(path, O_RDONLY);
    const char *content = read_all(fd, path);
    close(fd);
    return content;
}

void put(const char *path, const char *content) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (fd < 0 || !fd_write(fd, content, strlen(content)) || close(fd) != 0)
        stop("cannot write %s", path);
}

/* A child's own count of its peak would include what it was forked from, so it is read while it runs. */
static double memory_mb_of(pid_t child, const char *key) {
    char path[64], status[4096] = "";
    snprintf(path, sizeof path, "/proc/%d/status", child);
    int fd = open(path, O_RDONLY);
    const char *line =
        fd >= 0 && read(fd, status, sizeof status - 1) > 0 && strstr(status, "cuboidfs") ? strstr(status, key) : NULL;
    if (fd >= 0)
        close(fd);
    return line ? strtod(line + strlen(key), NULL) / 1024 : 0;
}

static pid_t start(const char *const *words) {
    fflush(stdout);
    pid_t child = fork();
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open(WORK_FOLDER "/output", O_WRONLY | O_CREAT | O_TRUNC, 0644), STDOUT_FILENO);
    execv(PROGRAM, (char *const *)words);
    _exit(127);
}

struct measured build_anew(const char *workspace, const char *options) {
    folder_remove(text("%s/.cuboidfs", workspace));
    double began = clock_seconds(), peak = 0;
    pid_t child = start((const char *[]){PROGRAM, "build", "-o", options, workspace, NULL});
    int status;
    for (; !waitpid(child, &status, WNOHANG); clock_sleep(0.005))
        peak = fmax(peak, memory_mb_of(child, "VmHWM:"));
    if (status)
        stop("the build of %s failed", workspace);
    return (struct measured){.seconds = clock_seconds() - began, .peak_mb = peak};
}

void mount_workspace(const char *workspace) {
    mount_workspace_with(workspace, "log=warning");
}

void mount_workspace_with(const char *workspace, const char *options) {
    sh("mkdir -p '" MOUNTPOINT "'");
    daemon_id = start((const char *[]){PROGRAM, "mount", "-f", "-o", options, workspace, (MOUNTPOINT), NULL});
    sh("until mountpoint -q '" MOUNTPOINT "'; do kill -0 %d || exit; sleep 0.01; done", daemon_id);
}

const char *serve_workspace(const char *workspace) {
    put(WORK_FOLDER "/output", "");
    daemon_id = start((const char *[]){PROGRAM, "serve", "-o", "postgres=0", workspace, NULL});
    return sh("until grep -q Listening '" WORK_FOLDER
              "/output'; do kill -0 %d || exit; sleep 0.01; done; sed -n 's|.*://||p' '" WORK_FOLDER
              "/output' | tr -d '\\n'",
              daemon_id);
}

double daemon_memory_mb(const char *key) {
    return memory_mb_of(daemon_id, key);
}

double daemon_reset_peak(void) {
    put(text("/proc/%d/clear_refs", daemon_id), "5");
    return daemon_memory_mb("VmRSS:");
}

double unmount_workspace(void) {
    double peak = daemon_memory_mb("VmHWM:");
    kill(daemon_id, SIGTERM);
    waitpid(daemon_id, NULL, 0);
    return peak;
}

struct asked ask(const char *stem, const char *sql) {
    const char *query = text("%s.sql", stem), *result = text("%s.csv", stem);
    double began = clock_seconds();
    put(query, sql);
    const char *csv = slurp(result);
    return (struct asked){.csv = csv, .seconds = clock_seconds() - began};
}

json_t *plan_of(const char *stem) {
    return json_in_arena(scratch, json_loads(slurp(text("%s.plan.json", stem)), 0, NULL));
}

double engine_seconds(const char *stem, const char *step) {
    return json_number_value(json_object_get(json_object_get(plan_of(stem), "timings_ms"), step)) / 1000;
}

struct db *peer_open(void) {
    struct error err;
    struct db *peer = db_open((struct db_options){.spill_folder = WORK_FOLDER "/spill"}, &err);
    if (!peer)
        stop("%s", err.message);
    peer_run(peer, "SET GLOBAL parquet_metadata_cache = true; SET enable_external_file_cache = true");
    return peer;
}

void peer_run(struct db *peer, const char *sql) {
    struct error err;
    if (!db_run((struct db_call){.db = peer, .arena = scratch, .err = &err}, sql))
        stop("DuckDB: %s", err.message);
}

struct asked peer_ask(struct db *peer, const char *sql) {
    double began = clock_seconds();
    peer_run(peer, text("COPY (%s\n) TO '" WORK_FOLDER "/peer.csv' (USE_TMP_FILE false)", sql));
    double seconds = clock_seconds() - began;
    return (struct asked){.csv = slurp(WORK_FOLDER "/peer.csv"), .seconds = seconds};
}

/* DuckDB puts quotes around more values than it must. */
static const char *sorted_lines(const char *csv) {
    strings lines = text_split(scratch, text_join(scratch, text_split(scratch, csv, "\""), ""), "\n");
    texts_sort(lines);
    return text_join(scratch, lines, "\n");
}

void check_same_lines(const char *what, const char *got, const char *wanted) {
    if (!text_equal(sorted_lines(got), sorted_lines(wanted)))
        stop("WRONG ANSWER to %s:\n%.500s\nwanted:\n%.500s", what, got, wanted);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(samples values, double rank) {
    if (!values.len)
        return NAN;
    qsort(values.at, values.len, sizeof *values.at, compare_doubles);
    return values.at[(size_t)(rank * (double)(values.len - 1))];
}

double geometric_mean(samples values) {
    double logs = 0;
    EACH (value, values)
        logs += log(*value);
    return exp(logs / (double)values.len);
}

int main(int count, char **words) {
    scratch = arena_new();
    setvbuf(stdout, NULL, _IOLBF, 0);
    double scale = count > 2 ? strtod(words[2], NULL) : 0;
    const char *trino = getenv("TRINO_URL");
    if (scale > 0 && text_equal(words[1], "ssb"))
        bench_ssb(scale);
    else if (scale > 0 && text_equal(words[1], "scaling"))
        bench_scaling(scale);
    else if (scale > 0 && text_equal(words[1], "limits"))
        bench_limits(scale);
    else if (scale > 0 && text_equal(words[1], "server"))
        bench_server(scale);
    else if (scale > 0 && text_equal(words[1], "lakes"))
        bench_lakes(scale);
    else if (scale > 0 && text_equal(words[1], "log"))
        bench_log(scale);
    else if (scale > 0 && text_equal(words[1], "topic"))
        bench_topic(scale);
    else if (scale > 0 && text_equal(words[1], "files"))
        bench_files((int)scale);
    else if (scale > 0 && trino && text_equal(words[1], "trino"))
        bench_trino(scale, trino);
    else if (scale > 0 && trino && text_equal(words[1], "tpcds"))
        bench_generate_tpcds(scale, trino);
    else if (scale > 0 && text_equal(words[1], "tune"))
        bench_tune(scale);
    else
        stop("Usage: %s ssb|scaling|limits|server|lakes|tune SCALE, files COUNT, log|topic SECONDS, or trino|tpcds "
             "SCALE under "
             "scripts/with-trino",
             words[0]);
    return 0;
}
