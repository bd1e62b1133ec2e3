/* Reading one of a client's commands. No door includes this. */
#pragma once

#include "engine/api/client_commands.h"
#include "engine/sql/token.h"

struct reader {
    struct arena *arena;
    const char *text;
    const struct token *at, *end;
    struct client_command *command;
};

/* Each moves on only if it finds what it takes. */
bool take_word(struct reader *reader, const char *words);
bool take_symbol(struct reader *reader, char symbol);
const char *take_value(struct reader *reader); /* a word in lower case, a number, or what is in quotes; else NULL */
void take_query(struct reader *reader, const char *start, const struct token *end);
/* For a command that is well formed: it is true, and takes the rest. EACCES says that it would write. */
bool refuse_command(struct reader *reader, int code, const char *message);

bool read_copy(struct reader *reader); /* copy_command.c; false for a mistake of syntax */
