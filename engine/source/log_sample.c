#include "engine/source/log_sample.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/csv_layout.h"
#include "engine/source/format_text.h"
#include "engine/source/log_range.h"
#include "engine/source/shapes.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_LINES_IN_QUOTES = 1000 }; /* after which a quote is taken for a stray one */

struct log_sample {
    struct sampled *kept;
    size_t records; /* so far, up to HEAD_RECORDS */
    bool has_begun, is_replaying, has_news;

    struct part part;
    struct source_file file;
    struct file_format unused_format;
    struct error unused_error;
    struct probe probe; /* only for the sniffer */
    struct shapes shapes;
    struct shape *record;        /* of JSON */
    VEC(struct shape *) columns; /* of CSV, as are the next */
    struct csv_layout layout;
    struct csv_records csv;
};

struct log_sample *log_sample_new(struct arena *arena, const struct table *table, const char *name,
                                  const struct reader *reader, struct sampled *kept) {
    struct log_sample *sample = NEW(arena, struct log_sample);
    *sample = (struct log_sample){.kept = kept, .part.name = arena_text(arena, name), .unused_format.reader = reader};
    sample->file.part = &sample->part;
    sample->probe = (struct probe){.call = {.arena = arena, .err = &sample->unused_error},
                                   .def = table->def,
                                   .requested = columns_copy(arena, table->requested),
                                   .file = &sample->file,
                                   .format = &sample->unused_format};
    sample->layout = (struct csv_layout){.options = &table->def->csv, .sniffer = sniffer_new(&sample->probe)};
    sample->shapes = (struct shapes){
        .sniffer = &sample->layout.sniffer, .value.arena = arena, .key.arena = arena, .unescaped.arena = arena};
    sample->record = shape_new(&sample->shapes, NULL);
    sample->csv = (struct csv_records){.name = sample->part.name,
                                       .escape = (char)(table->def->csv.escape ? *table->def->csv.escape : '\0'),
                                       .arena = arena,
                                       .text.arena = arena};
    return sample;
}

static bool is_csv(const struct log_sample *sample) {
    return sample->unused_format.reader == &csv_reader;
}

static void keep(struct log_sample *sample, const char *start, const char *end, size_t line, size_t count) {
    if (sample->is_replaying)
        return;
    buf_append(&sample->kept->bytes, start, (size_t)(end - start));
    for (size_t i = 0; i < count; i++)
        PUSH(sample->kept->bytes.arena, sample->kept->lines, line + i);
    sample->has_news = true;
}

static void end_record(struct log_sample *sample, const char *start, const char *end, size_t line, size_t count) {
    if (sample->shapes.has_news || sample->records < HEAD_RECORDS)
        keep(sample, start, end, line, count);
    sample->records += sample->records < HEAD_RECORDS;
    sample->shapes.has_news = false;
}

static bool take_json_line(struct log_sample *sample, const char *start, const char *end, size_t line,
                           struct error *err) {
    struct json_cursor cursor = {.at = start, .end = end};
    if (json_cursor_ended(&cursor))
        return true;
    bool is_object = json_cursor_value(&cursor, &(struct cell){0}) == VALUE_OBJECT;
    if (is_object)
        shape_see_object(&sample->shapes, sample->record, &cursor);
    if (is_object && json_cursor_ended(&cursor)) {
        end_record(sample, start, end, line, 1);
        return true;
    }
    error_set(err, EINVAL, "%s, line %zu: this is not one whole JSON object", sample->part.name, line);
    error_hint(err, "with \"append\", each line is a row; correct the line, or remove it");
    return false;
}

static bool take_json(struct log_sample *sample, struct block_of_lines block, struct taken_lines *taken,
                      struct error *err) {
    const char *invalid = block.bytes + utf8_valid_length(block.bytes, block.size), *end = block.bytes + block.size;
    size_t line = (size_t)block.lines_before + 1;
    taken->preamble = block.lines_before ? 0 : utf8_bom_length(block.bytes, block.size);
    for (const char *at = block.bytes + taken->preamble, *next; at < end; at = next, line++) {
        next = (const char *)memchr(at, '\n', (size_t)(end - at)) + 1;
        if (next > invalid) {
            error_set(err, EINVAL, "%s, line %zu: this is not UTF-8 text", sample->part.name, line);
            error_hint(err, "correct the line, or remove it; and keep the writer from logging raw bytes");
            return false;
        }
        if (!take_json_line(sample, at, next, line, err))
            return false;
        taken->first_end = taken->first_end ? taken->first_end : (size_t)(next - block.bytes);
    }
    taken->size = block.size;
    return true;
}

