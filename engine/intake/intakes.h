/* A daemon's intakes: one for each table of a topic, for as long as its definition stays as it is. */
#pragma once

#include "engine/project/workspace.h"

struct intakes;
struct intakes *intakes_start(struct workspace *workspace, struct error *err); /* it borrows the workspace */
void intakes_stop(struct intakes *intakes);                                    /* accepts NULL */
