/* The options of a node that shares a store. */
#include "cli/command.h"

#include "base/number.h"
#include "base/text.h"

#include <stdlib.h>

#define SHORTEST_LEASE 0.5
#define LONGEST_LEASE 3600.0
enum { LONGEST_NODE_NAME = 253 };

bool cluster_takes_option(const char *option) {
    return text_starts(option, "store=") || text_starts(option, "node=") || text_starts(option, "lease_seconds=") ||
           text_starts(option, "cache=");
}

int cluster_read_option(struct invocation *invocation, const char *option) {
    struct cluster_options *options = &invocation->options.cluster;
    const char *value = strchr(option, '=') + 1;
    char *end;
    size_t bytes;
    if (text_starts(option, "store=")) {
        bool is_in_a_bucket = text_starts(value, "s3://") && !strchr("/", value[strlen("s3://")]);
        if (!*value || (!is_in_a_bucket && strstr(value, "://")))
            return report_usage("store takes a folder or s3://BUCKET/PREFIX, not \"%s\"", value);
        options->store = is_in_a_bucket ? value : absolute_path(invocation->arena, value);
    } else if (text_starts(option, "node=")) {
        if (!*value || strlen(value) > LONGEST_NODE_NAME || value[utf8_valid_length(value, strlen(value))])
            return report_usage("node takes a name of up to %d bytes", LONGEST_NODE_NAME);
        options->node = value;
    } else if (text_starts(option, "cache=")) {
        if (!size_parse(value, &bytes) || !bytes || bytes > INT64_MAX)
            return report_usage("cache takes a size such as 10G, not \"%s\"", value);
        options->cache_bytes = (int64_t)bytes;
    } else {
        options->lease_seconds = strtod(value, &end);
        if (*end || !(options->lease_seconds >= SHORTEST_LEASE && options->lease_seconds <= LONGEST_LEASE))
            return report_usage("lease_seconds takes a number from %g to %g, not \"%s\"", SHORTEST_LEASE, LONGEST_LEASE,
                                value);
    }
    return STATUS_DONE;
}

int cluster_settle_options(struct invocation *invocation, bool builds) {
    struct cluster_options *options = &invocation->options.cluster;
    if (!options->store && (invocation->elects || options->node || options->lease_seconds || options->cache_bytes))
        return report_usage("elect, node, lease_seconds and cache need store=");
    if (invocation->follower && (invocation->elects || (options->store && invocation->options.follows)))
        return report_usage("follower goes with neither elect, nor with both a folder and store=");
    options->may_build = builds && !invocation->follower;
    return STATUS_DONE;
}
