#include "engine/source/shapes.h"

#include "base/map.h"
#include "base/text.h"

#include <ctype.h>

enum {
    MOST_PATTERNS = 256, /* no type is spelled in more ways */
    LONGEST_PATTERN = 64,
    MOST_MEMBERS = 1000, /* an object with more is a map, whose keys are data */
    MOST_SHAPES = 20000,
    UUID_LENGTH = 36,
    IS_NEGATIVE = 1 << 8, /* among the kinds */
    IS_NOT_FINITE = 1 << 9,
};

struct shape {
    const char *key;
    size_t key_length;
    unsigned kinds; /* a bit for each value_kind */
    struct number_range numbers;

    struct sniffed_column sniffed;
    struct map patterns;
    char last[LONGEST_PATTERN], last_pattern[LONGEST_PATTERN + 1];
    size_t last_length;
    bool is_text; /* whatever else comes */

    struct map members;
    struct shape *items, *others;
    struct shape *first, *next; /* the members as the last record ordered them */
};

static struct arena *arena_of(const struct shapes *shapes) {
    return shapes->sniffer->probe->call.arena;
}

static struct shape *shape_named(struct shapes *shapes, const char *name) {
    struct shape *shape = shape_new(shapes, sniffer_add(shapes->sniffer, name));
    shapes->sniffer->columns.len--;
    return shape;
}

struct shape *shape_new(struct shapes *shapes, const struct sniffed_column *column) {
    struct shape *shape = NEW(arena_of(shapes), struct shape);
    shape->patterns.arena = shape->members.arena = arena_of(shapes);
    if (column)
        shape->sniffed = *column;
    shapes->count++;
    return shape;
}

static bool ranges_equal(const struct number_range *a, const struct number_range *b) {
    return a->whole_digits == b->whole_digits && a->fraction_digits == b->fraction_digits &&
           a->has_exponent == b->has_exponent && a->past_bigint == b->past_bigint && a->past_double == b->past_double;
}

static bool has_learned(const struct sniffed_column *before, const struct sniffed_column *after) {
    return !before->values != !after->values || before->spellings != after->spellings ||
           before->respelled != after->respelled || before->traits != after->traits ||
           before->stays_text != after->stays_text || before->doubt.value != after->doubt.value ||
           before->odd.value != after->odd.value || before->currency.value != after->currency.value ||
           before->currency.line != after->currency.line || !ranges_equal(&before->ranges[0], &after->ranges[0]) ||
           !ranges_equal(&before->ranges[1], &after->ranges[1]);
}

/* Times come in order, so most differ from the last one only in their seconds. */
static bool is_like_the_last(const struct shape *shape, struct cell text) {
    if (text.length != shape->last_length || text.length > LONGEST_PATTERN)
        return false;
    size_t at = 0, colons = 0;
    for (; at < text.length && colons < 2 && text.text[at] == shape->last[at]; at++)
        colons += text.text[at] == ':';
    if (colons == 2 && shape->sniffed.spellings && at < text.length && text.text[at] <= '5')
        while (at < text.length &&
               ((isdigit((unsigned char)text.text[at]) && isdigit((unsigned char)shape->last[at])) ||
                (text.text[at] == '.' && shape->last[at] == '.')))
            at++;
    return memcmp(text.text + at, shape->last + at, text.length - at) == 0;
}

static bool is_uuid(const char *value) {
    for (size_t i = 0; i < UUID_LENGTH; i++)
        if (i == 8 || i == 13 || i == 18 || i == 23 ? value[i] != '-' : !isxdigit((unsigned char)value[i]))
            return false;
    return !value[UUID_LENGTH];
}

/* Such as the duration 36:10:00, which has the outline of a time of day. */
static bool is_past_the_clock(const char *value) {
    char *rest;
    long most = 23;
    for (long field = strtol(value, &rest, 10); *rest == ':' || most == 59; field = strtol(rest + 1, &rest, 10)) {
        if (field > most || *rest != ':')
            return field > most;
        most = 59;
    }
    return false;
}

/* DuckDB has types of its own to offer, which a value's outline tells: its runs of digits and of letters, and what
 * stands between them. False for a value that can only be text. */
static bool find_pattern(const struct shape *shape, const char *value, char pattern[LONGEST_PATTERN + 1]) {
    bool is_word = isalpha((unsigned char)*value) &&
                   name_listed(value, "true false t f yes no y n on off nan inf infinity epoch null");
    size_t length = 0;
    if (!shape->sniffed.spellings && is_uuid(value))
        value = "@";
    else if (!shape->sniffed.spellings && is_past_the_clock(value))
        value = text_starts(value, "24:00:00") ? "!" : "!9";
    else if (!shape->sniffed.spellings && !is_word && *value && !strchr(DIGITS "+-.", *value))
        return false;
    for (; *value && length < LONGEST_PATTERN; value++) {
        char kind = isdigit((unsigned char)*value) ? '9' : *value;
        if (isalpha((unsigned char)*value) && !is_word)
            kind = 'a';
        if (!length || pattern[length - 1] != kind)
            pattern[length++] = kind;
    }
    pattern[length] = '\0';
    return true;
}

