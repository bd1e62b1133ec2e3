/* The FUSE callbacks, by file. Each replies once. Private to fs/mount. */
#pragma once

#include "fs/mount/request.h"

/* names.c */
void op_lookup(fuse_req_t req, fuse_ino_t parent, const char *name);
void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups);
void op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode);
void op_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name);
void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name);
void op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name);
void op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name);
void op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent, const char *new_name,
               unsigned flags);
/* These take a request on the folder, and return an errno value or 0. */
int name_check_free(const struct request *request, const char *name);
int name_enter_new(const struct request *request, const char *name, struct fuse_entry_param *entry);

/* attributes.c */
void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int which, struct fuse_file_info *file);
void op_readlink(fuse_req_t req, fuse_ino_t id);
void op_statfs(fuse_req_t req, fuse_ino_t id);
double attributes_last(const struct stat *real);
struct stat fixture_attributes(const struct mount *mount, const char *path, enum node_kind kind);

/* files.c */
int handle_fd(const struct fuse_file_info *file); /* of a real file */
void op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, struct fuse_file_info *file);
void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file);
void op_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset, struct fuse_file_info *file);
void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
void op_fsync(fuse_req_t req, fuse_ino_t id, int only_data, struct fuse_file_info *file);
void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);

/* folders.c */
void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
void op_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file);
void op_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
