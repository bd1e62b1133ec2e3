/* Delta Lake's deletion vectors. */
#pragma once

#include "engine/lake/delta_log.h"

/* Writes its positions to a file in the table's own folder, unless they are there already. The result lives in
 * `lasting`. */
const struct lake_deletes *deletion_vector_list(struct remote_call call, struct arena *lasting,
                                                const struct lake_folder *folder, struct vector_place place);
