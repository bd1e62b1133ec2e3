/* A slice of a model, named by a path under its cube/ folder: country=CH/city,channel.
 * Each folder keeps the rows that have one of its values; the last part lists the dimensions to group by. */
#pragma once

#include "engine/project/access.h"
#include "engine/project/project.h"

#define CUBE_TOTAL "total" /* the last part that groups by nothing */

/* A model's dimensions, as file names spell them. This reads no data. */
strings cube_dimensions(struct arena *arena, const struct model_files *model);
bool cube_is_filter(struct arena *arena, strings dimensions, const char *part);
bool cube_is_grouping(struct arena *arena, strings dimensions, const char *part);
/* Those that a restricted bound project shows. */
strings cube_dimensions_seen(struct arena *arena, const struct bound_project *bound, const struct model *model);
/* The query for a path without its suffix. It leaves out the measures and tables that the bound project does not show.
 */
const char *cube_sql(struct arena *arena, const struct bound_project *bound, const struct model *model,
                     const char *path, struct error *err);
