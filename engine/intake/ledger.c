#include "engine/intake/ledger.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/source/landed.h"

#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_PARTITIONS = 1 << 20 };

struct partition {
    struct ledger_counts counts;
    int64_t next; /* the first offset of that generation which it has no line for */
};

struct ledger {
    struct arena *arena;
    const char *path;
    VEC(struct partition) partitions;
    struct buf unwritten;
    bool has_a_beginning;
};

static struct partition *partition_at(struct ledger *ledger, struct ledger_place place) {
    while (ledger->partitions.len <= (size_t)place.partition)
        PUSH(ledger->arena, ledger->partitions, (struct partition){0});
    return &ledger->partitions.at[place.partition];
}

static void begin_at(struct ledger *ledger, struct ledger_place place) {
    partition_at(ledger, place)->counts.beginning = place.offset;
    ledger->has_a_beginning = true;
}

/* False if it has that place already. A restart of the offsets counts as a loss of none. */
static bool enter(struct ledger *ledger, struct ledger_place place, bool is_loss, int64_t offsets) {
    struct partition *own = partition_at(ledger, place);
    if (place.generation < own->counts.generation ||
        (place.generation == own->counts.generation && place.offset + offsets <= own->next))
        return false;
    int64_t known = place.generation == own->counts.generation ? MAX(own->next - place.offset, 0) : 0;
    *(is_loss ? &own->counts.lost : &own->counts.set_aside) += offsets - known;
    own->counts.restarts += is_loss && !offsets;
    own->counts.generation = place.generation;
    own->next = place.offset + offsets;
    return true;
}

static void take_line(struct ledger *ledger, const char *topic, const char *line, size_t length) {
    json_t *json = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
    json_int_t offset, lost = -1;
    struct ledger_place place;
    if (json &&
        json_unpack(json, "{sssisisIs?I}", "topic", &place.topic, "partition", &place.partition, "generation",
                    &place.generation, "offset", &offset, "lost", &lost) == 0 &&
        text_equal(place.topic, topic) && place.partition >= 0 && place.partition < MOST_PARTITIONS) {
        place.offset = offset;
        if (json_object_get(json, "begins"))
            begin_at(ledger, place);
        else
            enter(ledger, place, lost >= 0, lost >= 0 ? lost : 1);
    }
    json_decref(json);
}

static void free_lines(void *ledger) {
    buf_free(&((struct ledger *)ledger)->unwritten);
}

struct ledger *ledger_open(struct arena *arena, const char *folder, const char *topic, struct error *err) {
    struct ledger *ledger = NEW(arena, struct ledger);
    *ledger = (struct ledger){.arena = arena, .path = path_join(arena, folder, SET_ASIDE_FILE)};
    arena_defer(arena, free_lines, ledger);
    FILE *file = fopen(ledger->path, "re");
    if (!file)
        return errno == ENOENT || fail_errno(err, "cannot read %s", ledger->path) ? ledger : NULL;
    char *line = NULL;
    size_t room = 0;
    off_t whole = 0;
    ssize_t length;
    for (; (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n'; whole += length)
        take_line(ledger, topic, line, (size_t)length);
    free(line);
    fclose(file);
    bool is_torn = length > 0;
    return !is_torn || truncate(ledger->path, whole) == 0 || fail_errno(err, "cannot write %s", ledger->path) ? ledger
                                                                                                              : NULL;
}

static void add_line(struct ledger *ledger, struct ledger_place place, const char *reason, const char *key,
                     json_t *value) {
    struct arena *arena = arena_new();
    json_t *line =
        json_pack("{sssisisIsssoso}", "topic", place.topic, "partition", place.partition, "generation",
                  place.generation, "offset", (json_int_t)place.offset, "at", clock_format(arena, clock_unix_ms()),
                  "reason", json_stringn(reason, utf8_valid_length(reason, strlen(reason))), key, value);
    json_append(&ledger->unwritten, json_in_arena(arena, line), JSON_COMPACT);
    buf_byte(&ledger->unwritten, '\n');
    arena_free(arena);
}

void ledger_set_aside(struct ledger *ledger, struct ledger_place place, const char *reason, struct cell message) {
    if (!enter(ledger, place, false, 1))
        return;
    json_t *text = message.text ? json_stringn(message.text, message.length) : json_null();
    gnutls_datum_t bytes = {(unsigned char *)message.text, (unsigned)message.length}, encoded = {0};
    if (!text)
        gnutls_base64_encode2(&bytes, &encoded);
    add_line(ledger, place, reason, text ? "message" : "base64",
             text ? text : json_stringn(encoded.data ? (char *)encoded.data : "", encoded.size));
    gnutls_free(encoded.data);
}

void ledger_note_loss(struct ledger *ledger, struct ledger_place place, const char *reason, int64_t offsets) {
    if (enter(ledger, place, true, offsets))
        add_line(ledger, place, reason, "lost", json_integer(offsets));
}

void ledger_note_beginning(struct ledger *ledger, struct ledger_place place) {
    begin_at(ledger, place);
    add_line(ledger, place, "auto.offset.reset passes over what came before", "begins", json_true());
}

bool ledger_has_a_beginning(const struct ledger *ledger) {
    return ledger->has_a_beginning;
}

bool ledger_sync(struct ledger *ledger, struct error *err) {
    if (!ledger->unwritten.len)
        return true;
    int fd = open(ledger->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
    bool ok = (fd >= 0 && fd_write(fd, ledger->unwritten.bytes, ledger->unwritten.len) && fsync(fd) == 0) ||
              fail_errno(err, "cannot write %s", ledger->path);
    if (fd >= 0)
        close(fd);
    buf_free(&ledger->unwritten);
    return ok;
}

struct ledger_counts ledger_counts(const struct ledger *ledger, int32_t partition) {
    return (size_t)partition < ledger->partitions.len ? ledger->partitions.at[partition].counts
                                                      : (struct ledger_counts){0};
}
