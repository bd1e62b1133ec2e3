/* Excel workbooks. A value that a typed cell would change is written as text. */
#include "engine/output/format.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xlsxwriter.h>

enum { LONGEST_TEXT = 32767 };
enum { EXCEL_DIGITS = 15, NARROWEST = 6, WIDEST = 60, EXCEL_DAYS_BEFORE_1970 = 25569, FIRST_EXACT_YEAR = 1901 };

struct sheet_column {
    const char *type;
    lxw_format *format, *header_format;
    size_t width;
};

static lxw_format *format_for(lxw_workbook *book, struct arena *arena, const char *type) {
    const char *pattern = text_equal(type, "DATE")  ? "yyyy-mm-dd"
                          : type_is_timestamp(type) ? "yyyy-mm-dd hh:mm:ss"
                          : type_scale(type) ? arena_printf(arena, "0.%0*d", MIN(type_scale(type), EXCEL_DIGITS), 0)
                          : type_is_exact_number(type) ? "0"
                                                       : NULL;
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

struct sheet {
    lxw_worksheet *cells;
    struct buf text; /* of the cell in hand */
    struct error *err;
};

/* A header has no type. */
static bool write_cell(struct sheet *sheet, lxw_row_t row, lxw_col_t at, struct sheet_column *column,
                       struct cell cell) {
    size_t units = escape(&sheet->text, cell);
    const char *text = buf_text(&sheet->text), *type = row ? column->type : NULL;
    double number;
    fit(column, text);
    lxw_error problem = units > LONGEST_TEXT ? LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED
                        : (type_is_number(type) && read_number(text, type, &number)) ||
                                (type_is_time_point(type) && read_time(text, &number))
                            ? worksheet_write_number(sheet->cells, row, at, number, column->format)
                        : text_equal(type, "BOOLEAN")
                            ? worksheet_write_boolean(sheet->cells, row, at, cell_true(text), NULL)
                            : worksheet_write_string(sheet->cells, row, at, text, row ? NULL : column->header_format);
    if (problem != LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED)
        return !problem || fail(sheet->err, EFBIG, "%s", lxw_strerror(problem));
    error_set(sheet->err, EFBIG, "the text is longer than Excel's limit of %d UTF-16 units", LONGEST_TEXT);
    error_hint(sheet->err, "read the .csv or the .parquet, or shorten it with left()");
    return false;
}

static bool fill(lxw_workbook *book, struct arena *arena, const struct result *result, struct error *err) {
    lxw_worksheet *sheet = workbook_add_worksheet(book, "result");
    if (!sheet)
        return fail(err, EIO, "cannot write the workbook");
    lxw_format *bold = workbook_add_format(book);
    format_set_bold(bold);
    worksheet_freeze_panes(sheet, 1, 0);
    lxw_col_t width = (lxw_col_t)result->columns.len;
    struct sheet_column *all = NEW_ARRAY(arena, struct sheet_column, width);
    struct sheet writer = {sheet, .err = err};
    bool ok = true;
    for (lxw_col_t i = 0; ok && i < width; i++) {
        const struct column *column = &result->columns.at[i];
        all[i] = (struct sheet_column){column->type, format_for(book, arena, column->type), bold, NARROWEST};
        if (!(ok = write_cell(&writer, 0, i, &all[i], (struct cell){column->name, strlen(column->name)})))
            error_prefix(err, "the name of column %d", i + 1);
    }
    struct result_reader reader = result_read(result);
    for (lxw_row_t row = 1; ok && result_next_row(&reader); row++)
        for (lxw_col_t i = 0; ok && i < width; i++)
            if (reader.cells[i].text && !(ok = write_cell(&writer, row, i, &all[i], reader.cells[i])))
                error_prefix(err, "row %u, column %.100s", row, result->columns.at[i].name);
    buf_free(&writer.text);
    for (lxw_col_t i = 0; i < width; i++)
        worksheet_set_column(sheet, i, i, (double)MIN(all[i].width, WIDEST) + 2, NULL);
    return result_end_reading(&reader, err) && ok;
}

bool encode_xlsx(const struct result *result, struct spool *out, struct error *err) {
    if (result->rows >= LXW_ROW_MAX || result->columns.len > LXW_COL_MAX) {
        error_set(err, EFBIG, "%zu rows of %zu columns do not fit a sheet, whose limit is %d by %d", result->rows,
                  result->columns.len, LXW_ROW_MAX - 1, LXW_COL_MAX);
        error_hint(err, "read the .csv or the .parquet, or ask for less");
        return false;
    }
    struct arena *arena = arena_new();
    const char *path = encoding_scratch_file(arena, out, err);
    lxw_workbook *book =
        path ? workbook_new_opt(path, &(lxw_workbook_options){.constant_memory = true, .tmpdir = (char *)out->folder})
             : NULL;
    bool ok = book && fill(book, arena, result, err);
    lxw_error problem = book ? workbook_close(book) : LXW_NO_ERROR;
    ok = ok && (!problem || fail(err, EIO, "cannot write the workbook: %s", lxw_strerror(problem))) &&
         spool_add_file(out, path, err);
    if (path)
        unlink(path);
    arena_free(arena);
    return ok;
}
