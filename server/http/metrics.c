/* GET /metrics, in Prometheus's text format. No label names a project or a user. */
#include "server/http/exchange.h"

#include "base/clock.h"
#include "base/file.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static void introduce(struct buf *out, const char *name, const char *type, const char *help) {
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static const char *labels_of(struct arena *arena, const struct query_count *kind) {
    return arena_printf(arena, "door=\"%s\",route=\"%s\"", kind->door, kind->route);
}

static void write_queries(struct arena *arena, struct buf *out, struct query_counts counts) {
    static const double bounds[QUERY_SECONDS_BUCKETS] = QUERY_SECONDS_BOUNDS;
    const struct query_count *end = counts.kinds + counts.len;
    introduce(out, "cuboidfs_queries_total", "counter",
              "Queries, by their door and route; a failure's route is error.");
    for (const struct query_count *kind = counts.kinds; kind < end; kind++)
        buf_printf(out, "cuboidfs_queries_total{%s} %" PRIu64 "\n", labels_of(arena, kind), kind->count);
    introduce(out, "cuboidfs_cached_queries_total", "counter", "Those of them that the result cache answered.");
    for (const struct query_count *kind = counts.kinds; kind < end; kind++)
        buf_printf(out, "cuboidfs_cached_queries_total{%s} %" PRIu64 "\n", labels_of(arena, kind), kind->cached);
    introduce(out, "cuboidfs_query_seconds", "histogram", "The time to answer a query, without sending its rows.");
    for (const struct query_count *kind = counts.kinds; kind < end; kind++) {
        const char *labels = labels_of(arena, kind);
        for (size_t i = 0; i < QUERY_SECONDS_BUCKETS; i++)
            buf_printf(out, "cuboidfs_query_seconds_bucket{%s,le=\"%g\"} %" PRIu64 "\n", labels, bounds[i],
                       kind->within[i]);
        buf_printf(out, "cuboidfs_query_seconds_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", labels, kind->count);
        buf_printf(out, "cuboidfs_query_seconds_sum{%s} %.6f\ncuboidfs_query_seconds_count{%s} %" PRIu64 "\n", labels,
                   kind->seconds, labels, kind->count);
    }
}

static void write_gauge(struct buf *out, const char *name, const char *help, double value) {
    introduce(out, name, "gauge", help);
    buf_printf(out, "%s %.15g\n", name, value);
}

/* streams.csv has them by table. */
static void write_streams(struct buf *out, stream_facts_list streams) {
    struct stream_facts all = {.as_of_ms = clock_unix_ms()};
    int64_t now = all.as_of_ms, failing = 0;
    EACH (each, streams) {
        all.as_of_ms = each->as_of_ms ? MIN(all.as_of_ms, each->as_of_ms) : all.as_of_ms;
        all.lag_messages += each->lag_messages;
        all.unbuilt_rows += each->unbuilt_rows;
        all.set_aside += each->set_aside;
        all.lost += each->lost;
        failing += each->problem != NULL;
    }
    write_gauge(out, "cuboidfs_stream_lag_seconds", "Since the stream that is furthest behind was last wholly read.",
                (double)(now - all.as_of_ms) / 1000);
    write_gauge(out, "cuboidfs_stream_lag_messages", "Messages that Kafka has, and that have not landed.",
                (double)all.lag_messages);
    write_gauge(out, "cuboidfs_stream_unbuilt_rows", "Rows of streams that no cuboid has yet.",
                (double)all.unbuilt_rows);
    write_gauge(out, "cuboidfs_stream_set_aside_messages", "Messages that did not fit their tables.",
                (double)all.set_aside);
    write_gauge(out, "cuboidfs_stream_lost_offsets", "Offsets that Kafka dropped unread.", (double)all.lost);
    write_gauge(out, "cuboidfs_streams_failing", "Streams that cannot be read.", (double)failing);
}

static void write_cluster(struct buf *out, struct engine *engine) {
    struct cluster_facts facts;
    if (!engine_cluster_facts(engine, &facts))
        return;
    write_gauge(out, "cuboidfs_store_reachable", "1 if this node has reached the store within a lease's time.",
                facts.reaches_store);
    write_gauge(out, "cuboidfs_builder", "1 if this node is the builder.", facts.is_builder);
    write_gauge(out, "cuboidfs_epoch", "How many leases there have been.", (double)facts.epoch);
    write_gauge(out, "cuboidfs_cached_cuboid_bytes", "This node's copies of cuboids.", (double)facts.cached_bytes);
}

static void write_memory(struct arena *arena, struct buf *out) {
    struct buf pages = {.arena = arena};
    if (!file_read("/proc/self/statm", (size_t)getpagesize(), &pages, &(struct error){0}))
        return;
    introduce(out, "process_resident_memory_bytes", "gauge", "The memory that the process holds.");
    buf_printf(out, "process_resident_memory_bytes %" PRId64 "\n",
               cell_integer(strchr(buf_text(&pages), ' ')) * getpagesize());
}

void handle_metrics(struct exchange *exchange) {
    const struct doorway *doorway = exchange->doorway;
    struct buf *out = &exchange->reply.text;
    reply_text(exchange, "text/plain; version=0.0.4; charset=utf-8", "");
    introduce(out, "cuboidfs_build_info", "gauge", "The program's version.");
    buf_add(out, "cuboidfs_build_info{version=\"" VERSION "\"} 1\n");
    write_queries(exchange->arena, out, engine_query_counts(doorway->tree->engine));
    introduce(out, "cuboidfs_connections", "gauge", "Open connections.");
    for (enum door door = 0; door < DOOR_COUNT; door++)
        buf_printf(out, "cuboidfs_connections{door=\"%s\"} %zu\n", door_names[door],
                   clients_count(doorway->clients, door));
    introduce(out, "cuboidfs_failed_logins_total", "counter", "Wrong passwords and unknown users.");
    buf_printf(out, "cuboidfs_failed_logins_total %" PRIu64 "\n", logins_count_failures(doorway->logins));
    write_streams(out, engine_stream_facts(doorway->tree->engine, exchange->arena));
    write_cluster(out, exchange->doorway->tree->engine);
    write_memory(exchange->arena, out);
}
