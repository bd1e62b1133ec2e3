/* Targets for all that a PostgreSQL client sends. */
#pragma once

#include "base/arena.h"

void fuzz_messages(struct arena *arena, const char *bytes, size_t size); /* the first byte is its type */
void fuzz_values(struct arena *arena, const char *bytes, size_t size);
void fuzz_commands(struct arena *arena, const char *text, size_t size);
