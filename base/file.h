/* Files and paths. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

char *path_join(struct arena *arena, const char *folder, const char *name); /* an absolute name stands alone */
char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);                      /* the last component, borrowed */
const char *path_below(const char *path, const char *folder); /* the rest of path, "" for folder itself, or NULL */

/* Resolves links, "." and ".." in an absolute path, like realpath(), but fails with EDEADLK rather than
 * touch anything under `avoid` (which may be NULL): a daemon that reaches into its own mount hangs.
 * If `visited` is given it receives each link that was followed. */
char *path_resolve(struct arena *arena, const char *path, const char *avoid, strings *visited, struct error *err);

/* Appends the whole of a regular file to out. Fails with EFBIG past limit bytes. */
bool file_read(const char *path, size_t limit, struct buf *out, struct error *err);
bool fd_read(int fd, const char *name, size_t limit, struct buf *out, struct error *err);
bool fd_write(int fd, const void *bytes, size_t size); /* false leaves errno set */
/* Replaces a file by rename, so that readers see the old bytes or the new. An existing file keeps its mode. */
bool file_replace(const char *path, const void *bytes, size_t size, struct error *err);
bool file_create(const char *path, const char *text, struct error *err); /* a file that exists is left as it is */
/* The path of a file without a name, for what takes only paths. It lasts as long as the arena. NULL on failure. */
const char *file_in_memory(struct arena *arena, const void *bytes, size_t size, struct error *err);
bool file_sync(const char *path, struct error *err); /* a file or a folder */
char *file_digest(struct arena *arena, const char *path, struct error *err);
/* Text that differs whenever the file's content may. */
char *file_fingerprint(struct arena *arena, const struct stat *status);
/* Text that a file keeps when it is renamed, and that a later one with its inode does not get. */
char *file_identity(struct arena *arena, const char *path);
bool uid_is_ours(uid_t user); /* this process's, or root */
int64_t file_mtime_ns(const struct stat *status);
int64_t file_ctime_ms(const struct stat *status);
/* A second write within one tick of the kernel's clock leaves a fingerprint as it is. After this, any write to a file
 * that last changed at that time shows. */
void file_wait_out_tick(int64_t changed_ms);

bool folder_make(const char *path, mode_t mode, struct error *err); /* with its parents; it may exist */
bool folder_list(struct arena *arena, const char *path, strings *names, struct error *err); /* sorted */
void folder_remove(const char *path); /* with all that it holds, as far as that is possible */
