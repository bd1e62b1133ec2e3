#include "fs/mount/runs.h"

#include "base/clock.h"
#include "base/text.h"
#include "fs/mount/signals.h"

#include <assert.h>
#include <string.h>

#define TICK_SECONDS 0.025
#define REJOIN_SECONDS 0.3 /* a signal interrupts open(), and its caller may try again at once */
#define VOLATILE_SECONDS 1.0
#define IDLE_SECONDS 600.0
#define CROWDED_IDLE_SECONDS 5.0
enum { CROWD = 1000, MOST_IN_FLIGHT_FOR_A_USER = 128 };

struct runs {
    struct mount *mount;
    struct map latest; /* by key */
    VEC(struct file_run *) computing;
    struct arena *arena;
    struct cancel stop;
    pthread_t ticker;
};

static void release(struct file_run *run) {
    assert(run->references > 0);
    if (--run->references)
        return;
    content_free(&run->content);
    arena_free(run->arena);
}

void run_forget_node(struct node *node) {
    if (node->run->nodes[node->output] == node)
        node->run->nodes[node->output] = NULL;
    release(node->run);
}

static bool has_lapsed(const struct file_run *run, size_t output, double now) {
    if (!run->computed)
        return false;
    bool old = now > run->computed_at + VOLATILE_SECONDS;
    if (run->what.kind == VIRTUAL_REPORT)
        return !report_tells_problems(run->what.report) && (run->opened || old);
    /* Reading a result tries again what may have failed by chance. Its error stays until then. */
    const struct error *failure = content_failure(&run->content);
    bool failed_by_chance = failure && failure->code != EINVAL && failure->code != EACCES;
    return old && (answer_varies(run->content.answer) || (failed_by_chance && output < ANSWER_FORMAT_COUNT));
}

static bool is_same_save(const struct saved_sql *sql, const struct saved_sql *earlier) {
    return (!sql->version || text_equal(sql->version, earlier->version)) && sql->readable == earlier->readable &&
           sql->text.len == earlier->text.len &&
           memcmp(buf_text(&sql->text), buf_text(&earlier->text), sql->text.len) == 0;
}

static struct file_run *start_run(const struct request *request, const char *key, struct principal reader,
                                  const struct virtual_file *what, const struct saved_sql *sql) {
    struct arena *arena = arena_new();
    struct file_run *run = NEW(arena, struct file_run);
    *run = (struct file_run){.arena = arena,
                             .references = 1,
                             .key = arena_text(arena, key),
                             .reader = principal_copy(arena, reader),
                             .what = virtual_copy(arena, what),
                             .cancel.parent = &request->mount->runs->stop};
    if (sql) {
        run->sql = (struct saved_sql){
            .text.arena = arena, .version = arena_text(arena, sql->version), .readable = sql->readable};
        buf_append(&run->sql.text, buf_text(&sql->text), sql->text.len);
    }
    clock_gettime(CLOCK_REALTIME, &run->began);
    return run;
}

struct node *run_look_up(const struct request *request, const char *name, const struct virtual_file *what,
                         const struct saved_sql *sql) {
    struct nodes *nodes = request->mount->nodes;
    struct map *latest = &request->mount->runs->latest;
    struct principal reader = request_principal(request, what->outline->needs_groups);
    const char *groups =
        reader.groups.len ? text_digest(request->arena, reader.groups.at, reader.groups.len * sizeof *reader.groups.at)
                          : "";
    const char *key = arena_printf(request->arena, "%u,%s %s/%s", reader.user, groups, request->path, what->stem);
    uint64_t version = virtual_version(what, sql ? &sql->text : NULL);
    double now = clock_seconds();
    pthread_mutex_lock(&nodes->lock);
    struct file_run *run = map_get(latest, key);
    if (!run || run->version != version || has_lapsed(run, what->output, now) ||
        (sql && !is_same_save(sql, &run->sql))) {
        if (run) {
            map_remove(latest, key);
            release(run);
        }
        run = start_run(request, key, reader, what, sql);
        run->version = version;
        map_put(latest, run->key, run);
    }
    run->used_at = now;
    struct node *node = run->nodes[what->output];
    if (!node) {
        node = run->nodes[what->output] = node_new(nodes, request->node, name, NODE_OUTPUT);
        node->run = run;
        node->output = what->output;
        node->inode = virtual_inode(request_child_path(request, name));
        run->references++;
    }
    node->lookups++;
    pthread_mutex_unlock(&nodes->lock);
    return node;
}

struct content_request run_request(const struct mount *mount, const struct file_run *run) {
    return (struct content_request){
        .tree = &mount->tree, .file = &run->what, .reader = run->reader, .sql = &run->sql.text, .cancel = &run->cancel};
}

static struct content make_content(const struct mount *mount, const struct file_run *run, size_t first_output) {
    struct content_request request = run_request(mount, run);
    struct error err;
    request.first_output = first_output;
    if (!run->what.sql_name || run->sql.readable)
        return content_make(request);
    error_set(&err, EACCES, "you may not read %s", run->what.sql_name); /* by the file's own permissions */
    return content_of_failure(&err);
}

/* Holds the lock but while it computes. A run that was cancelled starts again if someone has come for it since. */
static struct waiter *compute(struct runs *runs, struct file_run *run) {
    pthread_mutex_t *lock = &runs->mount->nodes->lock;
    run->computing = true;
    PUSH(runs->arena, runs->computing, run);
    while (run->waiters && !run->computed) {
        size_t first_output = run->waiters->node->output;
        run->cancel.requested = false;
        pthread_mutex_unlock(lock);
        struct content content = make_content(runs->mount, run, first_output);
        pthread_mutex_lock(lock);
        run->computed = !(content_failure(&content) && run->cancel.requested);
        if (run->computed)
            run->content = content;
        else
            content_free(&content);
    }
    run->computing = false;
    run->computed_at = run->used_at = clock_seconds();
    for (size_t i = 0; i < runs->computing.len; i++)
        if (runs->computing.at[i] == run)
            runs->computing.at[i] = runs->computing.at[--runs->computing.len];
    struct waiter *waiters = run->waiters;
    run->waiters = NULL;
    return waiters;
}

