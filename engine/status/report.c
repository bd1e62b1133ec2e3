/* status/report.html: one page, with no script and nothing fetched. */
#include "engine/status/status.h"

#include "base/clock.h"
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

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
    "content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
    "body{font:15px/1.4 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:62rem;margin:2rem auto;padding:0 "
    "1rem}\n"
    "h2{margin-top:2rem;font-size:1.15rem}p,small{color:#566173}table{border-collapse:collapse;width:100%}\n"
    "th,td{text-align:left;padding:.3rem .6rem .3rem 0;border-bottom:1px solid #e1e5ea;vertical-align:top}\n"
    "pre{margin:0;white-space:pre-wrap;overflow-wrap:anywhere;font-size:.8rem}.n{text-align:right;white-space:nowrap}\n"
    ".bar{width:22%}.bar div{height:.8rem;margin-top:.25rem;background:#2f6fb3}.hits div{background:#c9772b}\n"
    "svg{max-width:100%;height:auto;font-size:12px}svg rect{fill:#eef3f9;stroke:#2f6fb3}svg "
    "path{fill:none;stroke:#566173}\n"
    ".timeline{display:flex;align-items:flex-end;height:7rem;column-gap:min(2px,.1%)}.timeline "
    "div{flex:1;min-height:3px}\n"
    ".ends{display:flex;justify-content:space-between}i{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 "
    "1em}\n"
    ".ready{background:#2e8b62}.partial{background:#e0a526}.outdated{background:#c4483c}.unbuilt,.dropped{background:#"
    "aab2bd}\n<"
    "/style>\n";

static const char *escaped(struct arena *arena, const char *text, size_t longest) {
    struct buf out = {.arena = arena};
    size_t length = text_clip(text, longest);
    for (size_t i = 0; i < length; i++) {
        if (strchr("<>&\"'", text[i]))
            buf_printf(&out, "&#%d;", text[i]);
        else
            buf_byte(&out, text[i]);
    }
    buf_add(&out, text[length] ? "…" : "");
    return buf_text(&out);
}

static void add_joins(struct arena *arena, struct buf *out, const struct model *model) {
    int x[JOIN_LIMIT + 1] = {1}, y[JOIN_LIMIT + 1] = {0}, rows = (int)MAX(model->relations.len, 2) - 1, width = 0;
    struct buf shapes = {.arena = arena};
    y[0] = 1 + (rows - 1) * ROW_STEP / 2;
    for (size_t n = 0; n < model->relations.len; n++) {
        const struct relation *relation = &model->relations.at[n];
        if (n) {
            size_t parent = 63 - (size_t)__builtin_clzll(expr_relations(relation->keys.at[0].outer));
            const char *on =
                arena_printf(arena, "%s = %s%s", print_for_user(arena, relation->keys.at[0].outer),
                             print_for_user(arena, relation->keys.at[0].own), relation->keys.len > 1 ? ", …" : "");
            x[n] = x[parent] + COLUMN_STEP;
            y[n] = 1 + (int)(n - 1) * ROW_STEP;
            buf_printf(&shapes, "<path d=\"M%d %dh20V%dH%d\"%s/><text x=\"%d\" y=\"%d\">%s</text>\n",
                       x[parent] + BOX_WIDTH, y[parent] + BOX_HEIGHT / 2, y[n] + BOX_HEIGHT / 2, x[n],
                       relation->def->left ? " stroke-dasharray=\"5 3\"" : "", x[parent] + BOX_WIDTH + 26,
                       y[n] + BOX_HEIGHT / 2 - 5, escaped(arena, on, LONGEST_LABEL));
        }
        buf_printf(&shapes,
                   "<g transform=\"translate(%d %d)\"><rect width=\"%d\" height=\"%d\" rx=\"5\"/><text x=\"10\" "
                   "y=\"18\" font-weight=\"bold\">%s</text><text x=\"10\" y=\"35\">%s</text></g>\n",
                   x[n], y[n], BOX_WIDTH, BOX_HEIGHT, escaped(arena, relation->alias, LONGEST_LABEL / 2),
                   n ? escaped(arena, relation->table->def->path, LONGEST_LABEL * 2 / 3) : "fact table");
        width = MAX(width, x[n] + BOX_WIDTH + 1);
    }
    int height = (rows - 1) * ROW_STEP + BOX_HEIGHT + 2;
    buf_printf(out,
               "<h2>Joins</h2>\n<svg role=\"img\" aria-label=\"Join diagram\" width=\"%d\" height=\"%d\" viewBox=\"0 0 "
               "%d %d\">\n%s</svg>\n<p>A dashed line is a left join.</p>\n",
               width, height, width, height, buf_text(&shapes));
}

