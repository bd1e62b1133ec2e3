#include "engine/query/recorder.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "meta/exchange.h"

#include <string.h>

#define FLUSH_SECONDS 2.0
#define SHARE_SECONDS 10.0
enum { MOST_UNSAVED = 1000 };

struct waiting {
    struct query_record record; /* but for its steps, which are slow to spell */
    double seconds[TIMING_COUNT];
};

struct recorder {
    struct catalog *catalog;
    const char *follows;
    atomic_bool unshared;
    pthread_t thread;
    pthread_mutex_t writing;     /* keeps batches in order, and guards the next two; taken first */
    struct arena *unsaved_arena; /* NULL unless the last write failed */
    query_records unsaved;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t stopped;
    bool running;
    struct arena *arena;
    VEC(struct waiting) queue;
    struct query_counts counts;
};

static void count_query(struct query_counts *counts, const char *door, const struct answer *answer) {
    static const double bounds[QUERY_SECONDS_BUCKETS] = QUERY_SECONDS_BOUNDS;
    const char *route = answer->outcome->failure ? "error" : route_name(answer->outcome->plan.route);
    struct query_count *own = counts->kinds;
    while (own < counts->kinds + counts->len && !(text_equal(own->door, door) && text_equal(own->route, route)))
        own++;
    if (!door || !route || own == counts->kinds + MOST_KINDS_OF_QUERY)
        return;
    if (own == counts->kinds + counts->len)
        counts->kinds[counts->len++] = (struct query_count){.door = door, .route = route};
    own->count++;
    own->cached += answer->is_cached;
    own->seconds += answer->total_seconds;
    for (size_t i = 0; i < QUERY_SECONDS_BUCKETS; i++)
        own->within[i] += answer->total_seconds <= bounds[i];
}

struct query_counts recorder_counts(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    struct query_counts counts = recorder->counts;
    pthread_mutex_unlock(&recorder->lock);
    return counts;
}

void recorder_add(struct recorder *recorder, struct query_record asked, size_t sql_size, const struct answer *answer) {
    const struct outcome *outcome = answer->outcome;
    pthread_mutex_lock(&recorder->lock);
    struct arena *arena = recorder->arena;
    struct waiting waiting = {.record = {
                                  .project = asked.project,
                                  .model = arena_text(arena, asked.model),
                                  .at = clock_unix_ms(),
                                  .user = asked.user,
                                  .account = arena_text(arena, asked.account),
                                  .door = asked.door,
                                  .rows = (int64_t)outcome->result.header.rows,
                                  .microseconds = (int64_t)(answer->total_seconds * 1e6),
                                  .sql = arena_slice(arena, asked.sql, MIN(sql_size, HISTORY_SQL_LIMIT)),
                                  .route = route_name(outcome->plan.route),
                                  .error = outcome->failure ? arena_text(arena, outcome->failure->message) : NULL,
                                  .indexes = outcome->failure ? "" : text_join(arena, outcome->plan.indexes, "\n"),
                                  .scanned = summary_scanned_text(arena, &outcome->plan),
                              }};
    memcpy(waiting.seconds, answer->seconds, sizeof waiting.seconds);
    PUSH(arena, recorder->queue, waiting);
    count_query(&recorder->counts, asked.door, answer);
    pthread_mutex_unlock(&recorder->lock);
}

static struct query_record spelled(struct arena *arena, const struct waiting *waiting) {
    struct query_record record = waiting->record;
    struct buf steps = {.arena = arena};
    for (size_t i = 0; i < TIMING_COUNT; i++)
        buf_printf(&steps, "%s%s=%.3f", i ? " " : "", timing_names[i], waiting->seconds[i] * 1000);
    record.steps = steps.bytes;
    record.sql = arena_slice(arena, record.sql, utf8_valid_length(record.sql, strlen(record.sql)));
    return record;
}

