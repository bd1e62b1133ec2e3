#include "engine/api/client_commands.h"

#include "base/number.h"
#include "base/text.h"
#include "engine/api/command_reader.h"
#include "engine/duck/quote.h"

#include <string.h>

#define WRITES                                                                                                         \
    "insert update delete merge truncate create drop alter grant revoke comment vacuum analyze reindex cluster "       \
    "refresh lock reassign import attach detach export checkpoint install load notify security"
#define UNSUPPORTED "prepare execute listen do call"

struct client_commands {
    struct arena *arena;
    struct tokens tokens;
    const struct token *next;
};

bool take_word(struct reader *reader, const char *words) {
    bool is_there = reader->at < reader->end && token_is_word(reader->at, words);
    reader->at += is_there;
    return is_there;
}

bool take_symbol(struct reader *reader, char symbol) {
    bool is_there = reader->at < reader->end && token_is_symbol(reader->at, symbol);
    reader->at += is_there;
    return is_there;
}

const char *take_value(struct reader *reader) {
    const struct token *token = reader->at;
    bool is_escaped = token->kind == TOKEN_ODD_STRING && token->length > 2 && strchr("eE", *token->start) &&
                      token->start[token->length - 1] == '\'';
    if (token == reader->end || token->kind == TOKEN_SYMBOL || (token->kind == TOKEN_ODD_STRING && !is_escaped))
        return NULL;
    reader->at++;
    if (!is_escaped)
        return token->kind == TOKEN_WORD ? text_lower(reader->arena, token_value(reader->arena, token))
                                         : token_value(reader->arena, token);
    struct buf value = {.arena = reader->arena};
    for (const char *at = token->start + 2; at < token->start + token->length - 1; at++) {
        bool follows_backslash = *at == '\\';
        at += follows_backslash || *at == '\'';
        buf_append(&value, follows_backslash && *at == 't' ? "\t" : at, 1);
    }
    return buf_text(&value);
}

void take_query(struct reader *reader, const char *start, const struct token *end) {
    reader->command->sql = arena_slice(reader->arena, start, (size_t)(end->start - start));
    reader->command->offset = (size_t)(start - reader->text);
    reader->at = end;
}

bool refuse_command(struct reader *reader, int code, const char *message) {
    struct error *err = NEW(reader->arena, struct error);
    error_set(err, code, "%s", message);
    err->cause = code == EACCES ? CAUSE_WRITE : CAUSE_OTHER;
    *reader->command = (struct client_command){.kind = COMMAND_REFUSED, .refusal = err};
    reader->at = reader->end;
    return true;
}

static bool take_name(struct reader *reader) {
    return reader->at->kind != TOKEN_STRING && reader->at->kind != TOKEN_NUMBER &&
           (reader->command->name = take_value(reader));
}

static bool take_name_or_all(struct reader *reader) {
    return take_word(reader, "all") || take_name(reader);
}

static bool read_modes(struct reader *reader) {
    while (reader->at < reader->end) {
        const struct token *level = reader->at + 2;
        if (take_word(reader, "isolation") && take_word(reader, "level") &&
            (take_word(reader, "serializable") ||
             (take_word(reader, "read repeatable") && take_word(reader, "committed uncommitted read"))))
            reader->command->value = text_lower(
                reader->arena, arena_slice(reader->arena, level->start,
                                           (size_t)(reader->at[-1].start + reader->at[-1].length - level->start)));
        else if (!take_word(reader, "read only write not deferrable") && !take_symbol(reader, ','))
            return false;
    }
    return true;
}

static bool read_begin(struct reader *reader) {
    take_word(reader, "work transaction");
    return read_modes(reader);
}

static bool read_end(struct reader *reader) {
    take_word(reader, "work transaction");
    if (reader->command->kind == COMMAND_ROLLBACK && take_word(reader, "to")) {
        reader->command->kind = COMMAND_ROLLBACK_TO;
        take_word(reader, "savepoint");
        return take_name(reader);
    }
    if (!take_word(reader, "and"))
        return true;
    reader->command->chains = !take_word(reader, "no");
    return take_word(reader, "chain");
}