static void add_segments(struct arena *arena, struct buf *out, segment_states all) {
    double most = 1;
    EACH (segment, all)
        most = fmax(most, (double)segment->rows);
    buf_add(out, all.len ? "<h2>Segments</h2>\n<div class=\"timeline\">\n"
                         : "<h2>Segments</h2>\n<p>Nothing is built yet.</p>\n");
    EACH (segment, all)
        buf_printf(out, "<div class=\"%s\" style=\"height:%.0f%%\" title=\"%s: %s, %lld rows\"></div>\n",
                   segment->state, 100 * (double)segment->rows / most, escaped(arena, segment->name, LONGEST_SQL),
                   segment->state, (long long)segment->rows);
    if (all.len)
        buf_printf(
            out,
            "</div>\n<div class=\"ends\"><small>%s</small><small>%s</small></div>\n<p>Height shows source rows, up to "
            "%.0f.<i class=\"ready\"></i>ready"
            "<i class=\"partial\"></i>partial<i class=\"outdated\"></i>outdated<i class=\"unbuilt\"></i>unbuilt</p>\n",
            escaped(arena, all.at[0].name, LONGEST_LABEL), escaped(arena, all.at[all.len - 1].name, LONGEST_LABEL),
            most);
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
    buf_add(out, "<h2>Indexes, largest first</h2>\n<table><tr><th>Index<th>State<th class=\"n\">Size<th><th "
                 "class=\"n\">Hits<th></tr>\n");
    for (const struct index_state *index = all.at; index && index < all.at + MIN(all.len, INDEXES_SHOWN); index++) {
        bool large = index->bytes >= 1 << 20;
        buf_printf(out,
                   "<tr><td>%s<td>%s<td class=\"n\">%.1f %s<td class=\"bar\"><div style=\"width:%.1f%%\"></div><td "
                   "class=\"n\">%lld<td class=\"bar hits\"><div style=\"width:%.1f%%\"></div></tr>\n",
                   escaped(arena, index->index->def->name, LONGEST_SQL), index->state,
                   (double)index->bytes / (large ? 1 << 20 : 1 << 10), large ? "MB" : "kB",
                   100 * (double)index->bytes / fmax((double)all.at[0].bytes, 1), (long long)index->hits,
                   100 * (double)index->hits / most_hits);
    }
    buf_add(out, all.len > INDEXES_SHOWN ? "</table>\n<p>indexes.csv has the rest.</p>\n" : "</table>\n");
}

static int compare_slowest(const void *a, const void *b) {
    int64_t x = ((const struct query_record *)a)->microseconds, y = ((const struct query_record *)b)->microseconds;
    return (x < y) - (x > y);
}

static void add_slowest(struct arena *arena, struct buf *out, query_records history) {
    if (history.len)
        qsort(history.at, history.len, sizeof *history.at, compare_slowest);
    buf_add(out, "<h2>The project's slowest queries</h2>\n<table><tr><th class=\"n\">ms<th>Route<th>SQL, and each step "
                 "in ms</tr>\n");
    for (const struct query_record *query = history.at; query && query < history.at + MIN(history.len, SLOWEST_SHOWN);
         query++)
        buf_printf(out, "<tr><td class=\"n\">%.1f<td>%s<td><pre>%s</pre><small>%s · %s UTC</small></tr>\n",
                   (double)query->microseconds / 1000,
                   query->error ? "failed" : escaped(arena, query->route, LONGEST_LABEL),
                   escaped(arena, query->sql, LONGEST_SQL), escaped(arena, query->steps, LONGEST_SQL),
                   clock_format(arena, query->at));
    buf_add(out, "</table>\n");
}

bool status_report(const struct status_request *request) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    segment_states segments_now = {0};
    index_states indexes = {0};
    query_records history = {0};
    if (!states_of_segments(request, &segments_now) || !states_of_indexes(request, &indexes) ||
        !status_all_history(request, &history))
        return false;
    const char *title =
        escaped(arena, arena_printf(arena, "%s / %s", project_name(request->project), request->model), LONGEST_SQL);
    buf_printf(request->out, "%s<title>%s</title>\n<h1>%s</h1>\n<p>As of %s UTC</p>\n", head, title, title,
               clock_format(arena, clock_unix_ms()));
    if (coverage)
        add_joins(arena, request->out, coverage->model);
    add_segments(arena, request->out, segments_now);
    add_indexes(arena, request->out, indexes);
    add_slowest(arena, request->out, history);
    buf_add(request->out, "</html>\n");
    return true;
}
