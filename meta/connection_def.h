/* The "connections" of project.json: where remote tables are. They hold no secret. */
#pragma once

#include "base/document.h"

#define S3_SCHEME "s3://"

enum connection_type { CONNECTION_S3, CONNECTION_POSTGRES, CONNECTION_TRINO, CONNECTION_KAFKA };

/* A key that is not given is NULL. */
struct connection_def {
    const char *name;
    enum connection_type type;
    const char *endpoint, *region, *profile; /* of S3 */
    const char *url;                         /* of a database */
    const char *user, *password_env;         /* of Trino; the second also of Kafka */
    const char *brokers;                     /* of Kafka, with a comma between each two */
    strings options;                         /* librdkafka's: a name, then its value */
    bool pushdown;
};
typedef VEC(struct connection_def) connection_defs;

connection_defs connection_defs_read(struct place connections);
bool url_has_password(struct arena *arena, const char *url);
