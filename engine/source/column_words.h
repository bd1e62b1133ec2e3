/* Names as words, for matching them and for making new ones. All results are in lower case, and live in the arena. */
#pragma once

#include "engine/source/table.h"

strings name_words(struct arena *arena, const char *name); /* "netAmount" and "Net Amount" are net, amount */
const char *word_singular(struct arena *arena, const char *word);

struct column_words {
    strings stem;       /* without a prefix that all the table's columns share, such as ss_, and without the next */
    const char *suffix; /* the word that makes it a key, such as id or sk; or NULL */
};
struct column_words column_words_of(struct arena *arena, const struct table *table, const char *column);
const char *column_plain_name(struct arena *arena, const struct table *table,
                              const char *column); /* ss_net_paid: net_paid */