/* A place in a block, and the number that csv_records gives the line there. */
struct line_cursor {
    const char *at, *end;
    size_t line;
};

static const char *go_to_line(struct line_cursor *cursor, size_t line) {
    for (; cursor->line < line && cursor->at < cursor->end; cursor->line++) {
        const char *feed = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at)),
                   *bare_return = feed > cursor->at ? memchr(cursor->at, '\r', (size_t)(feed - cursor->at - 1)) : NULL;
        cursor->at = (bare_return ? bare_return : feed) + 1;
    }
    return cursor->at;
}

/* It may find nothing yet. */
static bool find_layout(struct log_sample *sample, struct line_cursor *cursor) {
    const char *start = cursor->at;
    if (!csv_find_layout(&sample->csv, &sample->layout) || !sample->layout.sniffer.columns.len)
        return false;
    sample->layout.needs_copy = false; /* a range lacks the title */
    sample->layout.sniffer.delimiter = sample->csv.delimiter;
    EACH (column, sample->layout.sniffer.columns)
        PUSH(sample->probe.call.arena, sample->columns, shape_new(&sample->shapes, column));
    csv_rewind_to_rows(&sample->csv, &sample->layout);
    cursor->at += utf8_bom_length(start, (size_t)(cursor->end - start));
    keep(sample, start, go_to_line(cursor, sample->csv.next_line), 1, sample->csv.next_line - 1);
    return true;
}

/* Gives the end of the first, or NULL. */
static const char *take_rows(struct log_sample *sample, struct line_cursor *cursor) {
    struct csv_records *records = &sample->csv;
    const char *first_end = NULL;
    while (csv_next_row(records, &sample->layout)) {
        sample->layout.sniffer.line = records->line;
        for (size_t i = 0; i < sample->columns.len; i++)
            shape_see_text(&sample->shapes, sample->columns.at[i], cell_of(records->cells.at[i]));
        const char *start = go_to_line(cursor, records->line);
        end_record(sample, start, go_to_line(cursor, records->next_line), records->line,
                   records->next_line - records->line);
        first_end = first_end ? first_end : cursor->at;
    }
    go_to_line(cursor, records->ends_in_quotes ? records->line : SIZE_MAX);
    return first_end;
}

static bool take_csv(struct log_sample *sample, struct db_call call, struct block_of_lines block,
                     struct taken_lines *taken) {
    struct csv_records *records = &sample->csv;
    struct line_cursor cursor = {block.bytes, block.bytes + block.size, (size_t)block.lines_before + 1};
    if (!(records->file = log_text_open(call, (struct cell){block.bytes, block.size}, sample->part.name,
                                        sample->probe.def->csv.encoding)))
        return false;
    records->cancel = call.cancel;
    records->err = call.err;
    records->next_line = cursor.line;
    records->failed = records->ends_in_quotes = false;
    bool was_laid_out = sample->columns.len;
    if (was_laid_out || find_layout(sample, &cursor)) {
        taken->preamble = was_laid_out ? 0 : (size_t)(cursor.at - block.bytes);
        const char *first_end = take_rows(sample, &cursor);
        taken->first_end = first_end ? (size_t)(first_end - block.bytes) : 0;
        taken->size = (size_t)(cursor.at - block.bytes);
    }
    if (!sample->kept->is_irregular && taken->size && (records->irregular || sample->layout.needs_copy))
        sample->has_news = sample->kept->is_irregular = true;
    bool may_yet_close = records->ends_in_quotes && records->next_line - records->line <= MOST_LINES_IN_QUOTES;
    return !records->failed || may_yet_close;
}

static bool take(struct log_sample *sample, struct db_call call, struct block_of_lines block,
                 struct taken_lines *taken) {
    *taken = (struct taken_lines){0};
    call.arena = arena_new();
    sample->has_news = false;
    bool ok = is_csv(sample) ? take_csv(sample, call, block, taken) : take_json(sample, block, taken, call.err);
    taken->has_news = sample->has_news;
    arena_free(call.arena);
    return ok;
}

/* The kept records teach the shapes all that the log did. */
static bool begin(struct log_sample *sample, struct db_call call) {
    struct block_of_lines kept = {.bytes = sample->kept->bytes.bytes, .size = sample->kept->bytes.len};
    sample->is_replaying = true;
    sample->has_begun = sample->has_begun || !kept.size || take(sample, call, kept, &(struct taken_lines){0});
    sample->is_replaying = false;
    return sample->has_begun;
}

