/* Credentials, region and endpoint, found where AWS's own tools find them. No metadata service is ever asked. */
#pragma once

#include "engine/remote/http.h"
#include "meta/connection_def.h"

struct aws_settings {
    const char *key_id, *secret, *token; /* NULL for anonymous requests; the last, unless they are temporary */
    const char *region;
    const char *endpoint; /* NULL for AWS itself */
};

/* The files are read each time, since temporary credentials are replaced there. */
bool aws_settings_find(struct remote_call call, const struct connection_def *connection, struct aws_settings *settings);
