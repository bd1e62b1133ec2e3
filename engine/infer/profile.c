/* A table's columns: their values, and what their names say. */
#include "engine/infer/schema.h"

#include "base/text.h"
#include "base/tidy.h"
#include "engine/duck/quote.h"
#include "engine/source/reader.h"
#include "engine/sql/types.h"

enum { MOST_ROWS_COUNTED_EXACTLY = 200000, FEWEST_DAYS = 300, LEAST_SCALE = 2, MOST_SCALE = 4 };
#define SHARE_THAT_MAY_BE_UNIQUE 0.5 /* DuckDB's estimate of distinct values is rough */

static const char *figures_sql(struct arena *arena, const struct column *column, bool is_exact) {
    const char *name = sql_name(arena, column->name);
    bool is_text = type_is(column->type, KIND_VARCHAR);
    const char *is_day_number = arena_printf(
        arena, "min(%s) >= 19000101 AND max(%s) < 22000000 AND max(%s %% 100) <= 31 AND max(%s // 100 %% 100) <= 12",
        name, name, name, name);
    return arena_printf(arena, "count(%s), %s%s), %s, min(%s), max(%s)", name,
                        is_exact ? "count(DISTINCT " : "approx_count_distinct(", name,
                        type_integer_bits(column->type) >= 32 ? is_day_number : "false", is_text ? name : "NULL",
                        is_text ? name : "NULL");
}

static bool count_exactly(struct db_call call, const struct table *table, struct column_profile *column) {
    grid count;
    if (!type_equality_is_identity(column->column->type) ||
        (double)column->distinct < SHARE_THAT_MAY_BE_UNIQUE * (double)column->values) {
        column->distinct = MIN(column->distinct, column->values - 1);
        return true;
    }
    if (!db_query(call,
                  arena_printf(call.arena, "SELECT count(DISTINCT %s) FROM %s",
                               sql_name(call.arena, column->column->name), table_sql_name(call.arena, table)),
                  &count))
        return false;
    column->distinct = cell_integer(count.at[0][0]);
    return true;
}

bool profile_table(struct db_call call, const struct table *table, struct table_profile *profile) {
    enum { VALUES, DISTINCT, DAY_NUMBER, LEAST, GREATEST, FIGURES };
    struct arena *arena = call.arena;
    strings items = {0};
    grid figures, count;
    if (!table_readable(table, call.err) ||
        !db_query(call, arena_printf(arena, "SELECT count(*) FROM %s", table_sql_name(arena, table)), &count))
        return false;
    *profile = (struct table_profile){.table = table, .rows = cell_integer(count.at[0][0])};
    bool is_exact = profile->rows <= MOST_ROWS_COUNTED_EXACTLY;
    EACH (column, table->columns)
        PUSH(arena, items, figures_sql(arena, column, is_exact));
    if (!db_query(call,
                  arena_printf(arena, "SELECT %s FROM %s", text_join(arena, items, ", "), table_sql_name(arena, table)),
                  &figures))
        return false;
    for (size_t i = 0; i < table->columns.len; i++) {
        const char **own = figures.at[0] + i * FIGURES;
        struct column_profile column = {.column = &table->columns.at[i],
                                        .words = column_words_of(arena, table, table->columns.at[i].name),
                                        .values = cell_integer(own[VALUES]),
                                        .distinct = cell_integer(own[DISTINCT]),
                                        .least = own[LEAST],
                                        .greatest = own[GREATEST],
                                        .is_day_number = cell_true(own[DAY_NUMBER])};
        if (!is_exact && column.values && !count_exactly(call, table, &column))
            return false;
        PUSH(arena, profile->columns, column);
    }
    return true;
}

bool column_is_unique(const struct column_profile *column) {
    return column->values && column->distinct == column->values && type_equality_is_identity(column->column->type);
}

static bool ends_in(const struct column_profile *column, const char *words) {
    return column->words.stem.len && name_listed(column->words.stem.at[column->words.stem.len - 1], words);
}

static bool has_word(const struct column_profile *column, const char *words) {
    EACH (word, column->words.stem)
        if (name_listed(*word, words))
            return true;
    return false;
}

bool column_is_identifier(const struct column_profile *column) {
    return column->is_key || column->words.suffix ||
           ends_in(column, "zip zipcode postcode phone userid customerid orderid linenumber lineno");
}

bool column_is_quantity(const struct column_profile *column) {
    return type_is_number(column->column->type) && !column_is_identifier(column) && !column->is_day_number &&
           !ends_in(column, "year quarter month week day hour minute lat lon lng latitude longitude");
}

const struct column_profile *table_own_time(const struct table_profile *table) {
    const struct column_profile *time = NULL;
    EACH (column, table->columns)
        if ((type_is_time_point(column->column->type) || column->is_day_number) &&
            column->values > (time ? time->values : 0))
            time = column;
    return time;
}

const struct column_profile *table_calendar_day(const struct table_profile *table) {
    EACH (column, table->columns)
        if ((type_is(column->column->type, KIND_DATE) || column->is_day_number) && column_is_unique(column) &&
            column->values == table->rows && table->rows >= FEWEST_DAYS)
            return column;
    return NULL;
}

static bool is_read_from_text(const struct table *table) {
    EACH (file, table->files)
        if ((*file)->format->reader == &parquet_reader)
            return false;
    return true;
}

static bool is_named_like_money(const struct column_profile *column) {
    return has_word(column,
                    "price amount amt cost revenue total subtotal fee tax vat discount profit salary wage balance paid "
                    "payment sales spend charge fare tip income budget refund usd eur gbp chf") &&
           !has_word(column, "rate ratio pct percent share avg mean weight time distance");
}

bool find_money(struct db_call call, const struct table_profile *table, struct inference *inference) {
    struct arena *arena = call.arena;
    EACH (column, table->columns) {
        const char *name = sql_name(arena, column->column->name);
        grid scale;
        if (!type_is(column->column->type, KIND_DOUBLE) || !is_named_like_money(column) ||
            !is_read_from_text(table->table))
            continue;
        if (!db_query(call,
                      arena_printf(arena,
                                   "SELECT min(scale) FROM (SELECT scale FROM (SELECT %s AS amount FROM %s), range(%d, "
                                   "%d + 1) r(scale) GROUP BY 1"
                                   " HAVING bool_and(abs(amount) < 1e11 AND round(amount, scale::INTEGER) = amount))",
                                   name, table_sql_name(arena, table->table), LEAST_SCALE, MOST_SCALE),
                      &scale))
            return false;
        if (!scale.at[0][0])
            continue;
        json_t *type = json_sprintf("DECIMAL(18,%s)", scale.at[0][0]);
        json_object_set_new(json_member(inference->money, table->table->def->key, json_object), column->column->name,
                            type);
        buf_printf(&inference->account, "Money:       %s.%s, as %s\n", table->table->def->key, column->column->name,
                   json_string_value(type));
    }
    return true;
}
