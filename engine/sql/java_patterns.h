/* Date patterns as Java and Spark write them, such as 'EEE M/d/yyyy h:mm a', turned into strftime's. */
#pragma once

#include "engine/duck/db.h"

/* The SQL functions that the dialect's macros call. */
bool java_patterns_register(struct db_call call);
bool java_pattern_was_misread(const char *pattern); /* by release 0.1 */
