/* Excel workbooks. A value that a typed cell would change is written as text. */
#include "engine/output/format.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <xlsxwriter.h>

enum { LONGEST_TEXT = 32767 };
enum { EXCEL_DIGITS = 15, NARROWEST = 6, WIDEST = 60, EXCEL_DAYS_BEFORE_1970 = 25569, FIRST_EXACT_YEAR = 1901 };

struct sheet_column {
    const char *name, *type;
    lxw_format *format;
    size_t width;
};

/* NULL leaves it to Excel. */
static const char *number_pattern(struct arena *arena, const char *type) {
    if (type_is(type, KIND_DATE))
        return "yyyy-mm-dd";
    if (type_is_timestamp(type))
        return "yyyy-mm-dd hh:mm:ss";
    if (type_scale(type))
        return arena_printf(arena, "0.%0*d", MIN(type_scale(type), EXCEL_DIGITS), 0);
    return type_is_exact_number(type) ? "0" : NULL;
}

static lxw_format *format_for(lxw_workbook *book, struct arena *arena, const char *type) {
    const char *pattern = number_pattern(arena, type);
    lxw_format *format = pattern ? workbook_add_format(book) : NULL;
    if (format)
        format_set_num_format(format, pattern);
    return format;
}

static bool read_number(const char *text, const char *type, double *number) {
    size_t digits = 0, significant = 0;
    for (const char *c = text + strspn(text, "-0."); *c; c++) {
        digits += *c != '.';
        significant = *c != '0' && *c != '.' ? digits : significant;
    }
    *number = strtod(text, NULL);
    return isfinite(*number) && (type_is_float(type) || significant <= EXCEL_DIGITS);
}

/* Excel has no zones, so an instant is its local time in the project's. */
static bool read_time(const char *text, double *days) {
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    if (rest && *rest)
        rest = strptime(rest, " %H:%M:%S", &time);
    if (!rest || strchr(rest, '(') || time.tm_year + 1900 < FIRST_EXACT_YEAR)
        return false;
    *days = ((double)timegm(&time) + (*rest == '.' ? strtod(rest, NULL) : 0)) / 86400 + EXCEL_DAYS_BEFORE_1970;
    return true;
}

static void fit(struct sheet_column *column, const char *text) {
    size_t characters = 0;
    for (; *text; text++)
        characters += !utf8_is_continuation(*text);
    column->width = MAX(column->width, characters);
}

/* A character that is itself escaped supplies the closing underscore. */
static bool looks_like_an_escape(const char *at) {
    return at[0] == '_' && at[1] == 'x' && strspn(at + 2, "0123456789abcdefABCDEF") == 4 &&
           (at[6] == '_' || (unsigned char)at[6] < ' ' || at[6] == '\xEF');
}

/* Excel spells as _xHHHH_ what XML cannot hold. The library does that for control characters only, and takes text
 * that starts with <r> for markup. Gives the length in UTF-16 units, which is what Excel counts. */
static size_t escape(struct buf *text, struct cell cell) {
    size_t units = 0;
    buf_truncate(text, 0);
    buf_append(text, cell.text, cell.length);
    if (!memchr(cell.text, '\0', cell.length) && cell.length <= LONGEST_TEXT && !strpbrk(buf_text(text), "_<\xEF"))
        return cell.length;
    struct buf plain = *text;
    *text = (struct buf){0};
    for (const char *at = plain.bytes; at < plain.bytes + plain.len; at++) {
        units += !utf8_is_continuation(*at) + ((unsigned char)*at >= 0xF0);
        if (!*at || looks_like_an_escape(at) || (at == plain.bytes && text_starts(at, "<r>"))) {
            buf_printf(text, "_x%04X_", *at);
        } else if (text_starts(at, "\xEF\xBF\xBE") || text_starts(at, "\xEF\xBF\xBF")) {
            at += 2;
            buf_add(text, *at == '\xBE' ? "_xFFFE_" : "_xFFFF_");
        } else {
            buf_byte(text, *at);
        }
    }
    buf_free(&plain);
    return units;
}

struct writer {
    struct encoder encoder;
    const char *path;
    lxw_workbook *book; /* NULL once it is closed */
    lxw_worksheet *sheet;
    lxw_format *bold;
    VEC(struct sheet_column) columns;
    lxw_row_t row;   /* 0 is the header's */
    struct buf text; /* of the cell in hand */
};

