#include "fs/mount/polls.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "fs/mount/runs.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define SAVING_SECONDS 1.0
#define LOOK_SECONDS 0.05
#define VARYING_SECONDS 1.0 /* between two runs of what may change by itself */
enum { MOST_POLLED = 4096, ALWAYS_READY = POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM };

/* One open file that someone polls. It holds nothing of the run, which may go first. */
struct polled {
    struct arena *arena; /* shared by its references */
    uint64_t handle, hash;
    struct virtual_file what;
    struct principal reader;
    struct buf sql;
    bool varies;

    uint64_t version; /* the thread's own, as are the next two */
    double due_at, sql_seen_at;
    struct fuse_pollhandle *waker; /* under the lock, as is the next */
    bool has_changed;
};

struct polls {
    struct mount *mount;
    struct background background; /* its lock guards the rest */
    struct polled *all[MOST_POLLED];
    size_t count;
};

static struct polled *polled_new(const struct node *node, uint64_t handle) {
    const struct file_run *run = node->run;
    struct arena *arena = arena_new();
    struct polled *polled = NEW(arena, struct polled);
    *polled = (struct polled){.arena = arena,
                              .handle = handle,
                              .hash = spool_hash(node->content),
                              .what = virtual_copy(arena, &run->what),
                              .reader = principal_copy(arena, run->reader),
                              .sql.arena = arena,
                              .varies = run->what.kind == VIRTUAL_REPORT ? !report_tells_problems(run->what.report)
                                                                         : answer_varies(run->content.answer),
                              .version = run->version,
                              .due_at = run->computed_at + VARYING_SECONDS};
    polled->what.output = node->output;
    buf_append(&polled->sql, buf_text(&run->sql.text), run->sql.text.len);
    return polled;
}

/* With the lock held. */
static struct polled **find(struct polls *polls, uint64_t handle) {
    for (size_t i = 0; i < polls->count; i++)
        if (polls->all[i]->handle == handle)
            return &polls->all[i];
    return NULL;
}

static void set_waker(struct polled *polled, struct fuse_pollhandle *waker) {
    if (polled->waker)
        fuse_pollhandle_destroy(polled->waker);
    polled->waker = waker;
}

/* Past the limit it tells of a change at once, so that its reader falls back on asking. */
void op_poll(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, struct fuse_pollhandle *waker) {
    struct mount *mount = fuse_req_userdata(req);
    struct polls *polls = mount->polls;
    const struct node *node = node_get(mount->nodes, id);
    bool has_changed = false;
    if (node->kind == NODE_OUTPUT && (file->poll_events & POLLPRI)) {
        pthread_mutex_lock(&polls->background.lock);
        struct polled **polled = find(polls, file->fh);
        if (!polled && polls->count < MOST_POLLED)
            *(polled = &polls->all[polls->count++]) = polled_new(node, file->fh);
        has_changed = !polled || (*polled)->has_changed;
        if (polled && waker) {
            set_waker(*polled, waker);
            waker = NULL;
        }
        pthread_cond_signal(&polls->background.woken);
        pthread_mutex_unlock(&polls->background.lock);
    }
    if (waker)
        fuse_pollhandle_destroy(waker);
    fuse_reply_poll(req, ALWAYS_READY | (has_changed ? POLLPRI : 0));
}

void polls_release(struct polls *polls, uint64_t handle) {
    pthread_mutex_lock(&polls->background.lock);
    struct polled **place = find(polls, handle), *polled = place ? *place : NULL;
    if (polled) {
        set_waker(polled, NULL);
        *place = polls->all[--polls->count];
    }
    pthread_mutex_unlock(&polls->background.lock);
    arena_free(polled ? polled->arena : NULL);
}

