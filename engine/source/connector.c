#include "engine/source/connector.h"

#include "base/text.h"

/* The first that takes a table has it; the last takes any. */
static const struct connector *const connectors[] = {&files_connector};

const struct connector *connector_for(const struct table_def *def) {
    size_t i = 0;
    while (i + 1 < COUNT_OF(connectors) && !connectors[i]->takes(def))
        i++;
    return connectors[i];
}

static void add_line(struct buf *all, const char *line) {
    buf_add(all, line);
    buf_byte(all, '\n');
}

static void add_parts(struct buf *all, part_list list) {
    EACH (part, list) {
        add_line(all, part->name);
        add_line(all, part->version);
    }
}

const char *listing_stamp(struct arena *arena, const struct listing *listing) {
    struct buf all = {0};
    add_line(&all, listing->problem ? listing->problem->message : "");
    add_parts(&all, listing->parts);
    add_parts(&all, listing->empty_parts);
    EACH (note, listing->notes)
        add_line(&all, *note);
    const char *stamp = text_digest(arena, all.bytes, all.len);
    buf_free(&all);
    return stamp;
}
