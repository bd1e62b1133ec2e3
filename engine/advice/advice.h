/* Which indexes a model should gain and lose, going by its project's history and saved queries. */
#pragma once

#include "engine/status/status.h"

#include <jansson.h>

/* The content of status/advice.json; it lives in the request's arena. NULL on failure. */
json_t *advice_make(const struct status_request *request);
/* Writes the advice into model.json and indexes.json. */
bool advice_apply(const struct status_request *request);
bool advice_write(const struct status_request *request, struct buf *out); /* the same, as text */
