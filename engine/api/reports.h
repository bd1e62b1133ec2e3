/* What a project says about itself. Where there are rules, a report that tells of every table is for admins. */
#pragma once

#include "base/cancel.h"
#include "base/rows.h"
#include "base/spool.h"
#include "engine/api/session.h"

enum report {
    /* Text that is empty when all is well, and changes only with the outline's version. */
    REPORT_PROJECT_PROBLEMS,
    REPORT_RULES_PROBLEMS,
    REPORT_MODEL_PROBLEMS,
    REPORT_INDEXES_PROBLEMS,
    /* Tables. Columns are only ever added at the end. */
    REPORT_HISTORY,
    REPORT_TABLES,
    REPORT_FILES,
    REPORT_CACHE,
    REPORT_SEGMENTS,
    REPORT_INDEXES,
    REPORT_JOBS,
    REPORT_SOURCES,
    REPORT_MISSES,
    REPORT_STREAMS,
    REPORT_NODES,
    /* JSON, and HTML. */
    REPORT_ADVICE,
    REPORT_PAGE,
};
bool report_tells_problems(enum report report);

struct report_request {
    enum report report;
    const char *model;           /* for those that are about one; else NULL */
    const struct cancel *cancel; /* may be NULL */
};

bool report_deliver(const struct session *session, struct report_request request, struct row_sink sink,
                    struct error *err); /* a table */
/* Any of them, into an empty spool; a table as CSV. */
bool report_write(const struct session *session, struct report_request request, struct spool *out, struct error *err);
bool report_is_at_hand(const struct session *session, struct report_request request); /* it would read no source */
