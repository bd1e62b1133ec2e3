/* Reading and joining the source, once for all of a wave's indexes.
 * Every join is a left join, whatever the model says, so that a cuboid serves queries with either kind. */
#include "engine/build/builder.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <inttypes.h>

enum { MOST_CODES = 65535, FEWEST_ROWS_TO_TUNE = 500000 };

const char *stage_argument(struct arena *arena, const struct field *state, size_t i) {
    return arena_printf(arena, "%s_%zu", state->stored, i);
}

static void add_columns(struct arena *arena, const struct expr *expr, size_t relation, strings *names) {
    if (expr->kind == EXPR_COLUMN && expr->relation == relation && !text_equal(expr->text, MATCHED_COLUMN) &&
        !texts_contain(*names, sql_name(arena, expr->text)))
        PUSH(arena, *names, sql_name(arena, expr->text));
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        add_columns(arena, *expr_operand(expr, i), relation, names);
}

static strings used_columns(struct arena *arena, const struct model *model, size_t n) {
    strings names = {0};
    size_t cursor = 0;
    for (const struct field *field; (field = map_next(&model->fields, &cursor));) {
        if (field->expr)
            add_columns(arena, field->expr, n, &names);
        EACH (arg, field->args)
            add_columns(arena, *arg, n, &names);
    }
    EACH (relation, model->relations)
        EACH (key, relation->keys) {
            add_columns(arena, key->own, n, &names);
            add_columns(arena, key->outer, n, &names);
        }
    return names;
}

/* A code is an ENUM in the text's own order, so cuboids can be sorted by it too. */
static bool add_codes(struct builder *builder, size_t n, const char *table, struct buf *items) {
    struct arena *arena = builder->call.arena;
    size_t cursor = 0;
    for (const struct field *field; (field = map_next(&builder->coverage->model->fields, &cursor));) {
        if (!field->expr || field->expr->kind != EXPR_COLUMN || field->expr->relation != n ||
            !type_is(field->type, KIND_VARCHAR))
            continue;
        const char *column = sql_name(arena, field->expr->text);
        grid count;
        if (!db_query(builder->call, arena_printf(arena, "SELECT count(DISTINCT %s) FROM %s", column, table), &count))
            return false;
        if (!cell_integer(count.at[0][0]) || cell_integer(count.at[0][0]) > MOST_CODES)
            continue;
        if (!db_run(builder->call,
                    arena_printf(arena,
                                 "CREATE TYPE %s AS ENUM (SELECT DISTINCT %s FROM %s WHERE %s NOT NULL ORDER BY 1)",
                                 field->stored, column, table, column)))
            return false;
        buf_printf(items, ", CAST(%s AS %s) AS %s", column, field->stored, field->stored);
        bits_add(arena, &builder->coded, field->id);
    }
    return true;
}

static bool read_lookup(struct builder *builder, size_t n) {
    struct arena *arena = builder->call.arena;
    const struct model *model = builder->coverage->model;
    const struct relation *relation = &model->relations.at[n];
    struct lookup *lookup = &builder->lookups[n];
    strings keys = {0};
    EACH (key, relation->keys)
        PUSH(arena, keys, print_expr(arena, key->own));
    const char *own = print_relation(arena, n), *key = text_join(arena, keys, ", ");
    grid repeated;
    if (!db_run(builder->call, arena_printf(arena, "CREATE TABLE %s AS SELECT %s FROM %s", own,
                                            text_join(arena, used_columns(arena, model, n), ", "),
                                            table_scan(arena, relation->table, relation->table->files, false))) ||
        !db_query(builder->call,
                  arena_printf(arena, "SELECT 1 FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1", own, key), &repeated))
        return false;
    lookup->repeats_keys = repeated.len;
    lookup->table = arena_printf(arena, "\"#lookup%zu\"", n);
    struct buf items = {.arena = arena};
    if (lookup->repeats_keys)
        buf_printf(&items, ", count(*) OVER (PARTITION BY %s) > 1 AS \"#repeated\"", key);
    return (builder->rows_in_all < FEWEST_ROWS_TO_TUNE || add_codes(builder, n, own, &items)) &&
           db_run(builder->call,
                  arena_printf(arena,
                               "CREATE TABLE %s AS SELECT *, true AS \"" MATCHED_COLUMN "\"%s FROM %s; DROP TABLE %s",
                               lookup->table, buf_text(&items), own, own)) &&
           files_unchanged(relation->table->files, builder->call.err);
}

static bool read_lookups(struct builder *builder) {
    const struct model *model = builder->coverage->model;
    builder->lookups = NEW_ARRAY(builder->call.arena, struct lookup, model->relations.len);
    for (size_t n = 1; n < model->relations.len; n++)
        if (!read_lookup(builder, n))
            return false;
    return true;
}

