/* The relation CUBE: cuboid rows, and beside them the same columns computed from whatever the source must supply. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <assert.h>

static bool is_shard_value(const struct field *shard, const struct expr *value) {
    return value->kind == EXPR_LITERAL && value->value &&
           (type_is_integer(shard->type) ? type_is_integer(value->type)
                                         : type_is(shard->type, KIND_VARCHAR) && type_is(value->type, KIND_VARCHAR));
}

/* The hashes of the only values that the shard key can have; none if it may have any. */
static grid shard_hashes(const struct candidate *candidate) {
    struct arena *arena = candidate->rewriter.arena;
    const struct field *shard = candidate->rewriter.index->shard;
    EACH (each, candidate->match->conjuncts) {
        exprs args = (*each)->args;
        if (!shard || ((*each)->kind != EXPR_IN && !expr_is(*each, EXPR_OPERATOR, "=")))
            continue;
        size_t key = (*each)->kind != EXPR_IN && text_equal(args.at[1]->key, shard->key);
        strings values = {0};
        for (size_t i = 0; i < args.len; i++)
            if (is_shard_value(shard, args.at[i]))
                PUSH(arena, values, args.at[i]->text);
        grid hashes;
        if (text_equal(args.at[key]->key, shard->key) && values.len == args.len - 1 &&
            db_query(
                candidate->match->block->call,
                arena_printf(
                    arena, "SELECT %s",
                    rows_shard_hash(arena, arena_printf(arena, "unnest([%s])", text_join(arena, values, ", ")), shard)),
                &hashes))
            return hashes;
    }
    return (grid){0};
}

static strings files_to_read(const struct candidate *candidate, cuboid_list cuboids) {
    grid hashes = shard_hashes(candidate);
    strings paths = {0};
    EACH (cuboid, cuboids) {
        strings shards = (*cuboid)->paths;
        for (size_t shard = 0; shard < shards.len; shard++) {
            bool wanted = !hashes.len;
            EACH (hash, hashes)
                wanted |= strtoull((*hash)[0], NULL, 10) % shards.len == shard;
            if (wanted)
                PUSH(candidate->rewriter.arena, paths, shards.at[shard]);
        }
    }
    return paths;
}

static void add_columns(struct buf *sql, fields used, bool has_files) {
    buf_add(sql, "SELECT true AS \"#row\"");
    EACH (field, used)
        buf_add(sql, CONCAT(sql->arena, ", CAST(", has_files ? (*field)->stored : "NULL", " AS ", (*field)->type,
                            ") AS ", (*field)->stored));
}

/* All the files are read in the first one's types, unless they are united by name. */
static const char *read_files(struct arena *arena, strings paths) {
    bool needs_uniting = false;
    EACH (path, paths)
        needs_uniting |= text_ends(paths.at[0], NARROW_SUFFIX) && !text_ends(*path, NARROW_SUFFIX);
    return CONCAT(arena, "read_parquet(", sql_path_list(arena, paths), ", hive_partitioning = false",
                  needs_uniting ? ", union_by_name = true)" : ")");
}

static void add_cuboids(struct buf *sql, const struct candidate *candidate, cuboid_list cuboids,
                        const struct expr *where) {
    struct arena *arena = sql->arena;
    buf_separate(sql, " UNION ALL ");
    add_columns(sql, candidate->rewriter.used, cuboids.len);
    if (cuboids.len)
        buf_printf(sql, " FROM %s", read_files(arena, files_to_read(candidate, cuboids)));
    if (where || !cuboids.len)
        buf_printf(sql, " WHERE %s", where ? print_expr(arena, where) : "false");
}

