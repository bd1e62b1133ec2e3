/* The content of virtual files. */
#include "fs/mount/runs.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/query/cube_path.h"

#include <string.h>
#include <unistd.h>

#define KNOWN_SIZE_SECONDS 3600.0
enum { PAGE = 4096, MOST_PUSHED = 1 << 16 };

static const char *folder_in_project(const struct file_run *run) {
    return path_below(run->folder, project_name(run->what.project));
}

/* Without a snapshot the rules are not known, and the reason for that is only the owner's. */
static bool may_read_report(const struct file_run *run, const struct snapshot *snapshot) {
    if (!snapshot)
        return run->reader.user == geteuid();
    const struct acl_def *acl = snapshot->bound->rules.def;
    return run->what.report->open_to_all || !acl || acl->open || access_is_admin(snapshot->bound, run->reader.user);
}

static bool render_report(struct mount *mount, struct file_run *run, struct arena *arena, struct error *err) {
    const struct virtual *what = &run->what;
    struct snapshot *snapshot = project_snapshot(what->project, ALL_TABLES, &run->cancel, err);
    struct status_request request = {
        engine_recorder(mount->engine), what->project, snapshot, what->model, &run->reader, arena, err, &run->cancel};
    struct status_table table = {0};
    struct buf *out = &run->report.pending;
    spool_free(&run->report);
    run->report.folder = engine_workspace(mount->engine)->scratch;
    bool ok = may_read_report(run, snapshot) || fail(err, EACCES, "only admins may read this");
    ok = ok && cancel_allows(&run->cancel, err);
    if (ok && what->report->explain)
        what->report->explain(what->project, what->model, out);
    else if (what->report->render)
        ok = ok && snapshot && what->report->render(&request, out);
    else
        ok = ok && snapshot && what->report->table(&request, &table) &&
             rows_deliver(table.columns, table.rows, csv_sink((struct encoder){arena, &run->report, true}), err);
    if (!ok && err->code == EIO) /* a report has no error file */
        log_error(LOG_WARNING, err);
    snapshot_release(snapshot);
    return ok;
}

static bool word_cube_request(struct file_run *run, struct arena *arena, struct query_request *request,
                              struct error *err) {
    struct snapshot *snapshot = project_snapshot(run->what.project, ALL_TABLES, &run->cancel, err);
    const struct snapshot *seen = snapshot ? access_restrict(arena, snapshot, &run->reader, err) : NULL;
    const struct model_coverage *coverage = seen ? snapshot_coverage(seen, run->what.model) : NULL;
    if (seen && !coverage)
        error_set(err, EINVAL, "%s has no good model.json; see model.error", run->what.model);
    request->sql = coverage ? cube_sql(arena, seen->bound, coverage->model, run->what.cube_path, err) : NULL;
    request->size = request->sql ? strlen(request->sql) : 0;
    snapshot_release(snapshot);
    return request->sql;
}

void run_compute(struct mount *mount, struct file_run *run, size_t first_output, struct answer **answer) {
    struct arena *arena = arena_new();
    const struct virtual *what = &run->what;
    struct query_request request = {what->project,
                                    what->model,
                                    what->sql_name ? path_join(arena, folder_in_project(run), what->sql_name) : NULL,
                                    buf_text(&run->sql.text),
                                    run->sql.text.len,
                                    &run->reader,
                                    &formats[first_output < FORMAT_COUNT ? first_output : 0],
                                    &run->cancel};
    struct error err;
    bool ok = what->report      ? render_report(mount, run, arena, &err)
              : what->cube_path ? word_cube_request(run, arena, &request, &err)
                                : run->sql.readable || fail(&err, EACCES, "you may not read %s", what->sql_name);
    if (!ok)
        outcome_fail((*answer = answer_new(outcome_new(NULL)))->outcome, &err);
    else if (!what->report)
        *answer = engine_ask(mount->engine, &request);
    arena_free(arena);
}

/* Readers see only these; NAME.error has the cause. */
static int errno_for(const struct error *err) {
    static const int kept[] = {EACCES, ETIMEDOUT, EFBIG, ENOMEM, ENOSPC, EAGAIN};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (err->code == kept[i])
            return err->code;
    return EINVAL;
}

