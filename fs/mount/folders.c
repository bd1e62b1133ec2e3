/* Listing. A folder is read whole when its first entries are asked for, so that offsets stay true while it changes. */
#include "fs/mount/operations.h"

#include <dirent.h>
#include <unistd.h>

struct open_folder {
    struct arena *arena;
    tree_entries listing;
    VEC(ino_t) inodes; /* one for each */
};

static struct open_folder *folder_of(const struct fuse_file_info *file) {
    return (struct open_folder *)(uintptr_t)file->fh; // NOLINT(performance-no-int-to-ptr): FUSE's handles are integers
}

static void add_entry(struct open_folder *folder, const char *name, mode_t type, ino_t inode) {
    PUSH(folder->arena, folder->listing, (struct tree_entry){.name = arena_text(folder->arena, name), .type = type});
    PUSH(folder->arena, folder->inodes, inode);
}

static int list_real(const struct request *request, struct open_folder *folder) {
    int fd = backing_open(&request->mount->tree.backing, request->path, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd >= 0 ? fdopendir(fd) : NULL;
    if (!stream)
        return errno;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        struct stat status = {.st_mode = DTTOIF(entry->d_type)};
        if (entry->d_type == DT_UNKNOWN)
            fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
        if (!backing_is_hidden(&request->mount->tree.backing, request_child_path(request, entry->d_name)))
            add_entry(folder, entry->d_name, status.st_mode & S_IFMT, entry->d_ino);
    }
    closedir(stream);
    return 0;
}

static int list(const struct request *request, struct open_folder *folder) {
    arena_free(folder->arena);
    *folder = (struct open_folder){.arena = arena_new()};
    struct tree_folder place = request_folder(request);
    int error = place.is_real ? list_real(request, folder) : 0;
    if (error)
        return error;
    if (!place.is_real) {
        add_entry(folder, ".", S_IFDIR, virtual_inode("."));
        add_entry(folder, "..", S_IFDIR, virtual_inode(".."));
    }
    tree_entries others = tree_list(place, folder->listing, request_principal(request, !place.is_real));
    EACH (entry, others)
        add_entry(folder, entry->name, entry->type, virtual_inode(request_child_path(request, entry->name)));
    return 0;
}

void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
    struct open_folder *folder = heap_alloc(sizeof *folder);
    file->fh = (uintptr_t)folder;
    if (fuse_reply_open(req, file) != 0)
        free(folder);
}

void op_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file) {
    struct request request = request_begin(req, id);
    struct open_folder *folder = folder_of(file);
    int error = offset && folder->arena ? 0 : list(&request, folder);
    char *bytes = arena_alloc(request.arena, size);
    size_t used = 0;
    for (size_t i = (size_t)offset; i < folder->listing.len; i++) {
        const struct tree_entry *entry = &folder->listing.at[i];
        size_t length =
            fuse_add_direntry(req, bytes + used, size - used, entry->name,
                              &(struct stat){.st_ino = folder->inodes.at[i], .st_mode = entry->type}, (off_t)i + 1);
        if (length > size - used)
            break;
        used += length;
    }
    if (error)
        fuse_reply_err(req, error);
    else
        fuse_reply_buf(req, bytes, used);
    request_done(&request);
}

void op_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
    arena_free(folder_of(file)->arena);
    free(folder_of(file));
    fuse_reply_err(req, 0);
}
