/* The result cache that several daemons share. Whatever goes wrong with it costs a miss and nothing more. */
#pragma once

#include "engine/query/outcome.h"

struct redis;
/* redis://[USER@]HOST[:PORT][/DATABASE] or unix:PATH. The password is in CUBOIDFS_REDIS_PASSWORD, or in the file that
 * CUBOIDFS_REDIS_PASSWORD_FILE names. This does not connect. */
struct redis *redis_new(const char *url, struct error *err);
void redis_free(struct redis *redis); /* accepts NULL */

/* Fills a new outcome. */
bool redis_fetch(struct redis *redis, const char *key, struct outcome *outcome);
void redis_store(struct redis *redis, const char *key, const struct outcome *outcome);
