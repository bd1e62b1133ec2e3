#include "engine/source/formats.h"

#include "base/log.h"
#include "base/text.h"
#include "engine/source/reader.h"
#include "meta/document.h"

#include <unistd.h>

const char *format_to_text(struct arena *arena, const struct file_format *format) {
    json_t *json = json_pack("[ss]", format->reader ? format->reader->name : "", format->options ? format->options : "");
    EACH (column, format->columns)
        json_array_append_new(json, json_pack("[ss]", column->name, column->type));
    struct buf text = {.arena = arena};
    json_append(&text, json, JSON_COMPACT);
    json_decref(json);
    return buf_text(&text);
}

static const char *text_at(const json_t *array, size_t i) {
    return json_string_value(json_array_get(array, i));
}

struct file_format *format_from_text(struct arena *arena, const char *text) {
    json_t *json = json_in_arena(arena, json_loads(text, 0, NULL));
    struct file_format *format = NEW(arena, struct file_format);
    format->reader = reader_named(text_at(json, 0));
    format->options = text_at(json, 1);
    for (size_t i = 2; i < json_array_size(json); i++)
        PUSH(arena, format->columns, (struct column){text_at(json_array_get(json, i), 0), text_at(json_array_get(json, i), 1)});
    return format;
}

/* Probes the files in `unknown` that the first one's reader takes, and removes them from the list. */
static bool probe_some(struct db_call call, const struct table_def *def, source_files *unknown, struct map *texts) {
    const struct reader *chosen = NULL;
    source_files taken = {0}, left = {0};
    EACH (file, *unknown) {
        const struct reader *reader = reader_for_file((*file)->listed->name, call.err);
        if (!reader)
            return false;
        if (access((*file)->listed->path, R_OK) != 0)
            return fail_errno(call.err, "cannot read %s", (*file)->listed->name);
        chosen = chosen ? chosen : reader;
        if (reader == chosen)
            PUSH(call.arena, taken, *file);
        else
            PUSH(call.arena, left, *file);
    }
    struct file_format *formats = NEW_ARRAY(call.arena, struct file_format, taken.len);
    if (!chosen || !chosen->probe(call, def, taken, formats) || !files_unchanged(taken, call.err))
        return false;
    for (size_t i = 0; i < taken.len; i++) {
        formats[i].reader = chosen;
        map_put(texts, taken.at[i]->version, format_to_text(call.arena, &formats[i]));
    }
    *unknown = left;
    return true;
}

bool formats_learn(struct db_call call, struct memo_topic project, const struct table_def *def,
                   struct source_file *files, size_t count) {
    struct arena *lasting = call.arena;
    call.arena = arena_new();
    project.topic = arena_printf(call.arena, MEMO_FORMATS "%s", def->key);
    struct map recalled = {.arena = call.arena}, texts = {.arena = call.arena}, shared = {.arena = call.arena};
    struct error unsaved; /* the catalog only saves time here */
    memo_load(project, &recalled, &unsaved);
    source_files unknown = {0};
    for (size_t i = 0; i < count; i++) {
        const char *text = map_get(&recalled, files[i].version);
        if (text)
            map_put(&texts, files[i].version, text);
        else
            PUSH(call.arena, unknown, &files[i]);
    }
    bool ok = true, changed = unknown.len || recalled.len != count;
    while (ok && unknown.len)
        ok = probe_some(call, def, &unknown, &texts);
    if (ok && changed && !memo_replace(project, &recalled, &texts, &unsaved))
        log_error(LOG_INFO, &unsaved);
    for (size_t i = 0; ok && i < count; i++) {
        const char *text = map_get(&texts, files[i].version);
        if (!map_get(&shared, text))
            map_put(&shared, text, format_from_text(lasting, text));
        files[i].format = map_get(&shared, text);
    }
    arena_free(call.arena);
    return ok;
}