static bool read_release(struct reader *reader) {
    take_word(reader, "savepoint");
    return take_name(reader);
}

static bool read_deallocate(struct reader *reader) {
    take_word(reader, "prepare");
    return take_name_or_all(reader);
}

static bool take_setting_name(struct reader *reader) {
    static const char *const phrases[][2] = {{"time zone", "timezone"},
                                             {"transaction isolation level", "transaction_isolation"},
                                             {"session authorization", "session_authorization"}};
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        struct reader tried = *reader;
        strings words = text_split(reader->arena, phrases[i][0], " ");
        size_t taken = 0;
        while (taken < words.len && take_word(&tried, words.at[taken]))
            taken++;
        if (taken == words.len) {
            *reader = tried;
            return (reader->command->name = phrases[i][1]);
        }
    }
    if (!take_name(reader))
        return false;
    for (const char *part; take_symbol(reader, '.') && (part = take_value(reader));)
        reader->command->name = CONCAT(reader->arena, reader->command->name, ".", part);
    return true;
}

static bool take_setting_value(struct reader *reader) {
    struct client_command *command = reader->command;
    strings parts = {0};
    if (take_word(reader, text_equal(command->name, "timezone") ? "default local" : "default"))
        return true;
    do {
        const char *sign = take_symbol(reader, '-') ? "-" : "", *part = take_value(reader);
        if (!part)
            return false;
        PUSH(reader->arena, parts,
             name_equal(command->name, "search_path") ? sql_name_if_needed(reader->arena, part)
                                                      : CONCAT(reader->arena, sign, part));
    } while (take_symbol(reader, ','));
    command->value = text_join(reader->arena, parts, ", ");
    return true;
}

static bool read_set(struct reader *reader) {
    struct client_command *command = reader->command;
    command->is_local = take_word(reader, "local");
    if (token_is_word(reader->at, "session") && !token_is_word(reader->at + 1, "authorization"))
        take_word(reader, "session");
    if (take_word(reader, "characteristics"))
        take_word(reader, "as");
    if (take_word(reader, "transaction")) {
        command->name = "transaction_isolation";
        return read_modes(reader);
    }
    if (take_word(reader, "names schema"))
        command->name = token_is_word(reader->at - 1, "names") ? "client_encoding" : "search_path";
    else if (!take_setting_name(reader))
        return false;
    if (!take_word(reader, "to"))
        take_symbol(reader, '=');
    return take_setting_value(reader);
}

static bool read_setting_or_all(struct reader *reader) {
    return take_word(reader, "all") || take_setting_name(reader);
}

static bool read_discard(struct reader *reader) {
    if (take_word(reader, "all"))
        return true;
    *reader->command = (struct client_command){.kind = COMMAND_IDLE, .tag = "DISCARD"};
    return take_word(reader, "plans sequences temp temporary");
}

static bool read_unlisten(struct reader *reader) {
    return take_symbol(reader, '*') || take_name(reader);
}

static bool read_declare(struct reader *reader) {
    if (!take_name(reader))
        return false;
    if (take_word(reader, "binary"))
        return refuse_command(reader, ENOTSUP,
                              "a BINARY cursor is not supported; ask for binary values when you fetch");
    while (take_word(reader, "asensitive insensitive no scroll"))
        continue;
    if (!take_word(reader, "cursor"))
        return false;
    reader->command->is_held = token_is_word(reader->at, "with");
    if ((take_word(reader, "with without") && !take_word(reader, "hold")) || !take_word(reader, "for"))
        return false;
    take_query(reader, reader->at[-1].start + reader->at[-1].length, reader->end);
    return true;
}

static bool take_count(struct reader *reader, int64_t *count) {
    bool is_negative = take_symbol(reader, '-');
    int128 number = INT64_MAX;
    if (!take_word(reader, "all")) {
        if (reader->at == reader->end || reader->at->kind != TOKEN_NUMBER ||
            !number_parse(reader->at->start, reader->at->length, 0, &number))
            return false;
        reader->at++;
    }
    *count = (int64_t)MIN(number, INT64_MAX / 2) * (is_negative ? -1 : 1);
    return true;
}

