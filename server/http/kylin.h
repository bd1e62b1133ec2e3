/* What Kylin's calls share. Private to this folder. */
#pragma once

#include "server/http/exchange.h"

/* One of the types that Kylin's clients know. */
struct kylin_type {
    const char *name;
    int code; /* in java.sql.Types */
    int precision, scale;
    bool has_zone; /* its values are sent without that, in the project's time */
};
struct kylin_type kylin_type_for(const char *duckdb_type);

bool kylin_wants_envelope(const struct exchange *exchange); /* {"code": "000", "data": ..., "msg": ""} */
