/* A store on S3, whose conditional writes swap the manifest. */
#include "engine/cluster/store.h"

#include "base/text.h"
#include "engine/remote/s3.h"

#define MANIFEST "manifest.json"

static const struct connection_def from_the_environment = {.type = CONNECTION_S3};

static const char *url_of(struct remote_call call, struct store store, const char *name) {
    return CONCAT(call.arena, store.where, "/", name);
}

static bool put(struct remote_call call, struct store store, const char *name, struct cell bytes) {
    return s3_send(call, &from_the_environment,
                   (struct s3_order){.method = "PUT", .url = url_of(call, store, name), .body = bytes},
                   &(struct http_reply){0});
}

static bool get(struct remote_call call, struct store store, const char *name, int fd) {
    bool ok =
        s3_read(call, &from_the_environment, (struct s3_object){.url = url_of(call, store, name), .size = -1}, 0, fd);
    if (!ok && call.err->code == ESTALE && text_ends(call.err->message, "it is gone"))
        call.err->code = ENOENT;
    return ok;
}

static bool remove_object(struct remote_call call, struct store store, const char *name) {
    return s3_send(call, &from_the_environment, (struct s3_order){.method = "DELETE", .url = url_of(call, store, name)},
                   &(struct http_reply){0}) ||
           call.err->code == ENOENT;
}

static bool list(struct remote_call call, struct store store, const char *folder, store_entries *all) {
    s3_objects objects = {0};
    bool ok = s3_list(call, &from_the_environment,
                      (struct s3_listing){.prefix = CONCAT(call.arena, url_of(call, store, folder), "/")}, &objects);
    EACH (object, objects)
        PUSH(call.arena, *all, (struct store_entry){object->url + strlen(store.where) + 1, object->version});
    return ok;
}

static bool read_manifest(struct remote_call call, struct store store, const char **text, const char **version) {
    struct http_reply reply;
    *version = NULL;
    if (!s3_send(call, &from_the_environment,
                 (struct s3_order){.url = url_of(call, store, MANIFEST), .is_tried_once = true}, &reply))
        return call.err->code == ENOENT;
    *text = buf_text(&reply.body);
    return (*version = reply.etag) || fail(call.err, ENOTSUP, "%s: the server gives no ETag", store.where);
}

static bool swap(struct remote_call call, const char *url, const char *text, const char **version) {
    struct http_reply reply;
    struct s3_order order = {.method = "PUT",
                             .url = url,
                             .body = cell_of(text),
                             .is_tried_once = true,
                             .condition = *version ? CONCAT(call.arena, "If-Match: ", *version) : "If-None-Match: *"};
    if (!s3_send(call, &from_the_environment, order, &reply))
        return false;
    return (*version = reply.etag) || fail(call.err, ENOTSUP, "%s: the server gives no ETag", url);
}

static bool swap_manifest(struct remote_call call, struct store store, const char *text, const char **version) {
    return swap(call, url_of(call, store, MANIFEST), text, version);
}

static bool is_refused(struct remote_call call, const char *url, const char *version) {
    return swap(call, url, "late", &version) ? fail(call.err, ENOTSUP, "it has ignored a condition")
                                             : call.err->code == ESTALE;
}

/* Some servers take the headers, and ignore them. */
static bool check(struct remote_call call, struct store store) {
    const char *name = CONCAT(call.arena, PASSING_FOLDER "/", unique_name(call.arena)),
               *url = url_of(call, store, name), *first = NULL;
    bool ok = swap(call, url, "first", &first);
    const char *second = first;
    ok = ok && is_refused(call, url, NULL) && swap(call, url, "second", &second) && is_refused(call, url, first);
    if (!ok && call.err->code == ENOTSUP) {
        error_prefix(call.err, "the server of %s lacks conditional writes", store.where);
        error_hint(call.err, "a store needs If-Match and If-None-Match on PUT, as Amazon S3 and MinIO have them");
    }
    call.err = &(struct error){0};
    if (first)
        remove_object(call, store, name);
    return ok;
}

const struct store_kind bucket_store = {.manifest = MANIFEST,
                                        .check = check,
                                        .put = put,
                                        .get = get,
                                        .remove = remove_object,
                                        .list = list,
                                        .read_manifest = read_manifest,
                                        .swap_manifest = swap_manifest};
