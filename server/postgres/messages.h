/* What clients send, from its bytes. These touch nothing else, and accept any. A message borrows its bytes. */
#pragma once

#include "base/postgres.h"

enum { PROTOCOL_3 = 3 << 16, REQUEST_CANCEL = 80877102, REQUEST_TLS = 80877103, REQUEST_GSS = 80877104 };

struct startup {
    uint32_t code;               /* a request, or a version of the protocol */
    uint32_t process_id, secret; /* to cancel */
    const char *user, *database; /* or NULL */
    postgres_settings settings;  /* those within `options` too */
    strings extensions;          /* of the protocol, which it asks for */
};
bool startup_read(struct arena *arena, struct cell body, struct startup *startup);

typedef VEC(bool) formats; /* true for binary. None stands for text, and one for all */
static inline bool is_binary_at(formats list, size_t i) {
    return list.len && list.at[list.len > 1 ? i : 0];
}

struct message {
    char type;
    const char *sql;                /* Query, Parse */
    const char *statement, *portal; /* Describe and Close have one of the two */
    VEC(uint32_t) parameter_oids;   /* Parse */
    VEC(struct cell) values;        /* Bind, as are the next */
    formats value_formats, result_formats;
    size_t most_rows; /* Execute; 0 for all */
};
bool message_read(struct arena *arena, char type, struct cell body, struct message *message);

/* SASLInitialResponse, with SCRAM's first message. */
struct scram_first {
    const char *mechanism;
    const char *header, *bare; /* the two parts of it */
    const char *nonce;
};
bool scram_first_read(struct arena *arena, struct cell body, struct scram_first *first);

struct scram_final {
    const char *without_proof;
    const char *binding, *nonce, *proof;
};
bool scram_final_read(struct arena *arena, struct cell body, struct scram_final *final);
