/* The server's users, in the file at a path. Whoever may write that file may change them. */
#pragma once

#include "base/account.h"

bool accounts_list(struct arena *arena, const char *path, accounts *list, struct error *err);
/* It takes the place of one of that name, and says so; without groups or is_admin, it changes only that one's password.
 * Its verifier is made here. */
bool accounts_add(const char *path, struct account account, const char *password, bool *existed, struct error *err);
bool accounts_remove(const char *path, const char *name, struct error *err);
/* Where there are none, it adds an admin, and gives the password in the arena; else NULL. */
bool accounts_add_first(struct arena *arena, const char *path, const char *name, const char **password,
                        struct error *err);
