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
        " max(%s) AS latest, count(%s) AS timed FROM %s AS %s GROUP BY 1, 2, 3) GROUP BY 1, 2",
        rows_segment_name(arena, model, "day", "part"), segmenting->day ? print_expr(arena, segmenting->day) : "NULL",
        segmenting->by ? print_expr(arena, segmenting->by) : "NULL", time, time, time,
        table_scan(arena, model->relations.at[0].table, files, true), print_relation(arena, 0));
}

bool builder_survey(struct builder *builder) {
    enum { PATH, SEGMENT, ROWS, EARLIEST, LATEST, HAS_NULL, BY_VALUE };
    struct arena *arena = builder->call.arena;
    const struct model_coverage *coverage = builder->coverage;
    grid found;
    if (!db_query(builder->call, survey_sql(arena, coverage->model, coverage->unsurveyed), &found) ||
        !files_unchanged(coverage->unsurveyed, builder->call.err))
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
