/* Interrupts a DuckDB connection soon after its cancel fires. One thread serves the process, while there is work. */
#pragma once

#include "base/cancel.h"

#include <duckdb.h>

struct watched {
    duckdb_connection connection;
    const struct cancel *cancel;
    struct watched *next;
};

void watchdog_add(struct watched *watched); /* borrowed until it is removed */
void watchdog_remove(struct watched *watched);
