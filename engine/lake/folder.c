#include "engine/lake/folder.h"

#include "base/file.h"
#include "base/text.h"

static struct lake_object object_in_bucket(struct arena *arena, const struct lake_folder *folder,
                                           struct s3_object object) {
    return (struct lake_object){.name = object.url,
                                .path = object_path(arena, folder->cache, &object),
                                .version = object.version,
                                .size = object.size,
                                .object = arena_copy(arena, &object, sizeof object)};
}

static struct lake_object file_below(struct arena *arena, const struct lake_folder *folder, const char *below) {
    return (struct lake_object){.name = path_join(arena, folder->name, below),
                                .path = path_join(arena, folder->root, below),
                                .version = "",
                                .size = -1};
}

/* A link could lead into the mount, or to a file that its maker may not read. */
static bool check_links(struct remote_call call, const struct lake_folder *folder, const char *path) {
    struct arena *arena = arena_new();
    strings links = {0};
    bool ok = path_resolve(arena, path, folder->mountpoint, &links, call.err);
    EACH (link, links)
        if (ok && !folder->follows_links && path_below(*link, folder->root))
            ok = fail(call.err, EACCES, "%s is a link, which a shared mount does not follow in a lake table", *link);
    arena_free(arena);
    return ok;
}

bool lake_folder_list(struct remote_call call, const struct lake_folder *folder, const char *below, const char *after,
                      lake_objects *objects) {
    struct arena *arena = call.arena;
    const char *start = CONCAT(arena, folder->root, "/", below, "/");
    s3_objects found = {0};
    strings names = {0};
    struct s3_listing listing = {
        .prefix = start, .after = after ? CONCAT(arena, start, after) : NULL, .is_shallow = true};
    if (folder->cache ? !s3_list(call, folder->cache->connection, listing, &found)
                      : !check_links(call, folder, start) || !folder_list(arena, start, &names, call.err))
        return false;
    EACH (object, found)
        PUSH(arena, *objects, object_in_bucket(arena, folder, *object));
    EACH (name, names)
        if (!after || strcmp(*name, after) > 0)
            PUSH(arena, *objects, file_below(arena, folder, path_join(arena, below, *name)));
    return true;
}

bool lake_object_examine(struct remote_call call, const struct lake_folder *folder, struct lake_object *object) {
    struct stat status;
    if (object->object)
        return true;
    if (!check_links(call, folder, object->path))
        return false;
    if (stat(object->path, &status) != 0)
        return fail_errno(call.err, "cannot read %s", object->name);
    object->version = file_fingerprint(call.arena, &status);
    object->size = status.st_size;
    return S_ISREG(status.st_mode) || fail(call.err, EINVAL, "%s is no regular file", object->name);
}

const char *lake_folder_resolve(struct arena *arena, const struct lake_folder *folder, const char *location) {
    if (text_starts(location, "s3a://") || text_starts(location, "s3n://"))
        return CONCAT(arena, S3_SCHEME, location + strlen("s3a://"));
    if (text_starts(location, "file:/"))
        return arena_text(arena, location + strlen("file:") + (text_starts(location, "file:///") ? 2 : 0));
    size_t scheme = strspn(location, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    return *location == '/' || text_starts(location + scheme, ":/") ? arena_text(arena, location)
                                                                    : CONCAT(arena, folder->root, "/", location);
}

bool lake_folder_locate(struct remote_call call, const struct lake_folder *folder, const char *location,
                        const char *version, int64_t size, struct lake_object *object) {
    const char *whole = lake_folder_resolve(call.arena, folder, location), *below = path_below(whole, folder->root);
    if (folder->cache && text_starts(whole, S3_SCHEME)) {
        struct s3_object named = {.url = whole, .version = arena_text(call.arena, version), .size = size};
        *object = object_in_bucket(call.arena, folder, named);
        return true;
    }
    if (!below || strstr(whole + strlen(folder->root), "/../"))
        return fail(call.err, EINVAL, "%s has the file %s, which is outside %s", folder->name, location,
                    folder->cache ? "S3" : "its folder");
    *object = file_below(call.arena, folder, below);
    object->version = arena_text(call.arena, version);
    object->size = size;
    return check_links(call, folder, object->path);
}

bool lake_objects_fetch(struct remote_call call, const struct lake_folder *folder, lake_objects objects) {
    s3_objects wanted = {0};
    EACH (object, objects) {
        struct lake_object examined = *object;
        if (object->object)
            PUSH(call.arena, wanted, *object->object);
        else if (!lake_object_examine(call, folder, &examined))
            return false;
    }
    return objects_fetch(call, folder->cache, wanted, false);
}

bool lake_object_fetch(struct remote_call call, const struct lake_folder *folder, struct lake_object object) {
    return lake_objects_fetch(call, folder, (lake_objects){.at = &object, .len = 1});
}
