#include "engine/advice/estimate.h"

#include "base/text.h"
#include "engine/advice/sample.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include "engine/build/build.h"
#include <inttypes.h>
#include <math.h>

enum { MOST_SAMPLED_ROWS = 1 << 17, FEWEST_SAMPLED_ROWS = 1 << 15, MOST_SAMPLED_VALUES = 1 << 23 };

/* Of compressed Parquet, as measured on the benchmarks' data. */
#define SOURCE_ROW_GROUP 122880.0
#define BYTES_FOR_A_FILE 250.0
#define BYTES_FOR_A_COLUMN 190.0
#define BYTES_FOR_A_SKETCH 6.0
#define BYTES_FOR_A_TIMESTAMP 6.0
#define BYTES_FOR_A_UUID 17.0
#define BYTES_FOR_MOMENTS 24.0
#define MARGIN 1.1

#define NEARLY_ALL 0.8
#define COUNTED_COMBINATIONS 4000.0 /* gives a count to within 2% */

enum { SEGMENT_COLUMN, ROW_GROUP_COLUMN };

struct count {
    double value;
    bool is_of_whole_table;
};

struct estimator {
    struct arena *arena;
    struct sample sample;
    size_t *value_column, *width_column; /* in the sample, for each field; 0 for none */
    strings items;                       /* the sample's columns, as SQL */
    struct map counts;
};

static struct expr *sampled_expr(const struct field *field) {
    return field->args.len ? field->args.at[0] : field->expr;
}

static const char *rows_sql(struct arena *arena, const struct model *model, const char *facts, relation_set joins) {
    const char **sources = NEW_ARRAY(arena, const char *, model->relations.len);
    for (size_t n = 1; n < model->relations.len; n++)
        sources[n] = rows_of_lookup(arena, table_sql_name(arena, model->relations.at[n].table));
    return arena_printf(arena, "FROM %s AS %s%s WHERE %s", facts, print_relation(arena, 0),
                        rows_joins(arena, model, joins | model->segmenting.relations, 0, sources),
                        model->filter ? print_expr(arena, model->filter) : "true");
}

static size_t add_item(struct arena *arena, strings *items, const char *sql) {
    for (size_t i = 0; i < items->len; i++)
        if (text_equal(items->at[i], sql))
            return i;
    PUSH(arena, *items, sql);
    return items->len - 1;
}

static const char *hashed(struct arena *arena, const char *value) {
    return arena_printf(arena, "CAST(hash(%s) >> 32 AS UINTEGER)", value);
}

/* The bytes of a value after compression, in tenths, where they depend on the value; else NULL. A set of integers packs
 * those that lie close together. */
static const char *width_sql(struct arena *arena, const struct field *field, const char *value) {
    if (field->kind && text_equal(field->kind->name, "integers"))
        return arena_printf(arena,
                            "CASE WHEN %s BETWEEN 0 AND 1e7 THEN 21 WHEN %s BETWEEN 0 AND 4e9 THEN 45 ELSE 80 END",
                            value, value);
    if (!field->kind && type_integer_bits(field->type) >= 64)
        return arena_printf(arena, "6 + 1.25 * log2(abs(CAST(%s AS DOUBLE)) + 1)", value);
    return type_is(field->kind ? sampled_expr(field)->type : field->type, KIND_VARCHAR)
               ? arena_printf(arena, "20 + 4.5 * strlen(%s)", value)
               : NULL;
}

static const char *passes_sql(struct arena *arena, const struct expr *filter) {
    return arena_printf(arena, "CAST(coalesce(try(%s), false) AS UINTEGER)", print_expr(arena, filter));
}

