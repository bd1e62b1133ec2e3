#include "engine/sql/edits.h"

#include <string.h>

static void add_change(struct translation *translation, struct buf *out, size_t from, size_t length, const char *text) {
    PUSH(out->arena, translation->changes,
         (struct respelling){.from = from, .from_length = length, .to = out->len, .to_length = strlen(text)});
    buf_add(out, text);
}

struct translation edits_apply(struct arena *arena, const struct tokens *tokens, const struct edit *edits) {
    struct translation translation = {0};
    struct buf out = {.arena = arena};
    const char *copied = tokens->text;
    EACH (token, tokens->list) {
        const struct edit *edit = &edits[token - tokens->list.at];
        size_t start = (size_t)(token->start - tokens->text);
        if (!edit->before && !edit->instead && !edit->after)
            continue;
        buf_append(&out, copied, (size_t)(token->start - copied));
        copied = token->start + token->length;
        if (edit->before)
            add_change(&translation, &out, start, 0, edit->before);
        if (edit->instead)
            add_change(&translation, &out, start, token->length, edit->instead);
        else
            buf_append(&out, token->start, token->length);
        if (edit->after)
            add_change(&translation, &out, start + token->length, 0, edit->after);
    }
    buf_add(&out, copied);
    translation.text = buf_text(&out);
    return translation;
}

size_t translation_original_offset(const struct translation *translation, size_t offset) {
    size_t original = offset;
    EACH (change, translation->changes) {
        if (offset < change->to)
            break;
        size_t end = change->to + change->to_length;
        original = offset < end ? change->from : change->from + change->from_length + (offset - end);
    }
    return original;
}

void translation_place_error(const struct translation *translation, const char *original, struct error *err) {
    if (err->line)
        error_at_offset(
            err, original,
            MIN(translation_original_offset(translation, error_offset_in(err, translation->text)), strlen(original)));
}
