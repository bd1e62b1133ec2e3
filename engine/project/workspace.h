/* A folder of projects, and the store that goes with it. Any thread may use it. */
#pragma once

#include "base/product.h"
#include "engine/cluster/cluster.h"
#include "engine/source/watcher.h"
#include "meta/catalog.h"

struct workspace_options {
    const char *state;      /* absolute; NULL for STORE_FOLDER in the workspace */
    const char *users;      /* absolute; NULL for USERS_FILE in the workspace */
    size_t memory, threads; /* 0 for half the machine's memory, and all its cores */
    const char *follows;    /* a follower: the builder's store, and then `state` is this machine's own */
    struct cluster_options cluster;
    bool shared;            /* other users have the mount */
    const char *mountpoint; /* which no source may reach; may be NULL */
};

struct workspace {
    const char *folder;
    struct workspace_options options; /* with the defaults filled in */
    struct catalog *catalog;
    const char *builders_store; /* where the cuboids are */
    struct cluster *cluster;    /* or NULL; with one, that folder has only copies */
    struct notifier *notifier;
    const char *scratch; /* a folder of this process's own: in the store, unless that cannot be written */
};

struct project;

struct workspace *workspace_open(const char *folder, struct workspace_options options, struct error *err);
void workspace_close(struct workspace *workspace); /* accepts NULL; no snapshot may be left */
strings workspace_project_names(struct workspace *workspace, struct arena *arena);
/* NULL if the folder never was a project. It lasts until the workspace is closed. */
struct project *workspace_project(struct workspace *workspace, const char *name);
/* 0 unless this process may build now; another number each time that it has come to. */
int64_t workspace_term(const struct workspace *workspace);
/* For a follower, and one thread at a time: takes in what the builder has exported since. Opening does so once. */
void workspace_follow(struct workspace *workspace);
/* The memory limits how many projects are awake. The second sends those to rest that were used the longest ago. */
bool workspace_has_room(struct workspace *workspace);
void workspace_make_room(struct workspace *workspace);