bool estimator_open(struct db_call call, struct draft *draft, exprs filters) {
    struct arena *arena = call.arena;
    const struct model *model = draft->model;
    struct estimator *estimator = draft->estimator = NEW(arena, struct estimator);
    *estimator = (struct estimator){.arena = arena,
                                    .value_column = NEW_ARRAY(arena, size_t, draft->fields.len),
                                    .width_column = NEW_ARRAY(arena, size_t, draft->fields.len),
                                    .counts.arena = arena};
    strings items = {0};
    add_item(arena, &items, hashed(arena, rows_segment(arena, model)));
    add_item(arena, &items, "CAST(\"#row group\" AS UINTEGER)");
    EACH (filter, filters)
        add_item(arena, &items, passes_sql(arena, *filter));
    EACH (each, draft->fields) {
        const struct field *field = *each;
        struct expr *expr = sampled_expr(field);
        if (!expr)
            continue;
        const char *value = print_expr(arena, expr->kind == EXPR_COLUMN ? expr : CALL(arena, "try", expr));
        estimator->value_column[field->id] = add_item(arena, &items, hashed(arena, value));
        const char *width = width_sql(arena, field, value);
        if (width)
            estimator->width_column[field->id] =
                add_item(arena, &items, arena_printf(arena, "CAST(coalesce(%s, 0) AS UINTEGER)", width));
    }
    estimator->items = items;
    size_t wanted = MAX(MIN(MOST_SAMPLED_VALUES / items.len, MOST_SAMPLED_ROWS), FEWEST_SAMPLED_ROWS);
    double rows = (double)files_rows(draft_fact(draft)->files);
    const char *facts = table_sql_name(arena, draft_fact(draft));
    estimator->sample.share = fmin((double)wanted / fmax(rows, 1), 1);
    if (estimator->sample.share < 1)
        facts =
            arena_printf(arena, "(FROM %s USING SAMPLE %.10f%% (bernoulli, 1))", facts, 100 * estimator->sample.share);
    facts = arena_printf(arena, "(SELECT *, floor(row_number() OVER () / %f) AS \"#row group\" FROM %s)",
                         fmax(SOURCE_ROW_GROUP * estimator->sample.share, 1), facts);
    return sample_read(call,
                       arena_printf(arena, "SELECT %s %s", text_join(arena, items, ", "),
                                    rows_sql(arena, model, facts, model_all_relations(model))),
                       items.len, (size_t)fmin(rows + 1, (double)wanted * MARGIN), &estimator->sample);
}

