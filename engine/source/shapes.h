/* What has been seen at each place of a log's records: a column, or a member at some depth. A value is news if a probe
 * might learn something from it that no earlier value told. News runs out, so the records that had any are few, and a
 * probe of those finds what a probe of all would. For one thread at a time. */
#pragma once

#include "engine/source/json_cursor.h"
#include "engine/source/sniffer.h"

struct shape;

struct shapes {
    struct sniffer *sniffer; /* the shapes live in its probe's arena */
    struct buf value, key, unescaped;
    size_t count;
    bool has_news; /* for the caller to clear */
};

struct shape *shape_new(struct shapes *shapes, const struct sniffed_column *column); /* NULL for a record's own */
void shape_see_text(struct shapes *shapes, struct shape *shape, struct cell text);
/* The members of the object that the cursor has just opened. */
void shape_see_object(struct shapes *shapes, struct shape *shape, struct json_cursor *cursor);
