/* The accounts as their file has them now, and the slowing of wrong passwords. Any thread may call these. */
#pragma once

#include "base/account.h"
#include "base/cancel.h"
#include "base/principal.h"

struct logins *logins_open(const char *path, struct error *err); /* it borrows the path */
void logins_close(struct logins *logins);                        /* accepts NULL */

/* A copy in the arena. For a name that is none, it is false, and gives an account that no password fits. */
bool logins_find(struct logins *logins, struct arena *arena, const char *name, struct account *account);
uint64_t logins_version(struct logins *logins); /* differs whenever an account may */
struct principal principal_of_account(const struct account *account, const char *door); /* it borrows both */
/* Slow by design, but for the one that was last right. */
bool logins_password_fits(struct logins *logins, const struct account *account, const char *password);

struct attempt {
    const char *name, *host;
    bool is_right;
    const struct cancel *cancel;
};
/* Whether it gets in. After wrong passwords it first waits its turn, right or not. It fails with EACCES; or with
 * EAGAIN, which tells nothing of the password, if too many are waiting. */
bool logins_admit(struct logins *logins, struct attempt attempt, struct error *err);
uint64_t logins_count_failures(const struct logins *logins);
