/* COPY ... TO STDOUT, with its options in brackets or in the older words. */
#include "engine/api/command_reader.h"

#include "base/text.h"

#include <string.h>

/* The bracket that closes the one just taken, or the end. */
static const struct token *find_closer(const struct reader *reader) {
    const struct token *at = reader->at;
    for (size_t depth = 1;
         at < reader->end && (depth += (size_t)token_is_symbol(at, '(') - (size_t)token_is_symbol(at, ')'));)
        at++;
    return at;
}

static const char *text_up_to(const struct reader *reader, const char *start, const struct token *end) {
    return arena_slice(reader->arena, start, (size_t)(end->start - start));
}

static bool read_source(struct reader *reader) {
    const char *start = reader->at->start, *list = "*";
    if (take_symbol(reader, '(')) {
        take_query(reader, start + 1, find_closer(reader));
        return take_symbol(reader, ')');
    }
    while (take_value(reader) && take_symbol(reader, '.'))
        continue;
    const char *table = text_up_to(reader, start, reader->at);
    if (take_symbol(reader, '(')) {
        list = text_up_to(reader, reader->at->start, find_closer(reader));
        reader->at = find_closer(reader);
        take_symbol(reader, ')');
    }
    reader->command->sql = CONCAT(reader->arena, "SELECT ", list, " FROM ", table);
    return *table;
}

static bool read_option(struct reader *reader, const char **delimiter) {
    struct copy_options *options = &reader->command->copy;
    const char *name = take_value(reader);
    if (!name)
        return false;
    if (text_equal(name, "header")) {
        options->has_header = !take_word(reader, "false off");
        take_word(reader, "true on");
        return true;
    }
    take_word(reader, "as");
    const char *value = name_listed(name, "csv binary") ? name : take_value(reader);
    if (!value)
        return false;
    if (name_listed(name, "format csv binary") && name_listed(value, "csv binary"))
        options->format = name_equal(value, "csv") ? COPY_CSV : COPY_BINARY;
    else if (text_equal(name, "null"))
        options->null = value;
    else if (text_equal(name, "delimiter") && strlen(value) == 1 && !strchr("\r\n\\\"", *value))
        *delimiter = value;
    else if (!(text_equal(name, "format") && name_equal(value, "text")) &&
             !(text_equal(name, "encoding") && name_listed(value, "utf8 utf-8")) &&
             !(name_listed(name, "quote escape") && text_equal(value, "\"")))
        refuse_command(reader, ENOTSUP,
                       "COPY takes only FORMAT text, csv or binary, HEADER, NULL and a DELIMITER of one byte");
    return true;
}

bool read_copy(struct reader *reader) {
    struct copy_options *options = &reader->command->copy;
    const char *delimiter = NULL;
    if (!read_source(reader))
        return false;
    if (take_word(reader, "from"))
        return refuse_command(reader, EACCES, "cannot execute COPY FROM: this server is read-only");
    if (!take_word(reader, "to"))
        return false;
    if (!take_word(reader, "stdout"))
        return refuse_command(reader, EACCES, "COPY writes only TO STDOUT; psql's \\copy saves that to a file");
    take_word(reader, "with");
    while (reader->at < reader->end)
        if (!take_symbol(reader, '(') && !take_symbol(reader, ',') && !take_symbol(reader, ')') &&
            !read_option(reader, &delimiter))
            return false;
    if (!delimiter)
        delimiter = options->format == COPY_CSV ? "," : "\t";
    options->delimiter = *delimiter;
    if (!options->null)
        options->null = options->format == COPY_CSV ? "" : "\\N";
    return true;
}
