#include "engine/plan/cuboid_scan.h"

#include "base/text.h"
#include "engine/sql/print.h"

/* Grouping more for all of an index's fields is slower than one query of them, and pays only if rows keep coming. */
enum { MOST_ROWS_AT_REST = 2000000 };

/* The files of the slices that it takes from the source, if no cuboid has any of their rows. */
static bool find_unbuilt(const struct candidate *candidate, source_files *files) {
    struct arena *arena = candidate->rewriter.arena;
    const struct model_coverage *coverage = candidate->match->coverage;
    struct map wanted = {.arena = arena};
    bits missing = {0};
    EACH (slice, candidate->from_source) {
        const struct source_file *file = coverage->slices.at[*slice].file;
        if (!map_get(&wanted, file->version))
            PUSH(arena, *files, file);
        map_put(&wanted, file->version, file);
    }
    EACH (slice, candidate_coverage(candidate)->missing)
        bits_add(arena, &missing, *slice);
    for (size_t i = 0; wanted.len && i < coverage->slices.len; i++)
        if (slice_is_live(&coverage->slices.at[i]) && !bits_have(missing, i) &&
            map_get(&wanted, coverage->slices.at[i].file->version))
            return false;
    return true;
}

static void write_select(const struct candidate *candidate, struct fresh_rows *fresh, strings *groups) {
    struct arena *arena = candidate->rewriter.arena;
    struct buf sql = {.arena = arena};
    fresh->fields = candidate_all_fields(candidate);
    buf_add(&sql, "SELECT true AS \"#row\"");
    EACH (each, fresh->fields) {
        const struct field *field = *each;
        bool is_joined = !(field->relations & ~candidate->match->absorbed);
        buf_add(&sql, CONCAT(arena, ", CAST(", is_joined ? rows_field(arena, field) : "NULL", " AS ", field->type,
                             ") AS ", field->stored));
        if (is_joined && !field->kind)
            PUSH(arena, *groups, arena_printf(arena, "%td", each - fresh->fields.at + 2));
    }
    fresh->before = CONCAT(arena, sql.bytes, " FROM ");
}

/* All readers share the groups, so they come from all rows; the scan applies a reader's rules. */
static void write_rest(const struct candidate *candidate, struct fresh_rows *fresh, strings groups) {
    struct arena *arena = candidate->rewriter.arena;
    const struct join_match *match = candidate->match;
    const struct model *model = match->coverage->model;
    const char **sources = NEW_ARRAY(arena, const char *, model->relations.len);
    for (size_t n = 1; n < model->relations.len; n++) {
        const struct table *lookup = model->relations.at[n].table;
        if (match->absorbed & RELATION(n))
            sources[n] = rows_of_lookup(arena, table_scan(arena, lookup, lookup->files, false));
    }
    struct expr *where = expr_and(arena, model->filter, expr_and_all(arena, candidate->residual));
    fresh->after = CONCAT(arena, " AS ", print_relation(arena, 0),
                          rows_joins(arena, model, match->absorbed, match->inner, sources), " WHERE ",
                          where ? print_expr(arena, where) : "true", " GROUP BY ",
                          groups.len ? text_join(arena, groups, ", ") : "()", " HAVING count(*) > 0");
}

/* They are fresh rows when:
 *  (1) they are whole files, or ranges of streams, of which no cuboid has anything;
 *  (2) the query makes the joins that the model's filter needs;
 *  (3) they are few, or their table grows. */
const char *candidate_fresh_rows(const struct candidate *candidate, struct fresh_rows *fresh) {
    const struct model *model = candidate->match->coverage->model;
    *fresh = (struct fresh_rows){0};
    if (!candidate_reads_source(candidate) && !candidate->by_period.len)
        return NULL;
    if (candidate->by_period.len || !find_unbuilt(candidate, &fresh->files) ||            /* (1) */
        (model->filter && (expr_relations(model->filter) & ~candidate->match->absorbed))) /* (2) */
        return "some of the rows come from the source";
    fresh->surveyed = fresh->files.len;
    source_files unsurveyed = candidate_unsurveyed(candidate);
    EACH (file, unsurveyed)
        PUSH(candidate->rewriter.arena, fresh->files, *file);
    if (!table_def_grows(model->relations.at[0].table->def) && files_rows(fresh->files) > MOST_ROWS_AT_REST) /* (3) */
        return "many of the rows come from the source";
    strings groups = {0};
    write_select(candidate, fresh, &groups);
    write_rest(candidate, fresh, groups);
    return NULL;
}
