#include "engine/api/statement.h"

#include "engine/api/internal.h"
#include "engine/api/parameters.h"
#include "engine/query/bound_statement.h"
#include "engine/query/cube_path.h"
#include "engine/status/status.h"

#include <string.h>

struct statement {
    const struct session *session;
    struct statement_text text;
    struct error *failure; /* if it has no text, or a bad default */
    strings parameters;
    parameter_list defaults;
    struct tokens tokens; /* only if it has some */
};

struct statement *statement_prepare(const struct session *session, struct arena *arena, struct statement_text text) {
    struct statement *statement = NEW(arena, struct statement);
    *statement = (struct statement){.session = session, .text = text, .tokens.text = ""};
    if (memchr(text.sql, '$', text.size) &&
        query_tokenize(arena, text.sql, text.size, &statement->tokens, &(struct error){0}))
        statement->parameters = parameters_find(arena, &statement->tokens);
    struct error err;
    if (statement->parameters.len &&
        !parameters_read_defaults(arena, &statement->tokens, statement->parameters, &statement->defaults, &err))
        statement->failure = arena_copy(arena, &err, sizeof err);
    return statement;
}

static const char *word_cube(const struct snapshot *seen, struct arena *arena, const char *model, const char *path,
                             struct error *err) {
    const struct model_coverage *coverage = snapshot_coverage(seen, model);
    if (coverage)
        return cube_sql(arena, seen->bound, coverage->model, path, err);
    error_set(err, EINVAL, "%s has no good model.json; see model.error", model);
    return NULL;
}

struct statement *statement_prepare_cube(const struct session *session, struct arena *arena, const char *model,
                                         const char *path, const struct cancel *cancel) {
    struct arena *passing = arena_new();
    struct error err;
    struct snapshot *snapshot = project_snapshot(session->project, TABLES_OF(model), cancel, &err);
    const struct snapshot *seen = snapshot ? access_restrict(passing, snapshot, &session->principal, &err) : NULL;
    const char *sql = seen ? arena_text(arena, word_cube(seen, passing, model, path, &err)) : NULL;
    arena_free(passing);
    snapshot_release(snapshot);
    struct statement_text text = {.sql = sql ? sql : "", .size = sql ? strlen(sql) : 0, .model = model};
    struct statement *statement = statement_prepare(session, arena, text);
    if (!sql)
        statement->failure = arena_copy(arena, &err, sizeof err);
    return statement;
}

strings statement_parameters(const struct statement *statement) {
    return statement->parameters;
}

static bool check_values(const struct session *session, parameter_list chosen, struct db_call call) {
    struct snapshot *snapshot = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < chosen.len; i++) {
        if (parameter_is_plain(call.arena, &chosen.at[i]))
            continue;
        if (!snapshot && !(snapshot = project_snapshot(session->project, NO_TABLES, call.cancel, call.err)))
            return false;
        call.db = snapshot->bound->binder;
        ok = parameter_check(call, &chosen.at[i]);
    }
    snapshot_release(snapshot);
    return ok;
}

static bool fill(const struct statement *statement, struct execution execution, bool may_lack, struct arena *arena,
                 struct translation *filled, struct error *err) {
    parameter_list chosen = {0};
    if (statement->failure) {
        *err = *statement->failure;
        return false;
    }
    if (!statement->parameters.len && !execution.parameters.len)
        return true;
    return parameters_choose(arena, statement->parameters, statement->defaults, execution.parameters, &chosen, err) &&
           check_values(statement->session, chosen,
                        (struct db_call){.arena = arena, .cancel = execution.cancel, .err = err}) &&
           parameters_fill(arena, &statement->tokens, chosen, may_lack, filled, err);
}

/* `filled` gets a text only if there are parameters. */
static bool make_request(const struct statement *statement, struct execution execution, bool may_lack,
                         struct arena *arena, struct query_request *request, struct translation *filled,
                         struct error *err) {
    struct statement_text text = statement->text;
    *filled = (struct translation){0};
    if (!fill(statement, execution, may_lack, arena, filled, err)) {
        if (text.file && !err->file[0])
            error_in_file(err, text.file);
        return false;
    }
    *request = (struct query_request){.project = statement->session->project,
                                      .model = text.model,
                                      .file = text.file,
                                      .sql = filled->text ? filled->text : text.sql,
                                      .size = filled->text ? strlen(filled->text) : text.size,
                                      .reader = statement->session->principal,
                                      .format = format_named(execution.format),
                                      .cancel = execution.cancel};
    return true;
}

bool statement_describe(const struct statement *statement, struct execution execution, struct arena *arena,
                        columns *described, struct error *err) {
    struct query_request request;
    struct translation filled;
    if (!make_request(statement, execution, true, arena, &request, &filled, err))
        return false;
    bool ok = query_describe(&request, arena, described, err);
    if (!ok && filled.text)
        parameters_place_error(&statement->tokens, &filled, err);
    return ok;
}

/* A path that is no slice was never a query, so it is not recorded. */
static struct answer *refuse(const struct statement *statement, const struct error *err) {
    const struct session *session = statement->session;
    struct answer *answer = answer_of_failure(err);
    struct query_record asked = {.project = project_name(session->project),
                                 .model = statement->text.model,
                                 .user = session->principal.user,
                                 .sql = statement->text.sql};
    if (statement->text.size)
        recorder_add(query_service_recorder(session->engine->queries), asked, statement->text.size, answer);
    return answer;
}

struct answer *statement_execute(const struct statement *statement, struct execution execution) {
    struct arena *arena = arena_new();
    struct query_request request;
    struct translation filled;
    struct error err;
    bool is_made = make_request(statement, execution, false, arena, &request, &filled, &err);
    struct answer *answer =
        is_made ? query_answer(statement->session->engine->queries, &request) : refuse(statement, &err);
    if (answer->outcome->failure && filled.text) /* a failure is never shared */
        parameters_place_error(&statement->tokens, &filled, answer->outcome->failure);
    arena_free(arena);
    return answer;
}

void statement_write_notes(const struct statement *statement, struct buf *out) {
    const struct session *session = statement->session;
    struct arena *arena = arena_new();
    struct tokens tokens;
    struct error ignored;
    struct snapshot *snapshot = query_tokenize(arena, statement->text.sql, statement->text.size, &tokens, &ignored)
                                    ? project_snapshot(session->project, TABLES_IN(&tokens), NULL, &ignored)
                                    : NULL;
    if (snapshot && access_sees_all(snapshot->bound, session->principal.user))
        notes_of_project(snapshot->bound, out);
    snapshot_release(snapshot);
    arena_free(arena);
}
