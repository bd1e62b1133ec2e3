/* A star's time, dimensions and measures. */
#include "engine/infer/schema.h"

#include "base/document.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"

#include <string.h>

enum { MOST_TEXT_VALUES = 1000, MOST_NUMBER_VALUES = 60, MOST_OF_A_LOOKUP = 6, MOST_OF_A_SECOND_ROLE = 2 };
enum { MOST_MEASURED_COLUMNS = 12, MOST_DISTINCT_COUNTS = 2 };
/* A change to a joined table's time rebuilds every segment, so small ones gain less. */
enum { ROWS_FOR_MONTHLY_SEGMENTS = 2000000, ROWS_FOR_MONTHLY_JOINED_SEGMENTS = 20000000 };

static size_t count_named(const struct star_schema *star, const char *name) {
    size_t count = 0;
    EACH (member, star->members)
        count += columns_find(member->profile->table->columns, name) != NULL;
    return count;
}

static struct dimension dimension_for(const struct star_schema *star, size_t member,
                                      const struct column_profile *profile) {
    struct arena *arena = star->call.arena;
    const struct table_profile *table = star->members.at[member].profile;
    const char *name = profile->column->name, *alias = star->members.at[member].alias,
               *plain = column_plain_name(arena, table->table, name);
    bool shared = count_named(star, name) > 1;
    return (struct dimension){
        .name = shared ? arena_printf(arena, "%s.%s", alias, name) : name,
        .sql = shared ? arena_printf(arena, "%s.%s", sql_name_if_needed(arena, alias), sql_name_if_needed(arena, name))
                      : sql_name_if_needed(arena, name),
        .label = shared && member ? arena_printf(arena, "%s_%s", alias, plain) : plain,
        .distinct = (double)profile->distinct + (profile->values < table->rows),
        .member = member};
}

/* The fact table's own; or else that of a calendar or a header that it joins, or of a header's calendar. */
static const struct column_profile *find_time(const struct star_schema *star, size_t *member) {
    for (*member = 0; *member < star->members.len; ++*member) {
        const struct table_profile *table = star->members.at[*member].profile;
        const struct column_profile *time = table->is_fact ? table_own_time(table) : table_calendar_day(table);
        if (time)
            return time;
    }
    return NULL;
}

static bool count_days(struct star_schema *star, size_t member, const struct column_profile *time) {
    struct arena *arena = star->call.arena;
    const struct table_profile *table = star->members.at[member].profile;
    grid days;
    if (!table->is_fact) { /* a calendar has many more than the facts use */
        EACH (column, star->members.at[star->members.at[member].parent].profile->columns)
            if (column->target == table && (double)column->distinct < star->day.distinct)
                star->day.distinct = (double)column->distinct;
    }
    if (!type_is_timestamp(time->column->type))
        return true;
    if (!db_query(star->call,
                  arena_printf(arena, "SELECT count(DISTINCT %s::DATE) FROM %s", sql_name(arena, time->column->name),
                               table_sql_name(arena, table->table)),
                  &days))
        return false;
    star->day.distinct = (double)cell_integer(days.at[0][0]);
    return true;
}

/* Gives the model's "segments", or JSON's null. */
static json_t *choose_time(struct star_schema *star) {
    struct arena *arena = star->call.arena;
    size_t member;
    const struct column_profile *time = find_time(star, &member);
    if (!time)
        return json_null();
    struct dimension *day = &star->day;
    *day = dimension_for(star, member, time);
    const char *column = day->name,
               *every = star->members.at[0].profile->rows >=
                                (member ? ROWS_FOR_MONTHLY_JOINED_SEGMENTS : ROWS_FOR_MONTHLY_SEGMENTS)
                            ? "month"
                            : "year";
    if (!count_days(star, member, time))
        return NULL;
    if (type_is_timestamp(time->column->type)) {
        day->name = count_named(star, "day") ? arena_printf(arena, "%s_day", day->label) : "day";
        json_object_set_new(star->model->model, "computed",
                            json_pack("{ss}", day->name, arena_printf(arena, "CAST(%s AS DATE)", day->sql)));
    }
    buf_printf(star->account, "Time:        %s, in a segment a %s\n", column, every);
    return json_in_arena(arena, json_pack("{ssssss*}", "column", column, "every", every, "format",
                                          time->is_day_number ? "%Y%m%d" : NULL));
}

