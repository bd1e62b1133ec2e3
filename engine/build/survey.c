/* Which source files feed which segments. */
#include "engine/build/builder.h"

#include "base/text.h"
#include "engine/sql/print.h"

static const char *survey_sql(struct arena *arena, const struct model *model, source_files files) {
    const struct segmenting *segmenting = &model->segmenting;
    const char *time = segmenting->time ? print_expr(arena, segmenting->time) : "NULL";
    /* Naming a segment is slow, so it is done for each day and not for each row. */
    return arena_printf(
        arena,
        "SELECT file, %s, sum(rows), min(earliest), max(latest), sum(timed) < sum(rows), any_value(part) FROM"
        " (SELECT \"" FILE_COLUMN "\" AS file, %s AS day, %s AS part, count(*) AS rows, min(%s) AS earliest,"
        " max(%s) AS latest, count(%s) AS timed FROM %s AS %s%s WHERE %s GROUP BY 1, 2, 3) GROUP BY 1, 2",
        rows_segment_name(arena, model, "day", "part"), segmenting->day ? print_expr(arena, segmenting->day) : "NULL",
        segmenting->by ? print_expr(arena, segmenting->by) : "NULL", time, time, time,
        table_scan(arena, model->relations.at[0].table, files, true), print_relation(arena, 0),
        rows_segmenting_joins(arena, model), model->filter ? print_expr(arena, model->filter) : "true");
}

/* A row with two matches could lie in two segments, or both pass the filter and fail it. */
static bool check_rows_match_once(struct builder *builder, source_files files) {
    struct arena *arena = builder->call.arena;
    const struct model *model = builder->coverage->model;
    const char *facts = table_scan(arena, model->relations.at[0].table, files, false);
    grid repeats;
    if (model->segmenting.relations == FACT)
        return true;
    if (!db_query(builder->call,
                  arena_printf(arena, "SELECT count(*) > (SELECT count(*) FROM %s) FROM %s AS %s%s", facts, facts,
                               print_relation(arena, 0), rows_segmenting_joins(arena, model)),
                  &repeats))
        return false;
    if (!cell_true(repeats.at[0][0]))
        return true;
    error_set(builder->call.err, EINVAL, "\"segments\" or \"filter\" goes through a join that repeats fact rows");
    error_hint(builder->call.err, "cuboidfs check names the lookup table whose key repeats");
    return false;
}

bool builder_segmenting_unchanged(struct builder *builder) {
    const struct model *model = builder->coverage->model;
    for (size_t n = 1; n < model->relations.len; n++)
        if ((model->segmenting.relations & RELATION(n)) &&
            !files_unchanged(model->relations.at[n].table->files, builder->call.err))
            return false;
    return true;
}

static bool read_files(struct builder *builder, grid *found) {
    const struct model *model = builder->coverage->model;
    source_files files = builder->coverage->unsurveyed;
    struct db_call holding = builder->call;
    holding.arena = arena_new();
    bool ok = files_fetch(holding, model->relations.at[0].table, &files) && check_rows_match_once(builder, files) &&
              db_query(builder->call, survey_sql(holding.arena, model, files), found);
    arena_free(holding.arena);
    return ok;
}

bool builder_survey(struct builder *builder) {
    enum { PATH, SEGMENT, ROWS, EARLIEST, LATEST, HAS_NULL, BY_VALUE };
    struct arena *arena = builder->call.arena;
    const struct model_coverage *coverage = builder->coverage;
    grid found;
    if (!read_files(builder, &found) || !files_unchanged(coverage->unsurveyed, builder->call.err) ||
        !builder_segmenting_unchanged(builder))
        return false;
    struct map keys = {.arena = arena}, with_rows = {.arena = arena};
    EACH (file, coverage->unsurveyed)
        map_put(&keys, (*file)->path, slice_file_key(arena, coverage->model, *file));
    slice_records slices = {0};
    EACH (each, found) {
        const char **row = *each, *key = map_get(&keys, row[PATH]);
        if (!key)
            return fail(builder->call.err, EIO, "DuckDB read %s, which is not among the table's files", row[PATH]);
        map_put(&with_rows, row[PATH], key);
        PUSH(arena, slices,
             (struct slice_record){.id = 0,
                                   .rows = cell_integer(row[ROWS]),
                                   .file_key = key,
                                   .segment = row[SEGMENT],
                                   .earliest = row[EARLIEST],
                                   .latest = row[LATEST],
                                   .has_null = cell_true(row[HAS_NULL]),
                                   .by_value = row[BY_VALUE]});
    }
    EACH (file, coverage->unsurveyed)
        if (!map_get(&with_rows, (*file)->path))
            PUSH(arena, slices, (struct slice_record){.file_key = map_get(&keys, (*file)->path), .segment = ""});
    return cuboids_add_slices(builder->job->key, slices, builder->call.err);
}
