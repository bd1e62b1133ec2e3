#include "engine/source/column_words.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_PREFIX = 3, FEWEST_COLUMNS_FOR_A_PREFIX = 3, SHORTEST_GLUED_STEM = 4 };

strings name_words(struct arena *arena, const char *name) {
    struct buf spaced = {.arena = arena};
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (isupper(*c) && spaced.len && islower(c[-1]))
            buf_byte(&spaced, ' ');
        buf_byte(&spaced, (char)(isalnum(*c) || *c > 127 ? tolower(*c) : ' '));
    }
    return text_split(arena, buf_text(&spaced), " ");
}

const char *word_singular(struct arena *arena, const char *word) {
    size_t length = strlen(word);
    if (text_ends(word, "ies"))
        return arena_printf(arena, "%.*sy", (int)(length - strlen("ies")), word);
    if (text_ends(word, "sses") || text_ends(word, "xes") || text_ends(word, "ches"))
        return arena_slice(arena, word, length - strlen("es"));
    return length > 1 && text_ends(word, "s") && !text_ends(word, "ss") ? arena_slice(arena, word, length - 1) : word;
}

static bool has_shared_prefix(const struct table *table, const char *column) {
    size_t length = strcspn(column, "_");
    EACH (other, table->columns)
        if (strncmp(other->name, column, length + 1) != 0)
            return false;
    return column[length] && length <= LONGEST_PREFIX && table->columns.len >= FEWEST_COLUMNS_FOR_A_PREFIX;
}

static strings words_after_prefix(struct arena *arena, const struct table *table, const char *column) {
    return name_words(arena, has_shared_prefix(table, column) ? strchr(column, '_') : column);
}

struct column_words column_words_of(struct arena *arena, const struct table *table, const char *column) {
    struct column_words words = {.stem = words_after_prefix(arena, table, column)};
    if (!words.stem.len)
        return words;
    const char **last = &words.stem.at[words.stem.len - 1];
    size_t glued = text_ends(*last, "key") ? strlen(*last) - strlen("key") : 0; /* custkey */
    if (name_listed(*last, "id sk key fk pk code no nr num number uuid guid")) {
        words.suffix = *last;
        words.stem.len--;
    } else if (glued >= SHORTEST_GLUED_STEM) {
        words.suffix = "key";
        *last = arena_slice(arena, *last, glued);
    }
    return words;
}

const char *column_plain_name(struct arena *arena, const struct table *table, const char *column) {
    strings words = words_after_prefix(arena, table, column);
    return words.len ? text_join(arena, words, "_") : "column";
}
