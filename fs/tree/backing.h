/* The workspace's own files, which the tree shows as they are. Paths are from the workspace. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct backing {
    int root; /* the workspace's folder, open */
    const char *folder;
    const char *hidden; /* the store's path in the workspace, or NULL if it is elsewhere */
};

bool backing_is_hidden(const struct backing *backing, const char *path);
/* Opens a path through no link, so that nothing outside the workspace is ever reached. Like open(2). */
int backing_open(const struct backing *backing, const char *path, int flags, mode_t mode);
int backing_stat(const struct backing *backing, const char *path, struct stat *status); /* 0, or an errno value */