static int compare_positions(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static struct count *count_distinct(struct estimator *estimator, positions list) {
    struct buf key = {0};
    qsort(list.at, list.len, sizeof *list.at, compare_positions);
    EACH (column, list)
        buf_printf(&key, "%zu ", *column);
    struct count *count = map_get(&estimator->counts, key.bytes);
    if (!count) {
        map_put(&estimator->counts, arena_text(estimator->arena, key.bytes),
                count = NEW(estimator->arena, struct count));
        *count = (struct count){.value = fmax(sample_count_distinct(&estimator->sample, list), 1),
                                .is_of_whole_table = estimator->sample.share >= 1};
    }
    buf_free(&key);
    return count;
}

/* An index has its rows in each segment apart. */
static positions with_segment(struct estimator *estimator, fields list) {
    positions sampled = {0};
    PUSH(estimator->arena, sampled, SEGMENT_COLUMN);
    EACH (field, list)
        PUSH(estimator->arena, sampled, estimator->value_column[(*field)->id]);
    return sampled;
}

static double count_combinations(struct estimator *estimator, fields list) {
    return count_distinct(estimator, with_segment(estimator, list))->value;
}

double estimate_source_rows(const struct draft *draft) {
    return (double)draft->estimator->sample.rows / draft->estimator->sample.share;
}

struct shares estimate_shares(const struct draft *draft, const struct expr *filter) {
    struct estimator *estimator = draft->estimator;
    const struct sample *sample = &estimator->sample;
    struct shares shares = {.rows = 1, .row_groups = 1};
    bits all = {0}, passing = {0};
    double groups = 0, passed = 0;
    if (!filter || !sample->rows)
        return shares;
    size_t column = add_item(estimator->arena, &estimator->items, passes_sql(estimator->arena, filter));
    for (size_t row = 0; row < sample->rows; row++) {
        size_t group = sample->columns[ROW_GROUP_COLUMN][row];
        groups += !bits_have(all, group);
        bits_add(estimator->arena, &all, group);
        if (sample->columns[column][row] && !bits_have(passing, group)) {
            passed++;
            bits_add(estimator->arena, &passing, group);
        }
    }
    return (struct shares){.rows = sample_mean(sample, column), .row_groups = fmax(passed, 1) / groups};
}

double estimate_segments(const struct draft *draft) {
    return count_combinations(draft->estimator, (fields){0});
}

double estimate_values(const struct draft *draft, const struct field *field) {
    size_t column = draft->estimator->value_column[field->id];
    return count_distinct(draft->estimator, (positions){.at = &column, .len = 1})->value;
}

static fields keys_and_flags(const struct draft *draft, struct shape shape) {
    fields keys = shape_keys(draft->estimator->arena, draft, shape);
    for (size_t n = 1; n < draft->model->relations.len; n++)
        if ((shape.joins & RELATION(n)) && estimate_values(draft, draft->model->relations.at[n].matched) > 1)
            PUSH(draft->estimator->arena, keys, draft->model->relations.at[n].matched);
    return keys;
}

double estimate_rows(const struct draft *draft, struct shape shape) {
    return count_combinations(draft->estimator, keys_and_flags(draft, shape));
}

static fields entry_keys(const struct draft *draft, struct shape shape, const struct field *state) {
    fields list = keys_and_flags(draft, shape);
    PUSH(draft->estimator->arena, list, state);
    return list;
}

double estimate_entries(const struct draft *draft, struct shape shape, const struct field *state) {
    return count_combinations(draft->estimator, entry_keys(draft, shape, state));
}

static double bytes_of_a_value(const struct draft *draft, const struct field *field) {
    size_t width = draft->estimator->width_column[field->id];
    if (width)
        return sample_mean(&draft->estimator->sample, width) / 10;
    const char *type = field->args.len && state_is_a_sketch(field) ? field->args.at[0]->type : field->type;
    if (type_is(type, KIND_UUID))
        return BYTES_FOR_A_UUID;
    if (type_is_timestamp(type) && !field->grain)
        return BYTES_FOR_A_TIMESTAMP;
    return type_is_float(field->type) ? sizeof(double) : 1 + log2(estimate_values(draft, field)) / 8;
}

static int compare_fewest_values(const void *left, const void *right, void *draft) {
    const struct field *a = *(const struct field *const *)left, *b = *(const struct field *const *)right;
    double x = estimate_values(draft, a), y = estimate_values(draft, b);
    return x != y ? (x > y) - (x < y) : (a->id > b->id) - (a->id < b->id);
}

struct spread {
    double rows, row_groups;
};

/* The rows are sorted, so a key costs a code wherever it or an earlier one changes, and a dictionary in each row group;
 * or else its values themselves. */
static double bytes_of_keys(const struct draft *draft, fields keys, struct spread extent) {
    double bytes = 0, runs = 0;
    if (keys.len)
        qsort_r(keys.at, keys.len, sizeof(void *), compare_fewest_values, (void *)draft);
    for (size_t i = 0; i < keys.len; i++) {
        double values = estimate_values(draft, keys.at[i]);
        if (runs < extent.rows / 2)
            runs = count_combinations(draft->estimator, (fields){.at = keys.at, .len = i + 1});
        else
            runs = extent.rows;
        double own = bytes_of_a_value(draft, keys.at[i]);
        bytes +=
            fmin(runs * own, fmin(2 * runs, extent.rows) * log2(values + 1) / 8 + values * extent.row_groups * own);
    }
    return bytes;
}

static double bytes_of_count(double source_rows, double rows) {
    return rows * (0.15 + log2(fmax(source_rows / rows, 1)) / 6);
}

static double bytes_of_state(const struct draft *draft, struct shape shape, const struct field *state,
                             struct spread extent) {
    double source_rows = estimate_source_rows(draft), own = bytes_of_a_value(draft, state);
    if (state->kind == &state_rows || state->kind == &state_count)
        return bytes_of_count(source_rows, extent.rows);
    if (state->kind == &state_sum)
        return extent.rows * fmin(own + log2(fmax(source_rows / extent.rows, 1)) / 8, sizeof(double));
    if (!type_is(state->type, KIND_BLOB))
        return extent.rows * own;
    if (!state_is_a_sketch(state))
        return extent.rows * BYTES_FOR_MOMENTS;
    return extent.rows * BYTES_FOR_A_SKETCH + estimate_entries(draft, shape, state) * own;
}

double estimate_bytes(const struct draft *draft, struct shape shape) {
    fields keys = keys_and_flags(draft, shape), states = shape_states(draft->estimator->arena, draft, shape);
    double files = estimate_segments(draft), rows = count_combinations(draft->estimator, keys);
    struct spread extent = {
        .rows = rows, .row_groups = files * ceil(rows / files / (double)cuboid_row_group((int64_t)(rows / files)))};
    size_t width =
        shape_keys(draft->estimator->arena, draft, shape).len + states.len + (size_t)__builtin_popcountll(shape.joins);
    double bytes = files * BYTES_FOR_A_FILE + extent.row_groups * (double)width * BYTES_FOR_A_COLUMN +
                   bytes_of_keys(draft, keys, extent) + bytes_of_count(estimate_source_rows(draft), rows);
    EACH (state, states)
        bytes += bytes_of_state(draft, shape, *state, extent);
    return bytes * MARGIN;
}

/* Each is counted among the combinations whose hash is below a bound, which needs little memory. */
bool estimator_correct(struct db_call call, const struct draft *draft, shapes list) {
    struct arena *arena = call.arena;
    struct estimator *estimator = draft->estimator;
    struct buf counts = {.arena = arena}, values = counts;
    VEC(struct count *) corrected = {0};
    relation_set joins = FACT;
    bits named = {0};
    grid counted;
    VEC(fields) combinations = {0};
    EACH (shape, list) {
        fields states = shape_states(arena, draft, *shape);
        joins |= shape->joins;
        PUSH(arena, combinations, keys_and_flags(draft, *shape));
        EACH (state, states)
            if (state_is_a_sketch(*state))
                PUSH(arena, combinations, entry_keys(draft, *shape, *state));
    }
    EACH (combination, combinations) {
        positions sampled = with_segment(estimator, *combination);
        struct count *count = count_distinct(estimator, sampled);
        struct buf hash = {.arena = arena};
        if (count->is_of_whole_table || count->value < COUNTED_COMBINATIONS ||
            count->value > NEARLY_ALL * estimate_source_rows(draft))
            continue;
        EACH (column, sampled) {
            buf_printf(&hash, "%sv%zu", hash.len ? ", " : "", *column);
            if (!bits_have(named, *column))
                buf_printf(&values, "%s%s AS v%zu", values.len ? ", " : "", estimator->items.at[*column], *column);
            bits_add(arena, &named, *column);
        }
        uint64_t one_in = (uint64_t)(count->value / COUNTED_COMBINATIONS);
        buf_separate(&counts, ", ");
        buf_printf(&counts,
                   "%" PRIu64 " * count(DISTINCT hash(hash(%s))) FILTER (hash(hash(%s)) <= %" PRIu64 "::UBIGINT)",
                   one_in, hash.bytes, hash.bytes, UINT64_MAX / one_in);
        PUSH(arena, corrected, count);
    }
    if (corrected.len &&
        !db_query(call,
                  arena_printf(arena, "SELECT %s FROM (SELECT %s %s)", counts.bytes, values.bytes,
                               rows_sql(arena, draft->model, table_sql_name(arena, draft_fact(draft)), joins)),
                  &counted))
        return false;
    for (size_t i = 0; i < corrected.len; i++)
        *corrected.at[i] =
            (struct count){.value = fmax((double)cell_integer(counted.at[0][i]), 1), .is_of_whole_table = true};
    return true;
}

/* Those that are more than a column, or its period. */
static exprs computed_parts(struct arena *arena, const struct field *field) {
    exprs all = field->kind ? field->args : EXPRS(arena, field->expr), computed = {0};
    EACH (expr, all)
        if ((*expr)->kind != EXPR_COLUMN && !field->grain)
            PUSH(arena, computed, *expr);
    return computed;
}

static bool computes_on_all_rows(struct db_call call, const struct draft *draft, fields list) {
    struct arena *arena = call.arena;
    relation_set joins = FACT;
    strings items = {0};
    EACH (field, list) {
        exprs parts = computed_parts(arena, *field);
        joins |= parts.len ? (*field)->relations : 0;
        EACH (part, parts)
            PUSH(arena, items, arena_printf(arena, "max(hash(%s))", print_expr(arena, *part)));
    }
    return !items.len ||
           db_run(call, arena_printf(arena, "SELECT %s %s", text_join(arena, items, ", "),
                                     rows_sql(arena, draft->model, table_sql_name(arena, draft_fact(draft)), joins)));
}

bool draft_check_fields(struct db_call call, struct draft *draft, fields list) {
    bool are_sound = true;
    if (computes_on_all_rows(call, draft, list))
        return true;
    EACH (field, list) {
        if (computes_on_all_rows(call, draft, (fields){.at = field, .len = 1}))
            continue;
        bits_add(call.arena, &draft->faulty, (*field)->id);
        are_sound = false;
    }
    return are_sound;
}