static void write_sibling(struct mount *mount, const struct node *node, struct buf *out) {
    const struct file_run *run = node->run;
    if (node->output == OUTPUT_PLAN) {
        answer_write_plan(run->answer, out);
        return;
    }
    outcome_write_errors(run->answer->outcome, out);
    struct arena *arena = arena_new();
    if (run->what.sql_name)
        describe_hidden_results(path_join(arena, mount->folder, run->folder), folder_in_project(run),
                                run->what.sql_name, out);
    arena_free(arena);
}

/* For a computed run. Returns an errno value, or 0. */
static int find_content(struct mount *mount, struct node *node, bool may_encode) {
    struct file_run *run = node->run;
    struct spool written = {0};
    const struct spool *content = &node->own_content;
    struct error err = {0};
    if (run->what.report && !run->answer)
        content = &run->report;
    else if (node->output >= FORMAT_COUNT)
        write_sibling(mount, node, &written.pending);
    else
        content = may_encode ? outcome_bytes(run->answer->outcome, &formats[node->output], &err)
                             : outcome_bytes_if_made(run->answer->outcome, &formats[node->output]);
    pthread_mutex_lock(&mount->nodes->lock);
    if (!node->content && content) {
        node->own_content = written;
        node->content = content;
        written = (struct spool){0};
    }
    if (err.code && !run->answer->outcome->failure) /* the error file has more to say now, so it needs a new node */
        run->nodes[OUTPUT_ERROR] = NULL;
    pthread_mutex_unlock(&mount->nodes->lock);
    spool_free(&written);
    return content ? 0 : run->what.report && err.code == EIO ? EIO : errno_for(&err);
}

static const struct spool *known_content(struct mount *mount, struct node *node, bool *computed) {
    pthread_mutex_lock(&mount->nodes->lock);
    const struct spool *content = node->content;
    *computed = node->run->computed;
    pthread_mutex_unlock(&mount->nodes->lock);
    return content;
}

/* An unknown size is 1: some readers take 0 at its word, and never read. */
double output_attributes(struct mount *mount, struct node *node, struct stat *status) {
    bool computed;
    const struct spool *content = known_content(mount, node, &computed);
    if (!content && computed && find_content(mount, node, false) == 0)
        content = known_content(mount, node, &computed);
    struct timespec time = node->run->began;
    *status = (struct stat){.st_ino = node->inode,
                            .st_mode = S_IFREG | 0444,
                            .st_nlink = 1,
                            .st_uid = getuid(),
                            .st_gid = getgid(),
                            .st_size = content ? (off_t)spool_size(content) : 1,
                            .st_blksize = PAGE,
                            .st_atim = time,
                            .st_mtim = time,
                            .st_ctim = time};
    status->st_blocks = (status->st_size + 511) / 512;
    return content ? KNOWN_SIZE_SECONDS : 0;
}

/* Putting the end of the content in the page cache grows the kernel's idea of the size, which sendfile() goes by.
 * A small result is put there whole, and then needs no read. */
static void announce_size(struct mount *mount, struct node *node) {
    size_t size = spool_size(node->content), from = size > MOST_PUSHED ? size - 1 : 0;
    if (!size || atomic_exchange(&node->size_announced, true))
        return;
    char last;
    struct fuse_bufvec bytes = FUSE_BUFVEC_INIT(size - from);
    bytes.buf[0].mem = from ? &last : node->content->pending.bytes;
    if (!from || spool_read(node->content, from, &last, 1) == 1)
        fuse_lowlevel_notify_store(mount->session, node->id, (off_t)from, &bytes, 0);
}

void output_reply(struct mount *mount, struct waiter *waiter) {
    bool computed;
    int error = known_content(mount, waiter->node, &computed) ? 0 : find_content(mount, waiter->node, true);
    if (!waiter->opens) {
        struct stat status;
        double lasts = output_attributes(mount, waiter->node, &status);
        fuse_reply_attr(waiter->req, &status, lasts);
    } else if (error) {
        fuse_reply_err(waiter->req, error);
    } else {
        announce_size(mount, waiter->node);
        waiter->file.keep_cache = waiter->file.noflush = true;
        waiter->file.fh = 0;
        fuse_reply_open(waiter->req, &waiter->file);
    }
}
