/* Amazon S3 and its look-alikes. Objects are named by URLs, s3://BUCKET/KEY, with the key as it is and not encoded.
 * Passing faults are retried. Every error names the URL. */
#pragma once

#include "base/rows.h"
#include "engine/remote/http.h"
#include "meta/connection_def.h"

struct s3_object {
    const char *url;
    const char *version; /* differs whenever its content may */
    const char *etag;    /* with its quotes; NULL if no listing told it */
    int64_t size;        /* likewise -1 */
};
typedef VEC(struct s3_object) s3_objects;

struct s3_listing {
    const char *prefix; /* a URL */
    const char *after;  /* a URL, or NULL */
    bool is_shallow;    /* nothing that lies in a folder below */
    bool first_only;
};
/* Appends the objects. Markers of folders are left out. */
bool s3_list(struct remote_call call, const struct connection_def *connection, struct s3_listing listing,
             s3_objects *objects);
/* Writes the object from byte `start` on, to the same place in a file. All of it comes from one version. Fails with
 * ESTALE if the object is gone, or is not the one described. */
bool s3_read(struct remote_call call, const struct connection_def *connection, struct s3_object object, int64_t start,
             int fd);

/* One request on a whole object. */
struct s3_order {
    const char *method, *url;
    struct cell body;      /* of a PUT */
    const char *condition; /* a header, or NULL */
    bool is_tried_once;    /* then a failure may be of a write that took place */
};
/* Fails with ENOENT if there is no such object, and with ESTALE if the condition does not hold. */
bool s3_send(struct remote_call call, const struct connection_def *connection, struct s3_order order,
             struct http_reply *reply);
