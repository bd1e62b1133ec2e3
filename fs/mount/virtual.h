/* Which virtual files a folder has. The same tables serve lookup and listing. */
#pragma once

#include "engine/status/status.h"
#include "fs/mount/request.h"

/* A file that is written afresh for each reader. It has one of the two functions. */
struct report {
    const char *name;
    bool (*table)(const struct status_request *request, struct status_table *out);
    bool (*render)(const struct status_request *request, struct buf *out);
    void (*explain)(struct project *project, const char *model, struct buf *out);
    bool open_to_all;      /* where there are rules, the others are for admins: they tell of every table */
    const char *yields_to; /* a saved query that keeps the name for its result, or NULL */
};

struct virtual {
    enum node_kind kind;
    struct project *project;
    uint64_t generation;
    bool groups_matter;
    const char *model; /* the one whose folder it is in or under, or NULL */
    /* An output has one of these three. */
    const struct report *report;
    const char *sql_name, *cube_path;
    size_t output;
    const char *stem; /* with the folder's path, it names the run */
};

/* The request is on the folder. For a query's output, the caller is left to check that its SQL file exists. */
bool virtual_find(const struct request *request, const char *name, struct virtual *found);

struct entry {
    const char *name;
    ino_t inode;
    mode_t type;
};
typedef VEC(struct entry) entries;
/* Adds the virtual entries to the folder's real ones. They live in `arena`. */
void virtual_list(const struct request *request, struct arena *arena, entries *listing);
/* The same for every file of one name, whatever its content; cp and rsync check. */
ino_t virtual_inode(const char *path);
