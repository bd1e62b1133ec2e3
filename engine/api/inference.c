/* The types of parameters. The statement is bound with marks for them, which spells out its views and models. DuckDB
 * then prepares that SQL with parameters in the marks' places. Where it cannot tell, as in arithmetic, a cast that is
 * written decides; or else the first of a few types with which the statement binds. */
#include "engine/api/wording.h"

#include "base/text.h"
#include "engine/query/bound_statement.h"
#include "engine/query/explain.h"

enum { MOST_ASKED_ALONE = 32 };

struct inference {
    struct wording wording;
    const struct bound_project *bound; /* unless it is about the catalog */
    const char *marked;
    struct arena *arena; /* for the types */
    columns *types;
};

static bool ask(struct inference *inference, const char *sql) {
    struct arena *passing = inference->wording.arena;
    struct catalog_query query = inference->wording.of_catalog;
    columns found;
    struct error ignored, *err = &ignored;
    query.sql = sql;
    if (inference->bound ? !typing_parameter_types(inference->bound->typing,
                                                   (struct db_call){.db = inference->bound->binder,
                                                                    .arena = passing,
                                                                    .cancel = inference->wording.request.cancel,
                                                                    .err = err},
                                                   query.sql, &found)
                         : !catalog_parameter_types(&query, passing, &found, err))
        return false;
    EACH (column, found) {
        bool is_item = column->name[1] == '_';
        PUSH(inference->arena, *inference->types,
             (struct column){.name = arena_text(inference->arena, column->name + 1 + is_item),
                             .type = CONCAT(inference->arena, column->type, is_item ? "[]" : "")});
    }
    return true;
}

/* The type in $name::TYPE or CAST($name AS TYPE), as SQL for $_name; NULL if there is none. */
static const char *written_cast(struct arena *arena, const char *sql) {
    struct tokens tokens = tokenize(arena, sql);
    EACH (token, tokens.list) {
        const struct token *first = token_is_symbol(token, '$') && token[1].kind == TOKEN_WORD ? token + 2 : NULL;
        bool has_colons = first && token_is_symbol(first, ':') && token_is_symbol(first + 1, ':');
        if (!has_colons &&
            !(first && token_is_word(first, "as") && token - tokens.list.at >= 2 && token_is_word(token - 2, "cast")))
            continue;
        const struct token *last = first += 1 + has_colons;
        while (last->kind != TOKEN_END &&
               (token_is_word(last + 1, "precision with time zone") || token_is_symbol(last + 1, '[') ||
                (token_is_symbol(last, '[') && token_is_symbol(last + 1, ']'))))
            last++;
        return CONCAT(arena, "SELECT CAST($", token_value(arena, token + 1), " AS ",
                      arena_slice(arena, first->start, (size_t)(last->start + last->length - first->start)), ")");
    }
    return NULL;
}

static void try_types(struct inference *inference, struct execution execution, const char *name) {
    static const char *const candidates[] = {"VARCHAR", "DECIMAL(38,10)", "INTEGER", "TIMESTAMP", "INTERVAL"};
    struct arena *passing = inference->wording.arena;
    parameter_list given = execution.parameters;
    execution.parameters = (parameter_list){0};
    PUSH(passing, execution.parameters, (struct parameter){.name = name});
    EACH (parameter, given)
        PUSH(passing, execution.parameters, *parameter);
    EACH (found, *inference->types)
        PUSH(passing, execution.parameters,
             (struct parameter){.name = found->name,
                                .cast_to = text_equal(found->type, "DECIMAL") ? candidates[1] : found->type});
    for (size_t i = 0; i < COUNT_OF(candidates) && !columns_find(*inference->types, name); i++) {
        execution.parameters.at[0].cast_to = candidates[i];
        if (statement_describe(inference->wording.statement, execution, passing, &(columns){0}, &(struct error){0}))
            PUSH(inference->arena, *inference->types,
                 (struct column){.name = arena_text(inference->arena, name), .type = candidates[i]});
    }
}

static bool is_open(const struct inference *inference, parameter_list given, const char *name) {
    EACH (parameter, given)
        if (name_equal(parameter->name, name))
            return false;
    return !columns_find(*inference->types, name);
}

/* DuckDB may give up on all of them at the first that it cannot tell. And one may bind only once another has a type. */
static void ask_all(struct inference *inference, struct execution execution) {
    struct arena *passing = inference->wording.arena;
    strings names = inference->wording.statement->parameters;
    size_t count = MIN(names.len, MOST_ASKED_ALONE);
    if (inference->marked)
        ask(inference, parameters_unmark(passing, inference->marked, NULL));
    for (size_t i = 0; inference->marked && i < count; i++) {
        const char *alone = is_open(inference, execution.parameters, names.at[i])
                                ? parameters_unmark(passing, inference->marked, names.at[i])
                                : NULL,
                   *cast = alone ? written_cast(passing, alone) : NULL;
        if (alone)
            ask(inference, cast ? cast : alone);
    }
    for (size_t i = 0; i < 2 * count; i++)
        if (is_open(inference, execution.parameters, names.at[i % count]))
            try_types(inference, execution, names.at[i % count]);
}

static bool bind_marked(struct inference *inference, struct snapshot **snapshot, struct error *err) {
    const struct query_request *request = &inference->wording.request;
    struct arena *passing = inference->wording.arena;
    struct tokens tokens;
    struct bound_statement bound;
    const struct snapshot *seen;
    if (!query_tokenize(passing, request->sql, request->size, &tokens, err) ||
        !explain_strip(passing, &tokens, &(enum explain){0}, err) ||
        !(*snapshot = project_snapshot(request->project, TABLES_IN(&tokens), request->cancel, err)) ||
        !(seen = access_restrict(passing, *snapshot, &request->reader, err)) ||
        !query_bind(
            (struct db_call){.db = seen->bound->binder, .arena = passing, .cancel = request->cancel, .err = err},
            seen->bound, request->model, &tokens, &bound)) {
        wording_place_error(&inference->wording, err);
        return false;
    }
    inference->bound = seen->bound;
    inference->marked = bound.sql;
    return true;
}

bool statement_infer(const struct statement *statement, struct execution execution, struct arena *arena, columns *types,
                     struct error *err) {
    struct inference inference = {
        .wording = {.arena = arena_new(), .statement = statement}, .arena = arena, .types = types};
    struct snapshot *snapshot = NULL;
    *types = (columns){0};
    bool ok = wording_make(&inference.wording, execution, STAND_IN_MARK, err);
    if (ok && inference.wording.is_about_catalog)
        inference.marked = inference.wording.request.sql;
    else if (ok) /* a NULL may fit several of a function's forms */
        ok = bind_marked(&inference, &snapshot, err) || err->cause == CAUSE_BINDING;
    if (ok)
        ask_all(&inference, execution);
    arena_free(inference.wording.arena);
    snapshot_release(snapshot);
    return ok;
}
