/* SCRAM-SHA-256 (RFC 5802 and 7677), as PostgreSQL stores and speaks it. Texts that it gives live in the arena. */
#pragma once

#include "base/error.h"

enum { SCRAM_KEY_SIZE = 32, SCRAM_ITERATIONS = 4096 };

struct scram_key {
    unsigned char bytes[SCRAM_KEY_SIZE];
};

/* It can check a password, but cannot stand in for one. */
struct scram_verifier {
    unsigned iterations;
    const char *salt; /* in base64 */
    struct scram_key stored, server;
};

struct scram_verifier scram_new(struct arena *arena, const char *password);
const char *scram_spell(struct arena *arena, const struct scram_verifier *verifier);
bool scram_read(struct arena *arena, const char *text, struct scram_verifier *verifier);
/* One that no password fits, and that is the same for the same secret and name: a stranger's login looks like any. */
struct scram_verifier scram_decoy(struct arena *arena, struct scram_key secret, const char *name);

bool scram_fits(const struct scram_verifier *verifier, const char *password);
/* `exchange` is the AuthMessage, and the proof is in base64, as is the signature. */
bool scram_proof_fits(const struct scram_verifier *verifier, const char *exchange, const char *proof);
const char *scram_signature(struct arena *arena, const struct scram_verifier *verifier, const char *exchange);

struct scram_key scram_random(void);
struct scram_key scram_sign(struct scram_key key, const char *text);
bool scram_keys_equal(struct scram_key a, struct scram_key b); /* in constant time */
const char *base64_of(struct arena *arena, const void *bytes, size_t size);
