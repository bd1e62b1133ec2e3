/* What one of the server's accounts may do in the tree. On a mount the kernel decides that, by each file's permissions.
 * Paths are from the workspace, and have no empty, "." or ".." part. Any thread may call these. */
#pragma once

#include "base/principal.h"
#include "fs/tree/tree.h"

enum { PRIVATE_FILES_LIMIT = 1000, PRIVATE_BYTES_LIMIT = 64 << 20 };

/* An account in one project's folder. It lives in the arena. */
struct visitor {
    const struct tree *tree;
    struct arena *arena;
    struct principal principal;
    bool is_admin;
    const char *own_folder;
};
struct visitor visitor_of(const struct tree *tree, struct arena *arena, struct principal principal, const char *path);

/* These are the only real files that are ever served. */
bool path_is_sql(const char *path);
bool path_is_definition(struct arena *arena, const char *path);
bool path_is_private(const char *path); /* in some account's own folder, or that itself */

bool may_read_real(const struct visitor *visitor, const char *path, bool is_folder);
bool may_read_virtual(const struct visitor *visitor, const struct virtual_file *file);
#define REMOVAL SIZE_MAX /* as a size */
/* Fails with EACCES; or with EFBIG, if so many bytes would overfill its own folder. */
bool may_write(const struct visitor *visitor, const char *path, size_t size, struct error *err);