/* The fact rows of the wave, and how each finds its unit: with no test, by its file, or by its file and segment. NULL
 * on failure. */
static const char *fact_rows(struct builder *builder, struct wave *wave, source_files *files) {
    struct arena *arena = wave->arena;
    const struct model_coverage *coverage = builder->coverage;
    struct map unit_of = {.arena = arena};
    slice_list slices = {0};
    strings by_file = {0}, by_slice = {0};
    bool whole_files = true;
    EACH (unit, wave->units) {
        EACH (number, unit->slices) {
            const struct slice *slice = &coverage->slices.at[*number];
            const char *path = slice->file->path,
                       *named = arena_printf(arena, "%td, %s", unit - wave->units.at, sql_text(arena, path));
            if (!map_get(&unit_of, path)) {
                map_put(&unit_of, path, unit);
                PUSH(arena, *files, slice->file);
                PUSH(arena, by_file, named);
            }
            whole_files &= map_get(&unit_of, path) == unit;
            PUSH(arena, slices, slice->record);
            PUSH(arena, by_slice, arena_printf(arena, "%s, %s", named, sql_text(arena, slice->record->segment)));
        }
    }
    size_t slices_of_files = 0;
    EACH (slice, coverage->slices)
        slices_of_files += slice_is_live(slice) && map_get(&unit_of, slice->file->path);
    whole_files &= slices_of_files == slices.len;

    const struct model *model = coverage->model;
    const struct table *fact = model->relations.at[0].table;
    if (!files_fetch((struct db_call){.arena = arena, .cancel = builder->call.cancel, .err = builder->call.err}, fact,
                     files))
        return NULL;
    if (whole_files && wave->units.len == 1 && !model->filter)
        return arena_printf(arena, "(SELECT *, 0 AS " UNIT_COLUMN " FROM %s)", table_scan(arena, fact, *files, false));
    const char *own = print_relation(arena, 0);
    return arena_printf(arena,
                        "(SELECT %s.*, " UNIT_COLUMN " FROM %s AS %s%s JOIN (VALUES (%s)) AS units(" UNIT_COLUMN
                        ", \"#path\"%s)"
                        " ON \"#path\" = \"" FILE_COLUMN "\"%s WHERE %s AND %s)",
                        own, table_scan(arena, fact, *files, true), own,
                        whole_files && !model->filter ? "" : rows_segmenting_joins(arena, model),
                        text_join(arena, whole_files ? by_file : by_slice, "), ("), whole_files ? "" : ", \"#segment\"",
                        whole_files ? "" : arena_printf(arena, " AND \"#segment\" = %s", rows_segment(arena, model)),
                        whole_files ? "true" : rows_in_bounds(arena, model, slices),
                        model->filter ? print_expr(arena, model->filter) : "true");
}

static void add_field(struct builder *builder, struct buf *items, bits *added, const struct field *field) {
    struct arena *arena = items->arena;
    if (bits_have(*added, field->id))
        return;
    bits_add(arena, added, field->id);
    for (size_t i = 0; i < field->args.len; i++)
        buf_printf(items, ", %s AS %s", print_expr(arena, state_prepare(arena, field->kind, field->args.at[i])),
                   stage_argument(arena, field, i));
    if (bits_have(builder->coded, field->id))
        buf_printf(items, ", %s.%s", print_relation(arena, field->expr->relation), field->stored);
    else if (!field->kind)
        buf_printf(items, ", %s AS %s", rows_field(arena, field), field->stored);
}

const char *builder_joins(const struct builder *builder, struct arena *arena, relation_set relations, bool inner) {
    const struct model *model = builder->coverage->model;
    const char **sources = NEW_ARRAY(arena, const char *, model->relations.len);
    for (size_t n = 1; n < model->relations.len; n++)
        sources[n] = builder->lookups[n].table;
    return rows_joins(arena, model, relations, inner ? relations : 0, sources);
}

static bool stage(struct builder *builder, struct wave *wave, const char *fact, bool inner) {
    struct arena *arena = wave->arena;
    const struct model *model = builder->coverage->model;
    struct buf items = {.arena = arena};
    bits added = {0};
    EACH (grouped, wave->groupings) {
        EACH (field, grouped->index->keys)
            add_field(builder, &items, &added, *field);
        EACH (field, grouped->index->states)
            add_field(builder, &items, &added, *field);
    }
    for (size_t n = 1; !inner && n < model->relations.len; n++) {
        add_field(builder, &items, &added, model->relations.at[n].matched);
        if (builder->lookups[n].repeats_keys)
            buf_printf(&items, ", %s.\"#repeated\" AS repeated_%zu", print_relation(arena, n), n);
    }
    return db_run(builder->call, arena_printf(arena,
                                              "DROP TABLE IF EXISTS " STAGE "; CREATE TABLE " STAGE
                                              " AS SELECT " UNIT_COLUMN "%s FROM %s AS %s%s",
                                              buf_text(&items), fact, print_relation(arena, 0),
                                              builder_joins(builder, arena, model_all_relations(model), inner)));
}