static struct query_record copy_of(struct arena *arena, struct query_record record) {
    const char **texts[] = {&record.model,   &record.sql,   &record.route,   &record.error,
                            &record.indexes, &record.steps, &record.scanned, &record.account};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_text(arena, *texts[i]);
    return record;
}

/* Keeps the latest of them for the next try, or none. */
static void keep_unsaved(struct recorder *recorder, query_records records) {
    struct arena *arena = records.len ? arena_new() : NULL;
    query_records kept = {0};
    for (size_t i = records.len - MIN(records.len, MOST_UNSAVED); i < records.len; i++)
        PUSH(arena, kept, copy_of(arena, records.at[i]));
    arena_free(recorder->unsaved_arena);
    recorder->unsaved_arena = arena;
    recorder->unsaved = kept;
}

bool recorder_history(struct recorder *recorder, const char *project, struct arena *arena, query_records *into,
                      struct error *err) {
    recorder_flush(recorder);
    if (!usage_history(recorder->catalog, project, arena, into, err))
        return false;
    pthread_mutex_lock(&recorder->writing);
    EACH (record, recorder->unsaved)
        if (text_equal(record->project, project))
            PUSH(arena, *into, copy_of(arena, *record));
    pthread_mutex_unlock(&recorder->writing);
    return true;
}

void recorder_flush(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->writing);
    pthread_mutex_lock(&recorder->lock);
    struct arena *arena = recorder->arena;
    __typeof__(recorder->queue) queue = recorder->queue;
    recorder->arena = arena_new();
    memset(&recorder->queue, 0, sizeof recorder->queue);
    pthread_mutex_unlock(&recorder->lock);
    query_records records = {0};
    EACH (record, recorder->unsaved)
        PUSH(arena, records, *record);
    EACH (waiting, queue)
        PUSH(arena, records, spelled(arena, waiting));
    struct error err;
    bool failed = records.len && !usage_add(recorder->catalog, records, &err);
    if (failed && !recorder->unsaved.len)
        log_line(LOG_WARNING, "the history cannot be saved, so its last %d queries wait in memory: %s", MOST_UNSAVED,
                 err.message);
    keep_unsaved(recorder, failed ? records : (query_records){0});
    if (records.len && !failed)
        recorder->unshared = true;
    arena_free(arena);
    pthread_mutex_unlock(&recorder->writing);
}

static void *serve(void *context) {
    struct recorder *recorder = context;
    double shared_at = 0;
    for (bool running = true; running;) {
        pthread_mutex_lock(&recorder->lock);
        if (recorder->running)
            clock_wait(&recorder->stopped, &recorder->lock, FLUSH_SECONDS);
        running = recorder->running;
        pthread_mutex_unlock(&recorder->lock);
        recorder_flush(recorder);
        if (recorder->follows && (!running || clock_seconds() > shared_at + SHARE_SECONDS) &&
            atomic_exchange(&recorder->unshared, false)) {
            struct error err;
            if (!exchange_share_history(recorder->catalog, recorder->follows, &err))
                log_error(LOG_INFO, &err);
            shared_at = clock_seconds();
        }
    }
    return NULL;
}

struct recorder *recorder_start(struct catalog *catalog, const char *follows) {
    struct recorder *recorder = heap_alloc(sizeof *recorder);
    *recorder = (struct recorder){.catalog = catalog,
                                  .follows = follows,
                                  .writing = PTHREAD_MUTEX_INITIALIZER,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stopped = PTHREAD_COND_INITIALIZER,
                                  .running = true,
                                  .arena = arena_new()};
    if (pthread_create(&recorder->thread, NULL, serve, recorder) != 0)
        recorder->running = false;
    return recorder;
}

void recorder_stop(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    bool running = recorder->running;
    recorder->running = false;
    pthread_cond_signal(&recorder->stopped);
    pthread_mutex_unlock(&recorder->lock);
    if (running)
        pthread_join(recorder->thread, NULL);
    recorder_flush(recorder);
    arena_free(recorder->unsaved_arena);
    arena_free(recorder->arena);
    free(recorder);
}
