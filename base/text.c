#include "base/text.h"

#include "base/buf.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

bool text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool name_equal(const char *a, const char *b) {
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *tail_as_long_as(const char *text, const char *suffix) {
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted ? text + length - wanted : NULL;
}

bool text_ends(const char *text, const char *suffix) {
    return text_equal(tail_as_long_as(text, suffix), suffix);
}

bool name_ends(const char *name, const char *suffix) {
    return name_equal(tail_as_long_as(name, suffix), suffix);
}

static int ascii_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool name_listed(const char *name, const char *list) {
    while (*list) {
        const char *at = name;
        while (*at && *list != ' ' && *list && (*at == *list || ascii_lower(*at) == ascii_lower(*list))) {
            at++;
            list++;
        }
        if (!*at && at != name && (!*list || *list == ' '))
            return true;
        while (*list && *list++ != ' ')
            ;
    }
    return false;
}

bool names_contain(strings names, const char *name) {
    EACH (each, names)
        if (name_equal(*each, name))
            return true;
    return false;
}

bool texts_contain(strings texts, const char *text) {
    EACH (each, texts)
        if (text_equal(*each, text))
            return true;
    return false;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void texts_sort(strings texts) {
    if (texts.len)
        qsort(texts.at, texts.len, sizeof *texts.at, compare_texts);
}

char *text_lower(struct arena *arena, const char *text) {
    char *lower = arena_slice(arena, text, strlen(text));
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

char *text_join(struct arena *arena, strings parts, const char *separator) {
    struct buf joined = {.arena = arena};
    buf_extend(&joined, 0);
    EACH (part, parts) {
        if (part != parts.at)
            buf_add(&joined, separator);
        buf_add(&joined, *part);
    }
    return joined.bytes;
}

strings text_split(struct arena *arena, const char *text, const char *separators) {
    strings parts = {0};
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        PUSH(arena, parts, arena_slice(arena, text, length));
        text += length;
    }
    return parts;
}

static size_t edit_distance(const char *a, const char *b) {
    enum { COMPARED = 64 };
    size_t a_length = strnlen(a, COMPARED), b_length = strnlen(b, COMPARED), row[COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

const char *text_nearest(const char *typed, const char *const *candidates, size_t count) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(typed, candidates[i]);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

char *text_digest(struct arena *arena, const void *bytes, size_t size) {
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes, size));
    char *digits = arena_alloc(arena, 2 * sizeof hash.digest + 1);
    for (size_t i = 0; i < 2 * sizeof hash.digest; i++)
        digits[i] = "0123456789abcdef"[hash.digest[i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    return digits;
}

char *digest_of(struct arena *arena, const char *text) {
    return text_digest(arena, text, strlen(text));
}

char *percent_encode(struct arena *arena, const char *text, const char *reserved) {
    struct buf encoded = {.arena = arena};
    buf_extend(&encoded, 0);
    for (; *text; text++) {
        if (*text == '%' || (unsigned char)*text < ' ' || strchr(reserved, *text))
            buf_printf(&encoded, "%%%02X", (unsigned char)*text);
        else
            buf_byte(&encoded, *text);
    }
    return encoded.bytes;
}

char *percent_decode(struct arena *arena, const char *text) {
    char *decoded = arena_alloc(arena, strlen(text) + 1), *end = decoded;
    for (; *text; text++, end++) {
        *end = *text;
        if (*text != '%')
            continue;
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return NULL;
        *end = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        if (!*end)
            return NULL;
        text += 2;
    }
    return decoded;
}

size_t text_clip(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    while (length && utf8_is_continuation(text[length]))
        length--;
    return length;
}

size_t utf8_valid_length(const char *bytes, size_t size) {
    size = strnlen(bytes, size);
    size_t ascii = 0;
    while (ascii < size && (unsigned char)bytes[ascii] < 0x80)
        ascii++;
    if (ascii == size)
        return size;
    for (const unsigned char *at = (const void *)bytes, *end = at + size; at < end; at++) /* iconv goes past U+10FFFF */
        if (*at > 0xF4 || (*at == 0xF4 && at + 1 < end && at[1] >= 0x90))
            size = MIN(size, (size_t)((const char *)at - bytes));
    iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
    char *in = (char *)bytes + ascii, scratch[1024];
    for (size_t left = size - ascii; left;) {
        char *out = scratch;
        size_t room = sizeof scratch;
        if (iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno != E2BIG)
            break;
    }
    iconv_close(converter);
    return (size_t)(in - bytes);
}

size_t utf8_bom_length(const char *bytes, size_t size) {
    return size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