static lxw_error write_text(struct writer *writer, lxw_col_t at, const char *text) {
    const struct sheet_column *column = &writer->columns.at[at];
    double number;
    if (!writer->row)
        return worksheet_write_string(writer->sheet, 0, at, text, writer->bold);
    if ((type_is_number(column->type) && read_number(text, column->type, &number)) ||
        (type_is_time_point(column->type) && read_time(text, &number)))
        return worksheet_write_number(writer->sheet, writer->row, at, number, column->format);
    if (type_is(column->type, KIND_BOOLEAN))
        return worksheet_write_boolean(writer->sheet, writer->row, at, cell_true(text), NULL);
    return worksheet_write_string(writer->sheet, writer->row, at, text, NULL);
}

static bool write_cell(struct writer *writer, lxw_col_t at, struct cell cell, struct error *err) {
    size_t units = escape(&writer->text, cell);
    const char *text = buf_text(&writer->text);
    fit(&writer->columns.at[at], text);
    lxw_error problem = units > LONGEST_TEXT ? LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED : write_text(writer, at, text);
    if (problem != LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED)
        return !problem || fail(err, EFBIG, "%s", lxw_strerror(problem));
    error_set(err, EFBIG, "the text is longer than Excel's limit of %d UTF-16 units", LONGEST_TEXT);
    error_hint(err, "read the .csv or the .parquet, or shorten it with left()");
    return false;
}

static bool open_book(struct writer *writer, struct error *err) {
    lxw_workbook_options options = {.constant_memory = true, .tmpdir = (char *)writer->encoder.out->folder};
    if (!(writer->path = encoder_scratch_file(writer->encoder, err)))
        return false;
    if (!(writer->book = workbook_new_opt(writer->path, &options)) ||
        !(writer->sheet = workbook_add_worksheet(writer->book, "result")))
        return fail(err, EIO, "cannot write the workbook");
    writer->bold = workbook_add_format(writer->book);
    format_set_bold(writer->bold);
    worksheet_freeze_panes(writer->sheet, 1, 0);
    return true;
}

/* Closing writes the file, so this must come before the file is removed. */
static void abandon(void *context) {
    struct writer *writer = context;
    if (writer->book)
        workbook_close(writer->book);
    buf_free(&writer->text);
}

static bool write_header(void *context, const struct row_header *header, struct error *err) {
    struct writer *writer = context;
    struct arena *arena = writer->encoder.arena;
    if (header->rows >= LXW_ROW_MAX || header->columns.len > LXW_COL_MAX) {
        error_set(err, EFBIG, "%zu rows of %zu columns do not fit a sheet, whose limit is %d by %d", header->rows,
                  header->columns.len, LXW_ROW_MAX - 1, LXW_COL_MAX);
        error_hint(err, "read the .csv or the .parquet, or ask for less");
        return false;
    }
    bool ok = open_book(writer, err);
    arena_defer(arena, abandon, writer);
    for (size_t i = 0; ok && i < header->columns.len; i++) {
        const struct column *column = &header->columns.at[i];
        PUSH(arena, writer->columns,
             (struct sheet_column){.name = column->name,
                                   .type = column->type,
                                   .format = format_for(writer->book, arena, column->type),
                                   .width = NARROWEST});
        if (!(ok = write_cell(writer, (lxw_col_t)i, cell_of(column->name), err)))
            error_prefix(err, "the name of column %zu", i + 1);
    }
    return ok;
}

static bool write_row(void *context, struct row row, struct error *err) {
    struct writer *writer = context;
    writer->row++;
    for (size_t i = 0; i < writer->columns.len; i++) {
        if (row.cells[i].text && !write_cell(writer, (lxw_col_t)i, row.cells[i], err)) {
            error_prefix(err, "row %u, column %.100s", writer->row, writer->columns.at[i].name);
            return false;
        }
    }
    return true;
}

static bool close_book(void *context, struct error *err) {
    struct writer *writer = context;
    for (size_t i = 0; i < writer->columns.len; i++)
        worksheet_set_column(writer->sheet, (lxw_col_t)i, (lxw_col_t)i,
                             (double)MIN(writer->columns.at[i].width, WIDEST) + 2, NULL);
    lxw_error problem = workbook_close(writer->book);
    writer->book = NULL;
    return (!problem || fail(err, EIO, "cannot write the workbook: %s", lxw_strerror(problem))) &&
           spool_add_file(writer->encoder.out, writer->path, err);
}

struct row_sink xlsx_sink(struct encoder encoder) {
    struct writer *writer = NEW(encoder.arena, struct writer);
    writer->encoder = encoder;
    return (struct row_sink){.context = writer, .begin = write_header, .row = write_row, .end = close_book};
}
