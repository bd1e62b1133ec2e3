/* Runs behind virtual files. A lookup picks the run and computes nothing; the first open computes it.
 * Each run has nodes of its own, so the kernel never mixes two results, or two users'. All is under the nodes' lock. */
#pragma once

#include "fs/mount/saves.h"
#include "fs/tree/result_names.h"

/* A request that waits for a run: an open, or with `opens` false, a stat. */
struct waiter {
    fuse_req_t req;
    struct node *node;
    bool opens;
    struct fuse_file_info file;
    struct waiter *next;
};

struct file_run {
    struct arena *arena;
    unsigned references; /* its nodes, the table of latest runs, and the thread that computes it */
    const char *key;
    struct principal reader;
    struct virtual_file what;
    uint64_t version;
    struct saved_sql sql;
    struct timespec began;
    struct node *nodes[OUTPUT_COUNT];

    struct content content; /* once it is computed */
    bool computing, computed, opened;
    double computed_at, used_at, abandoned_at;
    struct cancel cancel;
    struct waiter *waiters;
};

struct runs *runs_start(struct mount *mount, struct error *err);
bool runs_are_idle(struct runs *runs);
void runs_stop(struct runs *runs); /* cancels what is running */
void runs_free(struct runs *runs);

/* Counts a lookup of an output in the request's folder. `sql` is NULL unless it is a query's. */
struct node *run_look_up(const struct request *request, const char *name, const struct virtual_file *what,
                         const struct saved_sql *sql);
/* Replies to the waiter once its node has content, or cannot have. The caller's thread may do the computing. */
void run_await(struct mount *mount, struct waiter waiter);
void run_forget_node(struct node *node);
struct content_request run_request(const struct mount *mount, const struct file_run *run); /* needs no lock */

/* In outputs.c, and called without the lock. */
void output_reply(struct mount *mount, struct waiter *waiter);
double output_attributes(struct mount *mount, struct node *node, struct stat *status); /* returns how long they hold */
