#include "engine/intake/intake.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/intake/compactor.h"
#include "engine/intake/landing.h"
#include "engine/intake/ledger.h"
#include "engine/intake/messages.h"
#include "engine/remote/kafka.h"
#include "engine/source/intake_state.h"

#include <inttypes.h>
#include <sys/random.h>
#include <xxhash.h>

#define POLL_SECONDS 0.05
#define LANDING_SECONDS 0.4 /* between two */
#define ASKING_SECONDS 1.0  /* likewise, for new partitions */
#define REPORT_SECONDS 1.0
#define PATIENCE_SECONDS 30.0 /* without a message, on the way to the end */
enum { MOST_WAITING_BYTES = 32 << 20, INSTANCE_MEMORY = 256 << 20, COLUMNS_BITS = 24, ORIGIN_BITS = 60 };

struct partition {
    struct landed_file next; /* from what has landed up to what has come */
    bool is_placed;          /* it has offsets to go on from */
    bool is_fetched, has_waiting, is_at_the_end;
    int64_t end, goal;               /* the broker's; what it was at the start */
    int64_t reached_at_ms, as_of_ms; /* when it was last at the end; the same, as of the last landing */
};

struct intake {
    struct intake_order order;
    struct db_call call;
    const char *folder;
    int claim;
    columns typed;
    uint64_t columns_digest;
    struct ledger *ledger;
    struct kafka *kafka;
    VEC(struct partition) partitions;
    int32_t count;          /* of partitions that the broker has named */
    bool starts_at_the_end; /* until the first of them are placed */

    struct arena *waiting_arena;
    messages waiting;
    struct error trouble;
    double landed_at, asked_at, reported_at, heard_at;
};

static struct partition *partition_of(struct intake *intake, int32_t number) {
    while (intake->partitions.len <= (size_t)number)
        PUSH(intake->call.arena, intake->partitions,
             (struct partition){
                 .next = {.topic = intake->order.table->topic, .partition = (int32_t)intake->partitions.len}});
    return &intake->partitions.at[number];
}

static void begin_run(const struct intake *intake, struct partition *partition, int64_t offset) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0)
        random = (uint64_t)clock_unix_ms();
    partition->next.origin = (random << COLUMNS_BITS | intake->columns_digest) & ((UINT64_C(1) << ORIGIN_BITS) - 1);
    partition->next.offsets = (struct extent){offset, offset};
    partition->is_placed = true;
}

static void resume(struct intake *intake) {
    enum { MOST_PARTITIONS = 100000 };
    struct arena *arena = arena_new();
    struct landed_folder landed = landed_sort(arena, landed_list(arena, intake->folder));
    struct intake_state last = intake_state_read(arena, intake->folder);
    EACH (file, landed.counted) {
        if (!text_equal(file->topic, intake->order.table->topic) || file->partition >= MOST_PARTITIONS)
            continue;
        struct partition *partition = partition_of(intake, file->partition);
        begin_run(intake, partition, partition->end = file->offsets.end);
        partition->next.generation = file->generation;
        if ((file->origin & ((1 << COLUMNS_BITS) - 1)) == intake->columns_digest)
            partition->next.origin = file->origin;
    }
    intake->starts_at_the_end = !intake->partitions.len && !ledger_has_a_beginning(intake->ledger) &&
                                kafka_starts_at_the_end(intake->order.table->kafka);
    EACH (each, last.partitions)
        if (each->partition >= 0 && (size_t)each->partition < intake->partitions.len)
            intake->partitions.at[each->partition].as_of_ms = intake->partitions.at[each->partition].reached_at_ms =
                each->as_of_ms;
    arena_free(arena);
}

static void report(struct intake *intake) {
    struct arena *arena = arena_new();
    struct intake_state state = {.problem = intake->trouble.code ? intake->trouble.message : NULL};
    EACH (each, intake->partitions) {
        struct ledger_counts counts =
            intake->ledger ? ledger_counts(intake->ledger, each->next.partition) : (struct ledger_counts){0};
        int64_t landed = each->has_waiting ? each->next.offsets.start : each->next.offsets.end;
        if (each->is_fetched)
            each->end = MAX(each->end, kafka_last_known_end(intake->kafka, each->next.partition));
        PUSH(arena, state.partitions,
             (struct partition_state){.partition = each->next.partition,
                                      .landed = landed,
                                      .end = MAX(each->end, each->next.offsets.end),
                                      .set_aside = counts.set_aside,
                                      .lost = counts.lost,
                                      .restarts = counts.restarts,
                                      .as_of_ms = each->as_of_ms});
    }
    intake_state_write(intake->folder, state);
    intake->reported_at = clock_seconds();
    arena_free(arena);
}

static struct ledger_place place_in(const struct partition *partition, int64_t offset) {
    return (struct ledger_place){partition->next.topic, partition->next.partition, partition->next.generation, offset};
}

