#include "tests/support/site.h"

#include "engine/api/reports.h"
#include "engine/build/build.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct site site;
static char all_sites[] = "/tmp/cuboidfs-test-XXXXXX";

void assert_has(const char *haystack, const char *needle, const char *file, int line) {
    ck_assert_msg(haystack && strstr(haystack, needle), "%s:%d: no \"%s\" in: %.1500s", file, line, needle,
                  haystack ? haystack : "(nothing)");
}

void sites_begin(void) {
    if (!mkdtemp(all_sites) || chmod(all_sites, 0755) != 0)
        abort();
}

void sites_end(void) {
    folder_remove(all_sites);
}

static void place(const char *name) {
    struct error err;
    site = (struct site){.arena = arena_new(), .reader = {.user = getuid()}};
    site.root = text("%s/%s", all_sites, name);
    site.workspace = text("%s/workspace", site.root);
    site.folder = text("%s/shop", site.workspace);
    ck_assert(folder_make(site.folder, 0755, &err));
}

void site_empty(void) {
    char name[32];
    snprintf(name, sizeof name, "%d", getpid());
    place(name);
}

void site_close(void) {
    engine_close(site.engine);
    site.engine = NULL;
}

void site_reopen(void) {
    struct error err;
    site_close();
    site.engine = engine_open(site.workspace, site.options, &err);
    ck_assert_msg(site.engine, "%s", err.message);
    site.project = workspace_project(site.engine->workspace, "shop");
}

static void run_plain(const char *folder, const char *sql) {
    struct error err;
    struct db_call call = {.db = db_open((struct db_options){0}, &err), .arena = site.arena, .err = &err};
    int before = open(".", O_RDONLY);
    ck_assert(folder_make(folder, 0755, &err) && chdir(folder) == 0);
    ck_assert_msg(db_run(call, sql), "%s", err.message);
    ck_assert(fchdir(before) == 0);
    close(before);
    db_close(call.db);
}

static void copy_shop(void) {
    sh("cp -r '" SOURCE_FOLDER "/tests/shop/project/.' .");
    run_plain(text("%s/data", site.folder),
              text("SET VARIABLE seed = %ld; %s", setting("SEED", 1), slurp(SOURCE_FOLDER "/tests/shop/generate.sql")));
    site_reopen();
}

void site_shop(void) {
    site_empty();
    copy_shop();
}

void site_built_shop(void) {
    place("shared");
    if (access(text("%s/built", site.root), F_OK) != 0) {
        copy_shop();
        sh("$C build . && touch ../../built");
    }
    site_reopen();
}

void site_small(void) {
    site_empty();
    put("data/stores.csv", "store,country\n0,CH\n1,BR\n2,CH\n");
    run_plain(text("%s/data", site.folder), "COPY (SELECT i AS id, TIMESTAMP '2024-01-01' + to_hours(i * 2) AS ts, i % "
                                            "3 AS store, ['web', 'shop'][1 + i % 2] AS channel,"
                                            " (i / 4)::DECIMAL(9, 2) AS price, 'u' || i % 50 AS buyer, month(ts) AS m "
                                            "FROM range(1092) r(i)) TO 'sales' (FORMAT parquet, PARTITION_BY m)");
    sh("cd data/sales; for m in 1 2 3; do mv m=$m/* $m.parquet; rmdir m=$m; done");
    put_json("project.json", "{`tables`: {`sales`: {`path`: `data/sales/*.parquet`}, `stores`: {`path`: "
                             "`data/stores.csv`}}, `settings`: {}}");
    put_json("m/model.json", "{`fact`: `sales`, `refresh`: `manual`,\n"
                             " `joins`: [{`table`: `stores`, `type`: `inner`, `on`: `sales.store = stores.store`}],\n"
                             " `computed`: {`day`: `ts::DATE`}, `dimensions`: [`day`, `channel`, `country`],\n"
                             " `measures`: {`revenue`: `sum(price)`}, `segments`: {`column`: `ts`, `every`: `month`}}");
    put_json(
        "m/indexes.json",
        "{`indexes`: {`daily`: {`dimensions`: [`day`, `channel`]}, `places`: {`dimensions`: [`country`, `channel`]}}}");
    site_reopen();
}

static const char *in_project(const char *path) {
    struct error err;
    path = path_join(site.arena, site.folder, path);
    ck_assert(folder_make(path_folder(site.arena, path), 0755, &err));
    return path;
}

