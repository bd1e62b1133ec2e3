/* The fact table, the time column, dimensions, measures and indexes. */
#include "engine/infer/infer.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"
#include "meta/document.h"
#include "meta/tidy.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    MOST_TEXT_VALUES = 1000,
    MOST_NUMBER_VALUES = 60,
    ROWS_FOR_MONTHLY_SEGMENTS = 2000000,
    MOST_MEASURED_COLUMNS = 12,
    MOST_INDEXES = 8
};
enum { LEAST_INDEX_ROWS = 5000, MOST_INDEX_ROWS = 200000, SOURCE_ROWS_FOR_AN_INDEX_ROW = 20 };

struct dimension {
    const char *name, *sql;
    double distinct;
    size_t member;
    bool indexed;
};
typedef VEC(struct dimension) dimensions;

static bool profile_table(struct db_call call, const struct table *table, struct table_profile *profile) {
    enum { VALUES, DISTINCT, DAY_NUMBER, FIGURES };
    struct arena *arena = call.arena;
    struct buf sql = {.arena = arena};
    grid figures, count;
    if (!table_readable(table, call.err) ||
        !db_query(call, arena_printf(arena, "SELECT count(*) FROM %s", table_sql_name(arena, table)), &count))
        return false;
    *profile = (struct table_profile){.table = table, .rows = cell_integer(count.at[0][0]), .columns = {0}};
    EACH (column,
          table->columns) { /* a key must be known to be unique, so all but the largest tables are counted exactly */
        const char *name = sql_name(arena, column->name);
        buf_printf(&sql, "%scount(%s), %s%s), %s", sql.len ? ", " : "SELECT ", name,
                   profile->rows > 5000000 ? "approx_count_distinct(" : "count(DISTINCT ", name,
                   type_is_integer(column->type) ? arena_printf(arena,
                                                                "min(%s) >= 19000101 AND max(%s) < 22000000 AND max(%s "
                                                                "%% 100) <= 31 AND max(%s // 100 %% 100) <= 12",
                                                                name, name, name, name)
                                                 : "false");
    }
    if (!db_query(call, arena_printf(arena, "%s FROM %s", sql.bytes, table_sql_name(arena, table)), &figures))
        return false;
    for (size_t i = 0; i < table->columns.len; i++) {
        const char **own = figures.at[0] + i * FIGURES;
        PUSH(arena, profile->columns,
             (struct column_profile){.column = &table->columns.at[i],
                                     .values = cell_integer(own[VALUES]),
                                     .distinct = cell_integer(own[DISTINCT]),
                                     .is_key = false,
                                     .is_day_number = cell_true(own[DAY_NUMBER])});
    }
    return true;
}

static size_t count_named(const struct star_schema *star, const char *name) {
    size_t count = 0;
    EACH (member, star->members)
        count += columns_find(member->profile->table->columns, name) != NULL;
    return count;
}

static struct dimension dimension_for(const struct star_schema *star, size_t member,
                                      const struct column_profile *profile) {
    struct arena *arena = star->call.arena;
    const char *name = profile->column->name, *alias = star->members.at[member].alias;
    bool shared = count_named(star, name) > 1;
    return (struct dimension){
        .name = shared ? arena_printf(arena, "%s.%s", alias, name) : name,
        .sql = shared ? arena_printf(arena, "%s.%s", sql_name_if_needed(arena, alias), sql_name_if_needed(arena, name))
                      : sql_name_if_needed(arena, name),
        .distinct = (double)profile->distinct + (profile->values < star->members.at[member].profile->rows),
        .member = member,
        .indexed = false};
}

/* Gives the day dimension, whose name is NULL if there is none. */
static bool choose_time(struct star_schema *star, struct dimension *day) {
    struct arena *arena = star->call.arena;
    const struct table_profile *fact = star->members.at[0].profile;
    const struct column_profile *time = NULL;
    EACH (column, fact->columns)
        if ((type_is_time_point(column->column->type) || column->is_day_number) &&
            column->values > (time ? time->values : 0))
            time = column;
    *day = time ? dimension_for(star, 0, time) : (struct dimension){0};
    if (!time)
        return true;
    const char *column = day->name, *every = fact->rows >= ROWS_FOR_MONTHLY_SEGMENTS ? "month" : "year";
    grid days;
    if (type_is_timestamp(time->column->type)) {
        if (!db_query(star->call,
                      arena_printf(arena, "SELECT count(DISTINCT %s::DATE) FROM %s",
                                   sql_name(arena, time->column->name), table_sql_name(arena, fact->table)),
                      &days))
            return false;
        day->distinct = (double)cell_integer(days.at[0][0]);
        day->name = count_named(star, "day") ? arena_printf(arena, "%s_day", time->column->name) : "day";
        json_object_set_new(star->inference->model, "computed",
                            json_pack("{ss}", day->name, arena_printf(arena, "CAST(%s AS DATE)", day->sql)));
    }
    star->segments = json_in_arena(arena, json_pack("{ssssss*}", "column", column, "every", every, "format",
                                                    time->is_day_number ? "%Y%m%d" : NULL));
    buf_printf(&star->inference->account, "Time:        %s, in a segment a %s\n", column, every);
    return true;
}