static bool converts_keys(const struct relation *relation) {
    EACH (key, relation->keys)
        if (!text_equal(key->own_type, key->outer_type) &&
            !(type_is_integer(key->own_type) && type_is_integer(key->outer_type)))
            return true;
    return false;
}

static void record_joins(struct builder *builder, struct wave *wave, size_t unit, const char **counts) {
    const struct model *model = builder->coverage->model;
    int64_t surplus = counts ? cell_integer(counts[1]) - wave->units.at[unit].rows : 0;
    for (size_t n = 1; n < model->relations.len; n++) {
        const struct relation *relation = &model->relations.at[n];
        struct join_record record = {.signature = relation->signature,
                                     .version = relation->version,
                                     .unmatched = counts ? cell_integer(counts[2 * n]) : 0,
                                     .multiplied = counts ? cell_integer(counts[2 * n + 1]) : 0};
        if (surplus && !record.multiplied && converts_keys(relation)) /* keys that differ may be equal once converted */
            record.multiplied = surplus;
        builder->saw_unmatched |= record.unmatched > 0;
        PUSH(wave->arena, wave->batches.at[unit].joins, record);
    }
}

static bool count_joins(struct builder *builder, struct wave *wave) {
    struct arena *arena = wave->arena;
    const struct model *model = builder->coverage->model;
    const char *decoded = wave->groupings.at[0].decoded, *weight = decoded ? model->row_count->stored : "1";
    struct buf counts = {.arena = arena};
    for (size_t n = 1; n < model->relations.len; n++)
        buf_printf(&counts, ", sum(%s) FILTER (NOT %s), %s", weight, model->relations.at[n].matched->stored,
                   builder->lookups[n].repeats_keys ? arena_printf(arena, "count_if(repeated_%zu)", n) : "0");
    grid rows;
    if (!db_query(builder->call,
                  arena_printf(arena, "SELECT " UNIT_COLUMN ", sum(%s)%s FROM %s GROUP BY 1 ORDER BY 1", weight,
                               buf_text(&counts), decoded ? decoded : STAGE),
                  &rows))
        return false;
    for (size_t unit = 0; unit < wave->units.len; unit++) {
        if (rows.len != wave->units.len || cell_integer(rows.at[unit][1]) < wave->units.at[unit].rows)
            return fail(builder->call.err, ESTALE, "the source of segment %s changed while it was being read",
                        wave->units.at[unit].segment);
        record_joins(builder, wave, unit, rows.at[unit]);
    }
    return true;
}

static bool may_multiply(const struct builder *builder) {
    const struct model *model = builder->coverage->model;
    for (size_t n = 1; n < model->relations.len; n++)
        if (builder->lookups[n].repeats_keys || converts_keys(&model->relations.at[n]))
            return true;
    return false;
}

/* Inner joins are much faster, and are the same as left ones if no key repeats and no row is lost. */
static bool may_join_inner(const struct builder *builder, const struct wave *wave) {
    EACH (join, builder->coverage->model->def->joins)
        if (join->left)
            return false;
    return wave->rows >= FEWEST_ROWS_TO_TUNE && !builder->saw_unmatched && !may_multiply(builder);
}

static bool join(struct builder *builder, struct wave *wave, const char *fact, bool inner, int64_t *rows) {
    if (wave->rows >= FEWEST_ROWS_TO_TUNE && !builder->cannot_pack && !may_multiply(builder)) {
        if (builder_aggregate_packed(builder, wave, fact, inner, rows))
            return true;
        builder->cannot_pack = true;
    }
    EACH (grouped, wave->groupings)
        grouped->decoded = NULL;
    grid count;
    if (!stage(builder, wave, fact, inner) || !db_query(builder->call, "SELECT count(*) FROM " STAGE, &count))
        return false;
    *rows = cell_integer(count.at[0][0]);
    return true;
}

bool builder_stage(struct builder *builder, struct wave *wave) {
    source_files files = {0};
    const char *fact = fact_rows(builder, wave, &files);
    int64_t rows = -1;
    if (!fact || (!builder->lookups && !read_lookups(builder)) ||
        (may_join_inner(builder, wave) && !join(builder, wave, fact, true, &rows)))
        return false;
    bool all_matched = rows == wave->rows;
    for (size_t unit = 0; all_matched && unit < wave->units.len; unit++)
        record_joins(builder, wave, unit, NULL);
    return (all_matched || (join(builder, wave, fact, false, &rows) && count_joins(builder, wave))) &&
           files_unchanged(files, builder->call.err) && builder_segmenting_unchanged(builder);
}
