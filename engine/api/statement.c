#include "engine/api/statement.h"

#include "engine/api/wording.h"
#include "engine/query/bound_statement.h"
#include "engine/query/cube_path.h"
#include "engine/status/status.h"

#include <string.h>

struct statement *statement_prepare(const struct session *session, struct arena *arena, struct statement_text text) {
    struct statement *statement = NEW(arena, struct statement);
    struct tokens marked;
    if (text.has_question_marks && query_tokenize(arena, text.sql, text.size, &marked, &(struct error){0})) {
        text.sql = parameters_number(arena, &marked);
        text.size = strlen(text.sql);
    }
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

parameter_list statement_defaults(const struct statement *statement) {
    return statement->defaults;
}

static bool describe(const struct statement *statement, struct execution execution, enum stand_in stand_in,
                     struct arena *arena, columns *described, struct error *err) {
    struct wording wording = {.arena = arena_new(), .statement = statement};
    bool ok = wording_make(&wording, execution, stand_in, err);
    if (ok && !(ok = wording.is_about_catalog ? catalog_describe(&wording.of_catalog, arena, described, err)
                                              : query_describe(&wording.request, arena, described, err)))
        wording_place_error(&wording, err);
    arena_free(wording.arena);
    return ok;
}

bool statement_describe(const struct statement *statement, struct execution execution, struct arena *arena,
                        columns *described, struct error *err) {
    return describe(statement, execution, STAND_IN_OPAQUE, arena, described, err) ||
           (execution.parameters.len &&
            describe(statement, execution, STAND_IN_CONSTANT, arena, described, &(struct error){0}));
}

/* A path that is no slice was never a query, so it is not recorded. */
static struct answer *refuse(const struct statement *statement, const struct error *err) {
    const struct session *session = statement->session;
    struct answer *answer = answer_of_failure(err);
    struct query_record asked = {
        .project = project_name(session->project), .model = statement->text.model, .sql = statement->text.sql};
    usage_set_reader(&asked, &session->principal);
    if (statement->text.size)
        recorder_add(query_service_recorder(session->engine->queries), asked, statement->text.size, answer);
    return answer;
}

static struct answer *execute(const struct wording *wording) {
    struct engine *engine = wording->statement->session->engine;
    if (!wording->is_about_catalog)
        return query_answer(engine->queries, &wording->request);
    struct answer *answer = answer_new(outcome_new(engine->workspace->scratch));
    catalog_answer(&wording->of_catalog, answer->outcome);
    return answer;
}

struct answer *statement_execute(const struct statement *statement, struct execution execution) {
    struct wording wording = {.arena = arena_new(), .statement = statement};
    struct error err;
    bool is_made = wording_make(&wording, execution, STAND_IN_NONE, &err);
    struct answer *answer = is_made ? execute(&wording) : refuse(statement, &err);
    if (is_made && answer->outcome->failure) /* a failure is never shared */
        wording_place_error(&wording, answer->outcome->failure);
    arena_free(wording.arena);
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
    if (snapshot && access_sees_all(snapshot->bound, &session->principal))
        notes_of_project(snapshot->bound, out);
    snapshot_release(snapshot);
    arena_free(arena);
}
