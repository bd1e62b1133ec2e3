/* Apache Kylin 5's models and index plans, as ours. */
#pragma once

#include "base/error.h"

struct import_account {
    strings written;  /* a line for each model */
    strings to_do;    /* a line for each new table, about its files */
    strings left_out; /* what could not be carried over, or only in another form */
};

/* From one Kylin project's metadata folder into a project's, which it makes if need be. It changes no model that
 * exists, and no table. The account lives in the arena. */
bool kylin_import(struct arena *arena, const char *metadata, const char *project, struct import_account *account,
                  struct error *err);
