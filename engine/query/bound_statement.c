#include "engine/query/bound_statement.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/plan/long_lists.h"
#include "engine/plan/plan.h"
#include "engine/query/model_table.h"
#include "engine/sql/dialect.h"
#include "engine/sql/guard.h"
#include "engine/sql/print.h"

#include <string.h>

enum { MOST_COMPUTED_NAMES = 500 };

bool query_tokenize(struct arena *arena, const char *sql, size_t size, struct tokens *tokens, struct error *err) {
    size_t mark = utf8_bom_length(sql, size), valid = utf8_valid_length(sql + mark, size - mark);
    const char *text = arena_slice(arena, sql + mark, valid);
    if (valid == size - mark)
        return guard_tokenize(arena, text, tokens, err);
    error_set(err, EINVAL, "the SQL is not UTF-8 text");
    error_hint(err, "save the file with the encoding UTF-8");
    error_at_offset(err, text, valid);
    return false;
}

/* A PIVOT has no tree to check, and its true binding happens where files can be opened. */
static bool check_pivot(const struct mentions *mentions, struct error *err) {
    bool has_slash = false, has_suffix = false;
    EACH (name, mentions->tables) {
        has_slash |= strchr(name->name, '/') != NULL;
        has_suffix |= strcasestr(name->name, "parquet") || strcasestr(name->name, "csv") ||
                      strcasestr(name->name, "tsv") || strcasestr(name->name, "json") || name_ends(name->name, "db");
    }
    return !(has_slash && has_suffix) || fail(err, EACCES, "a PIVOT cannot hold text that looks like a file's path");
}

/* A PIVOT's names and groups are DuckDB's to choose, so our spelling of it counts only if it has the same columns. */
static void doubt_pivot(struct db_call call, struct bound_statement *statement) {
    struct parsed_statement *parsed = &statement->parsed;
    struct error ignored;
    columns written, spelled;
    call = (struct db_call){.db = call.db, .arena = call.arena, .cancel = call.cancel, .err = &ignored};
    if (!parsed->tree || !parsed->spells_out_a_pivot || !db_describe(call, statement->sql, &written))
        return;
    parse_pin_inner_names(call, parsed->tree);
    parse_pin_names(call, parsed->tree);
    if (db_describe(call, print_query(call.arena, parsed->tree), &spelled) && columns_equal(written, spelled))
        return;
    parsed->tree = NULL;
    parsed->unsupported = "this PIVOT";
}

static bool parse(struct db_call call, const struct bound_project *bound, struct bound_statement *statement) {
    double started = clock_seconds();
    bool ok = parse_statement(call, statement->sql, &statement->parsed) &&
              guard_check(&statement->parsed.mentions, bound->def, &statement->about_schema, call.err);
    if (ok)
        doubt_pivot(call, statement);
    statement->parse_seconds += clock_seconds() - started;
    return ok;
}

static void explain_table(struct arena *arena, const struct bound_project *bound, const struct table *table,
                          struct error *err) {
    if (!access_grant(bound, table)) {
        error_set(err, EACCES, "the table %s is closed to you", table->def->key);
        error_hint(err, "an admin can open it with a rule in acl.json");
    }
    if (bound_is_restricted(bound))
        return;
    if (!table->columns.len)
        table_readable(table, err);
    strings notes = strstr(err->message, "VARCHAR") ? table_notes(arena, table) : (strings){0};
    EACH (note, notes)
        if (strstr(*note, " text"))
            error_hint(err, "%s", *note);
}

static const struct view *view_named(const struct bound_project *bound, const struct table_name *name) {
    return bound_view(bound, name_equal(name->schema, "memory") ? NULL : name->schema, name->name);
}

static void explain_failure(struct arena *arena, const struct bound_project *bound,
                            const struct bound_statement *statement, struct error *err) {
    if (err->code == EACCES && !err->hint[0])
        error_hint(err, "SQL reaches the tables in project.json and nothing else");
    if (err->cause == CAUSE_UNKNOWN_TABLE) { /* DuckDB would suggest its own system tables */
        strings known = {0};
        for (size_t i = 0; i < bound->def->tables.len; i++)
            if (bound->grants[i])
                PUSH(arena, known, bound->def->tables.at[i].key);
        for (size_t i = 0; i < bound->def->views.len; i++)
            if (!bound->views[i].problem)
                PUSH(arena, known, bound->views[i].def->key);
        error_hint(err, "the tables in project.json are: %s", text_join(arena, known, ", "));
    }
    EACH (name, statement->parsed.mentions.tables)
        if (bound_table(bound, name->schema, name->name))
            explain_table(arena, bound, bound_table(bound, name->schema, name->name), err);
    EACH (name, statement->parsed.mentions.tables)
        if (err->cause == CAUSE_UNKNOWN_TABLE && view_named(bound, name) && view_named(bound, name)->problem)
            *err = *view_named(bound, name)->problem;
}

/* DuckDB says which name does not bind, so a computed column never hides a real one, or an alias. */
static bool bind_with_computed(struct db_call call, const struct bound_project *bound, const char *home_model,
                               struct bound_statement *statement) {
    bool is_as_written = statement->sql == statement->translation.text;
    if (statement->parsed.is_plain && describe_plainly(call, bound, statement->parsed.tree, &statement->columns))
        return true;
    for (int names = 0; !typing_describe(bound->typing, call, statement->sql, &statement->columns); names++) {
        ptrdiff_t offset = *call.error_offset;
        struct error unbound = *call.err;
        if (names == MOST_COMPUTED_NAMES || !statement->parsed.tree ||
            !query_expand_computed(call, bound, home_model, statement->parsed.tree, offset)) {
            *call.err = unbound;
            *call.error_offset = names || !is_as_written ? -1 : offset;
            return false;
        }
        statement->sql = print_query(call.arena, statement->parsed.tree);
        if (!parse(call, bound, statement))
            return false;
    }
    return true;
}

