/* How large a draft's indexes would be. Private to engine/advice; for one thread. */
#pragma once

#include "engine/advice/shape.h"

/* Reads a sample of the draft's rows, once it has all its fields, and sets its estimator. The call is on the runner. */
bool estimator_open(struct db_call call, struct draft *draft, exprs filters);

double estimate_source_rows(const struct draft *draft);
/* Of one of those filters, or of NULL: the share of the rows that pass, and of the row groups that have such a row. */
struct shares {
    double rows, row_groups;
};
struct shares estimate_shares(const struct draft *draft, const struct expr *filter);
double estimate_segments(const struct draft *draft);
double estimate_values(const struct draft *draft, const struct field *field); /* the distinct ones */
double estimate_rows(const struct draft *draft, struct shape shape);
double estimate_entries(const struct draft *draft, struct shape shape, const struct field *state); /* in all its sets */
double estimate_bytes(const struct draft *draft, struct shape shape); /* it errs on the high side */

/* A sample can miss most of a long tail. This counts the rows of these indexes in the whole table, for later estimates.
 */
bool estimator_correct(struct db_call call, const struct draft *draft, shapes list);

/* Computes these fields on every row, and marks those that fail as faulty. It says whether all were sound. */
bool draft_check_fields(struct db_call call, struct draft *draft, fields list);
