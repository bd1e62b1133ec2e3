#include "fs/mount/nodes.h"

#include "base/file.h"
#include "fs/mount/runs.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { KEY_SIZE = PATH_MAX };

static const char *key_of(char key[KEY_SIZE], const struct node *parent, const char *name) {
    snprintf(key, KEY_SIZE, "%" PRIx64 "/%s", parent->id, name);
    return key;
}

struct node *node_new(struct nodes *nodes, struct node *parent, const char *name, enum node_kind kind) {
    struct node *node = heap_alloc(sizeof *node);
    *node = (struct node){
        .kind = kind, .parent = parent, .name = heap_copy(name), .open_fd = -1, .save = {.truncates_fd = -1}};
    if (nodes->free_ids.len) {
        node->id = nodes->free_ids.at[--nodes->free_ids.len];
    } else {
        node->id = nodes->by_id.len;
        PUSH(nodes->arena, nodes->by_id, NULL);
    }
    if (parent)
        parent->children++;
    return nodes->by_id.at[node->id] = node;
}

struct nodes *nodes_new(void) {
    struct arena *arena = arena_new();
    struct nodes *nodes = NEW(arena, struct nodes);
    *nodes = (struct nodes){.lock = PTHREAD_MUTEX_INITIALIZER, .settled = PTHREAD_COND_INITIALIZER, .arena = arena};
    PUSH(arena, nodes->by_id, NULL);
    node_new(nodes, NULL, ".", NODE_REAL)->lookups = 1;
    return nodes;
}

static void unname(struct nodes *nodes, struct node *node) {
    if (!node || !node->key)
        return;
    map_remove(&nodes->by_name, node->key);
    free(node->key);
    node->key = NULL;
}

static void destroy(struct nodes *nodes, struct node *node) {
    unname(nodes, node);
    if (node->run)
        run_forget_node(node);
    if (node->open_fd >= 0)
        close(node->open_fd);
    nodes->by_id.at[node->id] = NULL;
    PUSH(nodes->arena, nodes->free_ids, node->id);
    buf_free(&node->save.settled);
    spool_free(&node->own_content);
    free(node->name);
    free(node);
}

void nodes_free(struct nodes *nodes) {
    EACH (node, nodes->by_id)
        if (*node)
            destroy(nodes, *node);
    map_free(&nodes->by_name);
    arena_free(nodes->arena);
}

ino_t virtual_inode(const char *path) {
    return XXH3_64bits(path, strlen(path)) >> 2 | (ino_t)1 << 62;
}

bool node_is_file(const struct node *node, const struct stat *real) {
    return node->id == FUSE_ROOT_ID ||
           (node->inode == real->st_ino && node->device == real->st_dev && node->type == (real->st_mode & S_IFMT));
}

struct node *node_get(struct nodes *nodes, fuse_ino_t id) {
    pthread_mutex_lock(&nodes->lock);
    struct node *node = nodes->by_id.at[id];
    pthread_mutex_unlock(&nodes->lock);
    return node;
}

static bool add_path(struct buf *path, const struct node *node) {
    if (node->parent->parent && !add_path(path, node->parent))
        return false;
    buf_separate(path, "/");
    buf_add(path, node->name);
    return node->key || node->kind == NODE_OUTPUT;
}

const char *node_path(struct nodes *nodes, struct arena *arena, const struct node *node) {
    struct buf path = {.arena = arena};
    pthread_mutex_lock(&nodes->lock);
    const char *found = ".";
    if (node->parent)
        found = add_path(&path, node) ? path.bytes : NULL;
    pthread_mutex_unlock(&nodes->lock);
    return found;
}

struct node *node_named(struct nodes *nodes, const struct node *parent, const char *name) {
    char key[KEY_SIZE];
    return map_get(&nodes->by_name, key_of(key, parent, name));
}

static void give_name(struct nodes *nodes, struct node *node) {
    char key[KEY_SIZE];
    unname(nodes, node_named(nodes, node->parent, node->name));
    node->key = heap_copy(key_of(key, node->parent, node->name));
    map_put(&nodes->by_name, node->key, node);
}

struct node *node_look_up(struct nodes *nodes, struct node *parent, const char *name, enum node_kind kind,
                          const struct stat *real) {
    pthread_mutex_lock(&nodes->lock);
    struct node *node = node_named(nodes, parent, name);
    if (!node || node->kind != kind || (real && !node_is_file(node, real))) {
        node = node_new(nodes, parent, name, kind);
        node->inode = real ? real->st_ino : 0;
        node->device = real ? real->st_dev : 0;
        node->type = real ? real->st_mode & S_IFMT : 0;
        give_name(nodes, node);
    }
    node->lookups++;
    pthread_mutex_unlock(&nodes->lock);
    return node;
}

static void destroy_unused(struct nodes *nodes, struct node *node) {
    while (node->parent && !node->lookups && !node->children) {
        struct node *parent = node->parent;
        destroy(nodes, node);
        parent->children--;
        node = parent;
    }
}

void node_forget(struct nodes *nodes, fuse_ino_t id, uint64_t lookups) {
    pthread_mutex_lock(&nodes->lock);
    struct node *node = nodes->by_id.at[id];
    node->lookups -= MIN(lookups, node->lookups);
    destroy_unused(nodes, node);
    pthread_mutex_unlock(&nodes->lock);
}

void node_unlinked(struct nodes *nodes, struct node *parent, const char *name) {
    pthread_mutex_lock(&nodes->lock);
    unname(nodes, node_named(nodes, parent, name));
    pthread_mutex_unlock(&nodes->lock);
}

void node_renamed(struct nodes *nodes, struct node *parent, const char *name, struct node *new_parent,
                  const char *new_name) {
    pthread_mutex_lock(&nodes->lock);
    struct node *node = node_named(nodes, parent, name);
    unname(nodes, node_named(nodes, new_parent, new_name));
    if (node) {
        unname(nodes, node);
        free(node->name);
        node->name = heap_copy(new_name);
        node->parent = new_parent;
        new_parent->children++;
        parent->children--;
        give_name(nodes, node);
    }
    pthread_mutex_unlock(&nodes->lock);
}
