/* The workspace's own files, which the tree shows as they are. Paths are from the workspace. */
#pragma once

#include "base/error.h"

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
/* Appends a regular file's bytes. It fails with ENOENT for anything else. */
bool backing_read(const struct backing *backing, const char *path, size_t limit, struct buf *out, struct error *err);
/* Replaces a file by rename, and makes its folders. A file that exists keeps its mode and owner. */
bool backing_save(const struct backing *backing, const char *path, const struct buf *bytes, bool is_private,
                  struct error *err);
/* A new file, which has a hidden name until it is kept. Freeing the arena removes it, unless it was. */
struct new_file {
    int folder, fd;
    const char *path, *passing;
};
struct new_file *backing_begin(const struct backing *backing, struct arena *arena, const char *path, struct error *err);
bool backing_keep(const struct new_file *file, bool replaces, struct error *err); /* or else it fails with EEXIST */
bool backing_remove(const struct backing *backing, const char *path, struct error *err); /* and its emptied folders */
