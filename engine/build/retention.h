/* Which cuboids are kept, for how long, and the sweep that removes the rest. */
#pragma once

#include "engine/build/layout.h"
#include "engine/project/project.h"

/* What data or ctl has replaced stays for queries still running; what only a definition has left, for its return. */
#define MERGED_KEPT_MS (INT64_C(60) * 1000) /* a build merges every few seconds while data keeps coming */
#define OUTDATED_KEPT_MS (INT64_C(3600) * 1000)
#define UNREFERENCED_KEPT_MS (INT64_C(7) * 24 * 3600 * 1000)

/* The changes that keep just what the coverage's indexes now use, within the command's scope. */
retentions retention_decide(const struct layout *layout, const struct model_coverage *coverage,
                            const struct command *command);
/* For the holder of the build lock: removes expired cuboids, and every file that the catalog does not name. */
bool retention_sweep(struct workspace *workspace, struct error *err);
