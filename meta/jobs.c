#include "meta/jobs.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A live job holds a lock on the byte at its id, which the kernel releases however its process ends. */
static int open_claims(struct catalog *catalog) {
    struct arena *arena = arena_new();
    int fd = open(path_join(arena, catalog_folder(catalog), "jobs.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    arena_free(arena);
    return fd;
}

static struct flock claim_on(int64_t id) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = id, .l_len = 1};
}

bool jobs_add(struct model_key key, struct job_record *job, int *claim, struct error *err) {
    *claim = -1;
    if (!catalog_is_writable(key.catalog, err))
        return false;
    struct arena *arena = arena_new();
    grid added;
    bool ok = catalog_begin(key.catalog, true, err) &&
              catalog_query(key.catalog, arena, &added, err,
                            "INSERT INTO job(project, model, command, state, engine, queued_at)"
                            " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                            "ttttti", key.project, key.model, job->command, job->state, job->engine, job->queued_at) &&
              catalog_run(key.catalog, err,
                          "DELETE FROM job WHERE id IN (SELECT id FROM job WHERE project = ? AND model = ?"
                          " ORDER BY id DESC LIMIT -1 OFFSET ?)",
                          "tti", key.project, key.model, (int64_t)JOBS_KEPT);
    if (ok) {
        job->id = cell_integer(added.at[0][0]);
        struct flock lock = claim_on(job->id);
        ok = ((*claim = open_claims(key.catalog)) >= 0 && fcntl(*claim, F_OFD_SETLK, &lock) == 0) ||
             fail_errno(err, "cannot lock jobs.lock in %s", catalog_folder(key.catalog));
    }
    arena_free(arena);
    ok = catalog_end(key.catalog, ok, err);
    if (!ok && *claim >= 0)
        close(*claim);
    return ok;
}

bool jobs_update(struct catalog *catalog, const struct job_record *job, struct error *err) {
    return catalog_run(catalog, err,
                       "UPDATE job SET state = ?, engine = ?, percent = ?, started_at = nullif(?, 0),"
                       " ended_at = nullif(?, 0), steps = coalesce(?, ''), error = ? WHERE id = ?",
                       "ttiiitti", job->state, job->engine, job->percent, job->started_at, job->ended_at, job->steps,
                       job->error, job->id);
}

static bool is_dead(struct catalog *catalog, struct arena *arena, int claims, int64_t id) {
    struct flock lock = claim_on(id);
    if (fcntl(claims, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK)
        return false;
    grid unfinished; /* it may have ended since it was listed */
    struct error ignored;
    return catalog_query(catalog, arena, &unfinished, &ignored, "SELECT 1 FROM job WHERE id = ? AND ended_at IS NULL",
                         "i", id) &&
           unfinished.len;
}

bool jobs_list(struct model_key key, struct arena *arena, job_records *jobs, struct error *err) {
    grid rows;
    if (!catalog_query(key.catalog, arena, &rows, err,
                       "SELECT id, percent, queued_at, started_at, ended_at, command, engine, error, state, steps"
                       " FROM job WHERE project = ? AND model = ? ORDER BY id",
                       "tt", key.project, key.model))
        return false;
    int claims = open_claims(key.catalog);
    EACH (each, rows) {
        const char **row = *each;
        struct job_record job = {.id = cell_integer(row[0]),
                                 .percent = cell_integer(row[1]),
                                 .queued_at = cell_integer(row[2]),
                                 .started_at = cell_integer(row[3]),
                                 .ended_at = cell_integer(row[4]),
                                 .command = row[5],
                                 .engine = row[6],
                                 .error = row[7],
                                 .state = row[8],
                                 .steps = row[9]};
        if (!job.ended_at && !catalog_is_shared(key.catalog) && is_dead(key.catalog, arena, claims, job.id)) {
            job.state = "failed";
            job.error = "its process was killed, or could not record how it ended";
        }
        PUSH(arena, *jobs, job);
    }
    if (claims >= 0)
        close(claims);
    return true;
}

bool jobs_request_cancel(struct model_key key, int64_t id, struct error *err) {
    struct arena *arena = arena_new();
    grid changed;
    bool ok = catalog_query(key.catalog, arena, &changed, err,
                            "UPDATE job SET cancel_requested = 1 WHERE id = ? AND project = ? AND model = ?"
                            " AND ended_at IS NULL RETURNING id",
                            "itt", id, key.project, key.model) &&
              (changed.len || fail(err, EINVAL, "%s has no queued or running job %" PRId64, key.model, id));
    arena_free(arena);
    return ok;
}

bool jobs_cancel_requested(struct catalog *catalog, int64_t id) {
    struct arena *arena = arena_new();
    grid rows;
    struct error ignored;
    catalog_query(catalog, arena, &rows, &ignored, "SELECT 1 FROM job WHERE id = ? AND cancel_requested", "i", id);
    arena_free(arena);
    return rows.len > 0;
}

const char *jobs_tell(struct catalog *catalog, struct arena *arena, struct error *err) {
    grid rows;
    return catalog_query(
               catalog, arena, &rows, err,
               "SELECT json_group_array(json_array(id, project, model, command, state, engine, percent, queued_at,"
               " started_at, ended_at, steps, error)) FROM job WHERE ended_at IS NULL"
               " OR id IN (SELECT id FROM job ORDER BY ended_at DESC LIMIT 50)",
               "")
               ? rows.at[0][0]
               : NULL;
}

bool jobs_hear(struct catalog *catalog, const char *told, struct error *err) {
    return catalog_run(
        catalog, err,
        "REPLACE INTO job SELECT value->>0, value->>1, value->>2, value->>3, value->>4, value->>5, value->>6,"
        " value->>7, value->>8, value->>9, value->>10, value->>11, 0 FROM json_each(?)",
        "t", told);
}

bool jobs_cancel_all(struct catalog *catalog, struct error *err) {
    return catalog_run(catalog, err, "UPDATE job SET cancel_requested = 1 WHERE ended_at IS NULL", "");
}

bool jobs_give_up(struct catalog *catalog, struct error *err) {
    return catalog_run(catalog, err,
                       "UPDATE job SET state = 'failed', ended_at = ?, error = 'its node stopped being the builder'"
                       " WHERE ended_at IS NULL",
                       "i", clock_unix_ms());
}
