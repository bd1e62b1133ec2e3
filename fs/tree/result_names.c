#include "fs/tree/result_names.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>

const char *output_suffix(size_t output) {
    static const char *const others[] = {
        [OUTPUT_PLAN] = "plan.json", [OUTPUT_ERROR] = "error", [OUTPUT_FLAME] = "flame.svg"};
    return output < ANSWER_FORMAT_COUNT ? answer_format_suffix(output) : others[output];
}

const char *output_stem(struct arena *arena, const char *name, size_t *output) {
    size_t length = strlen(name), longest = 0;
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        size_t suffix = strlen(output_suffix(i)) + 1;
        if (suffix > longest && suffix < length && name[length - suffix] == '.' && text_ends(name, output_suffix(i))) {
            longest = suffix;
            *output = i;
        }
    }
    return longest ? arena_slice(arena, name, length - longest) : NULL;
}

const char *output_name(struct arena *arena, const char *stem, size_t output) {
    return arena_printf(arena, "%s.%s", stem, output_suffix(output));
}

static bool is_reserved(const char *stem) {
    static const char *const reserved[] = {"result", "project", "model", "indexes", "acl", "history"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (text_equal(stem, reserved[i]))
            return true;
    return text_ends(stem, ".plan") || text_ends(stem, ".excel") || stem[0] == '.';
}

const char *results_stem(struct arena *arena, const char *sql_name) {
    const char *stem =
        text_ends(sql_name, ".sql") ? arena_slice(arena, sql_name, strlen(sql_name) - strlen(".sql")) : "";
    if (!*stem || is_reserved(stem))
        return NULL;
    return text_equal(stem, "query") ? "result" : stem;
}

const char *sql_name_for(struct arena *arena, const char *stem) {
    if (text_equal(stem, "result"))
        return "query.sql";
    return text_equal(stem, "query") || is_reserved(stem) ? NULL : arena_printf(arena, "%s.sql", stem);
}

bool values_read(struct arena *arena, const char *written, parameter_list *values) {
    strings pairs = text_split(arena, written, ",");
    EACH (pair, pairs) {
        const char *equals = strchr(*pair, '=');
        const char *name = equals ? percent_decode(arena, arena_slice(arena, *pair, (size_t)(equals - *pair))) : NULL,
                   *value = name ? percent_decode(arena, equals + 1) : NULL;
        if (!value || !*name)
            return false;
        PUSH(arena, *values, (struct parameter){.name = name, .value = text_equal(equals + 1, "NULL") ? NULL : value});
    }
    return pairs.len;
}

void describe_hidden_results(const char *folder, const char *shown_folder, const char *sql_name, struct buf *out) {
    struct arena *arena = arena_new();
    const char *stem = results_stem(arena, sql_name);
    for (size_t output = 0; stem && output < OUTPUT_COUNT; output++) {
        const char *name = output_name(arena, stem, output);
        struct stat status;
        if (lstat(path_join(arena, folder, name), &status) == 0)
            buf_printf(out, "%s: this real file hides a result of %s; rename one of them\n",
                       path_join(arena, shown_folder, name), sql_name);
    }
    arena_free(arena);
}

/* Results are named after their queries, so every file of their kinds is ignored, and the sources excepted. */
const char *ignore_list(struct arena *arena, strings sources) {
    struct buf list = {.arena = arena};
    buf_add(&list, "# Results, as the mount shows them\n");
    for (size_t output = 0; output < OUTPUT_COUNT; output++)
        if (!strchr(output_suffix(output), '.') && !text_equal(output_suffix(output), "md"))
            buf_printf(&list, "*.%s\n", output_suffix(output));
    buf_add(&list, "*.flame.svg\n/ctl\n/*/ctl\n/*/cube/\n/*/status/\n# Definitions and "
                   "sources\n!project.json\n!acl.json\n!model.json\n!indexes.json\n");
    EACH (pattern, sources)
        buf_printf(&list, "!%s\n", *pattern);
    return list.bytes;
}
