/* What a door needs to name things in a project, from its definitions alone: taking one reads no data, and waits for no
 * query. It is the same for everyone. */
#pragma once

#include "engine/api/session.h"

enum { CUBE_PATH_LIMIT = 2048 };

struct outline {
    const char *project;
    bool has_rules, has_remote_tables, has_streams, has_nodes;
    bool needs_groups;      /* a principal must come with its groups */
    strings listed_formats; /* suffixes */
};

/* It lives in the arena, and is for one thread. NULL if the folder is no project. */
const struct outline *outline_take(struct engine *engine, struct arena *arena, const char *project);
bool outline_has_model(const struct outline *outline, const char *model);

/* Each differs whenever such an answer or report may, for the same principal, unless the answer varies by itself.
 * They may list the tables concerned. */
uint64_t outline_version_of_sql(const struct outline *outline, const char *sql, size_t size);
uint64_t outline_version_of_model(const struct outline *outline, const char *model); /* NULL for the whole project */

/* A path under cube/ is filters, such as country=CH, and then a grouping, such as city,channel. */
bool outline_is_cube_filter(const struct outline *outline, const char *model, const char *part);
bool outline_is_cube_grouping(const struct outline *outline, const char *model, const char *part);
/* As file names spell them: those that the session may see. Under rules, this may wait for the tables. */
strings outline_cube_dimensions(const struct outline *outline, const char *model, const struct session *session);
