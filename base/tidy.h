/* The layout in which we write definitions: an entry a line, keys in their order, so that a diff shows just a change.
 */
#pragma once

#include "base/error.h"

#include <jansson.h>

void tidy_json(struct buf *out, json_t *json);
void tidy_json_wide(struct buf *out, json_t *json); /* an entry that holds no object stays on one line, however long */
bool tidy_save(const char *path, json_t *json, struct error *err);
json_t *json_texts(strings texts);                                           /* a new array */
json_t *json_member(json_t *object, const char *key, json_t *(*make)(void)); /* borrowed; made if it is absent */
json_t *json_text(const char *text); /* a new string, cut at a byte that is not UTF-8; null for NULL */
