#include "engine/postgres/respeller.h"

#include "engine/duck/quote.h"

#include <inttypes.h>

/* DuckDB has none of the first names. */
static const char *const synonyms[][2] = {
    {"btrim", "trim"},
    {"clock_timestamp", "now"},
    {"statement_timestamp", "now"},
    {"every", "bool_and"},
    {"json_agg", "json_group_array"},
    {"jsonb_agg", "json_group_array"},
    {"json_build_array", "json_array"},
    {"jsonb_build_array", "json_array"},
    {"json_build_object", "json_object"},
    {"jsonb_build_object", "json_object"},
    {"to_jsonb", "to_json"},
};

/* A value that is a whole item of a select list keeps the name that it would have had. */
static void give_value(struct respeller *pass, const struct token *first, const struct token *name,
                       const struct token *last, const char *sql) {
    bool is_whole_item = is_a_whole_item(pass, first, last);
    replace_span(pass, name, last,
                 CONCAT(pass->arena, " (", sql, ")", is_whole_item ? " AS " : "",
                        is_whole_item ? sql_name(pass->arena, role_of(pass, name)->word) : ""));
}

static const char *schemas_sql(struct respeller *pass, bool with_implicit) {
    strings schemas = {0}, path = postgres_search_path(pass->arena, pass->context);
    if (with_implicit)
        PUSH(pass->arena, schemas, "pg_catalog");
    EACH (schema, path)
        PUSH(pass->arena, schemas, *schema);
    return CONCAT(pass->arena, sql_text_list(pass->arena, schemas), "::VARCHAR[]");
}

/* Of a word, or a call without arguments. In DuckDB a column called user wins over the function. */
static const char *session_value(struct respeller *pass, const struct token *name, bool is_call) {
    struct arena *arena = pass->arena;
    if (is_word(pass, name, "current_user") || is_word(pass, name, "session_user") ||
        is_word(pass, name, "current_role") ||
        (is_word(pass, name, "user") && (pass->is_about_catalog || !pass->reads_tables)))
        return sql_text(arena, pass->context.user);
    if (is_word(pass, name, "current_catalog") || (is_call && is_word(pass, name, "current_database")))
        return sql_text(arena, pass->context.database);
    if (is_word(pass, name, "current_schema")) {
        strings path = postgres_search_path(arena, pass->context);
        return path.len ? sql_text(arena, path.at[0]) : "NULL::VARCHAR";
    }
    if (is_call && is_word(pass, name, "version"))
        return "'PostgreSQL " POSTGRES_VERSION " (cuboidfs " VERSION ")'";
    return is_call && is_word(pass, name, "pg_backend_pid")
               ? arena_printf(arena, "%" PRIu32, pass->context.connection->process_id)
               : NULL;
}

static bool respell_setting(struct respeller *pass, const struct token *first, const struct token *name,
                            const struct arguments *arguments) {
    const char *wanted = literal_between(pass, arguments->starts[0], arguments->ends[0]);
    const struct postgres_setting *setting =
        wanted ? postgres_setting_named(pass->context.connection->settings, wanted) : NULL;
    if (wanted && !setting && !(arguments->count > 1 && is_word(pass, arguments->starts[1], "true"))) {
        error_set(pass->err, EINVAL, "unrecognized configuration parameter \"%s\"", wanted);
        pass->err->cause = CAUSE_UNKNOWN_SETTING;
        return false;
    }
    if (wanted)
        give_value(pass, first, name, arguments->closer,
                   setting ? sql_text(pass->arena, setting->value) : "NULL::VARCHAR");
    return true;
}

static bool respell_word(struct respeller *pass, const struct token *first, const struct token *name) {
    struct arguments arguments;
    bool is_call = read_arguments(pass, name, &arguments);
    const char *value =
        arguments.count || role_of(pass, first)->starts_a_table ? NULL : session_value(pass, name, is_call);
    if (value && !is_word(pass, token_before(pass, first), "as") && !token_is_symbol(name + 1, '.'))
        give_value(pass, first, name, is_call ? arguments.closer : name, value);
    if (!is_call)
        return true;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (is_word(pass, name, synonyms[i][0]))
            edit_at(pass, name)->instead = synonyms[i][1];
    if (is_word(pass, name, "current_schemas") && arguments.count == 1)
        give_value(pass, first, name, arguments.closer, schemas_sql(pass, is_word(pass, name + 2, "true")));
    if (is_word(pass, name, "current_setting") && arguments.count)
        return respell_setting(pass, first, name, &arguments);
    if (is_word(pass, name, "to_char") && arguments.count == 2)
        return respell_to_char(pass, name, &arguments);
    if ((is_word(pass, name, "to_date") || is_word(pass, name, "to_timestamp")) && arguments.count == 2)
        return respell_to_time(pass, name, &arguments);
    return true;
}

static void respell_syntax(struct respeller *pass, const struct token *word) {
    const struct token *closer = token_is_symbol(word + 1, '(') ? role_of(pass, word + 1)->partner : NULL,
                       *previous = token_before(pass, word);
    if (is_word(pass, word, "collate") && token_is_name(word + 1) &&
        is_called(pass, last_of_name(word + 1), "default")) {
        replace_span(pass, word, last_of_name(word + 1), "");
    } else if (is_word(pass, word, "operator") && closer && is_word(pass, word + 2, "pg_catalog") &&
               token_is_symbol(word + 3, '.')) {
        replace_span(pass, word, word + 3, " ");
        edit_at(pass, closer)->instead = " ";
    } else if (is_word(pass, word, "jsonb") &&
               (token_is_symbol(previous, ':') || (is_word(pass, previous, "as") && token_is_symbol(word + 1, ')')))) {
        edit_at(pass, word)->instead = "JSON";
    }
}

