/* HTTP requests to other servers. Any thread may send one, and connections are kept for the next. */
#pragma once

#include "base/cancel.h"

/* One piece of work with a remote source: where its results live, what stops it, and where its error goes. */
struct remote_call {
    struct arena *arena;
    const struct cancel *cancel; /* may be NULL */
    struct error *err;
};

struct http_reply {
    long status;                      /* 0 if none came */
    const char *etag, *content_range; /* these three headers may be NULL */
    const char *bucket_region;
    int64_t content_length; /* or -1 */
    struct buf body;
};

struct http_request {
    const char *method; /* NULL for GET, or for POST with a body */
    const char *url, *body;
    size_t body_size; /* 0 if it is text */
    strings headers;
    const char *user, *password; /* for Basic authentication, or for signing */
    const char *signing;         /* libcurl's name for an AWS signature, or NULL */
    /* If given, it takes a successful reply's body as that arrives. It fills in the call's error to stop. */
    bool (*take)(void *context, const struct http_reply *reply, const char *bytes, size_t size);
    void *context;
};

/* True for a whole reply of any status. Fails with ECONNRESET if the network or the server broke off or fell silent.
 * Redirections are not followed. */
bool http_send(struct remote_call call, const struct http_request *request, struct http_reply *reply);

/* All zeroes before the first attempt, and again after one that made progress. */
struct backoff {
    int failures;
    double first_failure;
};
/* After http_send() has given `sent`: whether to send again, which it waits for. If not, ECONNRESET becomes EIO. */
bool http_should_retry(struct remote_call call, struct backoff *backoff, bool sent, const struct http_reply *reply);
bool http_send_patiently(struct remote_call call, const struct http_request *request, struct http_reply *reply);

const char *url_escape(struct arena *arena, const char *text, bool keeps_slashes); /* all but unreserved characters */
