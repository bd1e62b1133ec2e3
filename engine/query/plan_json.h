#pragma once

#include "engine/plan/plan.h"

/* The members of NAME.plan.json that the planner decides, each followed by a comma. */
void plan_write_json(const struct plan *plan, const char *sql, struct buf *out);
const char *plan_scanned_text(struct arena *arena, const struct plan *plan); /* "sales=1092 stores=3" */