/* x = ANY([1, 2]) is x IN (1, 2), which an index can prune by. Gives the first token of that operator, or NULL. */
static const struct token *membership_before(const struct respeller *pass, const struct token *opener,
                                             const char **instead) {
    const struct token *quantifier = token_before(pass, opener), *last = token_before(pass, quantifier),
                       *first = token_before(pass, last);
    bool is_not_equal = (token_is_symbol(first, '<') && token_is_symbol(last, '>')) ||
                        (token_is_symbol(first, '!') && token_is_symbol(last, '='));
    *instead = is_not_equal ? " NOT IN " : " IN ";
    if (is_not_equal)
        return is_word(pass, quantifier, "all") ? first : NULL;
    return is_word(pass, quantifier, "any") && token_is_symbol(last, '=') && !token_is_symbol(first, '<') &&
                   !token_is_symbol(first, '>')
               ? last
               : NULL;
}

static const char *items_sql(struct arena *arena, strings items) {
    strings literals = {0};
    EACH (item, items)
        PUSH(arena, literals, sql_text(arena, *item));
    return text_join(arena, literals, ", ");
}

/* ::TYPE[] or AS TYPE[], from this token on. */
static bool is_cast_to_an_array(struct respeller *pass, const struct token *at) {
    if (!starts_a_cast(at) && !is_word(pass, at, "as"))
        return false;
    for (at += starts_a_cast(at) ? 2 : 1; token_is_name(at) || token_is_symbol(at, '.');)
        at++;
    if (token_is_symbol(at, '(') && role_of(pass, at)->partner)
        at = role_of(pass, at)->partner + 1;
    return token_is_symbol(at, '[') && token_is_symbol(at + 1, ']');
}

/* DuckDB has no '{1,2}'. It is an array where ANY, ALL or a cast says so. */
static void respell_array(struct respeller *pass, const struct token *literal) {
    const struct token *first = literal, *last = literal;
    const char *instead;
    strings items;
    while (token_is_symbol(token_before(pass, first), '(') && role_of(pass, first - 1)->partner == last + 1) {
        first--;
        last++;
    }
    const struct token *previous = token_before(pass, first), *membership = membership_before(pass, first, &instead);
    bool is_quantified = first != literal && (is_word(pass, previous, "any") || is_word(pass, previous, "all"));
    if (!(is_quantified || is_cast_to_an_array(pass, last + 1)) ||
        !postgres_array_read(pass->arena, token_value(pass->arena, literal), &items))
        return;
    if (is_quantified && membership && items.len) {
        replace_span(pass, membership, previous, instead);
        replace_span(pass, first, last, CONCAT(pass->arena, "(", items_sql(pass->arena, items), ")"));
    } else {
        edit_at(pass, literal)->instead = CONCAT(pass->arena, "[", items_sql(pass->arena, items), "]");
    }
}

static void respell_list(struct respeller *pass, const struct token *bracket) {
    const struct token *closer = role_of(pass, bracket)->partner,
                       *first = is_word(pass, token_before(pass, bracket), "array") ? bracket - 1 : bracket,
                       *opener = token_before(pass, first), *membership;
    const char *instead;
    if (!closer || closer == bracket + 1 || !token_is_symbol(opener, '(') ||
        role_of(pass, opener)->partner != closer + 1 || !(membership = membership_before(pass, opener, &instead)))
        return;
    for (const struct token *at = bracket + 1; at < closer;
         at = (role_of(pass, at)->partner ? role_of(pass, at)->partner : at) + 1)
        if (is_word(pass, at, "for")) /* a comprehension */
            return;
    replace_span(pass, membership, opener - 1, instead);
    replace_span(pass, first, bracket, "");
    edit_at(pass, closer)->instead = "";
}

static bool respell(struct respeller *pass, const struct token *token) {
    if (pass->edits[token - pass->tokens->list.at].instead)
        return true;
    if (token->kind == TOKEN_STRING && token->start[1] == '{')
        respell_array(pass, token);
    else if (token_is_symbol(token, '['))
        respell_list(pass, token);
    if (!token_is_name(token) || token_is_symbol(token_before(pass, token), '.'))
        return true;
    respell_qualified(pass, token);
    respell_syntax(pass, token);
    const struct token *last = last_of_name(token);
    bool is_builtin = last == token || (last == token + 2 && is_word(pass, token, "pg_catalog"));
    return last->kind != TOKEN_WORD || !is_builtin || respell_word(pass, token, last);
}

bool postgres_respell(struct arena *arena, const struct tokens *tokens, struct postgres_context context,
                      struct postgres_query *query, struct error *err) {
    struct respeller pass = {.arena = arena,
                             .tokens = tokens,
                             .context = context,
                             .roles = NEW_ARRAY(arena, struct role, tokens->list.len + 1),
                             .edits = NEW_ARRAY(arena, struct edit, tokens->list.len + 1),
                             .err = err};
    roles_find(&pass);
    find_catalog_names(&pass);
    EACH (token, tokens->list) {
        if (!respell(&pass, token)) {
            error_at_offset(err, tokens->text, (size_t)(token->start - tokens->text));
            return false;
        }
    }
    for (size_t i = 0; pass.is_about_catalog && i < tokens->list.len; i++)
        respell_for_catalog(&pass, &tokens->list.at[i]);
    *query = (struct postgres_query){.is_about_catalog = pass.is_about_catalog};
    if (pass.has_edits)
        query->translation = edits_apply(arena, tokens, pass.edits);
    return true;
}