/* The parts of an address or a time of day that nobody groups by. */
static bool is_too_fine(const struct column_profile *column) {
    EACH (word, column->words.stem)
        if (name_listed(*word, "street suite phone url minute second desc description"))
            return true;
    return column->words.suffix && !name_equal(column->words.suffix, "code");
}

static bool suits_a_dimension(struct arena *arena, const struct table_profile *table,
                              const struct column_profile *column, bool in_fact) {
    const char *type = column->column->type;
    bool is_text = type_is(type, KIND_VARCHAR) || type_is(type, KIND_BOOLEAN);
    if (!column->values || column->is_day_number || (!is_text && (!type_is_integer(type) || column->is_key)))
        return false;
    if (!in_fact && table_calendar_day(table))
        return name_listed(text_join(arena, column->words.stem, "_"),
                           "year quarter qoy month moy dow weekday day_name month_name is_weekend");
    if (!in_fact && is_too_fine(column))
        return false;
    if (column->distinct > (is_text ? MOST_TEXT_VALUES : MOST_NUMBER_VALUES))
        return false;
    return in_fact ? column->distinct < table->rows || table->rows < 2 : !column->is_key;
}

static int compare_fewest_values(const void *left, const void *right) {
    const struct dimension *a = left, *b = right;
    return a->distinct != b->distinct ? (a->distinct > b->distinct) - (a->distinct < b->distinct)
                                      : strcmp(a->name, b->name);
}

/* A wide lookup gives its first few that tell rows apart. */
static void choose_dimensions(struct star_schema *star) {
    struct arena *arena = star->call.arena;
    strings names = {0};
    if (star->day.name)
        PUSH(arena, names, star->day.name);
    for (size_t m = 0; m < star->members.len; m++) {
        const struct member *member = &star->members.at[m];
        size_t left = member->is_second_role ? MOST_OF_A_SECOND_ROLE : MOST_OF_A_LOOKUP;
        EACH (column, member->profile->columns) {
            if (!suits_a_dimension(arena, member->profile, column, m == 0) || (m && (!left || column->distinct < 2)))
                continue;
            left -= m > 0;
            PUSH(arena, star->dimensions, dimension_for(star, m, column));
            PUSH(arena, names, star->dimensions.at[star->dimensions.len - 1].name);
        }
    }
    json_object_set_new(star->model->model, "dimensions", json_texts(names));
    buf_printf(star->account, "Dimensions:  %s\n", names.len ? text_join(arena, names, ", ") : "none");
    if (star->dimensions.len)
        qsort(star->dimensions.at, star->dimensions.len, sizeof *star->dimensions.at, compare_fewest_values);
}

static const char *add_measure(struct star_schema *star, strings *list, const char *name, const char *sql) {
    json_t *measures = json_member(star->model->model, "measures", json_object);
    const char *unique = name;
    for (int number = 2; json_object_get(measures, unique); number++)
        unique = arena_printf(star->call.arena, "%s_%d", name, number);
    json_object_set_new(measures, unique, json_string(sql));
    PUSH(star->call.arena, *list, unique);
    return unique;
}