static bool has_too_many(const struct runs *runs, uid_t user) {
    size_t count = 0;
    EACH (run, runs->computing)
        count += (*run)->reader.user == user;
    return count >= MOST_IN_FLIGHT_FOR_A_USER;
}

static void refuse(struct file_run *run) {
    struct error err;
    error_set(&err, EAGAIN, "you have as many queries running as the limit of %d; try again when some have ended",
              MOST_IN_FLIGHT_FOR_A_USER);
    run->content = content_of_failure(&err);
    run->computed = true;
    run->computed_at = clock_seconds();
}

void run_await(struct mount *mount, struct waiter waiter) {
    struct file_run *run = waiter.node->run;
    struct waiter *ready = heap_alloc(sizeof *ready);
    *ready = waiter;
    pthread_mutex_lock(&mount->nodes->lock);
    run->references++;
    run->opened |= waiter.opens;
    if (!run->computed && !run->computing && has_too_many(mount->runs, run->reader.user))
        refuse(run);
    if (!run->computed) {
        ready->next = run->waiters;
        run->waiters = ready;
        ready = run->computing ? NULL : compute(mount->runs, run);
    }
    pthread_mutex_unlock(&mount->nodes->lock);
    for (struct waiter *next; ready; ready = next) {
        next = ready->next;
        output_reply(mount, ready);
        free(ready);
    }
    pthread_mutex_lock(&mount->nodes->lock);
    release(run);
    pthread_mutex_unlock(&mount->nodes->lock);
}

static void dismiss_interrupted(struct file_run *run, double now) {
    for (struct waiter **link = &run->waiters; *link;) {
        struct waiter *waiter = *link;
        if (fuse_req_interrupted(waiter->req) && thread_wants_to_leave(fuse_req_ctx(waiter->req)->pid)) {
            *link = waiter->next;
            fuse_reply_err(waiter->req, EINTR);
            free(waiter);
            run->abandoned_at = now;
        } else {
            link = &waiter->next;
        }
    }
    if (!run->waiters && now > run->abandoned_at + REJOIN_SECONDS)
        run->cancel.requested = true;
}

struct kernel_name {
    fuse_ino_t folder;
    const char *name;
};

/* The kernel keeps a name's last node, and so its result, until it is told to drop the name. */
static void evict_idle(struct runs *runs, double now) {
    struct arena *arena = arena_new();
    VEC(struct file_run *) idle = {0};
    VEC(struct kernel_name) names = {0};
    size_t cursor = 0;
    pthread_mutex_lock(&runs->mount->nodes->lock);
    double idle_seconds = runs->latest.len > CROWD ? CROWDED_IDLE_SECONDS : IDLE_SECONDS;
    for (struct file_run *run; (run = map_next(&runs->latest, &cursor));)
        if (!run->computing && now > run->used_at + idle_seconds)
            PUSH(arena, idle, run);
    EACH (run, idle) {
        for (size_t i = 0; i < OUTPUT_COUNT; i++)
            if ((*run)->nodes[i])
                PUSH(arena, names,
                     (struct kernel_name){.folder = (*run)->nodes[i]->parent->id,
                                          .name = arena_text(arena, (*run)->nodes[i]->name)});
        map_remove(&runs->latest, (*run)->key);
        release(*run);
    }
    pthread_mutex_unlock(&runs->mount->nodes->lock);
    EACH (name, names)
        if (!cancel_fired(&runs->stop))
            fuse_lowlevel_notify_inval_entry(runs->mount->session, name->folder, name->name, strlen(name->name));
    arena_free(arena);
}

static void *tick(void *context) {
    struct runs *runs = context;
    for (double evicted_at = clock_seconds(); !cancel_fired(&runs->stop); clock_sleep(TICK_SECONDS)) {
        double now = clock_seconds();
        pthread_mutex_lock(&runs->mount->nodes->lock);
        EACH (run, runs->computing)
            dismiss_interrupted(*run, now);
        pthread_mutex_unlock(&runs->mount->nodes->lock);
        if (now > evicted_at + CROWDED_IDLE_SECONDS) {
            evict_idle(runs, now);
            evicted_at = now;
        }
    }
    return NULL;
}

struct runs *runs_start(struct mount *mount, struct error *err) {
    struct arena *arena = arena_new();
    struct runs *runs = NEW(arena, struct runs);
    *runs = (struct runs){.mount = mount, .arena = arena};
    if ((errno = pthread_create(&runs->ticker, NULL, tick, runs)) == 0)
        return runs;
    error_from_errno(err, "cannot start a thread");
    arena_free(arena);
    return NULL;
}

bool runs_are_idle(struct runs *runs) {
    pthread_mutex_lock(&runs->mount->nodes->lock);
    bool idle = !runs->computing.len;
    pthread_mutex_unlock(&runs->mount->nodes->lock);
    return idle;
}

void runs_stop(struct runs *runs) {
    runs->stop.requested = true;
    pthread_join(runs->ticker, NULL);
}

void runs_free(struct runs *runs) {
    size_t cursor = 0;
    for (struct file_run *run; (run = map_next(&runs->latest, &cursor));)
        release(run);
    map_free(&runs->latest);
    arena_free(runs->arena);
}