static bool read_fetch(struct reader *reader) {
    struct client_command *command = reader->command;
    bool is_backward = token_is_word(reader->at, "prior backward last");
    command->count = 1;
    if (reader->at + 1 == reader->end)
        return take_name(reader);
    if (token_is_word(reader->at, "first last absolute relative"))
        command->move = token_is_word(reader->at, "relative") ? MOVE_RELATIVE : MOVE_ABSOLUTE;
    take_word(reader, "next prior first last absolute relative forward backward");
    take_count(reader, &command->count);
    command->count *= is_backward ? -1 : 1;
    take_word(reader, "from in");
    return take_name(reader);
}

static const struct form {
    const char *words;
    enum client_command_kind kind;
    const char *tag;
    bool (*read)(struct reader *); /* what follows the first word */
} forms[] = {
    {"begin", COMMAND_BEGIN, "BEGIN", read_begin},
    {"start", COMMAND_BEGIN, "START TRANSACTION", read_begin},
    {"commit end", COMMAND_COMMIT, "COMMIT", read_end},
    {"rollback abort", COMMAND_ROLLBACK, "ROLLBACK", read_end},
    {"savepoint", COMMAND_SAVEPOINT, "SAVEPOINT", take_name},
    {"release", COMMAND_RELEASE, "RELEASE", read_release},
    {"set", COMMAND_SET, "SET", read_set},
    {"reset", COMMAND_SET, "RESET", read_setting_or_all},
    {"show", COMMAND_SHOW, "SHOW", read_setting_or_all},
    {"discard", COMMAND_DISCARD, "DISCARD ALL", read_discard},
    {"deallocate", COMMAND_DEALLOCATE, "DEALLOCATE", read_deallocate},
    {"declare", COMMAND_DECLARE, "DECLARE CURSOR", read_declare},
    {"fetch", COMMAND_FETCH, "FETCH", read_fetch},
    {"move", COMMAND_MOVE, "MOVE", read_fetch},
    {"close", COMMAND_CLOSE, "CLOSE CURSOR", take_name_or_all},
    {"copy", COMMAND_COPY, "COPY", read_copy},
    {"unlisten", COMMAND_IDLE, "UNLISTEN", read_unlisten},
};

/* A constant or a parameter, perhaps with a cast, and then the symbol. NULL for anything else. */
static const struct token *read_argument(struct arena *arena, const struct token *at, char closer,
                                         struct setting_argument *argument) {
    if (token_is_symbol(at, '$') && at[1].kind == TOKEN_NUMBER)
        argument->parameter = token_value(arena, ++at);
    else if (at->kind == TOKEN_STRING || token_is_word(at, "true false"))
        argument->value = token_value(arena, at);
    else if (!token_is_word(at, "null"))
        return NULL;
    at++;
    if (token_is_symbol(at, ':') && token_is_symbol(at + 1, ':') && token_is_word(at + 2, "text varchar bool boolean"))
        at += 3;
    return token_is_symbol(at, closer) ? at + 1 : NULL;
}

/* The door carries it out, so it must be sure to run: as a whole item of the outermost SELECT. */
static bool read_setting_call(struct reader *reader, const struct token *name, size_t depth) {
    const struct token *first = name - reader->at > 2 && token_is_symbol(name - 1, '.') ? name - 2 : name,
                       *at = name + 2;
    struct setting_call call = {0};
    if (depth || first == reader->at || !(token_is_word(first - 1, "select") || token_is_symbol(first - 1, ',')) ||
        !(at = read_argument(reader->arena, at, ',', &call.name)) ||
        !(at = read_argument(reader->arena, at, ',', &call.value)) ||
        !read_argument(reader->arena, at, ')', &call.is_local))
        return false;
    PUSH(reader->arena, reader->command->setting_calls, call);
    return true;
}

