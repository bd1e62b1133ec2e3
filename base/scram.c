#include "base/scram.h"

#include "base/text.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>
#include <stringprep.h>

#define PREFIX "SCRAM-SHA-256$"
enum { SALT_SIZE = 16, MOST_ITERATIONS = 1000000 };

static gnutls_datum_t datum_of(const void *bytes, size_t size) {
    return (gnutls_datum_t){.data = (unsigned char *)bytes, .size = (unsigned)size};
}

const char *base64_of(struct arena *arena, const void *bytes, size_t size) {
    gnutls_datum_t raw = datum_of(bytes, size), encoded;
    if (gnutls_base64_encode2(&raw, &encoded) != 0)
        abort();
    const char *text = arena_slice(arena, (const char *)encoded.data, encoded.size);
    gnutls_free(encoded.data);
    return text;
}

/* The caller frees its data, which is NULL if the text is no base64. */
static gnutls_datum_t decode(const char *text) {
    gnutls_datum_t encoded = datum_of(text, strlen(text)), raw;
    return gnutls_base64_decode2(&encoded, &raw) == 0 ? raw : (gnutls_datum_t){0};
}

static bool read_key(const char *text, struct scram_key *key) {
    gnutls_datum_t raw = decode(text);
    bool fits = raw.data && raw.size == SCRAM_KEY_SIZE;
    if (fits)
        memcpy(key->bytes, raw.data, SCRAM_KEY_SIZE);
    gnutls_free(raw.data);
    return fits;
}

struct scram_key scram_random(void) {
    struct scram_key key;
    if (gnutls_rnd(GNUTLS_RND_KEY, key.bytes, sizeof key.bytes) != 0)
        abort();
    return key;
}

struct scram_key scram_sign(struct scram_key key, const char *text) {
    struct scram_key signature;
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, key.bytes, sizeof key.bytes, text, strlen(text), signature.bytes) != 0)
        abort();
    return signature;
}

static struct scram_key hash_of(struct scram_key key) {
    struct scram_key hash;
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, key.bytes, sizeof key.bytes, hash.bytes) != 0)
        abort();
    return hash;
}

bool scram_keys_equal(struct scram_key a, struct scram_key b) {
    return gnutls_memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

/* As libpq does, it takes a password that SASLprep refuses as it is. */
static struct scram_verifier derive(const char *password, const char *salt, unsigned iterations) {
    char *prepared = NULL;
    bool is_text = utf8_valid_length(password, strlen(password)) == strlen(password);
    if (is_text && stringprep_profile(password, &prepared, "SASLprep", STRINGPREP_NO_UNASSIGNED) == STRINGPREP_OK &&
        *prepared)
        password = prepared;
    gnutls_datum_t key = datum_of(password, strlen(password)), raw_salt = decode(salt);
    struct scram_key salted;
    if (gnutls_pbkdf2(GNUTLS_MAC_SHA256, &key, &raw_salt, iterations, salted.bytes, sizeof salted.bytes) != 0)
        abort();
    gnutls_free(raw_salt.data);
    free(prepared);
    return (struct scram_verifier){.iterations = iterations,
                                   .salt = salt,
                                   .stored = hash_of(scram_sign(salted, "Client Key")),
                                   .server = scram_sign(salted, "Server Key")};
}

struct scram_verifier scram_new(struct arena *arena, const char *password) {
    struct scram_key salt = scram_random();
    return derive(password, base64_of(arena, salt.bytes, SALT_SIZE), SCRAM_ITERATIONS);
}

struct scram_verifier scram_decoy(struct arena *arena, struct scram_key secret, const char *name) {
    struct scram_key salt = scram_sign(secret, name);
    return (struct scram_verifier){.iterations = SCRAM_ITERATIONS,
                                   .salt = base64_of(arena, salt.bytes, SALT_SIZE),
                                   .stored = scram_random(),
                                   .server = scram_random()};
}

const char *scram_spell(struct arena *arena, const struct scram_verifier *verifier) {
    return arena_printf(arena, PREFIX "%u:%s$%s:%s", verifier->iterations, verifier->salt,
                        base64_of(arena, verifier->stored.bytes, SCRAM_KEY_SIZE),
                        base64_of(arena, verifier->server.bytes, SCRAM_KEY_SIZE));
}

bool scram_read(struct arena *arena, const char *text, struct scram_verifier *verifier) {
    enum { ITERATIONS, SALT, STORED, SERVER, PARTS };
    strings parts = text_starts(text, PREFIX) ? text_split(arena, text + strlen(PREFIX), ":$") : (strings){0};
    if (parts.len != PARTS)
        return false;
    unsigned long iterations = strtoul(parts.at[ITERATIONS], NULL, 10);
    gnutls_datum_t salt = decode(parts.at[SALT]);
    gnutls_free(salt.data);
    *verifier = (struct scram_verifier){.iterations = (unsigned)iterations, .salt = parts.at[SALT]};
    return iterations && iterations <= MOST_ITERATIONS && salt.size && read_key(parts.at[STORED], &verifier->stored) &&
           read_key(parts.at[SERVER], &verifier->server);
}

bool scram_fits(const struct scram_verifier *verifier, const char *password) {
    return scram_keys_equal(derive(password, verifier->salt, verifier->iterations).stored, verifier->stored);
}

bool scram_proof_fits(const struct scram_verifier *verifier, const char *exchange, const char *proof) {
    struct scram_key key, signature = scram_sign(verifier->stored, exchange);
    if (!read_key(proof, &key))
        return false;
    for (size_t i = 0; i < SCRAM_KEY_SIZE; i++)
        key.bytes[i] ^= signature.bytes[i];
    return scram_keys_equal(hash_of(key), verifier->stored);
}

const char *scram_signature(struct arena *arena, const struct scram_verifier *verifier, const char *exchange) {
    struct scram_key signature = scram_sign(verifier->server, exchange);
    return base64_of(arena, signature.bytes, sizeof signature.bytes);
}
