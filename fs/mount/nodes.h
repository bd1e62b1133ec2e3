/* What the kernel's node ids stand for. One lock guards every node; hold it only briefly. */
#pragma once

#include "base/map.h"
#include "base/spool.h"
#include "fs/mount/mount.h"

#include <pthread.h>
#include <stdatomic.h>

enum node_kind { NODE_REAL, NODE_VIRTUAL_FOLDER, NODE_CTL, NODE_OUTPUT };

/* A save of an SQL file that is under way. */
struct save {
    struct buf settled; /* the text before it */
    unsigned writers;
    bool unsettled;
    bool emptied_and_closed; /* a close came before any write: a shell's redirection, or an empty save */
    int truncates_fd;        /* the handle whose O_TRUNC is put off until its first write, or -1 */
    uint64_t serial;         /* changes with each save's start and end */
};

struct node {
    fuse_ino_t id;
    enum node_kind kind;
    uint64_t lookups;
    unsigned children;
    struct node *parent;
    char *name;
    char *key;    /* while the name leads to it; NULL once it is unlinked, and for an output */
    dev_t device; /* of a real one */
    ino_t inode;
    mode_t type;
    int open_fd; /* a copy of a handle's, while it is open: it outlasts the name */
    unsigned handles;
    struct save save;

    struct file_run *run; /* of an output, which never changes its content */
    size_t output;
    const struct spool *content; /* NULL until it is known */
    struct spool own_content;
    atomic_bool size_announced;
};

struct nodes {
    pthread_mutex_t lock;
    pthread_cond_t settled;
    VEC(struct node *) by_id;
    positions free_ids;
    struct map by_name;
    uint64_t serial;
    struct arena *arena;
};

struct nodes *nodes_new(void);
void nodes_free(struct nodes *nodes);

/* The same for every virtual file of one path, whatever its content; cp and rsync check. */
ino_t virtual_inode(const char *path);
bool node_is_file(const struct node *node, const struct stat *real);

/* These take the lock. A node stays valid while the kernel has a request on it. */
struct node *node_get(struct nodes *nodes, fuse_ino_t id);
const char *node_path(struct nodes *nodes, struct arena *arena,
                      const struct node *node); /* "." for the root; NULL if unlinked */
/* Counts a lookup. A name that now leads to another kind of thing, or to another real file, gets a new node. */
struct node *node_look_up(struct nodes *nodes, struct node *parent, const char *name, enum node_kind kind,
                          const struct stat *real);
void node_forget(struct nodes *nodes, fuse_ino_t id, uint64_t lookups);
void node_unlinked(struct nodes *nodes, struct node *parent, const char *name);
void node_renamed(struct nodes *nodes, struct node *parent, const char *name, struct node *new_parent,
                  const char *new_name);

/* These need the lock held. */
struct node *node_new(struct nodes *nodes, struct node *parent, const char *name, enum node_kind kind);
struct node *node_named(struct nodes *nodes, const struct node *parent, const char *name);
