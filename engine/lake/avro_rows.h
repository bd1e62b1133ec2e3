/* The records of an Avro file, as JSON. A union is its value, and bytes are text in hexadecimal. */
#pragma once

#include "engine/lake/folder.h"

#include <jansson.h>

/* `take` borrows the record, and fills in the call's error to stop. The object must have been fetched. */
bool avro_rows_read(struct remote_call call, const struct lake_object *object,
                    bool (*take)(void *context, json_t *record), void *context);
