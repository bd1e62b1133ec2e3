/* A folder in the store for one process's temporary files. Claiming one clears away those of dead processes. */
#pragma once

#include "base/error.h"

struct scratch {
    const char *folder;
    int lock;
};

bool scratch_claim(struct arena *arena, const char *store, struct scratch *scratch, struct error *err);
bool scratch_claim_elsewhere(struct arena *arena, struct scratch *scratch, struct error *err); /* under TMPDIR */
void scratch_release(struct scratch *scratch); /* with all that it holds */