static bool parse_with_models(struct db_call call, const struct bound_project *bound,
                              struct bound_statement *statement) {
    if (!parse(call, bound, statement) || !model_tables_expand(call, bound, &statement->parsed, &statement->sql))
        return false;
    return statement->sql == statement->translation.text || parse(call, bound, statement);
}

static bool mentions_a_view(const struct bound_project *bound, const struct mentions *mentions) {
    EACH (name, mentions->tables)
        if (view_named(bound, name))
            return true;
    return false;
}

/* DuckDB knows the views too, so a statement can run as it is. The planner then needs only what they read. */
static void mention_through_views(struct arena *arena, const struct bound_project *bound, struct mentions *mentions) {
    bits done = {0};
    for (size_t i = 0, count = mentions->tables.len; i < count; i++) {
        const struct view *view = view_named(bound, &mentions->tables.at[i]);
        if (!view || bits_have(done, (size_t)(view - bound->views)))
            continue;
        bits_add(arena, &done, (size_t)(view - bound->views));
        EACH (table, view->mentions.tables)
            PUSH(arena, mentions->tables, *table);
        EACH (function, view->mentions.table_functions)
            PUSH(arena, mentions->table_functions, *function);
        mentions->varies |= view->mentions.varies;
    }
}

/* After binding, so that an error has its place in the text as it was written. */
static bool expand_views(struct db_call call, const struct bound_project *bound, struct bound_statement *statement) {
    if (!mentions_a_view(bound, &statement->parsed.mentions))
        return true;
    call.error_offset = NULL;
    if (statement->parsed.tree) {
        if (!views_expand(call, bound->def, bound->views, statement->parsed.tree))
            return false;
        const char *sql = print_query(call.arena, statement->parsed.tree);
        columns described;
        if (db_describe(call, sql, &described)) {
            statement->sql = sql;
            statement->columns = described;
            return parse(call, bound, statement);
        }
        statement->parsed.tree = NULL;
        statement->parsed.unsupported = "this use of a view";
    }
    mention_through_views(call.arena, bound, &statement->parsed.mentions);
    return true;
}

static bool bind_translation(struct db_call call, const struct bound_project *bound, const char *home_model,
                             const struct tokens *tokens, const struct translation *translation,
                             struct bound_statement *statement) {
    ptrdiff_t offset = -1;
    call.error_offset = &offset;
    statement->translation = *translation;
    statement->sql = translation->text;
    if (parse_with_models(call, bound, statement) &&
        (statement->parsed.pivots ? check_pivot(&statement->parsed.mentions, call.err)
                                  : bind_with_computed(call, bound, home_model, statement)))
        return expand_views(call, bound, statement);
    if (offset >= 0)
        error_at_offset(call.err, tokens->text,
                        MIN(translation_original_offset(translation, (size_t)offset), strlen(tokens->text)));
    explain_failure(call.arena, bound, statement, call.err);
    return false;
}

static bool bind_tokens(struct db_call call, const struct bound_project *bound, const char *home_model,
                        const struct tokens *tokens, struct bound_statement *statement) {
    *statement = (struct bound_statement){0};
    struct translation plain = dialect_translate(call.arena, tokens, false);
    if (bind_translation(call, bound, home_model, tokens, &plain, statement))
        return true;
    struct translation lenient = dialect_translate(call.arena, tokens, true);
    struct error ignored;
    call.err = &ignored;
    return !text_equal(lenient.text, plain.text) &&
           bind_translation(call, bound, home_model, tokens, &lenient, statement);
}

/* No column may be named after a mark. */
static bool restore_lists(struct db_call call, const struct bound_project *bound, long_lists lists,
                          struct bound_statement *statement) {
    struct query *tree = statement->parsed.tree;
    EACH (column, statement->columns)
        EACH (list, lists)
            if (strstr(column->name, list->mark))
                return false;
    if (tree)
        parse_pin_inner_names(call, tree);
    if (!tree || !long_lists_restore(call, bound, lists, tree))
        return false;
    statement->sql = print_query(call.arena, tree);
    return true;
}

bool query_bind(struct db_call call, const struct bound_project *bound, const char *home_model,
                const struct tokens *tokens, struct bound_statement *statement) {
    struct tokens *marked = NEW(call.arena, struct tokens);
    long_lists lists = long_lists_cut(call.arena, tokens, marked);
    if (lists.len && !bind_tokens(call, bound, home_model, marked, statement))
        return false;
    return (lists.len && restore_lists(call, bound, lists, statement)) ||
           bind_tokens(call, bound, home_model, tokens, statement);
}

bool query_bind_text(struct db_call call, const struct bound_project *bound, const char *home_model, const char *sql,
                     struct bound_statement *statement) {
    struct tokens *tokens = NEW(call.arena, struct tokens);
    return query_tokenize(call.arena, sql, strlen(sql), tokens, call.err) &&
           query_bind(call, bound, home_model, tokens, statement);
}
