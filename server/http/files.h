/* What reading and writing /files share. Private to this folder. */
#pragma once

#include "fs/tree/account_access.h"
#include "server/http/exchange.h"

/* The request's path from the workspace, which is "" for that itself; NULL once it has refused. */
const char *path_of_request(struct exchange *exchange);
/* False if there is none, or a real one has its name. */
bool find_virtual(const struct visitor *visitor, const char *path, struct virtual_file *found);
const char *entity_tag(struct arena *arena, const struct buf *content);
