/* model.json as written. Its SQL is still text; engine/model binds it to the tables. */
#pragma once

#include "meta/project_def.h"

enum { JOIN_LIMIT = 60 };

struct join_def {
    const char *table, *alias, *on; /* alias may be NULL */
    bool left;
};

enum period { PERIOD_DAY, PERIOD_MONTH, PERIOD_YEAR };

struct segments_def {
    const char *column;      /* NULL: one segment */
    const char *format, *by; /* either may be NULL */
    enum period every;
};

struct model_def {
    const char *fact;
    const char *filter; /* or NULL */
    VEC(struct join_def) joins;
    named_texts computed, measures;
    strings dimensions;
    const char *description;  /* or NULL */
    named_texts descriptions; /* of its columns and measures */
    struct segments_def segments;
    int64_t priority;
    bool enabled, manual_refresh, serves_built;
    bool is_auto; /* init or tune wrote it, and tune may change it */
};

/* The result lives in the arena. `file` names the text in errors. */
struct model_def *model_def_parse(struct arena *arena, const char *file, const char *text, size_t size,
                                  struct error *err);
