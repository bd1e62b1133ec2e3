/* status/report.html: one page, with no script and nothing fetched. */
#include "engine/status/status.h"

#include "base/clock.h"
#include "base/embed.h"
#include "base/page.h"
#include "base/text.h"
#include "engine/sql/print.h"

#include <math.h>
#include <string.h>

enum {
    BOX_WIDTH = 170,
    BOX_HEIGHT = 44,
    COLUMN_STEP = 400,
    ROW_STEP = 66,
    LONGEST_LABEL = 36,
    SLOWEST_SHOWN = 10,
    INDEXES_SHOWN = 100,
    LONGEST_SQL = 2000
};

EMBED(page, "engine/status/report.html");
EMBED(style, "engine/status/report.css");

static const char *clipped(struct arena *arena, const char *text, size_t longest) {
    size_t length = text_clip(text, longest);
    return arena_printf(arena, "%.*s%s", (int)length, text, text[length] ? "…" : "");
}

static const char *number(struct arena *arena, double value, int places) {
    return arena_printf(arena, "%.*f", places, value);
}
#define WHOLE(value) number(arena, (double)(value), 0)

struct point {
    int x, y;
};

/* A lookup stands to the right of the last table that its first key names. */
static size_t parent_of(const struct relation *relation) {
    return 63 - (size_t)__builtin_clzll(expr_relations(relation->keys.at[0].outer));
}

static void add_join(struct arena *arena, struct buf *out, const struct relation *relation, struct point from,
                     struct point to) {
    const struct join_key *key = &relation->keys.at[0];
    const char *on = arena_printf(arena, "%s = %s%s", print_for_user(arena, key->outer),
                                  print_for_user(arena, key->own), relation->keys.len > 1 ? ", …" : "");
    int middle = BOX_HEIGHT / 2;
    PAGE_ADD(out, page, "join", "type", relation->def->left ? "left" : "inner", "x", WHOLE(from.x + BOX_WIDTH), "y",
             WHOLE(from.y + middle), "to_x", WHOLE(to.x), "to_y", WHOLE(to.y + middle), "on",
             clipped(arena, on, LONGEST_LABEL));
}

static void add_joins(struct arena *arena, struct buf *out, const struct model *model) {
    int rows = (int)MAX(model->relations.len, 2) - 1, width = BOX_WIDTH + 2;
    struct point corners[JOIN_LIMIT + 1] = {{.x = 1, .y = 1 + (rows - 1) * ROW_STEP / 2}};
    for (size_t n = 1; n < model->relations.len; n++) {
        corners[n] = (struct point){.x = corners[parent_of(&model->relations.at[n])].x + COLUMN_STEP,
                                    .y = 1 + (int)(n - 1) * ROW_STEP};
        width = MAX(width, corners[n].x + BOX_WIDTH + 1);
    }
    PAGE_ADD(out, page, "joins", "width", WHOLE(width), "height", WHOLE((rows - 1) * ROW_STEP + BOX_HEIGHT + 2));
    for (size_t n = 0; n < model->relations.len; n++) {
        const struct relation *relation = &model->relations.at[n];
        if (n)
            add_join(arena, out, relation, corners[parent_of(relation)], corners[n]);
        PAGE_ADD(out, page, "table", "x", WHOLE(corners[n].x), "y", WHOLE(corners[n].y), "width", WHOLE(BOX_WIDTH),
                 "height", WHOLE(BOX_HEIGHT), "alias", clipped(arena, relation->alias, LONGEST_LABEL / 2), "path",
                 n ? clipped(arena, relation->table->def->path, LONGEST_LABEL * 2 / 3) : "fact table");
    }
    PAGE_ADD(out, page, "joins end");
}

static void add_descriptions(struct buf *out, const struct model_def *def) {
    if (def->description)
        PAGE_ADD(out, page, "description", "text", def->description);
    if (!def->descriptions.len)
        return;
    PAGE_ADD(out, page, "names");
    EACH (each, def->descriptions)
        PAGE_ADD(out, page, "name", "name", each->name, "text", each->text);
    PAGE_ADD(out, page, "names end");
}

