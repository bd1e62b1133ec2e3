/* PUT and DELETE /files/PATH. */
#include "server/http/files.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>

static pthread_mutex_t editing = PTHREAD_MUTEX_INITIALIZER; /* from the look at a file's tag to its change */

static bool lists_tag(struct arena *arena, const char *header, const char *tag) {
    strings tags = text_split(arena, header, ", ");
    return tag && (texts_contain(tags, "*") || texts_contain(tags, tag));
}

static bool check_conditions(struct exchange *exchange, const char *path, const char *tag) {
    const char *wanted = request_header(exchange, MHD_HTTP_HEADER_IF_MATCH),
               *unwanted = request_header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH);
    if (wanted && !lists_tag(exchange->arena, wanted, tag))
        return reply_refusal(exchange, MHD_HTTP_PRECONDITION_FAILED, "%s has %s since you read it", path,
                             tag ? "changed" : "gone");
    return !unwanted || !lists_tag(exchange->arena, unwanted, tag) ||
           reply_refusal(exchange, MHD_HTTP_PRECONDITION_FAILED, "%s exists already", path);
}

static bool change(struct exchange *exchange, const struct visitor *visitor, const char *path, bool removes) {
    const struct backing *backing = &visitor->tree->backing;
    struct buf before = {.arena = exchange->arena};
    struct error err;
    if (!may_write(visitor, path, removes ? REMOVAL : exchange->body.len, &err))
        return reply_error(exchange, &err);
    bool exists = backing_read(backing, path, SQL_SIZE_LIMIT, &before, &err);
    if (!exists && (removes || err.code != ENOENT))
        return reply_error(exchange, &err);
    if (!check_conditions(exchange, path, exists ? entity_tag(exchange->arena, &before) : NULL))
        return false;
    if (!(removes ? backing_remove(backing, path, &err)
                  : backing_save(backing, path, &exchange->body, path_is_private(path), &err)))
        return reply_error(exchange, &err);
    if (!removes)
        add_header(exchange, MHD_HTTP_HEADER_ETAG, entity_tag(exchange->arena, &exchange->body));
    exchange->reply.status = exists ? MHD_HTTP_NO_CONTENT : MHD_HTTP_CREATED;
    return true;
}

static void edit(struct exchange *exchange, bool removes) {
    const char *path = path_of_request(exchange);
    if (!path)
        return;
    struct visitor visitor = visitor_of(exchange->doorway->tree, exchange->arena, exchange->principal, path);
    struct virtual_file file;
    struct error err;
    const char *project = arena_slice(exchange->arena, path, strcspn(path, "/"));
    bool begins_a_project = !removes && text_equal(path_below(path, project), "project.json");
    if (!begins_a_project && !open_project(exchange, project))
        return;
    if (removes || !find_virtual(&visitor, path, &file) || file.kind != VIRTUAL_CTL) {
        pthread_mutex_lock(&editing);
        change(exchange, &visitor, path, removes);
        pthread_mutex_unlock(&editing);
    } else if (ctl_write(visitor.tree, path, visitor.principal, buf_text(&exchange->body), exchange->body.len, &err)) {
        exchange->reply.status = MHD_HTTP_NO_CONTENT;
    } else {
        reply_error(exchange, &err);
    }
}

void handle_put_file(struct exchange *exchange) {
    edit(exchange, false);
}

void handle_delete_file(struct exchange *exchange) {
    edit(exchange, true);
}
