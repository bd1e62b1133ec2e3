/* GET /files/PATH. */
#include "server/http/files.h"

#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"
#include "fs/tree/result_names.h"

#include <string.h>

enum { MOST_PARTS = 32 };

const char *path_of_request(struct exchange *exchange) {
    strings parts = text_split(exchange->arena, exchange->rest, "/");
    const char *path = text_join(exchange->arena, parts, "/");
    bool is_good = parts.len <= MOST_PARTS && !backing_is_hidden(&exchange->doorway->tree->backing, path) &&
                   !path[utf8_valid_length(path, strlen(path))];
    EACH (part, parts)
        is_good &= **part != '.';
    return is_good ||
                   reply_refusal(exchange, MHD_HTTP_NOT_FOUND,
                                 "a path is UTF-8 text of up to %d parts, none of which starts with a dot", MOST_PARTS)
               ? path
               : NULL;
}

const char *entity_tag(struct arena *arena, const struct buf *content) {
    return CONCAT(arena, "\"", text_digest(arena, buf_text(content), content->len), "\"");
}

/* The real file's type, or 0 if there is none. */
static mode_t type_of(const struct visitor *visitor, const char *path) {
    struct stat status;
    return backing_stat(&visitor->tree->backing, path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static struct tree_folder folder_at(const struct visitor *visitor, const char *path) {
    return (struct tree_folder){
        .tree = visitor->tree, .arena = visitor->arena, .path = path, .is_real = S_ISDIR(type_of(visitor, path))};
}

bool find_virtual(const struct visitor *visitor, const char *path, struct virtual_file *found) {
    if (!strchr(path, '/') || type_of(visitor, path))
        return false;
    struct tree_folder folder = folder_at(visitor, path_folder(visitor->arena, path));
    return (folder.is_real || (find_virtual(visitor, folder.path, found) && found->kind == VIRTUAL_FOLDER)) &&
           tree_find(folder, path_name(path), found);
}

static void add_entry(json_t *listing, const char *name, bool is_folder) {
    json_array_append_new(listing,
                          json_pack("{so ss}", "name", json_text(name), "kind", is_folder ? "folder" : "file"));
}

static void list_projects(struct exchange *exchange) {
    const struct tree *tree = exchange->doorway->tree;
    strings names = engine_project_names(tree->engine, exchange->arena);
    json_t *listing = json_array();
    EACH (name, names)
        add_entry(listing, *name, true);
    reply_json(exchange, listing);
}

static void list_folder(struct exchange *exchange, const struct visitor *visitor, const char *path) {
    struct arena *arena = exchange->arena;
    struct tree_folder folder = folder_at(visitor, path);
    tree_entries real = {0};
    strings names = {0};
    struct error err;
    if (folder.is_real && !folder_list(arena, path_join(arena, visitor->tree->backing.folder, path), &names, &err)) {
        reply_refusal(exchange, MHD_HTTP_FORBIDDEN, "cannot list %s", path);
        return;
    }
    json_t *listing = json_array();
    EACH (name, names) {
        const char *inner = path_join(arena, path, *name);
        mode_t type = type_of(visitor, inner);
        PUSH(arena, real, (struct tree_entry){.name = *name, .type = type});
        if (**name != '.' && (S_ISDIR(type) || S_ISREG(type)) && may_read_real(visitor, inner, S_ISDIR(type)))
            add_entry(listing, *name, S_ISDIR(type));
    }
    tree_entries virtual = tree_list(folder, real, visitor->principal);
    struct virtual_file file;
    EACH (entry, virtual)
        if (tree_find(folder, entry->name, &file) && may_read_virtual(visitor, &file))
            add_entry(listing, entry->name, S_ISDIR(entry->type));
    reply_json(exchange, listing);
}

static void give_real(struct exchange *exchange, const char *path) {
    struct error err;
    if (!backing_read(&exchange->doorway->tree->backing, path, SQL_SIZE_LIMIT, &exchange->reply.text, &err)) {
        buf_truncate(&exchange->reply.text, 0);
        reply_error(exchange, &err);
        return;
    }
    add_header(exchange, MHD_HTTP_HEADER_ETAG, entity_tag(exchange->arena, &exchange->reply.text));
    reply_text(exchange, media_type(path), "");
}

static void free_content(void *content) {
    content_free(content);
}

static void give_content(struct exchange *exchange, const struct virtual_file *file, const char *path) {
    struct arena *arena = exchange->arena;
    struct buf sql = {.arena = arena};
    struct error err;
    struct content_request request = {.tree = exchange->doorway->tree,
                                      .file = file,
                                      .reader = exchange->principal,
                                      .sql = &sql,
                                      .first_output = file->output,
                                      .cancel = &exchange->client->cancel};
    if (file->kind == VIRTUAL_QUERY &&
        !backing_read(&request.tree->backing, path_join(arena, file->folder, file->sql_name), SQL_SIZE_LIMIT, &sql,
                      &err)) {
        reply_error(exchange, &err);
        return;
    }
    if (file->kind != VIRTUAL_REPORT && !request_arguments(exchange, &request.parameters))
        return;
    struct content *content = NEW(arena, struct content);
    *content = content_make(request);
    arena_defer(arena, free_content, content);
    if (content->answer)
        tell_route(exchange, content->answer);
    if (file->output >= ANSWER_FORMAT_COUNT) {
        reply_text(exchange, media_type(path), "");
        content_write_sibling(content, request.tree, file, file->output, &exchange->reply.text);
        return;
    }
    const struct spool *bytes = content_bytes(content, file->output, true, &err);
    if (bytes)
        reply_bytes(exchange, media_type(path), bytes);
    else
        reply_error(exchange, &err);
}

static void refuse_reader(struct exchange *exchange, const struct visitor *visitor, const char *path) {
    if (visitor->is_admin)
        reply_refusal(exchange, MHD_HTTP_FORBIDDEN,
                      "%s is not served: of real files, only definitions and .sql files are", path);
    else
        reply_refusal(exchange, MHD_HTTP_FORBIDDEN, "%s is not open to you", path);
}

static void give_virtual(struct exchange *exchange, const struct visitor *visitor, const struct virtual_file *file,
                         const char *path) {
    if (!may_read_virtual(visitor, file))
        refuse_reader(exchange, visitor, path);
    else if (file->kind == VIRTUAL_FOLDER)
        list_folder(exchange, visitor, path);
    else if (file->kind == VIRTUAL_CTL)
        reply_text(exchange, TEXT_TYPE, ctl_text(path));
    else
        give_content(exchange, file, path);
}

void handle_get_file(struct exchange *exchange) {
    const char *path = path_of_request(exchange);
    if (path && !*path)
        list_projects(exchange);
    if (!path || !*path || !open_project(exchange, arena_slice(exchange->arena, path, strcspn(path, "/"))))
        return;
    struct visitor visitor = visitor_of(exchange->doorway->tree, exchange->arena, exchange->principal, path);
    struct virtual_file file;
    mode_t type = type_of(&visitor, path);
    if (find_virtual(&visitor, path, &file))
        give_virtual(exchange, &visitor, &file, path);
    else if (!type && text_equal(path, visitor.own_folder)) /* it is made with its first file */
        reply_json(exchange, json_array());
    else if (!type && may_read_real(&visitor, path_folder(exchange->arena, path), true))
        reply_refusal(exchange, MHD_HTTP_NOT_FOUND, "there is no file %s", path);
    else if (!type || !may_read_real(&visitor, path, S_ISDIR(type)))
        refuse_reader(exchange, &visitor, path);
    else if (S_ISDIR(type))
        list_folder(exchange, &visitor, path);
    else
        give_real(exchange, path);
}
