/* A missed aggregate on a table of Trino's: that filters and groups the rows, and their partial states are merged here.
 */
#pragma once

#include "engine/plan/plan.h"

/* Rewrites each block that can be run so, and gives the SQL that was sent for those. A block that Trino fails on is
 * left as it is, and so is all that a reader under rules asks. The states last as long as the request's arena. */
strings trino_push_down(struct plan_request request, struct query *statement);
