/* Looking names up, making them, and removing them. */
#include "fs/mount/operations.h"

#include "fs/mount/runs.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REAL_NAME_SECONDS 1.0

static int enter_real(const struct request *request, const char *name, struct fuse_entry_param *entry) {
    *entry = (struct fuse_entry_param){0};
    int error = request->node->kind == NODE_REAL
                    ? backing_stat(&request->mount->tree.backing, request_child_path(request, name), &entry->attr)
                    : ENOENT;
    if (error)
        return error;
    struct node *node = node_look_up(request->mount->nodes, request->node, name, NODE_REAL, &entry->attr);
    save_adjust_size(request->mount->nodes, node, &entry->attr);
    entry->ino = node->id;
    entry->entry_timeout = REAL_NAME_SECONDS;
    entry->attr_timeout = attributes_last(&entry->attr);
    return 0;
}

static int enter_virtual(const struct request *request, const char *name, struct fuse_entry_param *entry) {
    struct virtual_file what;
    struct saved_sql sql;
    if (request->node->kind != NODE_REAL && request->path && strlen(request->path) + strlen(name) > CUBE_PATH_LIMIT)
        return ENAMETOOLONG;
    if (!tree_find(request_folder(request), name, &what) || (what.sql_name && !save_read(request, what.sql_name, &sql)))
        return ENOENT;
    if (what.kind != VIRTUAL_FOLDER && what.kind != VIRTUAL_CTL) {
        struct node *node = run_look_up(request, name, &what, what.sql_name ? &sql : NULL);
        entry->ino = node->id;
        entry->attr_timeout = output_attributes(request->mount, node, &entry->attr);
    } else {
        enum node_kind kind = what.kind == VIRTUAL_CTL ? NODE_CTL : NODE_VIRTUAL_FOLDER;
        entry->ino = node_look_up(request->mount->nodes, request->node, name, kind, NULL)->id;
        entry->attr = fixture_attributes(request->mount, request_child_path(request, name), kind);
    }
    return 0;
}

static void end_with_entry(struct request *request, int error, const struct fuse_entry_param *entry) {
    if (error) {
        request_end(request, error);
        return;
    }
    if (fuse_reply_entry(request->req, entry) != 0)
        node_forget(request->mount->nodes, entry->ino, 1);
    request_done(request);
}

void op_lookup(fuse_req_t req, fuse_ino_t parent, const char *name) {
    struct request request = request_begin(req, parent);
    struct fuse_entry_param entry;
    int error = enter_real(&request, name, &entry);
    end_with_entry(&request, error == ENOENT ? enter_virtual(&request, name, &entry) : error, &entry);
}

void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups) {
    struct mount *mount = fuse_req_userdata(req);
    node_forget(mount->nodes, id, lookups);
    fuse_reply_none(req);
}

static bool is_virtual(const struct request *request, const char *name) {
    struct virtual_file what;
    struct stat status;
    if (request->node->kind != NODE_REAL)
        return true;
    return backing_stat(&request->mount->tree.backing, request_child_path(request, name), &status) == ENOENT &&
           tree_find(request_folder(request), name, &what) &&
           (!what.sql_name ||
            (backing_stat(&request->mount->tree.backing, request_child_path(request, what.sql_name), &status) == 0 &&
             S_ISREG(status.st_mode)));
}

static bool yields_its_name(const struct request *request, const char *name) {
    struct virtual_file what;
    return tree_find(request_folder(request), name, &what) && what.yields_its_name;
}

int name_check_free(const struct request *request, const char *name) {
    bool is_taken = is_virtual(request, name) && !yields_its_name(request, name);
    return is_taken || backing_is_hidden(&request->mount->tree.backing, request_child_path(request, name)) ? EPERM : 0;
}

