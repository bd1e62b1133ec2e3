#include "engine/source/log_range.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/source/transcode.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool log_read(int fd, int64_t offset, size_t size, struct buf *into) {
    size_t before = into->len, done = 0;
    char *room = buf_extend(into, size);
    ssize_t got = 0;
    while (done < size && (got = pread(fd, room + done, size - done, offset + (off_t)done)) > 0)
        done += (size_t)got;
    buf_truncate(into, before + done);
    return got >= 0;
}

static void close_text(void *file) {
    gzclose(file);
}

gzFile log_text_open(struct db_call call, struct cell bytes, const char *name, const char *encoding) {
    const char *path = file_in_memory(call.arena, bytes.text, bytes.length, call.err);
    struct part encoded = {.name = name, .path = path};
    if (!path || (encoding &&
                  !((path = file_in_memory(call.arena, "", 0, call.err)) && transcode(call, &encoded, encoding, path))))
        return NULL;
    gzFile file = gzopen(path, "rbe");
    if (file)
        arena_defer(call.arena, close_text, file);
    else
        error_from_errno(call.err, "cannot read %s", name);
    return file;
}

json_t *log_tidying(const struct csv_records *records, const struct csv_options *options, const char *uses) {
    json_t *nulls = json_array();
    EACH (marker, options->nulls)
        json_array_append_new(nulls, json_string(*marker));
    return json_pack("[iibs?so]", records->delimiter, records->escape, records->skips_spaces, options->encoding, uses,
                     nulls);
}

static void add_tidy_row(struct buf *out, const struct csv_records *records, const char *uses, strings nulls) {
    bool is_blank = true;
    EACH (cell, records->cells)
        is_blank = is_blank && !(*cell)[strspn(*cell, " \t")];
    if (is_blank)
        return;
    for (size_t i = 0; uses[i]; i++) {
        const char *cell = i < records->cells.len ? records->cells.at[i] : "";
        if (uses[i] == CELL_KEPT && *cell && !texts_contain(nulls, cell))
            buf_quoted(out, '"', cell);
        if (uses[i] != CELL_DROPPED)
            buf_byte(out, ',');
    }
    out->bytes[out->len - 1] = '\n';
}

/* The rows were checked when they came. */
static bool tidy(struct db_call call, json_t *tidying, const char *name, struct buf *bytes) {
    int delimiter, escape, skips_spaces;
    json_t *encoding, *markers;
    const char *uses;
    strings nulls = {0};
    json_unpack(tidying, "[iiboso]", &delimiter, &escape, &skips_spaces, &encoding, &uses, &markers);
    for (size_t i = 0; i < json_array_size(markers); i++)
        PUSH(call.arena, nulls, json_string_value(json_array_get(markers, i)));
    struct csv_records records = {
        .file = log_text_open(call, (struct cell){bytes->bytes, bytes->len}, name, json_string_value(encoding)),
        .name = name,
        .delimiter = (char)delimiter,
        .escape = (char)escape,
        .skips_spaces = skips_spaces,
        .cancel = call.cancel,
        .err = call.err,
        .arena = call.arena,
        .text.arena = call.arena};
    buf_truncate(bytes, 0);
    while (records.file && csv_next(&records))
        add_tidy_row(bytes, &records, uses, nulls);
    return records.file && !records.failed;
}

json_t *log_range_to_json(struct log_range range) {
    return json_pack("[sssIIIIIO?]", range.name, range.path, range.copy_path, (json_int_t)range.start.offset,
                     (json_int_t)range.end.offset, (json_int_t)range.start.crc, (json_int_t)range.end.crc,
                     (json_int_t)range.start.lines, range.tidying);
}

static atomic_uint mismatches;

unsigned log_range_mismatches(void) {
    return mismatches;
}

static bool read_range(const struct log_range *range, struct buf *bytes, struct error *err) {
    size_t size = (size_t)(range->end.offset - range->start.offset);
    int fd = open(range->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = (fd >= 0 ? log_read(fd, range->start.offset, size, bytes) : errno == ENOENT) ||
              fail_errno(err, "cannot read %s", range->name);
    if (fd >= 0)
        close(fd);
    bool is_whole = ok && bytes->len == size,
         is_same = is_whole && crc32_z(range->start.crc, (const Bytef *)bytes->bytes, size) == range->end.crc;
    mismatches += is_whole && !is_same;
    return ok && (is_same || fail(err, ESTALE, "%s changed while it was being read", range->name));
}

static void remove_file(void *path) {
    unlink(path);
}

static bool write_copy(struct arena *arena, const char *path, const struct buf *bytes, struct error *err) {
    if (!folder_make(path_folder(arena, path), 0700, err))
        return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && fd_write(fd, bytes->bytes, bytes->len)) || fail_errno(err, "cannot write %s", path);
    if (fd >= 0) {
        close(fd);
        arena_defer(arena, remove_file, (void *)path);
    }
    return ok;
}

/* DuckDB drops a mark at the start of a file, but this one is within the log. */
static bool keep_byte_order_mark(struct buf *bytes) {
    size_t mark = utf8_bom_length(bytes->bytes, bytes->len), size = bytes->len;
    if (mark) {
        buf_extend(bytes, mark);
        memmove(bytes->bytes + mark, bytes->bytes, size);
    }
    return true;
}

const char *log_range_copy(struct db_call call, struct log_range range) {
    static atomic_uint readings;
    struct arena *lasting = call.arena;
    const char *path = arena_printf(lasting, "%s-%d-%u", range.copy_path, getpid(), readings++);
    struct buf bytes = {0};
    call.arena = arena_new();
    bool ok = read_range(&range, &bytes, call.err) &&
              (range.tidying ? tidy(call, range.tidying, range.name, &bytes) : keep_byte_order_mark(&bytes)) &&
              write_copy(lasting, path, &bytes, call.err);
    buf_free(&bytes);
    arena_free(call.arena);
    return ok ? path : NULL;
}

const char *log_range_extract(struct db_call call, json_t *json, const char *sql, struct extracted_range *extracted) {
    struct log_range range = {0};
    json_int_t start, end, start_crc, end_crc, lines_before;
    json_unpack(json, "[sssIIIIIo]", &range.name, &range.path, &range.copy_path, &start, &end, &start_crc, &end_crc,
                &lines_before, &range.tidying);
    range.start = (struct log_place){.offset = start, .crc = (uint32_t)start_crc};
    range.end = (struct log_place){.offset = end, .crc = (uint32_t)end_crc};
    range.tidying = json_is_null(range.tidying) ? NULL : range.tidying;
    const char *path = log_range_copy(call, range), *name = path_name(range.copy_path), *named = strstr(sql, name);
    *extracted = (struct extracted_range){
        .path = path,
        .name = arena_printf(call.arena, "%s, counting from its line %lld", range.name, lines_before + 1)};
    return path ? CONCAT(call.arena, arena_slice(call.arena, sql, (size_t)(named - sql)), path_name(path),
                         named + strlen(name))
                : NULL;
}
