/* users.json. */
#pragma once

#include "base/account.h"

/* A file that is absent has none. They live in the arena. */
bool accounts_load(struct arena *arena, const char *path, accounts *list, struct error *err);
bool accounts_save(const char *path, accounts list, struct error *err); /* a new file is private */
/* It becomes a folder's name, and cannot be taken for a Unix id. `what` is "user" or "group". */
bool account_check_name(const char *what, const char *name, struct error *err);