/* Only root can give a file away. A folder with the set-group-ID bit has chosen the group already. */
int name_enter_new(const struct request *request, const char *name, struct fuse_entry_param *entry) {
    const struct fuse_ctx *caller = fuse_req_ctx(request->req);
    struct stat folder;
    int fd = geteuid() == 0 && (caller->uid || caller->gid)
                 ? backing_open(&request->mount->tree.backing, request_child_path(request, name), O_PATH, 0)
                 : -1,
        error = 0;
    if (fd >= 0) {
        bool inherits =
            backing_stat(&request->mount->tree.backing, request->path, &folder) == 0 && (folder.st_mode & S_ISGID);
        error = fchownat(fd, "", caller->uid, inherits ? (gid_t)-1 : caller->gid, AT_EMPTY_PATH) == 0 || errno == EPERM
                    ? 0
                    : errno;
        close(fd);
    }
    return error ? error : enter_real(request, name, entry);
}

/* The request's folder, for the *at() calls; -1 with errno set. */
static int open_folder(const struct request *request, int refusal) {
    errno = refusal;
    return refusal ? -1 : backing_open(&request->mount->tree.backing, request->path, O_PATH | O_DIRECTORY, 0);
}

static int outcome(int folder, bool succeeded) {
    int error = succeeded ? 0 : errno;
    if (folder >= 0)
        close(folder);
    return error;
}

static void end_making(struct request *request, const char *name, int error) {
    struct fuse_entry_param entry;
    end_with_entry(request, error ? error : name_enter_new(request, name, &entry), &entry);
}

void op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode) {
    struct request request = request_begin(req, parent);
    int folder = open_folder(&request, name_check_free(&request, name));
    end_making(&request, name, outcome(folder, folder >= 0 && mkdirat(folder, name, mode) == 0));
}

void op_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name) {
    struct request request = request_begin(req, parent);
    int folder = open_folder(&request, name_check_free(&request, name));
    end_making(&request, name, outcome(folder, folder >= 0 && symlinkat(target, folder, name) == 0));
}

void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name) {
    struct request source = request_begin(req, id), request = request_begin(req, parent);
    int folder = open_folder(&request, source.node->kind == NODE_REAL ? name_check_free(&request, name) : EPERM);
    int fd = folder >= 0 ? backing_open(&request.mount->tree.backing, source.path, O_PATH, 0) : -1;
    int error = outcome(
        folder, fd >= 0 && linkat(AT_FDCWD, path_of_fd(request.arena, fd), folder, name, AT_SYMLINK_FOLLOW) == 0);
    outcome(fd, true);
    request_done(&source);
    struct fuse_entry_param entry;
    end_with_entry(&request, error ? error : enter_real(&request, name, &entry), &entry);
}

/* Removing a virtual name succeeds and does nothing, so that rm -r and git clean get through. */
static void remove_name(fuse_req_t req, fuse_ino_t parent, const char *name, int flags) {
    struct request request = request_begin(req, parent);
    int error = 0;
    if (!is_virtual(&request, name)) {
        int folder = open_folder(&request, 0);
        error = outcome(folder, folder >= 0 && unlinkat(folder, name, flags) == 0);
    }
    if (!error)
        node_unlinked(request.mount->nodes, request.node, name);
    request_end(&request, error);
}

void op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name) {
    remove_name(req, parent, name, 0);
}

void op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name) {
    remove_name(req, parent, name, AT_REMOVEDIR);
}

void op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent, const char *new_name,
               unsigned flags) {
    struct request from = request_begin(req, parent), to = request_begin(req, new_parent);
    int old_folder = open_folder(&from, flags & ~(unsigned)RENAME_NOREPLACE ? EINVAL : name_check_free(&from, name));
    int new_folder = old_folder >= 0 ? open_folder(&to, name_check_free(&to, new_name)) : -1;
    int error = outcome(old_folder, new_folder >= 0 && renameat2(old_folder, name, new_folder, new_name, flags) == 0);
    outcome(new_folder, true);
    if (!error)
        node_renamed(from.mount->nodes, from.node, name, to.node, new_name);
    request_done(&to);
    request_end(&from, error);
}