/* Gives one of them for the sample query, or NULL. */
static const char *choose_sums(struct star_schema *star) {
    struct arena *arena = star->call.arena;
    strings measured = {0};
    const char *sample = NULL;
    EACH (column, star->members.at[0].profile->columns) {
        struct dimension own = dimension_for(star, 0, column);
        if (!column_is_quantity(column) || measured.len == MOST_MEASURED_COLUMNS)
            continue;
        const char *sum = arena_printf(arena, "sum(%s)", own.sql),
                   *name = add_measure(star, &star->sums,
                                       CONCAT(arena, strstr(own.label, "total") ? "sum_" : "total_", own.label), sum);
        add_measure(star, &star->sums, CONCAT(arena, "mean_", own.label), arena_printf(arena, "avg(%s)", own.sql));
        PUSH(arena, measured, column->column->name);
        sample = sample ? sample : arena_printf(arena, "%s AS %s", sum, sql_name_if_needed(arena, name));
    }
    buf_printf(star->account, "Measures:    the count of rows%s%s\n", measured.len ? "; sum and mean of " : "",
               text_join(arena, measured, ", "));
    return sample;
}

/* The word for what it identifies, if that is someone; else NULL. */
static const char *user_word(const struct column_profile *column) {
    const char *last = column->words.stem.len ? column->words.stem.at[column->words.stem.len - 1] : "";
    if (column->distinct <= MOST_NUMBER_VALUES || column_is_unique(column) ||
        !type_equality_is_identity(column->column->type))
        return NULL;
    if (name_listed(last, "cust customerid"))
        return "customer";
    if (name_listed(last, "uid userid"))
        return "user";
    return name_listed(last,
                       "user customer client buyer visitor account member session device patient player subscriber "
                       "student guest passenger email")
               ? last
               : NULL;
}

/* In the fact table, and in its header. */
static void choose_distinct_counts(struct star_schema *star) {
    struct arena *arena = star->call.arena;
    strings counted = {0}, words = {0};
    for (size_t m = 0; m < star->members.len; m++) {
        EACH (column, star->members.at[m].profile->columns) {
            const char *word = star->members.at[m].profile->is_fact ? user_word(column) : NULL;
            if (!word || texts_contain(words, word) || counted.len == MOST_DISTINCT_COUNTS)
                continue;
            struct dimension own = dimension_for(star, m, column);
            add_measure(star, &star->distinct_counts, CONCAT(arena, word, "s"),
                        arena_printf(arena, "count(DISTINCT %s)", own.sql));
            PUSH(arena, counted, own.name);
            PUSH(arena, words, word);
        }
    }
    if (counted.len)
        buf_printf(star->account, "             the distinct count of %s\n", text_join(arena, counted, ", "));
}

static void add_joins_to(struct star_schema *star, size_t m, struct buf *sql) {
    struct arena *arena = star->call.arena;
    const struct member *member = &star->members.at[m];
    const struct table_def *def = member->profile->table->def;
    if (m)
        add_joins_to(star, member->parent, sql);
    buf_printf(sql, "%s %s", m ? "LEFT JOIN" : "FROM", sql_name_if_needed(arena, def->name));
    if (member->alias != def->name)
        buf_printf(sql, " AS %s", sql_name_if_needed(arena, member->alias));
    buf_printf(sql, "%s%s\n", m ? " ON " : "", m ? member->on : "");
}

static const char *sample_query(struct star_schema *star, const char *measure) {
    const struct dimension *key = star->dimensions.len ? star->dimensions.at : NULL;
    struct buf sql = {.arena = star->call.arena};
    buf_printf(&sql, "SELECT %s%scount(*) AS n%s%s\n", key ? key->sql : "", key ? ", " : "", measure ? ", " : "",
               measure ? measure : "");
    add_joins_to(star, key ? key->member : 0, &sql);
    buf_add(&sql, key ? "GROUP BY 1\nORDER BY 1\n" : "");
    return sql.bytes;
}

bool star_add_fields(struct star_schema *star) {
    json_t *segments = choose_time(star);
    if (!segments)
        return false;
    choose_dimensions(star);
    star->model->query = sample_query(star, choose_sums(star));
    choose_distinct_counts(star);
    if (!json_is_null(segments))
        json_object_set(star->model->model, "segments", segments);
    return true;
}