static bool write_waiting(struct intake *intake) {
    struct db_call call = intake->call;
    call.arena = intake->waiting_arena;
    if (!messages_convert(call, intake->order.table, intake->typed, intake->waiting))
        return false;
    EACH (message, intake->waiting)
        if (message->misfit)
            ledger_set_aside(intake->ledger, place_in(partition_of(intake, message->partition), message->offset),
                             message->misfit, message->bytes);
    if (!ledger_sync(intake->ledger, call.err))
        return false;
    EACH (each, intake->partitions) {
        if (!each->has_waiting)
            continue;
        const char *rows = arena_printf(call.arena,
                                        "SELECT * EXCLUDE (" PARTITION_COLUMN ") FROM " ROWS_TABLE
                                        " WHERE " PARTITION_COLUMN " = %" PRId32,
                                        each->next.partition);
        if (!landing_write(call, intake->folder, rows, &each->next))
            return false;
        each->next.offsets.start = each->next.offsets.end;
        each->has_waiting = false;
    }
    return file_sync(intake->folder, call.err);
}

static bool land(struct intake *intake) {
    struct stat claim;
    intake->landed_at = intake->waiting.len ? clock_seconds() : intake->landed_at;
    if (fstat(intake->claim, &claim) != 0 || !claim.st_nlink)
        return fail(intake->call.err, ESTALE, "%s was deleted", intake->order.table->path);
    if (intake->waiting.len && !write_waiting(intake))
        return false;
    arena_free(intake->waiting_arena);
    intake->waiting_arena = arena_new();
    intake->waiting = (messages){0};
    EACH (each, intake->partitions)
        each->as_of_ms = each->reached_at_ms;
    report(intake);
    return true;
}

static void take_event(void *context, struct kafka_event event) {
    struct intake *intake = context;
    if (event.kind == KAFKA_TROUBLE)
        error_set(&intake->trouble, EIO, "partition %" PRId32 ": %s", event.partition, event.value.text);
    struct partition *partition = event.partition >= 0 ? partition_of(intake, event.partition) : NULL;
    if (!partition || !partition->is_fetched)
        return;
    partition->is_at_the_end = event.kind == KAFKA_AT_THE_END;
    if (event.kind == KAFKA_OUT_OF_RANGE) {
        partition->is_fetched = false;
        intake->asked_at = 0;
    } else if (event.kind == KAFKA_AT_THE_END) { /* the last offsets may be transactions' markers */
        partition->next.offsets.end = MAX(partition->next.offsets.end, event.offset);
        partition->reached_at_ms = clock_unix_ms();
    } else if (event.kind == KAFKA_MESSAGE && event.offset >= partition->next.offsets.end) {
        if (event.value.text)
            event.value.text = arena_copy(intake->waiting_arena, event.value.text, event.value.length);
        PUSH(intake->waiting_arena, intake->waiting,
             (struct message){.partition = event.partition, .offset = event.offset, .bytes = event.value});
        partition->next.offsets.end = event.offset + 1;
        partition->has_waiting = true;
    }
}

/* Holds what has landed against what the broker has. */
static void place(struct intake *intake, struct partition *partition, int64_t first, int64_t end) {
    const struct table_def *table = intake->order.table;
    if (intake->starts_at_the_end && !partition->is_placed)
        ledger_note_beginning(intake->ledger, place_in(partition, end));
    struct ledger_counts noted = ledger_counts(intake->ledger, partition->next.partition);
    if (!partition->is_placed && noted.beginning)
        begin_run(intake, partition, noted.beginning);
    int64_t next = partition->next.offsets.end;
    if (!partition->is_placed || noted.generation > partition->next.generation) { /* nothing of it has landed yet */
        partition->next.generation = MAX(partition->next.generation, noted.generation);
        begin_run(intake, partition, first);
    } else if (next < first) {
        log_line(LOG_WARNING,
                 "%s: offsets %" PRId64 " to %" PRId64 " of partition %" PRId32 " were gone before they were read",
                 table->key, next, first - 1, partition->next.partition);
        ledger_note_loss(intake->ledger, place_in(partition, next), "the broker no longer has these offsets",
                         first - next);
        partition->next.offsets.end = first;
    } else if (next > end) {
        log_line(LOG_WARNING,
                 "%s: the offsets of partition %" PRId32 " have started again; it is read from its beginning",
                 table->key, partition->next.partition);
        partition->next.generation++;
        begin_run(intake, partition, first);
        ledger_note_loss(intake->ledger, place_in(partition, first), "the partition's offsets have started again", 0);
    }
    partition->end = end;
    partition->goal = partition->goal ? MIN(partition->goal, end) : end;
}