static void read_query(struct reader *reader, const char *start) {
    size_t depth = 0;
    for (const struct token *at = reader->at; at < reader->end; at++) {
        depth += (size_t)token_is_symbol(at, '(') - (size_t)token_is_symbol(at, ')');
        if (at->length == strlen("into") && !depth && token_is_word(at, "into") &&
            token_is_word(reader->at, "select")) {
            refuse_command(reader, EACCES, "cannot execute SELECT INTO: this server is read-only");
            return;
        }
        if (at->length == strlen("set_config") && token_is_word(at, "set_config") && token_is_symbol(at + 1, '(') &&
            !read_setting_call(reader, at, depth)) {
            refuse_command(reader, ENOTSUP, "set_config() must be an item of its own, of constants or parameters");
            return;
        }
    }
    take_query(reader, start, reader->end);
}

static void refuse_syntax(struct reader *reader) {
    const struct token *culprit = reader->at;
    refuse_command(reader, EINVAL,
                   culprit == reader->end
                       ? "syntax error at end of input"
                       : arena_printf(reader->arena, "syntax error at or near \"%.*s\"",
                                      (int)text_clip(culprit->start, MIN(culprit->length, 100)), culprit->start));
    struct error *err = (struct error *)reader->command->refusal;
    err->cause = CAUSE_SYNTAX;
    error_at_offset(err, reader->text, (size_t)(culprit->start - reader->text));
}

static void read_command(struct reader *reader, const char *start) {
    const struct token *first = reader->at;
    bool lists_tables = token_is_word(first, "show") &&
                        (token_is_word(reader->end - 1, "tables") || token_is_word(first + 1, "tables"));
    for (size_t i = 0; !token_is_word(first, "select") && !lists_tables && i < COUNT_OF(forms); i++) {
        if (!take_word(reader, forms[i].words))
            continue;
        *reader->command = (struct client_command){.kind = forms[i].kind, .tag = forms[i].tag};
        if (!forms[i].read(reader) || reader->at != reader->end)
            refuse_syntax(reader);
        return;
    }
    if (token_is_word(first, "select") || !token_is_word(first, WRITES " " UNSUPPORTED))
        read_query(reader, start);
    else if (token_is_word(first, WRITES))
        refuse_command(reader, EACCES,
                       arena_printf(reader->arena, "cannot execute %.*s: this server is read-only", (int)first->length,
                                    first->start));
    else
        refuse_command(reader, ENOTSUP,
                       arena_printf(reader->arena, "%.*s is not supported", (int)first->length, first->start));
}

struct client_commands *client_commands_read(struct arena *arena, const char *text) {
    struct client_commands *commands = NEW(arena, struct client_commands);
    *commands = (struct client_commands){.arena = arena, .tokens = tokenize(arena, text)};
    commands->next = commands->tokens.list.at;
    return commands;
}

bool client_commands_next(struct client_commands *commands, struct client_command *command) {
    while (token_is_symbol(commands->next, ';'))
        commands->next++;
    struct reader reader = {
        .arena = commands->arena, .text = commands->tokens.text, .at = commands->next, .command = command};
    while (commands->next->kind != TOKEN_END && !token_is_symbol(commands->next, ';'))
        commands->next++;
    reader.end = commands->next;
    if (reader.at == reader.end)
        return false;
    *command = (struct client_command){.kind = COMMAND_QUERY, .tag = "SELECT"};
    read_command(&reader,
                 reader.at == commands->tokens.list.at ? reader.text : reader.at[-1].start + 1); /* with its hints */
    return true;
}

strings client_names_read(struct arena *arena, const char *list) {
    struct tokens tokens = tokenize(arena, list);
    strings names = {0};
    struct buf name = {.arena = arena};
    for (size_t i = 0; i <= tokens.list.len; i++) {
        const struct token *token = &tokens.list.at[i];
        if (token->kind != TOKEN_END && !token_is_symbol(token, ',')) {
            buf_add(&name, token_value(arena, token));
        } else if (name.len) {
            PUSH(arena, names, name.bytes);
            name = (struct buf){.arena = arena};
        }
    }
    return names;
}
