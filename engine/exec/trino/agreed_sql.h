/* Bound expressions in Trino's SQL, as far as they are known to mean the same there. Each is cast to the type that it
 * has here, so where the two would part, Trino fails. Both give NULL for anything else. */
#pragma once

#include "engine/model/binding.h"

/* The binding's fact table is Trino's. Floats are left out, since the two order NaN differently. */
const char *agreed_value(struct binding *binding, struct expr *expr);
const char *agreed_state(struct binding *binding, const struct field *state); /* floats may be summed and counted */
