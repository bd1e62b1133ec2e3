/* libFuzzer's entry for all that we parse ourselves. FUZZ_TARGET chooses one; tests/fuzz/seeds has a file for each. */
#include "base/file.h"
#include "base/text.h"
#include "engine/build/command.h"
#include "engine/exec/native/program.h"
#include "engine/measure/sketch.h"
#include "engine/query/cube_path.h"
#include "engine/source/csv_layout.h"
#include "engine/source/shapes.h"
#include "engine/sql/java_patterns.h"
#include "meta/acl_def.h"

#include "tests/fuzz/protocol.h"
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void fuzz_dialect(struct arena *arena, const char *text, size_t size) {
    struct tokens tokens = tokenize(arena, text);
    hints_read(arena, &tokens);
    struct translation translation = dialect_translate(arena, &tokens, size % 2);
    for (size_t offset = 0, length = strlen(translation.text); offset < length; offset += 7)
        assert(translation_original_offset(&translation, offset) <= size);
}

static void fuzz_constants(struct arena *arena, const char *text, size_t size) {
    struct tokens tokens = tokenize(arena, text);
    struct query_template query_template = query_template_of(arena, &tokens);
    for (size_t i = 0; i < query_template.literals.len; i++) {
        const char *value = query_template_literal(arena, &query_template, i);
        int128 rank;
        char spelled[NUMBER_TEXT_SIZE];
        period_started_by(value);
        rank_read(DOMAIN_TIME, (struct cell){value, strlen(value)}, &rank);
        if (rank_read(DOMAIN_NUMBER, (struct cell){value, strlen(value)}, &rank)) {
            int128 again;
            assert(rank_read(DOMAIN_NUMBER, (struct cell){spelled, number_format(spelled, rank, RANK_SCALE)}, &again) &&
                   again == rank);
        }
    }
}

static void fuzz_definitions(struct arena *arena, const char *text, size_t size) {
    struct error err = {0};
    assert(project_def_parse(arena, "project.json", text, size, &err) || err.code);
    model_def_parse(arena, "model.json", text, size, &err);
    indexes_def_parse(arena, "indexes.json", text, size, &err);
    acl_def_parse(arena, text, size, NULL, &err);
}

static void fuzz_cube(struct arena *arena, const char *text, size_t size) {
    strings dimensions = text_split(arena, "day shop.city a%2Cb", " "), parts = text_split(arena, text, "/");
    EACH (part, parts)
        assert(!(cube_is_filter(arena, dimensions, *part) && cube_is_grouping(arena, dimensions, *part)));
}

/* Whatever jansson takes, the cursor does. */
static void fuzz_json(struct arena *arena, const char *text, size_t size) {
    struct json_cursor cursor = {.at = text, .end = text + size};
    struct probe probe = {.call = {.arena = arena, .err = &(struct error){0}},
                          .def = &(struct table_def){.project_format = 1 + (int)(size % 2)},
                          .file = &(struct source_file){.part = &(struct part){.name = "t"}}};
    struct sniffer sniffer = sniffer_new(&probe);
    struct shapes shapes = {.sniffer = &sniffer, .value.arena = arena, .key.arena = arena, .unescaped.arena = arena};
    enum value_kind kind = json_cursor_value(&cursor, &(struct cell){0});
    if (kind == VALUE_OBJECT)
        shape_see_object(&shapes, shape_new(&shapes, NULL), &cursor);
    else
        json_cursor_skip(&cursor, kind);
    assert(json_cursor_ended(&cursor) || cursor.depth > JSON_DEPTH_LIMIT || strlen(text) < size ||
           !json_in_arena(arena, json_loadb(text, size, 0, NULL)));
}

static void fuzz_ctl(struct arena *arena, const char *text, size_t size) {
    struct command command;
    struct error err;
    struct model model = {.name = "m", .def = &(struct model_def){.segments = {.column = "t", .every = PERIOD_MONTH}}};
    if (command_parse(arena, text, &command, &err) && command_fits(&command, &model, &err))
        command_names_segment(&command, "2024-01/x");
}