fields candidate_all_fields(const struct candidate *candidate) {
    struct candidate whole = *candidate;
    const struct index *index = candidate->rewriter.index;
    const struct model *model = candidate->match->coverage->model;
    whole.rewriter.used = (fields){0};
    EACH (field, index->keys)
        rewrite_field(&whole.rewriter, *field);
    EACH (field, index->states)
        rewrite_field(&whole.rewriter, *field);
    for (size_t n = 1; n < model->relations.len; n++)
        if (candidate->match->absorbed & RELATION(n))
            rewrite_field(&whole.rewriter, model->relations.at[n].matched);
    return whole.rewriter.used;
}

const char *candidate_all_columns(const struct candidate *candidate) {
    struct buf sql = {.arena = candidate->rewriter.arena};
    add_columns(&sql, candidate_all_fields(candidate), true);
    return sql.bytes;
}

const char *cuboids_relation(struct arena *arena, const char *select, strings paths) {
    return arena_printf(arena, "(%s FROM %s) AS %s", select, read_files(arena, paths), print_relation(arena, CUBE));
}

static void add_source(struct buf *sql, const struct candidate *candidate, source_files files, struct expr *where) {
    struct arena *arena = sql->arena;
    const struct join_match *match = candidate->match;
    const struct model *model = match->coverage->model;
    const char **sources = NEW_ARRAY(arena, const char *, model->relations.len);
    for (size_t n = 1; n < model->relations.len; n++)
        sources[n] = match->absorbed & RELATION(n)
                         ? rows_of_lookup(arena, access_scan(arena, match->block->bound, model->relations.at[n].table,
                                                             model->relations.at[n].table->files))
                         : NULL;
    buf_separate(sql, " UNION ALL ");
    buf_add(sql, "(SELECT true");
    strings groups = {0};
    for (size_t i = 0; i < candidate->rewriter.used.len; i++) {
        buf_printf(sql, ", %s", rows_field(arena, candidate->rewriter.used.at[i]));
        if (!candidate->rewriter.used.at[i]->kind)
            PUSH(arena, groups, arena_printf(arena, "%zu", i + 2));
    }
    buf_printf(sql, " FROM %s AS %s%s", access_scan(arena, match->block->bound, model->relations.at[0].table, files),
               print_relation(arena, 0), rows_joins(arena, model, match->absorbed, match->inner, sources));
    EACH (conjunct, match->conjuncts)
        where = expr_reaches_outside(*conjunct) ? where : expr_and(arena, where, *conjunct);
    if (where)
        buf_printf(sql, " WHERE %s", print_expr(arena, where));
    if (!candidate->rewriter.index->def->detail)
        buf_printf(sql, " GROUP BY %s HAVING count(*) > 0", groups.len ? text_join(arena, groups, ", ") : "()");
    /* It has its conditions already, and DuckDB fails on some that it pushes in here from outside. */
    buf_add(sql, " OFFSET 0)");
}

const char *candidate_partials(const struct candidate *candidate, source_files files, struct expr *where) {
    struct buf rows = {.arena = candidate->rewriter.arena}, items = rows, names = rows;
    add_source(&rows, candidate, files, where);
    EACH (field, candidate->rewriter.used) {
        buf_printf(&items, ", CAST(%s AS %s) AS %s", (*field)->stored, type_in_parquet((*field)->type),
                   (*field)->stored);
        buf_printf(&names, ", %s", (*field)->stored);
    }
    return arena_printf(rows.arena, "SELECT present%s FROM %s AS partials(present%s)", buf_text(&items), rows.bytes,
                        buf_text(&names));
}

/* Files that are read for the same segments. */
struct file_group {
    source_files files;
    slice_list slices;
    bool whole;
};

