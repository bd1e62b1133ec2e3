#include "engine/model/rows.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

const char *rows_segment_name(struct arena *arena, const struct model *model, const char *day, const char *by) {
    static const char *const patterns[] = {[PERIOD_DAY] = "%Y-%m-%d", [PERIOD_MONTH] = "%Y-%m", [PERIOD_YEAR] = "%Y"};
    const struct segments_def *def = &model->def->segments;
    if (!model->segmenting.day)
        return "'all'";
    if (model->segmenting.day->kind != EXPR_CAST || !type_is(model->segmenting.day->type, KIND_DATE))
        day = arena_printf(arena, "try_strptime(CAST(%s AS VARCHAR), %s)", day, sql_text(arena, def->format));
    const char *period = arena_printf(arena, "CASE WHEN isfinite(%s) THEN strftime(%s, '%s') ELSE '" UNDATED "' END",
                                      day, day, patterns[def->every]);
    if (!def->by)
        return period;
    by = arena_printf(arena,
                      "CASE WHEN contains(CAST(%s AS VARCHAR), chr(0)) THEN error('a value of segments.by holds a NUL "
                      "character') ELSE %s END",
                      by, by);
    /* The text "NULL" and the like are escaped, so that no two values share a name. */
    return arena_printf(
        arena,
        "(%s || '/' || coalesce(regexp_replace(replace(replace(replace(CAST(%s AS VARCHAR), '%%', '%%25'),"
        " '/', '%%2F'), ' ', '%%20'), '^NULL$', '%%4EULL'), 'NULL'))",
        period, by);
}

const char *rows_segment(struct arena *arena, const struct model *model) {
    const struct segmenting *segmenting = &model->segmenting;
    return rows_segment_name(arena, model, segmenting->day ? print_expr(arena, segmenting->day) : NULL,
                             segmenting->by ? print_expr(arena, segmenting->by) : NULL);
}

const char *rows_in_bounds(struct arena *arena, const struct model *model, slice_list slices) {
    strings bounds = {0};
    EACH (slice, slices) {
        if (!(*slice)->earliest || (*slice)->has_null)
            return "true";
        PUSH(arena, bounds, (*slice)->earliest);
        PUSH(arena, bounds, (*slice)->latest);
    }
    const char *list =
        arena_printf(arena, "CAST(%s AS %s[])", sql_text_list(arena, bounds), model->segmenting.time_type);
    return arena_printf(arena, "%s BETWEEN list_min(%s) AND list_max(%s)", print_expr(arena, model->segmenting.time),
                        list, list);
}

const char *rows_in_segments(struct arena *arena, const struct model *model, slice_list slices) {
    strings names = {0};
    struct map seen = {.arena = arena};
    EACH (slice, slices) {
        if (!map_get(&seen, (*slice)->segment))
            PUSH(arena, names, sql_text(arena, (*slice)->segment));
        map_put(&seen, (*slice)->segment, *slice);
    }
    return arena_printf(arena, "%s AND %s IN (%s)", rows_in_bounds(arena, model, slices), rows_segment(arena, model),
                        text_join(arena, names, ", "));
}

const char *rows_joins(struct arena *arena, const struct model *model, relation_set joined, relation_set inner,
                       const char *const *sources) {
    struct buf sql = {.arena = arena};
    for (size_t n = 1; n < model->relations.len; n++) {
        if (!(joined & RELATION(n)))
            continue;
        const struct relation *relation = &model->relations.at[n];
        buf_printf(&sql, " %sJOIN %s AS %s", inner & RELATION(n) ? "" : "LEFT ", sources[n], print_relation(arena, n));
        EACH (key, relation->keys)
            buf_printf(&sql, " %s %s = %s", key == relation->keys.at ? "ON" : "AND", print_expr(arena, key->outer),
                       print_expr(arena, key->own));
    }
    return buf_text(&sql);
}

const char *rows_segmenting_joins(struct arena *arena, const struct model *model) {
    const char **sources = NEW_ARRAY(arena, const char *, model->relations.len);
    for (size_t n = 1; n < model->relations.len; n++)
        if (model->segmenting.relations & RELATION(n))
            sources[n] = table_scan(arena, model->relations.at[n].table, model->relations.at[n].table->files, false);
    return rows_joins(arena, model, model->segmenting.relations, 0, sources);
}

const char *rows_of_lookup(struct arena *arena, const char *scan) {
    return arena_printf(arena, "(SELECT *, true AS \"" MATCHED_COLUMN "\" FROM %s)", scan);
}

const char *rows_field(struct arena *arena, const struct field *field) {
    if (field->kind)
        return print_expr(arena, expr_cast(arena, state_build(arena, field->kind, field->args, NULL), field->type));
    const char *value = print_expr(arena, field->expr);
    return expr_is(field->expr, EXPR_COLUMN, MATCHED_COLUMN) ? arena_printf(arena, "(%s IS NOT NULL)", value) : value;
}

const char *rows_shard_hash(struct arena *arena, const char *value, const struct field *field) {
    return arena_printf(arena, "hash(CAST(%s AS %s))", value, field->type);
}
