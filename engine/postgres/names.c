/* Which table a name means: the database, public, the search path, and the catalog. A project's own names win. */
#include "engine/postgres/respeller.h"

#include "engine/duck/quote.h"
#include "engine/postgres/definitions.h"
#include "engine/project/bound_project.h"

static const struct project_def *project_of(struct postgres_context context) {
    return context.manifest ? context.manifest->def : NULL;
}

/* The schema may be NULL. */
static bool has_table(const struct respeller *pass, const char *schema, const struct token *name) {
    const struct project_def *project = project_of(pass->context);
    if (!project || !token_is_name(name))
        return false;
    const char *table = token_value(pass->arena, name);
    if (project_def_find(project, schema, table))
        return true;
    EACH (model, pass->context.manifest->models)
        if (name_equal(schema, MODELS_SCHEMA) && name_equal(model->name, table))
            return true;
    return false;
}

static bool is_qualifier(const struct respeller *pass, const struct token *token, const char *schema) {
    return token_is_symbol(token + 1, '.') && is_called(pass, token, schema) && !has_table(pass, schema, token + 2);
}

/* Past the database's name, if it starts with that. */
static const struct token *without_database(const struct respeller *pass, const struct token *first) {
    ptrdiff_t parts = (last_of_name(first) - first) / 2 + 1;
    return parts == (role_of(pass, first)->starts_a_table ? 3 : 4) && is_called(pass, first, pass->context.database)
               ? first + 2
               : first;
}

static bool is_a_cte(const struct respeller *pass, const struct token *name) {
    const char *wanted = token_value(pass->arena, name);
    EACH (token, pass->tokens->list) {
        const struct token *partner = token_is_symbol(token + 1, '(') ? role_of(pass, token + 1)->partner : NULL,
                           *as = partner ? partner + 1 : token + 1;
        if (is_word(pass, as, "as") && (token_is_symbol(as + 1, '(') || token_is_word(as + 1, "not materialized")) &&
            is_called(pass, token, wanted))
            return true;
    }
    return false;
}

static bool is_catalog_table(const struct respeller *pass, const struct token *first) {
    if (is_qualifier(pass, first, "information_schema"))
        return true;
    if (is_qualifier(pass, first, "pg_catalog"))
        return !token_is_symbol(last_of_name(first) + 1, '(');
    const char *name = text_lower(pass->arena, token_value(pass->arena, first));
    return first == last_of_name(first) && text_starts(name, "pg_") && !has_table(pass, NULL, first) &&
           catalog_defines(name);
}

/* Calls that the respelling answers by itself need no catalog. */
static bool needs_catalog(const struct respeller *pass, const struct token *token) {
    const char *word = role_of(pass, token)->word;
    struct arguments arguments;
    if (text_starts(word, "reg"))
        return name_listed(word, OBJECT_TYPES) && !token_is_symbol(token + 1, '(');
    if (!*word || !token_is_symbol(token + 1, '('))
        return false;
    if (text_equal(word, "current_setting") && read_arguments(pass, token, &arguments) && arguments.count)
        return !literal_between(pass, arguments.starts[0], arguments.ends[0]);
    return !pass->reads_tables && catalog_defines(word);
}

void find_catalog_names(struct respeller *pass) {
    EACH (token, pass->tokens->list) {
        if (!role_of(pass, token)->starts_a_table || !token_is_name(token))
            continue;
        if (is_catalog_table(pass, without_database(pass, token)))
            pass->is_about_catalog = true;
        else
            pass->reads_tables |= !token_is_symbol(last_of_name(token) + 1, '(');
    }
    for (size_t i = 0; !pass->reads_tables && !pass->is_about_catalog && i < pass->tokens->list.len; i++)
        pass->is_about_catalog = needs_catalog(pass, &pass->tokens->list.at[i]);
}

strings postgres_search_path(struct arena *arena, struct postgres_context context) {
    strings path = {0};
    EACH (schema, context.connection->search_path)
        if (**schema && !text_equal(*schema, "$user") && !text_equal(*schema, "pg_catalog"))
            PUSH(arena, path, *schema);
    return path;
}

/* A name that none of the path's schemas has is left to the project's own order. */
static void look_along_path(struct respeller *pass, const struct token *name) {
    EACH (schema, pass->context.connection->search_path) {
        const char *own = text_equal(*schema, "public") && !has_table(pass, *schema, name) ? "main" : *schema;
        if (!has_table(pass, own, name))
            continue;
        const struct project_def *project = project_of(pass->context);
        const char *table = token_value(pass->arena, name);
        const struct table_def *found = project_def_find(project, own, table);
        if ((!found || found != project_def_find(project, NULL, table)) && !is_a_cte(pass, name))
            edit_at(pass, name)->before = CONCAT(pass->arena, sql_name(pass->arena, own), ".");
        return;
    }
}

void respell_qualified(struct respeller *pass, const struct token *first) {
    bool is_table = role_of(pass, first)->starts_a_table;
    if (!token_is_symbol(first + 1, '.')) {
        if (is_table && !pass->is_about_catalog && !token_is_symbol(first + 1, '('))
            look_along_path(pass, first);
        return;
    }
    const struct token *schema = without_database(pass, first), *last = last_of_name(first);
    if (schema != first)
        replace_span(pass, first, first + 1, "");
    if (is_qualifier(pass, schema, "pg_catalog"))
        replace_span(pass, schema, schema + 1, "");
    else if (pass->is_about_catalog && is_qualifier(pass, schema, "information_schema"))
        edit_at(pass, schema)->instead = STANDARD_SCHEMA;
    else if (is_qualifier(pass, schema, "public") &&
             (is_table ||
              ((last > schema + 2 || token_is_symbol(last + 1, '.')) && has_table(pass, "main", schema + 2))))
        edit_at(pass, schema)->instead = "main";
}
