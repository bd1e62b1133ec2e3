#include "engine/api/wording.h"

#include "engine/query/bound_statement.h"

#include <string.h>

/* It takes the snapshot only when a value needs a binder. */
static bool check_value(const struct session *session, const struct parameter *parameter, struct snapshot **snapshot,
                        struct db_call call) {
    if (parameter->is_list) {
        EACH (item, parameter->items) {
            struct parameter alone = {
                .name = parameter->name, .type = parameter->type, .cast_to = parameter->cast_to, .value = *item};
            if (!check_value(session, &alone, snapshot, call))
                return false;
        }
        return true;
    }
    if (parameter_is_plain(call.arena, parameter))
        return true;
    if (!*snapshot && !(*snapshot = project_snapshot(session->project, NO_TABLES, call.cancel, call.err)))
        return false;
    call.db = (*snapshot)->bound->binder;
    if (parameter_check(call, parameter))
        return true;
    call.err->cause = call.err->code == EINVAL ? CAUSE_CONVERSION : call.err->cause;
    return false;
}

static bool fill(struct wording *wording, struct execution execution, enum stand_in stand_in, struct error *err) {
    const struct statement *statement = wording->statement;
    struct db_call call = {.arena = wording->arena, .cancel = execution.cancel, .err = err};
    struct snapshot *snapshot = NULL;
    parameter_list chosen = {0};
    if (statement->failure) {
        *err = *statement->failure;
        return false;
    }
    if (!statement->parameters.len && !execution.parameters.len)
        return true;
    bool ok =
        parameters_choose(call.arena, statement->parameters, statement->defaults, execution.parameters, &chosen, err);
    for (size_t i = 0; ok && i < chosen.len; i++)
        ok = check_value(statement->session, &chosen.at[i], &snapshot, call);
    snapshot_release(snapshot);
    return ok && parameters_fill(call.arena, &statement->tokens, chosen, stand_in, &wording->filled, err);
}

static void ask_instead(struct wording *wording, const char *sql) {
    if (!sql)
        return;
    wording->request.sql = sql;
    wording->request.size = strlen(sql);
}

static bool respell(struct wording *wording, struct error *err) {
    const struct session *session = wording->statement->session;
    struct arena *arena = wording->arena;
    struct postgres_context context = {.connection = wording->statement->text.postgres,
                                       .user = session->principal.account ? session->principal.account : "",
                                       .database = project_name(session->project),
                                       .manifest = project_state(session->project, arena)->manifest};
    struct tokens tokens;
    struct postgres_query query;
    if (!query_tokenize(arena, wording->request.sql, wording->request.size, &tokens, err) ||
        !postgres_respell(arena, &tokens, context, &query, err)) {
        wording_place_error(wording, err);
        return false;
    }
    wording->respelled = query.translation;
    ask_instead(wording, query.translation.text);
    if (!(wording->is_about_catalog = query.is_about_catalog))
        return true;
    wording->of_catalog = (struct catalog_query){.catalogs = session->engine->catalogs,
                                                 .context = context,
                                                 .is_admin = session_is_admin(session),
                                                 .databases = engine_project_names(session->engine, arena),
                                                 .sql = wording->request.sql,
                                                 .cancel = wording->request.cancel};
    return session_tables(session, arena, wording->request.cancel, &wording->of_catalog.tables, err);
}

bool wording_make(struct wording *wording, struct execution execution, enum stand_in stand_in, struct error *err) {
    struct statement_text text = wording->statement->text;
    wording->request = (struct query_request){.project = wording->statement->session->project,
                                              .model = text.model,
                                              .file = text.file,
                                              .sql = text.sql,
                                              .size = text.size,
                                              .reader = wording->statement->session->principal,
                                              .format = format_named(execution.format),
                                              .row_limit = execution.row_limit,
                                              .early = execution.early,
                                              .requires_index = execution.route == WANTS_AN_INDEX,
                                              .skips_cache = execution.skips_cache,
                                              .bars_indexes = execution.route == WANTS_THE_SOURCE,
                                              .cancel = execution.cancel};
    if (!fill(wording, execution, stand_in, err)) {
        if (text.file && !err->file[0])
            error_in_file(err, text.file);
        return false;
    }
    ask_instead(wording, wording->filled.text);
    return !text.postgres || respell(wording, err);
}

void wording_place_error(const struct wording *wording, struct error *err) {
    const struct statement *statement = wording->statement;
    if (wording->respelled.text)
        translation_place_error(&wording->respelled,
                                wording->filled.text
                                    ? wording->filled.text
                                    : arena_slice(wording->arena, statement->text.sql, statement->text.size),
                                err);
    if (wording->filled.text)
        translation_place_error(&wording->filled, statement->tokens.text, err);
}
