/* The time that a block takes, in milliseconds, roughly as on two cores. Only ratios matter. Private to engine/advice.
 */
#pragma once

#include "engine/advice/needs.h"

#define FIXED_MS 3.0 /* of any query; the next two leave it out */

double cost_on_source(struct arena *arena, const struct need *need);
double cost_on_index(struct arena *arena, const struct need *need, const struct form *form, struct shape index);
