#include "base/page.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static void add_escaped(struct buf *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            buf_printf(out, "&#%d;", *text);
        else
            buf_byte(out, *text);
    }
}

static const char *value_of(const char *const *pairs, const char *key, size_t length) {
    while (*pairs && (strlen(*pairs) != length || memcmp(*pairs, key, length) != 0))
        pairs += 2;
    assert(*pairs);
    return pairs[1];
}

void page_add(struct buf *out, const char *page, const char *const *words) {
    char mark[64];
    size_t length = (size_t)snprintf(mark, sizeof mark, "<!-- %s -->\n", words[0]);
    const char *at = strstr(page, mark);
    assert(at);
    for (at += length; *at && strncmp(at, "<!-- ", strlen("<!-- ")) != 0; at++) {
        if (*at != '{') {
            buf_byte(out, *at);
            continue;
        }
        length = strcspn(++at, "}");
        add_escaped(out, value_of(words + 1, at, length));
        at += length;
    }
}