/* An editor's save may show an empty file, or none, for a moment. */
static bool has_other_sql(const struct mount *mount, struct arena *arena, struct polled *polled) {
    struct buf text = {.arena = arena};
    int fd = backing_open(&mount->tree.backing, path_join(arena, polled->what.folder, polled->what.sql_name),
                          O_RDONLY | O_NONBLOCK, 0);
    if (fd >= 0 || !polled->sql_seen_at)
        polled->sql_seen_at = clock_seconds();
    if (fd < 0)
        return clock_seconds() > polled->sql_seen_at + SAVING_SECONDS;
    bool is_read = fd_read(fd, polled->what.sql_name, SQL_SIZE_LIMIT, &text, &(struct error){0});
    close(fd);
    return is_read && text.len && (text.len != polled->sql.len || memcmp(text.bytes, polled->sql.bytes, text.len) != 0);
}

static bool has_other_bytes(struct polls *polls, const struct polled *polled) {
    size_t output = polled->what.output;
    struct content content = content_make((struct content_request){.tree = &polls->mount->tree,
                                                                   .file = &polled->what,
                                                                   .reader = polled->reader,
                                                                   .sql = &polled->sql,
                                                                   .first_output = output,
                                                                   .cancel = &polls->background.stop});
    struct spool sibling = {0};
    const struct spool *bytes = &sibling;
    if (output >= ANSWER_FORMAT_COUNT)
        content_write_sibling(&content, &polls->mount->tree, &polled->what, output, &sibling.pending);
    else
        bytes = content_bytes(&content, output, true, &(struct error){0});
    bool differs = !bytes || spool_hash(bytes) != polled->hash;
    spool_free(&sibling);
    content_free(&content);
    return differs;
}

static bool has_changed(struct polls *polls, struct arena *arena, struct polled *polled) {
    struct virtual_file what = polled->what;
    if (!(what.outline = outline_take(polls->mount->tree.engine, arena, what.project)) ||
        (what.sql_name && has_other_sql(polls->mount, arena, polled)))
        return true;
    uint64_t version = virtual_version(&what, what.sql_name ? &polled->sql : NULL);
    if (version == polled->version && !(polled->varies && clock_seconds() >= polled->due_at))
        return false;
    polled->version = version;
    polled->due_at = clock_seconds() + VARYING_SECONDS;
    return has_other_bytes(polls, polled);
}

/* It holds the lock but while it looks. */
static void look_at(struct polls *polls, struct polled *polled) {
    struct arena *arena = arena_new();
    arena_keep(arena, polled->arena);
    pthread_mutex_unlock(&polls->background.lock);
    bool differs = has_changed(polls, arena, polled);
    pthread_mutex_lock(&polls->background.lock);
    polled->has_changed = differs;
    if (differs && polled->waker && !cancel_fired(&polls->background.stop))
        fuse_lowlevel_notify_poll(polled->waker);
    arena_free(arena);
}

static void *serve(void *context) {
    struct polls *polls = context;
    pthread_mutex_lock(&polls->background.lock);
    while (!cancel_fired(&polls->background.stop)) {
        double began = clock_seconds();
        for (size_t i = 0; i < polls->count; i++)
            if (!polls->all[i]->has_changed)
                look_at(polls, polls->all[i]);
        /* Looking takes half the time at most, however often anyone polls. */
        for (double until = clock_seconds() + MAX(LOOK_SECONDS, clock_seconds() - began);
             !cancel_fired(&polls->background.stop) && (!polls->count || clock_seconds() < until);)
            clock_wait(&polls->background.woken, &polls->background.lock,
                       polls->count ? LOOK_SECONDS : VARYING_SECONDS);
    }
    pthread_mutex_unlock(&polls->background.lock);
    return NULL;
}

struct polls *polls_start(struct mount *mount, struct error *err) {
    struct polls *polls = heap_alloc(sizeof *polls);
    *polls = (struct polls){.mount = mount};
    if (background_start(&polls->background, serve, polls, err))
        return polls;
    free(polls);
    return NULL;
}

void polls_stop(struct polls *polls) {
    background_stop(&polls->background);
    while (polls->count)
        polls_release(polls, polls->all[0]->handle);
    free(polls);
}
