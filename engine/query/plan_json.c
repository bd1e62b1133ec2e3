#include "engine/query/plan_json.h"

#include "engine/output/format.h"

#include <inttypes.h>
#include <string.h>

static void add_text(struct buf *out, const char *before, const char *text) {
    buf_add(out, before);
    json_add_text(out, (struct cell){text, strlen(text)});
}

void plan_write_json(const struct plan *plan, const char *sql, struct buf *out) {
    buf_add(out, "  \"indexes\": [");
    EACH (name, plan->indexes)
        add_text(out, name == plan->indexes.at ? "" : ", ", *name);
    buf_add(out, plan->as_built ? "],\n  \"freshness\": \"built\",\n  \"rejected\": ["
                                : "],\n  \"freshness\": \"exact\",\n  \"rejected\": [");
    EACH (rejection, plan->rejected) {
        add_text(out, rejection == plan->rejected.at ? "\n    {\"index\": " : ",\n    {\"index\": ", rejection->index);
        add_text(out, ", \"reason\": ", rejection->reason);
        buf_add(out, "}");
    }
    buf_printf(out, "%s],\n  \"segments\": {\"read\": %zu, \"pruned\": %zu, \"from_source\": %zu},\n",
               plan->rejected.len ? "\n  " : "", plan->segments_read, plan->segments_pruned,
               plan->segments_from_source);
    buf_add(out, "  \"scanned\": [");
    EACH (scanned, plan->scanned) {
        add_text(out, scanned == plan->scanned.at ? "{\"table\": " : ", {\"table\": ", scanned->table->def->key);
        if (scanned->rows < 0)
            buf_add(out, ", \"rows\": null}");
        else
            buf_printf(out, ", \"rows\": %" PRId64 "}", scanned->rows);
    }
    add_text(out, "],\n  \"sql\": ", sql);
    buf_add(out, ",\n");
}

const char *plan_scanned_text(struct arena *arena, const struct plan *plan) {
    struct buf text = {.arena = arena};
    EACH (scanned, plan->scanned) {
        buf_separate(&text, " ");
        buf_add(&text, scanned->table->def->key);
        if (scanned->rows >= 0)
            buf_printf(&text, "=%" PRId64, scanned->rows);
    }
    return buf_text(&text);
}