/* A file needs no filter if each of its slices is wanted, or is sure to fail the query's own conditions. */
static void add_slices(struct buf *sql, const struct candidate *candidate, positions slices, source_files whole_files,
                       struct expr *where) {
    struct arena *arena = sql->arena;
    const struct model_coverage *coverage = candidate->match->coverage;
    struct map by_file = {.arena = arena}, by_segments = {.arena = arena};
    bits wanted = {0};
    EACH (number, slices) {
        const struct slice *slice = &coverage->slices.at[*number];
        struct file_group *own = map_get(&by_file, slice->record->file_key);
        if (!own) {
            map_put(&by_file, slice->record->file_key,
                    own = arena_copy(arena, &(struct file_group){.whole = true}, sizeof *own));
            PUSH(arena, own->files, slice->file);
        }
        PUSH(arena, own->slices, slice->record);
        bits_add(arena, &wanted, *number);
    }
    for (size_t i = 0; i < coverage->slices.len; i++) {
        struct file_group *own = map_get(&by_file, coverage->slices.at[i].record->file_key);
        if (own && !bits_have(wanted, i) && !bits_have(candidate->match->verdicts->pruned, i))
            own->whole = false;
    }
    whole_files.cap = whole_files.len; /* so that adding to it makes a copy */
    size_t cursor = 0;
    for (struct file_group *own; (own = map_next(&by_file, &cursor));) {
        strings names = {0};
        EACH (slice, own->slices)
            PUSH(arena, names, (*slice)->segment);
        texts_sort(names);
        struct file_group *group = map_get(&by_segments, text_join(arena, names, " "));
        if (own->whole) {
            PUSH(arena, whole_files, own->files.at[0]);
        } else if (!group) {
            map_put(&by_segments, text_join(arena, names, " "), own);
        } else {
            PUSH(arena, group->files, own->files.at[0]);
            EACH (slice, own->slices)
                PUSH(arena, group->slices, *slice);
        }
    }
    if (whole_files.len)
        add_source(sql, candidate, whole_files, where);
    cursor = 0;
    for (const struct file_group *group; (group = map_next(&by_segments, &cursor));)
        add_source(sql, candidate, group->files,
                   expr_and(arena, expr_sql(arena, rows_in_segments(arena, coverage->model, group->slices)), where));
}

static struct from *cube_relation(const struct candidate *candidate) {
    struct arena *arena = candidate->rewriter.arena;
    const struct join_match *match = candidate->match;
    struct buf sql = {.arena = arena};
    if (candidate->whole.len || !candidate->by_period.len)
        add_cuboids(&sql, candidate, candidate->whole, NULL);
    if (candidate->by_period.len) {
        const struct field *period = candidate_period(candidate);
        add_cuboids(
            &sql, candidate, candidate->by_period,
            match_whole_period_passes(match, candidate->residual, period->grain, expr_sql(arena, period->stored)));
        add_slices(
            &sql, candidate, candidate->edges_from_source, (source_files){0},
            OPERATOR(arena, "NOT", match_whole_period_passes(match, candidate->residual, period->grain, period->expr)));
    }
    add_slices(&sql, candidate, candidate->from_source, candidate_unsurveyed(candidate), NULL);
    /* The reader's own expressions must never meet a hidden row: their errors quote values. */
    const char *rows = !candidate->rules
                           ? sql.bytes
                           : arena_printf(arena, "FROM (%s) AS %s WHERE %s OFFSET 0", sql.bytes,
                                          print_relation(arena, CUBE), print_expr(arena, candidate->rules));
    struct from *from = NEW(arena, struct from);
    *from = (struct from){.kind = FROM_FORM,
                          .form = expr_sql(arena, arena_printf(arena, "(%s)", rows)),
                          .relation = CUBE,
                          .candidate = candidate};
    return from;
}

void candidate_finish(struct candidate *candidate) {
    const struct model *model = candidate->match->coverage->model;
    assert(candidate->outside.len == candidate->match->outside.len);
    for (size_t n = 1; n < model->relations.len; n++)
        if (candidate->match->inner & candidate->unmatched & RELATION(n))
            candidate->query.where = expr_and(candidate->rewriter.arena, candidate->query.where,
                                              rewrite_field(&candidate->rewriter, model->relations.at[n].matched));
    candidate->query.from = inputs_joined(candidate->rewriter.arena, cube_relation(candidate), candidate->outside);
}
