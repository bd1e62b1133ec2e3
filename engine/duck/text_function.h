/* An SQL function from texts to a text, written in C. A NULL argument gives NULL. */
#pragma once

#include "engine/duck/db.h"

enum text_outcome { TEXT_VALUE, TEXT_NULL, TEXT_FAILED };
enum { TEXT_FUNCTION_MOST_ARGUMENTS = 6 };

struct text_function {
    const char *name;
    size_t argument_count;
    /* Any thread may call it. The arguments are its own to change; `out` starts empty. */
    enum text_outcome (*compute)(char **arguments, struct buf *out, struct error *err);
};

bool text_function_register(struct db_call call, const struct text_function *function); /* it must be static */