static void add_segments(struct arena *arena, struct buf *out, segment_states all) {
    double most = 1;
    if (!all.len) {
        PAGE_ADD(out, page, "no segments");
        return;
    }
    EACH (segment, all)
        most = fmax(most, (double)segment->rows);
    PAGE_ADD(out, page, "segments");
    EACH (segment, all)
        PAGE_ADD(out, page, "segment", "state", segment->state, "percent", WHOLE(100 * (double)segment->rows / most),
                 "name", clipped(arena, segment->name, LONGEST_SQL), "rows", WHOLE(segment->rows));
    PAGE_ADD(out, page, "segments end", "first", clipped(arena, all.at[0].name, LONGEST_LABEL), "last",
             clipped(arena, all.at[all.len - 1].name, LONGEST_LABEL), "most", WHOLE(most));
}

static int compare_largest(const void *a, const void *b) {
    int64_t x = ((const struct index_state *)a)->bytes, y = ((const struct index_state *)b)->bytes;
    return (x < y) - (x > y);
}

static void add_indexes(struct arena *arena, struct buf *out, index_states all) {
    double most_hits = 1;
    EACH (index, all)
        most_hits = fmax(most_hits, (double)index->hits);
    if (all.len)
        qsort(all.at, all.len, sizeof *all.at, compare_largest);
    PAGE_ADD(out, page, "indexes");
    for (size_t i = 0; i < MIN(all.len, INDEXES_SHOWN); i++) {
        const struct index_state *index = &all.at[i];
        bool is_large = index->bytes >= 1 << 20;
        const char *size = arena_printf(arena, "%.1f %s", (double)index->bytes / (is_large ? 1 << 20 : 1 << 10),
                                        is_large ? "MB" : "kB");
        PAGE_ADD(out, page, "index", "name", clipped(arena, index->index->def->name, LONGEST_SQL), "state",
                 index->state, "size", size, "size_percent",
                 number(arena, 100 * (double)index->bytes / fmax((double)all.at[0].bytes, 1), 1), "hits",
                 WHOLE(index->hits), "hits_percent", number(arena, 100 * (double)index->hits / most_hits, 1));
    }
    PAGE_ADD(out, page, "indexes end");
    if (all.len > INDEXES_SHOWN)
        PAGE_ADD(out, page, "more indexes");
}

static int compare_slowest(const void *a, const void *b) {
    int64_t x = ((const struct query_record *)a)->microseconds, y = ((const struct query_record *)b)->microseconds;
    return (x < y) - (x > y);
}

static void add_slowest(struct arena *arena, struct buf *out, query_records history) {
    if (history.len)
        qsort(history.at, history.len, sizeof *history.at, compare_slowest);
    PAGE_ADD(out, page, "queries");
    for (size_t i = 0; i < MIN(history.len, SLOWEST_SHOWN); i++) {
        const struct query_record *query = &history.at[i];
        PAGE_ADD(out, page, "query", "ms", number(arena, (double)query->microseconds / 1000, 1), "route",
                 query->error ? "failed" : query->route, "sql", clipped(arena, query->sql, LONGEST_SQL), "steps",
                 clipped(arena, query->steps, LONGEST_SQL), "time", clock_format(arena, query->at));
    }
}

bool status_report(const struct status_request *request, struct buf *out) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    segment_states segments_now = {0};
    index_states indexes = {0};
    query_records history = {0};
    if (!states_of_segments(request, &segments_now) || !states_of_indexes(request, &indexes) ||
        !status_all_history(request, &history))
        return false;
    PAGE_ADD(out, page, "top");
    buf_add(out, style);
    PAGE_ADD(out, page, "title", "title",
             arena_printf(arena, "%s / %s", project_name(request->project), request->model), "now",
             clock_format(arena, clock_unix_ms()));
    if (coverage) {
        add_descriptions(out, coverage->model->def);
        add_joins(arena, out, coverage->model);
    }
    add_segments(arena, out, segments_now);
    add_indexes(arena, out, indexes);
    add_slowest(arena, out, history);
    PAGE_ADD(out, page, "bottom");
    return true;
}