void put(const char *path, const char *content) {
    FILE *file = fopen(in_project(path), "w");
    ck_assert(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

static const char *with_quotes(const char *content) {
    char *json = arena_text(site.arena, content);
    for (char *c = json; (c = strchr(c, '`'));)
        *c = '"';
    return json;
}

void put_json(const char *path, const char *content) {
    put(path, with_quotes(content));
}

void put_rows(const char *path, const char *query) {
    const char *staged = text("%s/staged-%s", site.root, path_name(path));
    run_plain(site.folder, text("COPY (%s) TO '%s'", query, staged));
    ck_assert(rename(staged, in_project(path)) == 0);
}

const char *slurp(const char *path) {
    struct buf content = {.arena = site.arena};
    struct error err;
    ck_assert_msg(file_read(path_join(site.arena, site.folder, path), SIZE_MAX / 2, &content, &err), "%s", err.message);
    return buf_text(&content);
}

void edit(const char *path, const char *old, const char *new) {
    const char *content = slurp(path), *at = strstr(content, with_quotes(old));
    ck_assert_msg(at, "no %s in %s", old, path);
    put(path, text("%.*s%s%s", (int)(at - content), content, with_quotes(new), at + strlen(old)));
}

const char *shell(int *status, const char *script) {
    setenv("C", PROGRAM, 1);
    setenv("SCRIPT", text("cd '%s'; %s", site.folder, script), 1);
    FILE *pipe =
        popen("timeout -k 5 100 bash -ec \"$SCRIPT\" 2>&1", "r"); // NOLINT(cert-env33-c): the shell is the user here
    struct buf output = {.arena = site.arena};
    struct error err;
    ck_assert(pipe && fd_read(fileno(pipe), "the shell", SIZE_MAX / 2, &output, &err));
    *status = WEXITSTATUS(pclose(pipe));
    return buf_text(&output);
}

const char *sh(const char *format, ...) {
    va_list args;
    va_start(args, format);
    int status;
    const char *script = arena_vprintf(site.arena, format, args), *output = shell(&status, script);
    va_end(args);
    ck_assert_msg(status == 0, "status %d from: %.700s\n%.1500s", status, script, output);
    return output;
}

static size_t written;

bool try_ctl(const char *model, const char *command, struct error *err) {
    struct job *job = job_new(project_model_key(site.project, model), command, NULL, err);
    if (!job)
        return false;
    job_start(job);
    bool ok = build_run(site.project, job, 1 << 30, err);
    written = job->cuboids_written;
    job_end(job, ok ? NULL : err);
    return ok;
}

size_t ctl(const char *model, const char *command) {
    struct error err;
    ck_assert_msg(try_ctl(model, command, &err), "%s: %s", command, err.message);
    return written;
}

static const char *report_for(struct principal reader, enum report report, const char *model) {
    struct spool out = {.pending.arena = site.arena};
    struct error err;
    const struct session *session = session_open(site.engine, site.arena, project_name(site.project), reader, &err);
    ck_assert_msg(report_write(session, (struct report_request){.report = report, .model = model}, &out, &err), "%s",
                  err.message);
    return buf_text(&out.pending);
}

const char *status_file(const char *model, const char *name) {
    static const char *const names[] = {
        [REPORT_HISTORY] = "history",   [REPORT_TABLES] = "tables",   [REPORT_FILES] = "files",
        [REPORT_SEGMENTS] = "segments", [REPORT_INDEXES] = "indexes", [REPORT_JOBS] = "jobs",
        [REPORT_STREAMS] = "streams"};
    size_t report = 0;
    while (report < COUNT_OF(names) && !text_equal(names[report], name))
        report++;
    ck_assert_uint_lt(report, COUNT_OF(names));
    return report_for(site.reader, (enum report)report, model);
}

struct reply read_in_format(int format, const char *path, const char *options) {
    put_json("project.json", text("{`format`: %d, `tables`: {`t`: {`path`: `%s`%s}}}", format, path, options));
    if (!site.engine)
        site_reopen();
    return ask("FROM t");
}

const char *problems(void) {
    struct buf out = {.arena = site.arena};
    struct principal owner = principal_of_process();
    buf_add(&out, report_for(owner, REPORT_PROJECT_PROBLEMS, NULL));
    buf_add(&out, report_for(owner, REPORT_RULES_PROBLEMS, NULL));
    struct arena *arena = arena_new();
    const struct manifest *manifest = project_state(site.project, arena)->manifest;
    EACH (model, manifest->models) {
        buf_add(&out, report_for(owner, REPORT_MODEL_PROBLEMS, model->name));
        buf_add(&out, report_for(owner, REPORT_INDEXES_PROBLEMS, model->name));
    }
    arena_free(arena);
    return buf_text(&out);
}

static uint64_t random_state;

void seed_random(uint64_t seed) {
    random_state = seed;
}

size_t below(size_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % limit;
}

long setting(const char *variable, long fallback) {
    const char *value = getenv(variable);
    return value && *value ? strtol(value, NULL, 10) : fallback;
}
