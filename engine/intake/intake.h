/* Lands one table's topic in its folder, exactly once. landed.h says how. For one thread at a time. */
#pragma once

#include "engine/project/project.h"

struct intake_order {
    struct project *project;
    const struct project_def *def;
    const struct table_def *table;
    const struct cancel *stop;
    bool only_to_the_end; /* of the partitions, as they are when it starts */
};

/* Works until it is stopped, is at the end, or cannot go on; the folder's state then has the cause. It fails with EBUSY
 * if another process has the folder. Only if it is to stop at the end does it fail for want of a broker. */
bool intake_run(struct intake_order order, struct error *err);
