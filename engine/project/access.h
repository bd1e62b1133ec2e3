/* What a reader may see. One who is restricted gets a bound project of their own, whose DuckDB instances know only
 * their tables, rows and columns; so no form of SQL can name anything else. */
#pragma once

#include "base/principal.h"
#include "engine/project/snapshot.h"

bool access_has_rules(const struct bound_project *bound); /* so that some readers are restricted */
bool access_is_owner(
    const struct principal *reader); /* the process's user, or an admin's account: an admin whatever the rules */
bool access_is_admin(const struct bound_project *bound, const struct principal *reader);
bool access_sees_all(const struct bound_project *bound,
                     const struct principal *reader); /* an admin, or anyone where there are no rules */
/* The snapshot as this reader sees it. It lives in the arena, and borrows the one given. */
const struct snapshot *access_restrict(struct arena *arena, const struct snapshot *snapshot,
                                       const struct principal *reader, struct error *err);
