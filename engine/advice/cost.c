#include "engine/advice/cost.h"

#include "base/text.h"
#include "engine/build/build.h"
#include "engine/sql/types.h"

#include <math.h>

/* Nanoseconds for a row, or for what else is named. */
#define READ 5.0
#define TEXT_BYTE 3.0
#define FILTER 2.5
#define KEY 5.0
#define STATE 3.0
#define STORED_STATE 6.0
#define JOIN 4.0
#define LATE_JOIN 25.0 /* DuckDB knows less of a cuboid than of a table, and may join in a bad order */
#define LOOKUP 10.0
#define SKETCH_ADD 20.0
#define MOMENTS_MERGE 60.0
#define SKETCH_MERGE 550.0 /* beyond that */
#define SET_ENTRY 2.0
#define COUNTED_ENTRY 30.0
#define NEARLY_AS_MANY 1.2
#define MOST_FILTERS 2.0 /* after which few rows are left to test */

static double count_filters(const struct form *form) {
    double count = 0;
    EACH (word, form->equalities)
        count += __builtin_popcountll(*word);
    EACH (word, form->ranges)
        count += __builtin_popcountll(*word);
    return count;
}

static double cost_of_joins(const struct model *model, relation_set joins, double for_each) {
    double ns = 0;
    for (size_t n = 1; n < model->relations.len; n++)
        ns += joins & RELATION(n) ? for_each + LOOKUP * (double)files_rows(model->relations.at[n].table->files) : 0;
    return ns;
}

static double cost_of_grouping(struct arena *arena, const struct draft *draft, struct shape shape) {
    return KEY * (double)shape_keys(arena, draft, shape).len + STATE * (double)shape_states(arena, draft, shape).len;
}

/* DuckDB skips Parquet's row groups that lie outside a range of time, and reads little of a row that fails a filter. */
double cost_on_source(struct arena *arena, const struct need *need) {
    const struct draft *draft = need->draft;
    const struct form *form = need->forms.at;
    const struct table *fact = draft_fact(draft);
    double rows = estimate_source_rows(draft), passing = rows * need->passing.rows;
    double ns = rows * need->in_time.row_groups * (READ + FILTER * fmin(count_filters(form), MOST_FILTERS));
    if (fact->files.len && !name_ends(fact->files.at[0]->path, ".parquet"))
        ns += TEXT_BYTE * (double)table_bytes(fact);
    if (!need->is_aggregated_early)
        ns += passing * (cost_of_grouping(arena, draft, form->shape) +
                         SKETCH_ADD * (double)shape_count_sketches(arena, draft, form->shape));
    return (ns + cost_of_joins(draft->model, need->joins, passing * JOIN)) / 1e6;
}

/* An index is in segments. One that has no other keys than the form's is also sorted by what that filters on. */
static double share_read(const struct need *need, const struct form *form, double rows) {
    double segments = estimate_segments(need->draft), group = (double)cuboid_row_group((int64_t)(rows / segments));
    double share = fmin(need->in_time.rows + 1 / segments, 1);
    bool is_sorted_for_it = form->equalities.len && rows <= NEARLY_AS_MANY * estimate_rows(need->draft, form->shape);
    return is_sorted_for_it ? fmin(share, fmax(sqrt(need->passing.rows), share * segments * group / rows)) : share;
}

double cost_on_index(struct arena *arena, const struct need *need, const struct form *form, struct shape index) {
    const struct draft *draft = need->draft;
    fields states = shape_states(arena, draft, form->shape);
    double rows = estimate_rows(draft, index), share = share_read(need, form, rows),
           passing = fmin(rows * share, estimate_source_rows(draft) * need->passing.rows);
    double ns =
        rows * share * (READ + FILTER * fmin(count_filters(form), MOST_FILTERS) + STORED_STATE * (double)states.len) +
        passing * cost_of_grouping(arena, draft, form->shape) +
        cost_of_joins(draft->model, form->derived, rows * share * LATE_JOIN);
    EACH (state, states)
        ns += type_is((*state)->type, KIND_BLOB) ? passing * MOMENTS_MERGE : 0;
    EACH (state, states)
        if (state_is_a_sketch(*state))
            ns += passing * SKETCH_MERGE + share * estimate_entries(draft, index, *state) *
                                               ((*state)->kind->ignores_repeats ? SET_ENTRY : COUNTED_ENTRY);
    if (estimate_source_rows(draft) < FEWEST_ROWS_TO_WEIGH) /* all is fast there, and the planner goes by rows alone */
        return fmin(ns / 1e6, cost_on_source(arena, need) * rows / fmax(estimate_source_rows(draft), 1));
    return ns / 1e6;
}
