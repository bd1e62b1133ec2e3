/* What the two doors share. It does not change once they have started. */
#pragma once

#include "fs/tree/content.h"
#include "server/door/clients.h"
#include "server/door/logins.h"

#include <gnutls/gnutls.h>

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define LOGIN_SECONDS 30.0       /* to log in, or to send the head of a request */
#define MESSAGE_SECONDS 60.0     /* to send the rest of what is begun, or to take some of a reply */
enum { SPARE_CONNECTIONS = 64 }; /* past the limit, to be refused in words */

struct doorway {
    const struct tree *tree;
    struct clients *clients;
    struct logins *logins;
    const char *certificate, *key;                /* in PEM; NULL without TLS */
    gnutls_certificate_credentials_t credentials; /* the same, or NULL */
    bool allows_plain_text;                       /* from other machines too */
    size_t most_connections;                      /* for each door */
    double idle_seconds;
};