/* A broker that cannot be reached is only trouble. */
static bool ask_broker(struct intake *intake) {
    struct error trouble = {0};
    int64_t asked_at_ms = clock_unix_ms(), first, end;
    bool is_reached = kafka_count_partitions(intake->kafka, &intake->count, &trouble);
    for (int32_t i = 0; is_reached && i < intake->count && !cancel_fired(intake->order.stop); i++) {
        struct partition *partition = partition_of(intake, i);
        if (partition->is_fetched || !kafka_offsets(intake->kafka, i, &first, &end, &trouble))
            continue;
        if (partition->has_waiting && !land(intake))
            return false;
        place(intake, partition, first, end);
        partition->is_fetched = kafka_fetch_from(intake->kafka, i, partition->next.offsets.end, &trouble);
    }
    intake->starts_at_the_end &= trouble.code != 0;
    EACH (each, intake->partitions)
        if (!trouble.code && (each->is_at_the_end || each->next.partition >= intake->count))
            each->reached_at_ms = MAX(each->reached_at_ms, asked_at_ms);
    if (trouble.code && !intake->trouble.code && !intake->order.only_to_the_end)
        log_line(LOG_WARNING, "%s: %s", intake->order.table->key, trouble.message);
    intake->trouble = trouble;
    intake->asked_at = clock_seconds();
    return ledger_sync(intake->ledger, intake->call.err);
}

static bool has_reached_the_goal(const struct intake *intake) {
    for (int32_t i = 0; i < intake->count; i++)
        if (!intake->partitions.at[i].is_fetched ||
            (!intake->partitions.at[i].is_at_the_end &&
             intake->partitions.at[i].next.offsets.end < intake->partitions.at[i].goal))
            return false;
    return true;
}

static bool take_in(struct intake *intake) {
    struct error *err = intake->call.err;
    intake->heard_at = clock_seconds();
    while (cancel_allows(intake->order.stop, err)) {
        if (clock_seconds() > intake->asked_at + ASKING_SECONDS && !ask_broker(intake))
            return false;
        if (intake->order.only_to_the_end && intake->trouble.code) {
            *err = intake->trouble;
            return false;
        }
        if (kafka_poll(intake->kafka, POLL_SECONDS, take_event, intake))
            intake->heard_at = clock_seconds();
        double now = clock_seconds();
        if (intake->order.only_to_the_end && has_reached_the_goal(intake))
            return land(intake);
        if (intake->order.only_to_the_end && now > intake->heard_at + PATIENCE_SECONDS)
            return fail(err, ETIMEDOUT, "Kafka has sent nothing for %g seconds", PATIENCE_SECONDS);
        bool is_due = intake->waiting.len ? now > intake->landed_at + LANDING_SECONDS
                                          : now > intake->reported_at + REPORT_SECONDS;
        if ((is_due || arena_size(intake->waiting_arena) > MOST_WAITING_BYTES) && !land(intake))
            return false;
    }
    return false;
}

static bool find_columns(struct intake *intake) {
    struct arena *arena = intake->call.arena;
    const char *all = intake->order.def->settings.time_zone;
    EACH (wanted, intake->order.table->column_types) {
        columns spelled;
        if (!db_describe(intake->call, CONCAT(arena, "SELECT CAST(NULL AS ", wanted->text, ")"), &spelled))
            return false;
        PUSH(arena, intake->typed, (struct column){wanted->name, spelled.at[0].type});
        all = CONCAT(arena, all, "\n", wanted->name, "\n", spelled.at[0].type);
    }
    intake->columns_digest = XXH3_64bits(all, strlen(all)) & ((1 << COLUMNS_BITS) - 1);
    return true;
}

static bool claim_folder(struct intake *intake) {
    struct arena *arena = intake->call.arena;
    const char *path = path_join(arena, project_folder(intake->order.project), intake->order.table->path),
               *mountpoint = project_workspace(intake->order.project)->options.mountpoint;
    /* A daemon that writes into its own mount hangs. */
    if (!path_resolve(arena, path, mountpoint, NULL, intake->call.err) && intake->call.err->code != ENOENT)
        return false;
    intake->folder = path;
    return (intake->claim = landing_claim(arena, path, intake->call.err)) >= 0;
}

bool intake_run(struct intake_order order, struct error *err) {
    struct intake intake = {.order = order, .call = {.arena = arena_new(), .cancel = order.stop, .err = err}};
    struct db_options limits = {.memory = INSTANCE_MEMORY, .threads = 1, .time_zone = order.def->settings.time_zone};
    struct compactor *compactor = NULL;
    intake.waiting_arena = arena_new();
    bool is_claimed = claim_folder(&intake),
         ok = is_claimed && (intake.call.db = db_open(limits, err)) && find_columns(&intake) &&
              (intake.ledger = ledger_open(intake.call.arena, intake.folder, order.table->topic, err));
    if (ok)
        resume(&intake);
    ok = ok && (intake.kafka = kafka_open(order.table->kafka, order.table->topic, err)) &&
         (compactor = compactor_start(intake.folder, limits, err)) && take_in(&intake);
    if (!ok && is_claimed && err->code != ECANCELED) {
        intake.trouble = *err;
        report(&intake);
    }
    compactor_stop(compactor, ok);
    kafka_close(intake.kafka);
    db_close(intake.call.db);
    arena_free(intake.waiting_arena);
    arena_free(intake.call.arena);
    return ok;
}
