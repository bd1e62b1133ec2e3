#include "engine/source/intake_state.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define STATE_FILE ".intake.json"
#define PARTITION "{sisIsIsIsIsIsI}"

/* It is written twice a second, and only informs, so it is not synced. */
void intake_state_write(const char *folder, struct intake_state state) {
    struct arena *arena = arena_new();
    struct buf text = {.arena = arena};
    json_t *partitions = json_array();
    EACH (each, state.partitions)
        json_array_append_new(partitions,
                              json_pack(PARTITION, "partition", each->partition, "landed", (json_int_t)each->landed,
                                        "end", (json_int_t)each->end, "set_aside", (json_int_t)each->set_aside, "lost",
                                        (json_int_t)each->lost, "restarts", (json_int_t)each->restarts, "as_of_ms",
                                        (json_int_t)each->as_of_ms));
    json_t *problem =
        state.problem ? json_stringn(state.problem, utf8_valid_length(state.problem, strlen(state.problem))) : NULL;
    json_append(&text, json_in_arena(arena, json_pack("{soso*}", "partitions", partitions, "problem", problem)),
                JSON_COMPACT);
    const char *path = path_join(arena, folder, STATE_FILE), *draft = arena_printf(arena, "%s.%d", path, gettid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
    if (fd >= 0 && (!fd_write(fd, text.bytes, text.len) || rename(draft, path) != 0))
        unlink(draft);
    if (fd >= 0)
        close(fd);
    arena_free(arena);
}

struct intake_state intake_state_read(struct arena *arena, const char *folder) {
    struct buf text = {.arena = arena};
    struct intake_state state = {0};
    if (!folder || !file_read(path_join(arena, folder, STATE_FILE), DEFINITION_SIZE_LIMIT, &text, &(struct error){0}))
        return state;
    json_t *json = json_in_arena(arena, json_loadb(buf_text(&text), text.len, 0, NULL)),
           *partitions = json_object_get(json, "partitions");
    state.problem = json_string_value(json_object_get(json, "problem"));
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        json_int_t landed, end, set_aside, lost, restarts, as_of_ms;
        int partition;
        if (json_unpack(json_array_get(partitions, i), PARTITION, "partition", &partition, "landed", &landed, "end",
                        &end, "set_aside", &set_aside, "lost", &lost, "restarts", &restarts, "as_of_ms",
                        &as_of_ms) == 0)
            PUSH(arena, state.partitions,
                 (struct partition_state){partition, landed, end, set_aside, lost, restarts, as_of_ms});
    }
    return state;
}

int64_t intake_state_as_of(struct intake_state state) {
    int64_t earliest = state.partitions.len ? INT64_MAX : 0;
    EACH (each, state.partitions)
        earliest = MIN(earliest, each->as_of_ms);
    return earliest;
}
