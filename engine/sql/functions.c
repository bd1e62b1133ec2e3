#include "engine/sql/functions.h"

#include "base/map.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/sql/token.h"

#include <assert.h>
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define INHERITED (FUNCTION_AGGREGATE | FUNCTION_VOLATILE | FUNCTION_CLOCK | FUNCTION_UNNESTS | FUNCTION_PRIVATE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map known;    /* "name", and for macros "name/arguments" too -> traits; constant once learned */
static struct map keywords; /* -> its category */
static strings system_views;

/* Where DuckDB's own catalog is silent or mistaken. */
static const struct {
    const char *names;
    unsigned traits;
} corrections[] = {
    {"current_localtime current_localtimestamp age/1", FUNCTION_CLOCK},
    {"alias", FUNCTION_VOLATILE},
    {"unnest unlist", FUNCTION_UNNESTS},
    {"current_setting getvariable getenv write_log nextval currval setseed current_query stats json_serialize_plan "
     "combine finalize",
     FUNCTION_PRIVATE},
};

static const unsigned *lookup(const char *name, const char *suffix) {
    char key[160];
    size_t length = 0;
    for (; name[length] && length < sizeof key - NUMBER_TEXT_SIZE; length++)
        key[length] = (char)tolower((unsigned char)name[length]);
    memcpy(key + length, suffix, strlen(suffix) + 1);
    return map_get(&known, key);
}

/* Whether that was news. */
static bool add_traits(const char *key, unsigned traits) {
    unsigned *entry = map_get(&known, key);
    if (!entry)
        map_put(&known, arena_text(known.arena, key), entry = NEW(known.arena, unsigned));
    bool news = (*entry | traits) != *entry;
    *entry |= traits;
    return news;
}

static unsigned traits_of_body(struct arena *arena, const char *body) {
    unsigned traits = 0;
    struct tokens tokens = tokenize(arena, body);
    EACH (token, tokens.list) {
        const char *name = token_value(arena, token);
        unsigned called = token_is_symbol(token + 1, '(') ? function_traits(name) : 0;
        traits |= (called & INHERITED) | (is_clock_keyword(name) ? FUNCTION_CLOCK : 0);
        if (text_starts(name, "duckdb_") || text_starts(name, "pragma_") || is_system_view(name))
            traits |= FUNCTION_PRIVATE;
    }
    return traits;
}

enum { NAME, KIND, STABILITY, HAS_LAMBDA, BODY, ARGUMENTS };

static void learn_rows(struct arena *arena, grid functions) {
    EACH (each, functions) {
        const char **row = *each;
        add_traits(row[NAME], (text_equal(row[KIND], "aggregate") ? FUNCTION_AGGREGATE : 0) |
                                  (text_starts(row[KIND], "table") ? FUNCTION_TABLE : 0) |
                                  (text_equal(row[STABILITY], "VOLATILE") ? FUNCTION_VOLATILE : 0) |
                                  (text_equal(row[STABILITY], "CONSISTENT_WITHIN_QUERY") ? FUNCTION_CLOCK : 0) |
                                  (cell_true(row[HAS_LAMBDA]) ? FUNCTION_TAKES_LAMBDA : 0));
    }
    for (size_t i = 0; i < COUNT_OF(corrections); i++) {
        strings names = text_split(arena, corrections[i].names, " ");
        EACH (name, names)
            add_traits(*name, corrections[i].traits);
    }
    for (bool news = true; news;) { /* macros call macros */
        news = false;
        EACH (each, functions) {
            const char **row = *each;
            if (!text_equal(row[KIND], "macro"))
                continue;
            unsigned traits = traits_of_body(arena, row[BODY]);
            add_traits(arena_printf(arena, "%s/%s", row[NAME], row[ARGUMENTS]), traits);
            news |= add_traits(row[NAME], traits);
        }
    }
}

static bool learn(struct db_call call) {
    grid functions, views, words;
    if (!db_query(
            call,
            "SELECT DISTINCT lower(function_name), function_type, stability, list_contains(parameter_types, 'LAMBDA'),"
            " macro_definition, len(parameters) FROM duckdb_functions()",
            &functions) ||
        !db_query(
            call,
            "SELECT DISTINCT view_name FROM duckdb_views() WHERE internal AND schema_name <> 'information_schema'",
            &views) ||
        !db_texts(call, "SELECT keyword_name, keyword_category FROM duckdb_keywords()", &words))
        return false;
    keywords.arena = known.arena = arena_new();
    EACH (word, words)
        map_put(&keywords, arena_text(known.arena, (*word)[0]), arena_text(known.arena, (*word)[1]));
    EACH (view, views)
        PUSH(known.arena, system_views, arena_text(known.arena, (*view)[0]));
    learn_rows(call.arena, functions);
    return true;
}

bool functions_learn(struct db_call call) {
    call.arena = arena_new();
    pthread_mutex_lock(&lock);
    bool ok = known.arena || learn(call);
    pthread_mutex_unlock(&lock);
    arena_free(call.arena);
    return ok;
}

unsigned function_traits(const char *name) {
    const unsigned *traits = lookup(name, "");
    return traits ? *traits : 0;
}

unsigned call_traits(const struct expr *expr) {
    if (expr->kind == EXPR_NAME || expr->kind == EXPR_SQL)
        return is_clock_keyword(expr->names.len == 1 ? expr->names.at[0] : expr->text) ? FUNCTION_CLOCK : 0;
    if (expr->kind != EXPR_CALL)
        return 0;
    char suffix[] = {'/', (char)('0' + MIN(expr->args.len, 9)), '\0'};
    const unsigned *traits = lookup(expr->text, suffix);
    return traits ? *traits : function_traits(expr->text);
}

static bool has_trait(void *traits, const struct expr *expr) {
    return (call_traits(expr) & *(unsigned *)traits) != 0;
}

struct expr *expr_find_trait(const struct expr *expr, unsigned traits) {
    return expr_find(expr, has_trait, &traits);
}

enum keyword keyword_of(const char *lower_case) {
    assert(keywords.len);
    const char *category = map_get(&keywords, lower_case);
    if (!category)
        return KEYWORD_NONE;
    return text_equal(category, "unreserved") ? KEYWORD_UNRESERVED : KEYWORD_RESERVED;
}

bool is_system_view(const char *name) {
    return names_contain(system_views, name);
}

bool is_clock_keyword(const char *name) {
    return name && name_listed(name, "current_date current_time current_timestamp localtime localtimestamp");
}