static bool is_identifier(struct arena *arena, const char *name) {
    const char *lower = text_lower(arena, name);
    return name_listed(lower, "id no number zip year month day") || text_ends(lower, "_id") ||
           text_ends(lower, " id") || text_ends(name, "Id") || text_ends(name, "ID") || text_ends(lower, "key") ||
           text_ends(lower, "code") || text_ends(lower, "_no") || text_ends(lower, "number") ||
           text_ends(lower, "_year");
}

static bool suits_a_dimension(const struct table_profile *table, const struct column_profile *column, bool in_fact) {
    const char *type = column->column->type;
    int64_t most = 0;
    if (type_is(type, KIND_VARCHAR) || type_is(type, KIND_BOOLEAN))
        most = MOST_TEXT_VALUES;
    else if (type_is_integer(type) && !column->is_day_number)
        most = MOST_NUMBER_VALUES;
    return column->values && column->distinct <= most &&
           (in_fact ? column->distinct < table->rows || table->rows < 2 : !column->is_key) &&
           !(column->is_key && type_is_integer(type));
}

static int compare_fewest_values(const void *left, const void *right) {
    const struct dimension *a = left, *b = right;
    return a->distinct != b->distinct ? (a->distinct > b->distinct) - (a->distinct < b->distinct)
                                      : strcmp(a->name, b->name);
}

static dimensions choose_dimensions(struct star_schema *star, struct dimension day) {
    struct arena *arena = star->call.arena;
    dimensions chosen = {0};
    strings names = {0};
    if (day.name)
        PUSH(arena, names, day.name);
    for (size_t m = 0; m < star->members.len; m++) {
        EACH (column, star->members.at[m].profile->columns) {
            if (!suits_a_dimension(star->members.at[m].profile, column, m == 0))
                continue;
            PUSH(arena, chosen, dimension_for(star, m, column));
            PUSH(arena, names, chosen.at[chosen.len - 1].name);
        }
    }
    json_object_set_new(star->inference->model, "dimensions", json_texts(names));
    buf_printf(&star->inference->account, "Dimensions:  %s\n", names.len ? text_join(arena, names, ", ") : "none");
    if (chosen.len)
        qsort(chosen.at, chosen.len, sizeof *chosen.at, compare_fewest_values);
    return chosen;
}

/* Gives one of them for the sample query, or NULL. */
static const char *choose_measures(struct star_schema *star) {
    struct arena *arena = star->call.arena;
    json_t *measures = json_member(star->inference->model, "measures", json_object);
    strings measured = {0};
    const char *sample = NULL;
    EACH (column, star->members.at[0].profile->columns) {
        const char *name = column->column->name, *sql = dimension_for(star, 0, column).sql;
        if (!type_is_number(column->column->type) || column->is_key || column->is_day_number ||
            is_identifier(arena, name) || measured.len == MOST_MEASURED_COLUMNS)
            continue;
        json_object_set_new(measures, arena_printf(arena, "total_%s", name), json_sprintf("sum(%s)", sql));
        json_object_set_new(measures, arena_printf(arena, "mean_%s", name), json_sprintf("avg(%s)", sql));
        PUSH(arena, measured, name);
        sample = sample ? sample
                        : arena_printf(arena, "sum(%s) AS %s", sql,
                                       sql_name_if_needed(arena, arena_printf(arena, "total_%s", name)));
    }
    buf_printf(&star->inference->account, "Measures:    the count of rows%s%s\n",
               measured.len ? "; sum and mean of " : "", text_join(arena, measured, ", "));
    return sample;
}

/* A table's dimensions have no more combinations than it has rows. */
static double combinations(const struct star_schema *star, dimensions keys) {
    double all = 1;
    for (size_t m = 0; m < star->members.len; m++) {
        double own = 1;
        EACH (key, keys)
            own *= key->member == m ? key->distinct : 1;
        all *= m ? fmin(own, (double)star->members.at[m].profile->rows + 1) : own;
    }
    return all;
}

