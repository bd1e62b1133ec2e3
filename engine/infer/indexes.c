/* A star's first indexes: a few small ones that between them have its dimensions. */
#include "engine/infer/schema.h"

#include "base/text.h"
#include "base/tidy.h"

#include <math.h>

enum { MOST_INDEXES = 8, LEAST_INDEX_ROWS = 5000, MOST_INDEX_ROWS = 200000 };
enum { SOURCE_ROWS_FOR_AN_INDEX_ROW = 20, SOURCE_ROWS_FOR_A_SET = 500 };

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

struct outline_of_index {
    const char *name;
    struct dimension *first; /* or NULL */
    double most_rows;
    bool counts_distinct;
};

/* Starts from one dimension, and adds those with the fewest values while the index stays small: first the ones
 * that no index has. */
static strings choose_keys(struct star_schema *star, struct outline_of_index outline) {
    struct arena *arena = star->call.arena;
    dimensions keys = {0}, all = star->dimensions;
    strings names = {0};
    for (size_t i = !outline.first; i <= 2 * all.len; i++) {
        struct dimension *next = i ? &all.at[(i - 1) % all.len] : outline.first;
        if (i && (texts_contain(names, next->name) || (i <= all.len && next->indexed)))
            continue;
        PUSH(arena, keys, *next);
        if (i && combinations(star, keys) > outline.most_rows) {
            keys.len--;
            continue;
        }
        PUSH(arena, names, next->name);
        next->indexed = true;
    }
    return names;
}

static void add_index(struct star_schema *star, struct outline_of_index outline) {
    struct arena *arena = star->call.arena;
    json_t *indexes = json_member(star->model->indexes, "indexes", json_object);
    strings names = choose_keys(star, outline);
    json_t *index = json_pack("{so}", "dimensions", json_texts(names));
    const char *name = outline.name;
    for (int number = 2; json_object_get(indexes, name); number++)
        name = arena_printf(arena, "%s_%d", outline.name, number);
    if (star->distinct_counts.len) /* a set of values in each row would make a fine index as large as the source */
        json_object_set_new(index, "measures",
                            json_texts(outline.counts_distinct ? star->distinct_counts : star->sums));
    json_object_set_new(index, "auto", json_true());
    json_object_set_new(indexes, name, index);
    buf_printf(star->account, "Index:       %s (%s)\n", name, text_join(arena, names, ", "));
}

void star_add_indexes(struct star_schema *star) {
    struct dimension *day = star->day.name ? &star->day : NULL;
    double rows = (double)star->members.at[0].profile->rows,
           most = fmin(fmax(rows / SOURCE_ROWS_FOR_AN_INDEX_ROW, LEAST_INDEX_ROWS), MOST_INDEX_ROWS);
    size_t count = 0;
    EACH (dimension, star->dimensions)
        if (!dimension->indexed && ++count < MOST_INDEXES)
            add_index(star, (struct outline_of_index){.name = CONCAT(star->call.arena, "by_", dimension->label),
                                                      .first = dimension,
                                                      .most_rows = most});
    if (day || !count)
        add_index(star, (struct outline_of_index){.name = day ? "daily" : "total", .first = day, .most_rows = most});
    if (star->distinct_counts.len)
        add_index(star, (struct outline_of_index){.name = "reach",
                                                  .first = day,
                                                  .most_rows = rows / SOURCE_ROWS_FOR_A_SET,
                                                  .counts_distinct = true});
}
