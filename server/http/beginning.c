/* From files to a project: PUT /api/v1/uploads/P/NAME and POST /api/v1/projects/P/init. */
#include "server/http/files.h"

#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/api/control.h"
#include "fs/tree/result_names.h"

#include <string.h>

#define UPLOADS_FOLDER "uploads" /* not data/, where a table's pattern might take a new file in at once */

static bool check_admin(struct exchange *exchange, const char *path) {
    return visitor_of(exchange->doorway->tree, exchange->arena, exchange->principal, path).is_admin ||
           reply_refusal(exchange, MHD_HTTP_FORBIDDEN, "this is for admins");
}

static bool may_replace(const struct exchange *exchange) {
    return text_equal(request_header(exchange, MHD_HTTP_HEADER_IF_MATCH), "*");
}

void begin_upload(struct exchange *exchange) {
    struct arena *arena = exchange->arena;
    const struct backing *backing = &exchange->doorway->tree->backing;
    const char *given = path_of_request(exchange);
    if (!given || !check_admin(exchange, given))
        return;
    strings parts = text_split(arena, given, "/");
    const char *path = parts.len == 2 ? CONCAT(arena, parts.at[0], "/" UPLOADS_FOLDER "/", parts.at[1]) : NULL;
    struct error err;
    if (!path || path_is_sql(path) || path_is_definition(arena, path))
        reply_refusal(exchange, MHD_HTTP_BAD_REQUEST, "expected PROJECT/NAME, with the name of a data file");
    else if (!may_replace(exchange) && backing_stat(backing, path, &(struct stat){0}) == 0)
        reply_refusal(exchange, MHD_HTTP_PRECONDITION_FAILED, "%s exists already", path);
    else if (!(exchange->upload = backing_begin(backing, arena, path, &err)))
        reply_error(exchange, &err);
}

void handle_upload(struct exchange *exchange) {
    struct error err;
    if (!backing_keep(exchange->upload, may_replace(exchange), &err) && !reply_error(exchange, &err))
        return;
    reply_json(exchange, json_pack("{so}", "path", json_text(strchr(exchange->upload->path, '/') + 1)));
    exchange->reply.status = MHD_HTTP_CREATED;
}

static bool write_project(struct exchange *exchange, const char *project, strings given, struct error *err) {
    struct arena *arena = exchange->arena;
    const struct tree *tree = exchange->doorway->tree;
    const char *folder = path_join(arena, tree->backing.folder, project);
    strings sources = {0};
    if (backing_stat(&tree->backing, path_join(arena, project, "project.json"), &(struct stat){0}) == 0)
        return fail(err, EEXIST, "%s is a project already", project);
    EACH (source, given) {
        bool is_url = strstr(*source, "://");
        PUSH(arena, sources, is_url ? *source : path_join(arena, folder, *source));
        if (!is_url && !engine_may_read(tree->engine, sources.at[sources.len - 1], err))
            return false;
    }
    return control_draft_project(folder, sources, err);
}

void handle_init(struct exchange *exchange) {
    struct arena *arena = exchange->arena;
    struct place root = request_document(exchange, "sources");
    strings sources = place_texts(place_key(root, "sources"));
    const char *project = path_of_request(exchange);
    struct error err;
    if (!project || !check_admin(exchange, project) || !request_is_sound(exchange, root))
        return;
    if (!*project || strchr(project, '/')) {
        reply_refusal(exchange, MHD_HTTP_BAD_REQUEST, "a project's name is that of one folder");
        return;
    }
    if (sources.len && !write_project(exchange, project, sources, &err) && !reply_error(exchange, &err))
        return;
    struct session *session = open_project(exchange, project);
    struct drafted_models drafted;
    if (!session)
        return;
    if (control_draft_models(session, sources.len, &exchange->client->cancel, arena, &drafted, &err) &&
        file_create(path_join(arena, session_folder(session), ".gitignore"),
                    ignore_list(arena, drafted.source_patterns), &err))
        reply_json(exchange, json_pack("{so so so}", "models", json_texts(drafted.names), "account",
                                       json_text(drafted.account), "notes", json_text(drafted.notes)));
    else
        reply_error(exchange, &err);
}