/* Starts from one dimension, and adds those with the fewest values while the index stays small: first the ones
 * that no index has. */
static void add_index(struct star_schema *star, dimensions all, struct dimension *first, const char *name) {
    struct arena *arena = star->call.arena;
    double most = fmin(fmax((double)star->members.at[0].profile->rows / SOURCE_ROWS_FOR_AN_INDEX_ROW, LEAST_INDEX_ROWS),
                       MOST_INDEX_ROWS);
    dimensions keys = {0};
    strings names = {0};
    for (size_t i = 0; first && i <= 2 * all.len; i++) {
        struct dimension *next = i ? &all.at[(i - 1) % all.len] : first;
        if (i && (texts_contain(names, next->name) || (i <= all.len && next->indexed)))
            continue;
        PUSH(arena, keys, *next);
        if (i && combinations(star, keys) > most) {
            keys.len--;
            continue;
        }
        PUSH(arena, names, next->name);
        next->indexed = true;
    }
    json_object_set_new(json_member(star->inference->indexes, "indexes", json_object), name,
                        json_pack("{so}", "dimensions", json_texts(names)));
    buf_printf(&star->inference->account, "Index:       %s (%s)\n", name, text_join(arena, names, ", "));
}

static void choose_indexes(struct star_schema *star, dimensions all, struct dimension *day) {
    struct arena *arena = star->call.arena;
    size_t count = 0;
    EACH (dimension, all) {
        if (dimension->indexed || ++count >= MOST_INDEXES)
            continue;
        char *name = arena_printf(arena, "by_%s", dimension->name);
        for (char *c = name; *c; c++)
            *c = (char)(isalnum((unsigned char)*c) || (unsigned char)*c > 127 ? *c : '_');
        add_index(star, all, dimension, name);
    }
    if (day->name || !count)
        add_index(star, all, day->name ? day : NULL, day->name ? "daily" : "total");
}

static const char *sample_query(struct star_schema *star, dimensions all, const char *measure) {
    struct arena *arena = star->call.arena;
    const struct dimension *key = all.len ? all.at : NULL;
    struct buf sql = {.arena = arena};
    buf_printf(&sql, "SELECT %s%scount(*) AS n%s%s\nFROM %s\n", key ? key->sql : "", key ? ", " : "",
               measure ? ", " : "", measure ? measure : "", sql_name_if_needed(arena, star->members.at[0].alias));
    for (size_t m = 1; key && m <= key->member; m++) {
        json_t *join = json_array_get(json_object_get(star->inference->model, "joins"), m - 1);
        buf_printf(&sql, "LEFT JOIN %s%s%s ON %s\n",
                   sql_name_if_needed(arena, star->members.at[m].profile->table->def->name),
                   json_object_get(join, "alias") ? " AS " : "",
                   json_object_get(join, "alias") ? sql_name_if_needed(arena, star->members.at[m].alias) : "",
                   json_string_value(json_object_get(join, "on")));
    }
    buf_add(&sql, key ? "GROUP BY 1\nORDER BY 1\n" : "");
    return sql.bytes;
}

bool infer_model(struct db_call call, const struct bound_project *bound, struct inference *inference) {
    struct arena *arena = call.arena;
    struct star_schema star = {.call = call, .inference = inference};
    size_t fact = 0;
    for (size_t i = 0; i < bound->def->tables.len; i++) {
        struct table_profile profile;
        if (!profile_table(call, bound->tables[i], &profile))
            return false;
        PUSH(arena, star.tables, profile);
        fact = profile.rows > star.tables.at[fact].rows ? i : fact;
    }
    if (!star.tables.len)
        return fail(call.err, EINVAL, "project.json has no tables");
    const struct table_def *def = star.tables.at[fact].table->def;
    *inference = (struct inference){.name = def->name,
                                    .model = json_in_arena(arena, json_pack("{ss}", "fact", def->key)),
                                    .indexes = json_in_arena(arena, json_object()),
                                    .account.arena = arena};
    buf_printf(&inference->account, "Fact table:  %s (%lld rows)\n", def->key, (long long)star.tables.at[fact].rows);
    PUSH(arena, star.members, (struct member){.alias = def->name, .profile = &star.tables.at[fact]});
    struct dimension day;
    if (!infer_joins(&star) || !choose_time(&star, &day))
        return false;
    dimensions all = choose_dimensions(&star, day);
    inference->query = sample_query(&star, all, choose_measures(&star));
    if (star.segments)
        json_object_set(inference->model, "segments", star.segments);
    choose_indexes(&star, all, &day);
    return true;
}
