#include "server/postgres/messages.h"

#include "base/text.h"
#include "server/postgres/bytes.h"

static struct byte_reader reader_of(struct cell body) {
    return (struct byte_reader){.at = body.text, .left = body.length};
}

/* As a command line: -c name=value or --name=value, where a backslash keeps a space in its word. */
static void read_options(struct arena *arena, const char *at, postgres_settings *settings) {
    while (*(at += strspn(at, " \t"))) {
        struct buf word = {.arena = arena};
        for (; *at && !strchr(" \t", *at); at++)
            buf_byte(&word, *(at += *at == '\\' && at[1]));
        char *name = arena_text(arena, buf_text(&word));
        name += text_starts(name, "-c") || text_starts(name, "--") ? 2 : 0;
        char *equals = strchr(name, '=');
        if (!equals)
            continue;
        *equals = '\0';
        for (char *dash = name; (dash = strchr(dash, '-'));)
            *dash = '_';
        PUSH(arena, *settings, (struct postgres_setting){.name = name, .value = equals + 1});
    }
}

bool startup_read(struct arena *arena, struct cell body, struct startup *startup) {
    struct byte_reader reader = reader_of(body);
    *startup = (struct startup){.code = (uint32_t)take_integer(&reader, 4)};
    if (startup->code == REQUEST_CANCEL) {
        startup->process_id = (uint32_t)take_integer(&reader, 4);
        startup->secret = (uint32_t)take_integer(&reader, 4);
    }
    if (startup->code >> 16 != PROTOCOL_3 >> 16)
        return !reader.is_broken;
    for (const char *name; *(name = take_string(&reader));) {
        const char *value = take_string(&reader);
        if (text_equal(name, "user"))
            startup->user = value;
        else if (text_equal(name, "database"))
            startup->database = value;
        else if (text_equal(name, "options"))
            read_options(arena, value, &startup->settings);
        else if (text_starts(name, "_pq_."))
            PUSH(arena, startup->extensions, name);
        else
            PUSH(arena, startup->settings, (struct postgres_setting){.name = name, .value = value});
    }
    return is_read_whole(&reader);
}

static size_t take_count(struct byte_reader *reader) {
    return (uint16_t)take_integer(reader, 2);
}

static formats take_formats(struct arena *arena, struct byte_reader *reader) {
    formats list = {0};
    for (size_t count = take_count(reader); list.len < count && !reader->is_broken;) {
        int64_t format = take_integer(reader, 2);
        reader->is_broken |= format != 0 && format != 1;
        PUSH(arena, list, format == 1);
    }
    return list;
}

static void read_bind(struct arena *arena, struct byte_reader *reader, struct message *message) {
    message->portal = take_string(reader);
    message->statement = take_string(reader);
    message->value_formats = take_formats(arena, reader);
    for (size_t count = take_count(reader); message->values.len < count && !reader->is_broken;) {
        int64_t length = take_integer(reader, 4);
        PUSH(arena, message->values,
             length == -1 ? (struct cell){0}
                          : (struct cell){.text = take_bytes(reader, (size_t)length), .length = (size_t)length});
    }
    message->result_formats = take_formats(arena, reader);
    reader->is_broken |= message->value_formats.len > 1 && message->value_formats.len != message->values.len;
}

bool message_read(struct arena *arena, char type, struct cell body, struct message *message) {
    struct byte_reader reader = reader_of(body);
    *message = (struct message){.type = type};
    if (type == 'Q') {
        message->sql = take_string(&reader);
    } else if (type == 'P') {
        message->statement = take_string(&reader);
        message->sql = take_string(&reader);
        for (size_t count = take_count(&reader); message->parameter_oids.len < count && !reader.is_broken;)
            PUSH(arena, message->parameter_oids, (uint32_t)take_integer(&reader, 4));
    } else if (type == 'B') {
        read_bind(arena, &reader, message);
    } else if (type == 'D' || type == 'C') {
        int64_t kind = take_integer(&reader, 1);
        reader.is_broken |= kind != 'S' && kind != 'P';
        *(kind == 'S' ? &message->statement : &message->portal) = take_string(&reader);
    } else if (type == 'E') {
        message->portal = take_string(&reader);
        int64_t most_rows = take_integer(&reader, 4);
        message->most_rows = (size_t)MAX(most_rows, 0);
    } else if (type != 'S' && type != 'H' && type != 'X') {
        return type && strchr("Fdcf", type); /* a function call, and the parts of a COPY that has failed */
    }
    return is_read_whole(&reader);
}

static const char *text_of(struct arena *arena, const char *bytes, size_t size) {
    return bytes && !memchr(bytes, '\0', size) ? arena_slice(arena, bytes, size) : "";
}

/* The value of the attribute at this place of a list such as n=ana,r=x1; or NULL. */
static const char *attribute(strings list, size_t i, char name) {
    return i < list.len && list.at[i][0] == name && list.at[i][1] == '=' ? list.at[i] + 2 : NULL;
}

bool scram_first_read(struct arena *arena, struct cell body, struct scram_first *first) {
    struct byte_reader reader = reader_of(body);
    *first = (struct scram_first){.mechanism = take_string(&reader)};
    size_t size = (size_t)take_integer(&reader, 4);
    const char *text = text_of(arena, take_bytes(&reader, size), size), *gap = strstr(text, ",,");
    if (!gap || !is_read_whole(&reader))
        return false;
    first->header = arena_slice(arena, text, (size_t)(gap + 2 - text));
    first->bare = gap + 2;
    strings attributes = text_split(arena, first->bare, ",");
    first->nonce = attribute(attributes, 1, 'r');
    return attribute(attributes, 0, 'n') && first->nonce && *first->nonce;
}

bool scram_final_read(struct arena *arena, struct cell body, struct scram_final *final) {
    const char *text = text_of(arena, body.text, body.length), *last = strrchr(text, ',');
    strings attributes = text_split(arena, text, ",");
    if (!last || !text_starts(last, ",p="))
        return false;
    *final = (struct scram_final){.without_proof = arena_slice(arena, text, (size_t)(last - text)),
                                  .binding = attribute(attributes, 0, 'c'),
                                  .nonce = attribute(attributes, 1, 'r'),
                                  .proof = last + strlen(",p=")};
    return final->binding && final->nonce;
}
