/* What a browser shows in place of a password, once it has logged in. They are kept in memory only. Any thread may
 * call these. */
#pragma once

#include "server/door/logins.h"

enum { TICKET_IDLE_SECONDS = 12 * 3600 };

struct tickets *tickets_new(void); /* the caller frees it */
const char *ticket_issue(struct tickets *tickets, struct arena *arena, const struct account *account);
/* The account as it is now. False if the ticket has lapsed, or the account is gone or has another password. */
bool ticket_find(struct tickets *tickets, struct logins *logins, struct arena *arena, const char *text,
                 struct account *account);
void ticket_revoke(struct tickets *tickets, const char *text);
