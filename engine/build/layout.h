/* What ctl has decided for a model, and the catalog remembers: which periods are merged, and what stays dropped. */
#pragma once

#include "engine/build/command.h"
#include "engine/project/coverage.h"

struct segment {
    const char *name;
    positions slices; /* the live ones, in the coverage's */
    int64_t rows;
};
typedef VEC(struct segment) segments;

struct layout {
    struct arena *arena;
    struct model_key key;
    struct map merged, dropped;
};

bool layout_load(struct arena *arena, struct model_key key, struct layout *layout, struct error *err);
const char *layout_segment(const struct layout *layout, const char *name); /* the one that holds this one */
segments layout_segments(const struct layout *layout, const struct model_coverage *coverage); /* by name */
bool layout_drops(const struct layout *layout, const char *segment, const char *index);
bool layout_has_segments(const struct layout *layout, const struct command *command,
                         const struct model_coverage *coverage, struct error *err);
/* Records what the command decides. Fails if it names a segment that does not exist. */
bool layout_apply(struct layout *layout, const struct command *command, const struct model_coverage *coverage,
                  struct error *err);
