/* A node's place among others that share a store. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cluster_options {
    const char *store;    /* an absolute path or s3://BUCKET/PREFIX; NULL for no cluster */
    const char *node;     /* NULL for the host's name */
    double lease_seconds; /* 0 for the default, as the next */
    int64_t cache_bytes;
    bool may_build;
    bool is_daemon;
};

struct cluster_facts {
    bool reaches_store, is_builder;
    int64_t epoch, cached_bytes;
};