bool log_sample_take(struct log_sample *sample, struct db_call call, struct block_of_lines block,
                     struct taken_lines *taken) {
    *taken = (struct taken_lines){0};
    return begin(sample, call) && take(sample, call, block, taken);
}

/* A probe's message names a line or a row of the sample. */
static const char *with_logs_line(struct arena *arena, const struct log_sample *sample, const char *message) {
    const char *place = CONCAT(arena, sample->part.name, is_csv(sample) ? ", line " : ", row ");
    if (!text_starts(message, place))
        return message;
    char *rest;
    size_t line = strtoull(message + strlen(place), &rest, 10);
    if (!line || line > sample->kept->lines.len)
        return message;
    return arena_printf(arena, "%s, line %zu%s", sample->part.name, sample->kept->lines.at[line - 1], rest);
}

/* A range is respelled as it is scanned, and so has no copies of cells as they were written. */
static void read_ranges_of_csv(struct arena *arena, const struct log_sample *sample, struct log_format *found) {
    struct file_format *format = found->format;
    struct buf uses = {.arena = arena};
    size_t kept = 0;
    EACH (column, format->columns)
        if (!text_starts(column->name, AS_WRITTEN))
            format->columns.at[kept++] = *column;
    format->columns.len = kept;
    EACH (column, sample->layout.sniffer.columns) {
        const struct column *own = columns_find(format->columns, column->name);
        enum cell_use use = own && text_equal(own->type, TYPE_UNSEEN) ? CELL_EMPTIED : CELL_KEPT;
        buf_byte(&uses, (char)(own ? use : CELL_DROPPED));
    }
    if (format->copied || sample->kept->is_irregular || strchr(buf_text(&uses), CELL_EMPTIED))
        found->tidying = json_in_arena(arena, log_tidying(&sample->csv, &sample->probe.def->csv, buf_text(&uses)));
    format->options =
        csv_read_options(arena, (char)(found->tidying ? ',' : sample->csv.delimiter), false, "uncompressed");
    found->meaning = arena_printf(arena, "%d %d %s", sample->csv.delimiter, sample->csv.skips_spaces,
                                  text_join(arena, column_names(arena, format->columns), "\n"));
}

static bool probe_kept(const struct log_sample *sample, struct db_call call, const char *scratch,
                       struct file_format *format) {
    struct arena *passing = arena_new();
    struct part part = {.name = sample->part.name, .size = (int64_t)sample->kept->bytes.len};
    struct probe probe = {.call = call,
                          .def = sample->probe.def,
                          .requested = sample->probe.requested,
                          .file = &(struct source_file){.part = &part},
                          .format = format,
                          .copy_path = path_join(passing, scratch, "sample"),
                          .text = &part,
                          .respells_in_scan = true};
    part.path = file_in_memory(passing, buf_text(&sample->kept->bytes), sample->kept->bytes.len, call.err);
    bool ok = part.path && format->reader->probe(&probe);
    const char *draft = format->copied ? probe_draft_path(&probe) : NULL;
    if (draft)
        unlink(draft);
    if (!ok && part.path)
        error_rename(call.err, part.path, part.name);
    arena_free(passing);
    return ok;
}

bool log_sample_probe(struct log_sample *sample, struct db_call call, const char *scratch, struct log_format *found) {
    struct arena *arena = call.arena;
    struct file_format format = {.reader = sample->unused_format.reader, .options = ""};
    *found = (struct log_format){.format = &format, .meaning = ""};
    if (!begin(sample, call) || (sample->kept->bytes.len && !probe_kept(sample, call, scratch, &format))) {
        struct error *err = call.err;
        snprintf(err->message, sizeof err->message, "%s",
                 arena_text(arena, with_logs_line(arena, sample, err->message)));
        return false;
    }
    EACH (note, format.notes)
        *note = with_logs_line(arena, sample, *note);
    if (is_csv(sample) && format.columns.len)
        read_ranges_of_csv(arena, sample, found);
    EACH (reading, format.readings)
        if (reading->spelling & ~(unsigned)(DECIMAL_POINT | DAY_FIRST)) /* which a plain value has too */
            found->meaning = arena_printf(arena, "%s\n%s %u", found->meaning, reading->name, reading->spelling);
    format.copied = false;
    found->format = format_from_text(arena, format_to_text(arena, &format));
    found->meaning = digest_of(arena, found->meaning);
    return true;
}