static void see_pattern(struct shapes *shapes, struct shape *shape, const char *value) {
    char pattern[LONGEST_PATTERN + 1];
    if (!find_pattern(shape, value, pattern) || (shape->patterns.len > MOST_PATTERNS && !shape->sniffed.spellings)) {
        shapes->has_news = shape->is_text = true;
        return;
    }
    if (shape->patterns.len && text_equal(pattern, shape->last_pattern))
        return;
    memcpy(shape->last_pattern, pattern, strlen(pattern) + 1);
    if (map_get(&shape->patterns, pattern) || shape->patterns.len > MOST_PATTERNS)
        return;
    map_put(&shape->patterns, arena_text(arena_of(shapes), pattern), shape);
    shapes->has_news = true;
}

void shape_see_text(struct shapes *shapes, struct shape *shape, struct cell text) {
    if (shape->is_text || (shape->patterns.len && is_like_the_last(shape, text)))
        return;
    memcpy(shape->last, text.text, MIN(text.length, LONGEST_PATTERN));
    shape->last_length = text.length;
    buf_truncate(&shapes->value, 0);
    char *value = memcpy(buf_extend(&shapes->value, text.length), text.text, text.length);
    struct sniffed_column before = shape->sniffed;
    if (texts_contain(shapes->sniffer->probe->def->csv.nulls, value))
        shape->sniffed.respelled = ANY_SPELLING;
    else if (sniffer_learn(shapes->sniffer, &shape->sniffed, value))
        see_pattern(shapes, shape, trim_spaces(value));
    else
        shape->is_text = true; /* the probe will fail on it too, and say why */
    shapes->has_news |= has_learned(&before, &shape->sniffed);
}

static unsigned see_number(struct shapes *shapes, struct shape *shape, struct cell written) {
    if (!isdigit((unsigned char)written.text[written.length - 1]))
        return IS_NOT_FINITE;
    struct number_range before = shape->numbers;
    number_range_add(&shape->numbers, written.text, written.length);
    shapes->has_news |= !ranges_equal(&before, &shape->numbers);
    return *written.text == '-' ? IS_NEGATIVE : 0;
}

static void see_value(struct shapes *shapes, struct shape *shape, struct json_cursor *cursor) {
    struct cell written;
    enum value_kind kind = json_cursor_value(cursor, &written);
    unsigned kinds = 1U << kind;
    if (kind == VALUE_NUMBER)
        kinds |= see_number(shapes, shape, written);
    if (kind == VALUE_TEXT && !shape->is_text) {
        struct cell text = json_unescape(written, &shapes->unescaped);
        shape_see_text(shapes, shape, text.text ? text : written);
    }
    if (kind == VALUE_OBJECT)
        shape_see_object(shapes, shape, cursor);
    while (kind == VALUE_ARRAY && json_cursor_item(cursor)) {
        shape->items = shape->items ? shape->items : shape_named(shapes, "");
        see_value(shapes, shape->items, cursor);
    }
    shapes->has_news |= (kinds & ~shape->kinds) != 0;
    shape->kinds |= kinds;
}

static struct shape *find_member(struct shapes *shapes, struct shape *shape, struct cell key, bool is_a_column) {
    buf_truncate(&shapes->key, 0);
    buf_append(&shapes->key, key.text, key.length);
    struct shape *member = map_get(&shape->members, buf_text(&shapes->key));
    if (member)
        return member;
    if (shape->members.len >= MOST_MEMBERS || (shapes->count >= MOST_SHAPES && !is_a_column))
        return shape->others = shape->others ? shape->others : shape_named(shapes, "");
    struct cell name = json_unescape(key, &shapes->unescaped);
    member = shape_named(shapes, is_a_column && name.text ? arena_slice(arena_of(shapes), name.text, name.length) : "");
    member->key = arena_slice(arena_of(shapes), key.text, member->key_length = key.length);
    map_put(&shape->members, member->key, member);
    return member;
}

void shape_see_object(struct shapes *shapes, struct shape *shape, struct json_cursor *cursor) {
    struct shape **likely = &shape->first;
    for (struct cell key; json_cursor_member(cursor, &key); likely = &(*likely)->next) {
        if (!*likely || !(*likely)->key || (*likely)->key_length != key.length ||
            memcmp((*likely)->key, key.text, key.length) != 0)
            *likely = find_member(shapes, shape, key, cursor->depth == 1);
        see_value(shapes, *likely, cursor);
    }
}
