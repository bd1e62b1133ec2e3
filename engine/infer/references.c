/* Which columns refer to which tables: proposed by names and types, proved by uniqueness and containment. */
#include "engine/infer/schema.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"

#include <string.h>

#define MATCHED_IF_NAMED 0.5
#define MATCHED_OTHERWISE 0.9
enum { SHORTEST_ABBREVIATION = 3 };

/* Whether the text is the starts of these words, one after another: cdemo for customer demographics. */
static bool abbreviates(const char *text, const char **words, size_t count) {
    if (!count)
        return !*text;
    for (size_t length = 1; length <= strlen(text) && strncmp(text, words[0], length) == 0; length++)
        if ((count > 1 || length >= MIN(SHORTEST_ABBREVIATION, strlen(words[0]))) &&
            abbreviates(text + length, words + 1, count - 1))
            return true;
    return false;
}

static strings singulars(struct arena *arena, strings words) {
    strings plain = {0};
    EACH (word, words)
        PUSH(arena, plain, word_singular(arena, *word));
    return plain;
}

/* How many letters at the end of the stem stand for the end of the name. */
static size_t likeness(struct arena *arena, strings stem, strings name) {
    stem = singulars(arena, stem);
    name = singulars(arena, name);
    for (size_t first = 0; first < stem.len; first++) {
        const char *text = text_join(arena, (strings){.at = stem.at + first, .len = stem.len - first}, "");
        for (size_t from = 0; from < name.len; from++)
            if (abbreviates(text, name.at + from, name.len - from))
                return strlen(text);
    }
    return 0;
}

/* date_dim and dim_date are both date. */
static strings table_words(struct arena *arena, const struct table_profile *table) {
    strings all = name_words(arena, table->table->def->name), kept = {0};
    EACH (word, all)
        if (all.len == 1 || !name_listed(*word, "dim dimension lookup tbl table master"))
            PUSH(arena, kept, *word);
    return kept;
}

static bool names_table(struct arena *arena, const struct column_profile *column, const struct table_profile *table) {
    return likeness(arena, column->words.stem, table_words(arena, table));
}

/* How well the column's name says that it refers to the key; 0 for not at all. */
static size_t name_score(struct arena *arena, const struct column_profile *column, const struct table_profile *table,
                         const struct column_profile *key) {
    size_t of_table = likeness(arena, column->words.stem, table_words(arena, table)),
           of_key = likeness(arena, column->words.stem, key->words.stem);
    bool same_suffix = text_equal(column->words.suffix, key->words.suffix);
    bool key_is_the_tables = !key->words.stem.len || names_table(arena, key, table) || key == table->columns.at;
    if (of_key && !key->words.suffix && !key_is_the_tables &&
        name_listed(key->words.stem.at[key->words.stem.len - 1], "name title description"))
        return 0;
    if (of_key && same_suffix && (key->words.suffix || key_is_the_tables || !type_is_number(key->column->type)))
        return 2 * MAX(of_key, of_table) + 1 + (of_table > 0);
    /* A number that is no key by its name, such as a count of stores, refers to a table only if it is called just that.
     */
    bool may_refer = column->words.suffix || column->words.stem.len == 1 || !type_is_number(key->column->type);
    return may_refer && key_is_the_tables && of_table ? 2 * of_table + same_suffix : 0;
}

/* Small integers fall within any table's ids, so only text, days and the like can refer by their values alone. */
static bool may_refer_by_values(const struct column_profile *column, const struct table_profile *table,
                                const struct column_profile *key) {
    if (key->values != table->rows || column->distinct > 2 * key->distinct)
        return false;
    if (type_is(key->column->type, KIND_VARCHAR))
        return strcmp(column->least, key->greatest) <= 0 && strcmp(key->least, column->greatest) <= 0;
    return type_is(key->column->type, KIND_UUID) || (key->is_day_number && column->is_day_number) ||
           (type_is(key->column->type, KIND_DATE) && key == table_calendar_day(table));
}

static bool types_fit(const struct column_profile *column, const struct column_profile *key) {
    const char *a = column->column->type, *b = key->column->type;
    /* A moment is unique by chance, and two tables share one by chance. */
    return (text_equal(a, b) && !type_is_timestamp(a)) || (type_is_integer(a) && type_is_integer(b));
}

struct proposal {
    struct table_profile *table;
    struct column_profile *key;
    size_t score;
};
typedef VEC(struct proposal) proposals;

/* Of two that are named as well, the smaller table is covered better. */
static int compare_best(const void *left, const void *right) {
    const struct proposal *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->table->rows != b->table->rows)
        return a->table->rows < b->table->rows ? -1 : 1;
    return a->table != b->table ? (a->table > b->table) - (a->table < b->table) : (a->key > b->key) - (a->key < b->key);
}

static proposals propose(struct arena *arena, table_profiles tables, const struct table_profile *own,
                         const struct column_profile *column) {
    proposals found = {0};
    bool is_unique = column_is_unique(column) && own->rows > 1;
    size_t of_own = column->words.suffix ? likeness(arena, column->words.stem, table_words(arena, own)) : 0;
    EACH (table, tables) {
        EACH (key, table->columns) {
            if (table == own || !column_is_unique(key) || !types_fit(column, key))
                continue;
            size_t score = name_score(arena, column, table, key),
                   of_other = likeness(arena, column->words.stem, table_words(arena, table));
            /* A table's own key refers to nothing; one that is unique by chance refers only to what it names. */
            if ((of_own && of_own >= of_other) || (is_unique && !of_other && own->rows >= table->rows))
                continue;
            if (score || (!is_unique && may_refer_by_values(column, table, key)))
                PUSH(arena, found, (struct proposal){.table = table, .key = key, .score = score});
        }
    }
    if (found.len)
        qsort(found.at, found.len, sizeof *found.at, compare_best);
    return found;
}

static bool find_reference(struct db_call call, table_profiles tables, const struct table_profile *own,
                           struct column_profile *column) {
    struct arena *arena = call.arena;
    proposals found = column->values ? propose(arena, tables, own, column) : (proposals){0};
    EACH (proposal, found) {
        grid matched;
        if (!db_query(call,
                      arena_printf(arena, "SELECT count(*) FROM %s WHERE %s IN (SELECT %s FROM %s)",
                                   table_sql_name(arena, own->table), sql_name(arena, column->column->name),
                                   sql_name(arena, proposal->key->column->name),
                                   table_sql_name(arena, proposal->table->table)),
                      &matched))
            return false;
        column->matched = cell_integer(matched.at[0][0]);
        if ((double)column->matched < (proposal->score ? MATCHED_IF_NAMED : MATCHED_OTHERWISE) * (double)column->values)
            continue;
        column->target = proposal->table;
        column->target_key = proposal->key;
        column->names_its_target = proposal->score;
        column->is_key = proposal->key->is_key = true;
        proposal->table->referrer_rows = MAX(proposal->table->referrer_rows, own->rows);
        break;
    }
    return true;
}

bool find_references(struct db_call call, table_profiles tables) {
    EACH (table, tables)
        EACH (column, table->columns)
            if (!find_reference(call, tables, table, column))
                return false;
    return true;
}
