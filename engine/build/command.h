/* What a model's ctl file takes: a verb a line. */
#pragma once

#include "engine/model/model.h"

enum verb { VERB_BUILD, VERB_REBUILD, VERB_DROP, VERB_MERGE, VERB_CANCEL, VERB_APPLY_ADVICE };

struct command {
    const char *text;
    enum verb verb;
    strings indexes, segments; /* none means all */
    const char *first, *last;  /* the periods to merge */
    int64_t job;               /* to cancel */
};

extern const char command_help[];

/* Reads one line. The result lives in the arena. */
bool command_parse(struct arena *arena, const char *line, struct command *command, struct error *err);
bool command_fits(const struct command *command, const struct model *model, struct error *err);
/* A group's name stands for all its indexes, and a period for all its `by` partitions. */
bool command_names_index(const struct command *command, const char *index);
bool command_names_segment(const struct command *command, const char *segment);
