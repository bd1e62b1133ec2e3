/* The tables that a database's URL stands for, as init takes it. */
#pragma once

#include "base/error.h"

#include <jansson.h>

struct database_tables {
    const char *type;
    json_t *connection; /* as project.json has it; the arena owns it */
    strings tables;     /* with their schemas */
};

/* postgresql://USER@HOST/DATABASE, or trino://USER@HOST:PORT/CATALOG/SCHEMA; either may end in #TABLE,TABLE. */
bool database_tables_find(struct arena *arena, const char *url, struct database_tables *found, struct error *err);
