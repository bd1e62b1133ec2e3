#include "engine/output/parquet_types.h"

#include "base/buf.h"
#include "engine/sql/token.h"

static bool starts_with_a_name(const struct token *field) {
    return field->kind == TOKEN_QUOTED || (field[1].kind == TOKEN_WORD && !token_is_word(field + 1, "WITH"));
}

const char *parquet_result_type(struct arena *arena, const char *type) {
    struct tokens tokens = tokenize(arena, type);
    struct buf out = {.arena = arena};
    positions fields = {0}; /* for each open bracket: how many it has had, or SIZE_MAX if it is no struct's */
    EACH (token, tokens.list) {
        bool is_first = token == tokens.list.at;
        bool starts_field = fields.len && fields.at[fields.len - 1] != SIZE_MAX &&
                            (token_is_symbol(token - 1, '(') || token_is_symbol(token - 1, ','));
        if (!is_first && token[-1].start + token[-1].length != token->start)
            buf_byte(&out, ' ');
        if (starts_field && !starts_with_a_name(token))
            buf_printf(&out, "v%zu ", ++fields.at[fields.len - 1]);
        if (token_is_word(token, "HUGEINT UHUGEINT") && token[1].kind != TOKEN_WORD)
            buf_add(&out, "DECIMAL(38,0)");
        else
            buf_append(&out, token->start, token->length);
        if (token_is_symbol(token, '('))
            PUSH(arena, fields, !is_first && token_is_word(token - 1, "STRUCT") ? 0 : SIZE_MAX);
        fields.len -= fields.len && token_is_symbol(token, ')');
    }
    return buf_text(&out);
}