/* Past the checksum, which would stop nearly every input. The text is also made into a state and damaged. */
static void fuzz_sketches(struct arena *arena, const char *text, size_t size) {
    for (const struct sketch_kind *const *each = sketch_kinds; *each; each++) {
        const struct sketch_kind *kind = *each;
        void *made = sketch_new(kind), *read = sketch_new(kind);
        struct buf encoded = {.arena = arena};
        for (size_t i = 0; i < size; i++)
            kind->add(made, &(struct sample){.integer = (int64_t)text[i] * text[size - 1 - i] * 70001,
                                             .x = text[i],
                                             .y = (double)i,
                                             .bytes = text + i,
                                             .length = size - i});
        kind->encode(made, &encoded);
        if (size > 1 && encoded.len)
            ((unsigned char *)encoded.bytes)[(unsigned char)text[0] % encoded.len] ^= (unsigned char)text[1];
        double value;
        if (kind->absorb(read, size % 2 ? &(struct cursor){.at = text, .left = size}
                                        : &(struct cursor){.at = buf_text(&encoded), .left = encoded.len}))
            for (const struct sketch_reading *reading = kind->readings; reading->name; reading++)
                reading->read(read, 0.5, &value);
        sketch_free(kind, made);
        sketch_free(kind, read);
    }
}

static void fuzz_csv(struct arena *arena, const char *text, size_t size) {
    int fd = memfd_create("csv", 0);
    struct error err;
    struct table_def def = {.csv = {.skip = -1, .header = -1, .footer = (int64_t)(size % 3) - 1},
                            .project_format = 1 + (int)(size % 2)};
    assert(pwrite(fd, text, size, 0) == (ssize_t)size);
    struct csv_records records = {
        .file = gzdopen(fd, "rb"), .name = "t.csv", .err = &err, .arena = arena, .text.arena = arena};
    struct probe probe = {.call = {.arena = arena, .err = &err},
                          .def = &def,
                          .file = &(struct source_file){.part = &(struct part){.name = "t.csv"}},
                          .format = &(struct file_format){0}};
    struct csv_layout layout = {.options = &def.csv, .sniffer = sniffer_new(&probe)};
    if (csv_find_layout(&records, &layout) && layout.sniffer.columns.len)
        csv_learn_values(&records, &layout);
    gzclose(records.file);
}

/* A value, and after a bar, a pattern. */
static void fuzz_spellings(struct arena *arena, const char *text, size_t size) {
    const char *value = arena_slice(arena, text, strcspn(text, "|")),
               *pattern = strchr(text, '|') ? strchr(text, '|') + 1 : NULL;
    struct buf plain = {.arena = arena};
    for (unsigned spelling = 1; spelling < ANY_SPELLING; spelling <<= 1) {
        struct spelling_rules rules = {
            .flags = (unsigned)size % 8, .date_format = pattern, .timestamp_format = pattern};
        buf_truncate(&plain, 0);
        assert(!respell((enum spelling)spelling, value, &rules, &plain) == !plain.len);
        number_range_add(&(struct number_range){0}, buf_text(&plain), plain.len);
    }
    java_pattern_was_misread(text);
}

/* The only commit of a Delta table. The seeds add the folder itself as its file. */
static void fuzz_delta(struct arena *arena, const char *text, size_t size) {
    char root[] = "/tmp/cuboidfs-fuzz-XXXXXX";
    struct error err = {0};
    struct lake_snapshot snapshot = {0};
    void *memory = NULL;
    assert(mkdtemp(root) && folder_make(CONCAT(arena, root, "/_delta_log"), 0700, &err));
    FILE *commit = fopen(CONCAT(arena, root, "/_delta_log/00000000000000000000.json"), "we");
    assert(commit && fwrite(text, 1, size, commit) == size && fclose(commit) == 0);
    assert(delta_format.read((struct remote_call){.arena = arena, .err = &err},
                             &(struct lake_folder){.root = root, .name = "t", .own_folder = root}, NULL, &memory,
                             &snapshot) ||
           err.code);
    delta_format.forget(memory);
    folder_remove(root);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const struct {
        const char *name;
        void (*run)(struct arena *, const char *, size_t);
    } targets[] = {{"dialect", fuzz_dialect},
                   {"constants", fuzz_constants},
                   {"definitions", fuzz_definitions},
                   {"cube", fuzz_cube},
                   {"ctl", fuzz_ctl},
                   {"json", fuzz_json},
                   {"sketches", fuzz_sketches},
                   {"csv", fuzz_csv},
                   {"spellings", fuzz_spellings},
                   {"delta", fuzz_delta},
                   {"messages", fuzz_messages},
                   {"values", fuzz_values},
                   {"commands", fuzz_commands}};
    size_t chosen = 0;
    while (chosen < COUNT_OF(targets) && !text_equal(targets[chosen].name, getenv("FUZZ_TARGET")))
        chosen++;
    assert(chosen < COUNT_OF(targets));
    struct arena *arena = arena_new();
    char *text = heap_alloc(size + 1); /* on the heap, where a read past its end is caught */
    memcpy(text, bytes, size);
    targets[chosen].run(arena, text, size);
    free(text);
    arena_free(arena);
    return 0;
}
