#include "fs/tree/content.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/control.h"
#include "fs/tree/result_names.h"

#include <assert.h>
#include <string.h>

static const char *folder_in_project(const struct virtual_file *file) {
    return path_below(file->folder, file->project);
}

static struct report_request report_of(struct content_request request) {
    return (struct report_request){
        .report = request.file->report, .model = request.file->model, .cancel = request.cancel};
}

struct content content_of_failure(const struct error *err) {
    return (struct content){.answer = answer_of_failure(err)};
}

static struct content make_report(const struct session *session, struct content_request request) {
    struct content content = {0};
    struct error err;
    if (report_write(session, report_of(request), &content.report, &err))
        return content;
    content_free(&content);
    return content_of_failure(&err);
}

static struct statement *prepare(const struct session *session, struct arena *arena, struct content_request request) {
    const struct virtual_file *file = request.file;
    if (file->kind == VIRTUAL_CUBE)
        return statement_prepare_cube(session, arena, file->model, file->cube_path, request.cancel);
    assert(file->kind == VIRTUAL_QUERY);
    struct statement_text text = {.sql = buf_text(request.sql),
                                  .size = request.sql->len,
                                  .model = file->model,
                                  .file = path_join(arena, folder_in_project(file), file->sql_name)};
    return statement_prepare(session, arena, text);
}

struct content content_make(struct content_request request) {
    struct arena *arena = arena_new();
    struct error err;
    const struct session *session =
        session_open(request.tree->engine, arena, request.file->project, request.reader, &err);
    size_t format = request.first_output < ANSWER_FORMAT_COUNT ? request.first_output : 0;
    struct execution execution = {.cancel = request.cancel, .format = answer_format_suffix(format)};
    struct content content = {0};
    EACH (parameter, request.parameters)
        PUSH(arena, execution.parameters, *parameter);
    if (request.file->values)
        values_read(arena, request.file->values, &execution.parameters);
    if (!session)
        content = content_of_failure(&err);
    else if (request.file->kind == VIRTUAL_REPORT)
        content = make_report(session, request);
    else
        content.answer = statement_execute(prepare(session, arena, request), execution);
    arena_free(arena);
    return content;
}

void content_free(struct content *content) {
    answer_free(content->answer);
    spool_free(&content->report);
    content->answer = NULL;
}

bool content_is_at_hand(struct content_request request) {
    if (request.file->kind != VIRTUAL_REPORT || !report_tells_problems(request.file->report))
        return false;
    struct arena *arena = arena_new();
    const struct session *session =
        session_open(request.tree->engine, arena, request.file->project, request.reader, &(struct error){0});
    bool is = session && report_is_at_hand(session, report_of(request));
    arena_free(arena);
    return is;
}

const struct error *content_failure(const struct content *content) {
    return content->answer ? answer_failure(content->answer) : NULL;
}

const struct spool *content_bytes(const struct content *content, size_t output, bool may_encode, struct error *err) {
    if (!content->answer)
        return &content->report;
    return may_encode ? answer_bytes(content->answer, output, err) : answer_bytes_if_made(content->answer, output);
}

void content_write_sibling(const struct content *content, const struct tree *tree, const struct virtual_file *file,
                           size_t output, struct buf *out) {
    assert(output >= ANSWER_FORMAT_COUNT);
    if (output != OUTPUT_ERROR) {
        (output == OUTPUT_PLAN ? answer_write_plan : answer_write_flame)(content->answer, out);
        return;
    }
    answer_write_errors(content->answer, out);
    struct arena *arena = arena_new();
    if (file->sql_name)
        describe_hidden_results(path_join(arena, tree->backing.folder, file->folder), folder_in_project(file),
                                file->sql_name, out);
    arena_free(arena);
}

const char *ctl_text(const char *path) {
    const char *slash = path ? strchr(path, '/') : NULL;
    return control_help(!slash || strchr(slash + 1, '/'));
}

bool ctl_write(const struct tree *tree, const char *path, struct principal writer, const char *bytes, size_t size,
               struct error *err) {
    struct arena *arena = arena_new();
    strings parts = text_split(arena, path ? path : "", "/");
    const struct session *session = parts.len > 1 ? session_open(tree->engine, arena, parts.at[0], writer, err) : NULL;
    bool ok = (session || fail(err, EINVAL, "the model is gone")) &&
              control_submit(session, parts.len > 2 ? parts.at[1] : NULL, bytes, size, err);
    arena_free(arena);
    return ok;
}
