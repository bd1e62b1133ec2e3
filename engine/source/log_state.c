/* A log's state in the store: a line of JSON, and then its sample. It only saves time, so any failure is ignored. */
#include "engine/source/log.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/source/format_text.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { STATE_VERSION = 1, LARGEST_STATE = 1 << 30 };
enum { START, END, HEAD, RECENT, MOST_RECENT, MILESTONES }; /* in the list of places */
#define STATE "[ooIIIbssOs]"

const char *log_state_path(struct arena *arena, struct log_look look, const struct log *log) {
    const struct table_def *def = look.table->def;
    return path_join(arena, look.folder,
                     digest_of(arena, arena_printf(arena, "%d %d %s %s %s", STATE_VERSION, def->project_format,
                                                   log->reader->name, log->identity, def->reading)));
}

static void add_place(json_t *list, struct log_place place) {
    json_array_append_new(list,
                          json_pack("[III]", (json_int_t)place.offset, (json_int_t)place.lines, (json_int_t)place.crc));
}

static struct log_place place_at(json_t *list, size_t i) {
    json_int_t offset = 0, lines = 0, crc = 0;
    json_unpack(json_array_get(list, i), "[III]", &offset, &lines, &crc);
    return (struct log_place){offset, lines, (uint32_t)crc};
}

void log_save(struct log_look look, struct log *log) {
    struct arena *arena = arena_new();
    struct buf text = {.arena = arena};
    json_t *places = json_array(), *lines = json_array();
    struct log_place own[] = {log->start, log->end, log->head, log->recent[0], log->recent[1]};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        add_place(places, own[i]);
    EACH (milestone, log->milestones)
        add_place(places, *milestone);
    EACH (line, log->sampled.lines)
        json_array_append_new(lines, json_integer((json_int_t)*line));
    const struct buf *sample = &log->sampled.bytes;
    json_t *state = json_pack(STATE, places, lines, (json_int_t)log->first_row_crc, (json_int_t)log->size,
                              (json_int_t)log->mtime_ns, log->sampled.is_irregular, log->format.format->text,
                              log->format.meaning, log->format.tidying ? log->format.tidying : json_null(),
                              text_digest(arena, sample->bytes, sample->len));
    json_append(&text, json_in_arena(arena, state), JSON_COMPACT);
    buf_byte(&text, '\n');
    buf_append(&text, sample->bytes, sample->len);
    /* A query may be waiting, so it is not synced; the digest tells if it was cut off. */
    const char *path = log_state_path(arena, look, log), *draft = arena_printf(arena, "%s.%d", path, gettid());
    int fd = folder_make(look.folder, 0700, &(struct error){0})
                 ? open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                 : -1;
    if (fd >= 0) {
        unlink(path);
        if (!fd_write(fd, text.bytes, text.len) || rename(draft, path) != 0)
            unlink(draft);
        close(fd);
    }
    log->saved_offset = log->end.offset;
    arena_free(arena);
}

static void take_places(struct log *log, json_t *places) {
    log->start = place_at(places, START);
    log->end = place_at(places, END);
    log->head = place_at(places, HEAD);
    log->recent[0] = place_at(places, RECENT);
    log->recent[1] = place_at(places, MOST_RECENT);
    log->saved_offset = log->end.offset;
    log->milestones.at = heap_alloc((json_array_size(places) + 1) * sizeof log->end);
    for (size_t i = MILESTONES; i < json_array_size(places); i++)
        log->milestones.at[log->milestones.len++] = place_at(places, i);
}

static bool take_state(struct arena *arena, struct log *log, const struct buf *text) {
    const char *sample = memchr(text->bytes, '\n', text->len), *format, *meaning, *digest;
    json_t *state =
               sample ? json_in_arena(arena, json_loadb(text->bytes, (size_t)(sample - text->bytes), 0, NULL)) : NULL,
           *places, *lines, *tidying;
    json_int_t first_row_crc, size, mtime_ns;
    int is_irregular;
    if (!state || json_unpack(state, STATE, &places, &lines, &first_row_crc, &size, &mtime_ns, &is_irregular, &format,
                              &meaning, &tidying, &digest) != 0)
        return false;
    json_in_arena(arena, tidying);
    size_t sample_size = text->len - (size_t)(++sample - text->bytes);
    if (!text_equal(digest, text_digest(arena, sample, sample_size)))
        return false;
    take_places(log, places);
    log->first_row_crc = (uint32_t)first_row_crc;
    log->size = size;
    log->mtime_ns = mtime_ns;
    buf_append(&log->sampled.bytes, sample, sample_size);
    for (size_t i = 0; i < json_array_size(lines); i++)
        PUSH(log->arena, log->sampled.lines, (size_t)json_integer_value(json_array_get(lines, i)));
    log->sampled.is_irregular = is_irregular;
    struct arena *own = log->format_arena = arena_new();
    log->format =
        (struct log_format){.format = format_from_text(own, format),
                            .tidying = json_is_null(tidying) ? NULL : json_in_arena(own, json_incref(tidying)),
                            .meaning = arena_text(own, meaning)};
    return true;
}

bool log_recall(struct log_look look, struct log *log) {
    struct arena *arena = arena_new();
    struct buf text = {.arena = arena};
    bool ok = file_read(log_state_path(arena, look, log), LARGEST_STATE, &text, &(struct error){0}) && text.len &&
              take_state(arena, log, &text);
    arena_free(arena);
    return ok;
}
