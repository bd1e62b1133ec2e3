/* Grouping: each index from its smallest parent, or from the staged rows if it has none. */
#include "engine/build/builder.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <stdlib.h>

static size_t width_of(const struct index *index) {
    return index->keys.len + index->states.len + (size_t)__builtin_popcountll(index->joins);
}

static int compare_widest_first(const void *left, const void *right) {
    const struct index *a = ((const struct grouped *)left)->index, *b = ((const struct grouped *)right)->index;
    size_t width_a = width_of(a), width_b = width_of(b);
    return width_a != width_b ? (width_a < width_b) - (width_a > width_b) : (a > b) - (a < b);
}

static const char *merged(struct arena *arena, const struct field *state) {
    struct expr *stored = expr_sql(arena, state->stored);
    bool as_other_type = !text_equal(type_in_parquet(state->type), state->type);
    return print_expr(
        arena, state_merge(arena, state->kind, as_other_type ? expr_cast(arena, stored, state->type) : stored, NULL));
}

static const char *built(struct arena *arena, const struct field *state) {
    exprs args = {0};
    for (size_t i = 0; i < state->args.len; i++)
        PUSH(arena, args, expr_sql(arena, stage_argument(arena, state, i)));
    return print_expr(arena, state_build_prepared(arena, state->kind, args, NULL));
}

static const char *rows_of(const struct grouped *grouped) {
    return grouped->decoded ? grouped->decoded : grouped->table;
}

/* A key that is the same in all the rows is left out of the grouping, which is slower with each one. */
static const char *grouping(struct arena *arena, const struct builder *builder, const struct wave *wave,
                            const struct index *index, const struct grouped *parent) {
    const struct model *model = builder->coverage->model;
    struct buf sql = {.arena = arena};
    buf_add(&sql, wave->units.len == 1 ? "SELECT 0 AS " UNIT_COLUMN : "SELECT " UNIT_COLUMN);
    EACH (key, index->keys)
        buf_printf(&sql, ", %s", (*key)->stored);
    for (size_t n = 1; n < model->relations.len; n++) {
        bool unmatched = false;
        EACH (batch, wave->batches)
            unmatched |= batch->joins.at[n - 1].unmatched > 0;
        if (index->joins & RELATION(n))
            buf_printf(&sql, ", %s%s", unmatched ? "" : "true AS ", model->relations.at[n].matched->stored);
    }
    EACH (state, index->states)
        buf_printf(&sql, ", %s AS %s", parent ? merged(arena, *state) : built(arena, *state), (*state)->stored);
    buf_printf(&sql, " FROM %s%s%s", parent ? rows_of(parent) : STAGE, index->def->detail ? "" : " GROUP BY ALL",
               wave->units.len == 1 ? "" : " ORDER BY 1");
    return sql.bytes;
}

const struct grouped *grouping_parent(const struct wave *wave, const struct grouped *own) {
    const struct grouped *parent = NULL;
    for (const struct grouped *other = wave->groupings.at; other < own; other++)
        if (index_rolls_up_from(own->index, other->index) && (!parent || other->rows < parent->rows))
            parent = other;
    return parent;
}

void builder_order_groupings(struct builder *builder, struct wave *wave) {
    EACH (number, wave->units.at[0].from_source)
        PUSH(wave->arena, wave->groupings,
             (struct grouped){.index = &builder->coverage->model->indexes.at[*number],
                              .table = arena_printf(wave->arena, "index_%zu", *number)});
    qsort(wave->groupings.at, wave->groupings.len, sizeof *wave->groupings.at, compare_widest_first);
}

static bool group_and_write(struct builder *builder, struct wave *wave, struct grouped *own) {
    struct arena *arena = wave->arena;
    job_step(builder->job, STEP_AGGREGATE);
    grid counts;
    if ((!own->decoded &&
         !db_run(builder->call,
                 arena_printf(arena, "CREATE OR REPLACE TABLE main.%s AS %s", own->table,
                              grouping(arena, builder, wave, own->index, grouping_parent(wave, own))))) ||
        !db_query(builder->call,
                  arena_printf(arena, "SELECT " UNIT_COLUMN ", count(*) FROM %s GROUP BY 1", rows_of(own)), &counts))
        return false;
    job_step(builder->job, STEP_WRITE);
    EACH (row, counts) {
        const char *rows = arena_printf(arena, "(FROM %s WHERE " UNIT_COLUMN " = %s)",
                                        own->decoded ? own->sorted : own->table, (*row)[0]);
        own->rows += cell_integer((*row)[1]);
        if (!builder_write(builder, arena, own->index, rows, cell_integer((*row)[1]), own->decoded,
                           &wave->batches.at[cell_integer((*row)[0])]))
            return false;
    }
    return true;
}

static bool drop_spent(struct builder *builder, struct wave *wave, size_t done) {
    struct grouped *all = wave->groupings.at;
    for (size_t i = 0; i < done; i++) {
        bool needed = !all[i].table;
        for (size_t later = wave->groupings.len; !needed && later-- > done;)
            needed = index_rolls_up_from(all[later].index, all[i].index);
        if (needed)
            continue;
        if (!db_run(builder->call, arena_printf(wave->arena, "DROP TABLE %s", all[i].table)))
            return false;
        all[i].table = NULL;
    }
    return true;
}

bool builder_aggregate(struct builder *builder, struct wave *wave) {
    for (size_t i = 0; i < wave->groupings.len; i++) {
        builder_show_progress(builder, wave->rows / 2 + wave->rows / 2 * (int64_t)i / (int64_t)wave->groupings.len);
        if (!group_and_write(builder, wave, &wave->groupings.at[i]) || !drop_spent(builder, wave, i + 1))
            return false;
    }
    return db_run(builder->call, "DROP TABLE IF EXISTS " STAGE);
}

bool builder_roll_up(struct builder *builder, struct arena *arena, struct rollup rollup, struct batch_record *batch) {
    struct buf items = {.arena = arena};
    strings paths = {0};
    bool is_detail = rollup.index->def->detail;
    fields keys = cuboid_keys(arena, builder->coverage->model, rollup.index);
    EACH (key, keys)
        buf_printf(&items, "CAST(%s AS %s) AS %s, ", (*key)->stored, (*key)->type, (*key)->stored);
    EACH (state, rollup.index->states)
        buf_printf(&items, "%s AS %s, ", merged(arena, *state), (*state)->stored);
    EACH (parent, rollup.parents)
        EACH (path, (*parent)->paths)
            PUSH(arena, paths, *path);
    job_step(builder->job, STEP_AGGREGATE);
    cuboid_files parents = {0};
    cuboids_add_files(arena, rollup.parents, &parents);
    if (builder->workspace->cluster &&
        !cluster_fetch(builder_remote_call(builder, arena), builder->workspace->cluster, parents))
        return false;
    grid count;
    if (!db_run(builder->call,
                arena_printf(arena,
                             "CREATE OR REPLACE TABLE rolled AS SELECT %s FROM read_parquet(%s, "
                             "hive_partitioning = false, union_by_name = true)%s",
                             items.bytes, sql_path_list(arena, paths), is_detail ? "" : " GROUP BY ALL")) ||
        !db_query(builder->call, "SELECT count(*) FROM rolled", &count))
        return false;
    job_step(builder->job, STEP_WRITE);
    return builder_write(builder, arena, rollup.index, "rolled", cell_integer(count.at[0][0]), false, batch);
}
