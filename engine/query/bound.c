#include "engine/query/bound.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/sql/dialect.h"
#include "engine/sql/guard.h"
#include "engine/sql/print.h"

#include <string.h>

enum { MOST_COMPUTED_NAMES = 500 };

bool bound_tokenize(struct arena *arena, const char *sql, size_t size, struct tokens *tokens, struct error *err) {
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

static bool parse(struct db_call call, const struct edition *edition, struct bound *bound) {
    double started = clock_seconds();
    bool ok = parse_statement(call, bound->sql, &bound->statement) &&
              guard_check(&bound->statement.mentions, edition->def, &bound->about_schema, call.err);
    bound->parse_seconds += clock_seconds() - started;
    return ok;
}

static void explain_table(struct arena *arena, const struct edition *edition, const struct table *table,
                          struct error *err) {
    if (!access_grant(edition, table)) {
        error_set(err, EACCES, "the table %s is closed to you", table->def->key);
        error_hint(err, "an admin can open it with a rule in acl.json");
    }
    if (edition_is_restricted(edition))
        return;
    if (!table->columns.len)
        table_readable(table, err);
    strings notes = strstr(err->message, "VARCHAR") ? table_notes(arena, table) : (strings){0};
    EACH (note, notes)
        if (strstr(*note, " text"))
            error_hint(err, "%s", *note);
}

static void explain_failure(struct arena *arena, const struct edition *edition, const struct bound *bound,
                            struct error *err) {
    if (err->code == EACCES && !err->hint[0])
        error_hint(err, "SQL reaches the tables in project.json and nothing else");
    if (text_starts(err->message, "Table with name")) { /* DuckDB would suggest its own system tables */
        strings known = {0};
        for (size_t i = 0; i < edition->def->tables.len; i++)
            if (edition->grants[i])
                PUSH(arena, known, edition->def->tables.at[i].key);
        error_hint(err, "the tables in project.json are: %s", text_join(arena, known, ", "));
    }
    EACH (name, bound->statement.mentions.tables)
        if (edition_table(edition, name->schema, name->name))
            explain_table(arena, edition, edition_table(edition, name->schema, name->name), err);
}

/* DuckDB says which name does not bind, so a computed column never hides a real one, or an alias. */
static bool bind_with_computed(struct db_call call, const struct edition *edition, const char *home_model,
                               struct bound *bound) {
    for (int names = 0; !db_describe(call, bound->sql, &bound->columns); names++) {
        ptrdiff_t offset = *call.error_offset;
        struct error unbound = *call.err;
        if (names == MOST_COMPUTED_NAMES || !bound->statement.tree ||
            !bound_expand_computed(call, edition, home_model, bound->statement.tree, offset)) {
            *call.err = unbound;
            *call.error_offset = names ? -1 : offset;
            return false;
        }
        bound->sql = print_query(call.arena, bound->statement.tree);
        if (!parse(call, edition, bound))
            return false;
    }
    return true;
}

static bool bind_translation(struct db_call call, const struct edition *edition, const char *home_model,
                             const struct tokens *tokens, const struct translation *translation, struct bound *bound) {
    ptrdiff_t offset = -1;
    call.error_offset = &offset;
    bound->translation = *translation;
    bound->sql = translation->text;
    if (parse(call, edition, bound) && (bound->statement.pivots ? check_pivot(&bound->statement.mentions, call.err)
                                                                : bind_with_computed(call, edition, home_model, bound)))
        return true;
    if (offset >= 0)
        error_at_offset(call.err, tokens->text,
                        MIN(dialect_original_offset(translation, (size_t)offset), strlen(tokens->text)));
    explain_failure(call.arena, edition, bound, call.err);
    return false;
}

bool bound_make(struct db_call call, const struct edition *edition, const char *home_model, const struct tokens *tokens,
                struct bound *bound) {
    *bound = (struct bound){0};
    struct translation plain = dialect_translate(call.arena, tokens, false);
    if (bind_translation(call, edition, home_model, tokens, &plain, bound))
        return true;
    struct translation lenient = dialect_translate(call.arena, tokens, true);
    struct error ignored;
    call.err = &ignored;
    return !text_equal(lenient.text, plain.text) &&
           bind_translation(call, edition, home_model, tokens, &lenient, bound);
}
