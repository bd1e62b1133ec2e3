#include "engine/source/text_rows.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/reader.h"

#include <fcntl.h>
#include <unistd.h>

enum { USUAL_LINE = 2 << 20 };

static void remove_rows(void *context) {
    const struct text_rows *rows = context;
    if (rows->out)
        fclose(rows->out);
    unlink(rows->path);
}

struct text_rows *text_rows_new(struct arena *arena, const char *folder, struct error *err) {
    struct text_rows *rows = NEW(arena, struct text_rows);
    char *path = path_join(arena, folder, "rows-XXXXXX");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(err, "cannot write in %s", folder);
        return NULL;
    }
    *rows = (struct text_rows){.path = path, .out = fdopen(fd, "w"), .line.arena = arena};
    arena_defer(arena, remove_rows, rows);
    return rows;
}

/* Each line starts with an empty cell, so that a row of one NULL is no empty line. */
bool text_rows_add(struct text_rows *rows, const char *const *cells, size_t count, struct error *err) {
    buf_truncate(&rows->line, 0);
    for (size_t i = 0; i < count; i++) {
        buf_byte(&rows->line, ',');
        if (cells[i])
            buf_quoted(&rows->line, '"', cells[i]);
    }
    buf_byte(&rows->line, '\n');
    rows->longest = MAX(rows->longest, rows->line.len);
    return fwrite(rows->line.bytes, 1, rows->line.len, rows->out) == rows->line.len ||
           fail_errno(err, "cannot write %s", rows->path);
}

bool text_rows_end(struct text_rows *rows, struct error *err) {
    bool ok = fclose(rows->out) == 0 || fail_errno(err, "cannot write %s", rows->path);
    rows->out = NULL;
    return ok;
}

static const char *converted(struct arena *arena, const char *conversion, const char *text) {
    struct buf sql = {.arena = arena};
    for (const char *at; (at = strstr(conversion, REMOTE_TEXT)); conversion = at + strlen(REMOTE_TEXT))
        buf_printf(&sql, "%.*s%s", (int)(at - conversion), conversion, text);
    buf_add(&sql, conversion);
    return sql.bytes;
}

const char *text_rows_select(struct arena *arena, const struct text_rows *rows, const struct remote_column *described,
                             size_t count) {
    strings items = {0};
    columns texts = {0};
    PUSH(arena, texts, (struct column){"#start", "VARCHAR"});
    for (const struct remote_column *column = described; column < described + count; column++) {
        const char *text = sql_name(arena, column->name);
        PUSH(arena, texts, (struct column){column->name, "VARCHAR"});
        PUSH(arena, items,
             CONCAT(arena, "CAST(", column->conversion ? converted(arena, column->conversion, text) : text, " AS ",
                    column->type, ") AS ", sql_name(arena, column->name)));
    }
    return arena_printf(
        arena,
        "SELECT %s FROM read_csv(%s, auto_detect = false, header = false, hive_partitioning = false, delim = ',',"
        " quote = '\"', escape = '\"', new_line = '\\n', allow_quoted_nulls = false, compression = 'uncompressed',"
        " parallel = false, max_line_size = %zu, columns = %s)",
        text_join(arena, items, ", "), path_list_of(arena, rows->path), MAX(rows->longest + 2, USUAL_LINE),
        columns_as_argument(arena, texts));
}
