/* Which indexes a project should gain and lose, going by its queries. See README.md here. */
#pragma once

#include "engine/advice/workload.h"

/* For the request's model: status/advice.json, and the same written into model.json and indexes.json. */
bool advice_write(const struct status_request *request, const struct workload *workload, struct buf *out);
bool advice_apply(const struct status_request *request, const struct workload *workload);

/* Changes what is marked "auto": of the request's model, or without one of the whole project. The account, which is for
 * people, lives in the request's arena. */
struct tuning {
    bool is_dry_run;
    struct buf account;
    bool has_changes;
    named_texts files; /* each definition that changes, whole */
};
bool tune(const struct status_request *request, const struct workload *workload, struct tuning *tuning);

bool misses_list(const struct status_request *request, const struct workload *workload, struct status_table *out);
