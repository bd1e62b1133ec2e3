#include "engine/project/view_reads.h"

#include "base/map.h"
#include "base/text.h"

/* A set, in lower case. A string may name a table too. */
static struct map names_among(struct arena *arena, const struct tokens *tokens) {
    struct map names = {.arena = arena};
    EACH (token, tokens->list)
        if (token->kind != TOKEN_NUMBER && token->kind != TOKEN_SYMBOL)
            map_put(&names, text_lower(arena, token_value(arena, token)), token);
    return names;
}

static bits named_of(struct arena *arena, const struct tokens *tokens, const struct table_def *defs, size_t count) {
    EACH (token, tokens->list)
        if (token->kind == TOKEN_ODD_STRING) /* only DuckDB can read it */
            return bits_below(arena, count);
    struct map names = names_among(arena, tokens);
    bits named = {0};
    for (size_t i = 0; i < count; i++)
        if (map_get(&names, text_lower(arena, defs[i].name)))
            bits_add(arena, &named, i);
    return named;
}

static bits tables_of(const struct manifest *manifest, struct arena *arena, bits views) {
    bits tables = {0};
    for (size_t i = 0; i < manifest->def->views.len; i++)
        if (bits_have(views, i))
            bits_unite(arena, &tables, manifest->views[i].tables);
    return tables;
}

void views_find_tables(struct manifest *manifest) {
    const struct project_def *def = manifest->def;
    struct arena *passing = arena_new();
    bits *inner = NEW_ARRAY(passing, bits, def->views.len);
    for (size_t i = 0; i < def->views.len; i++) {
        struct definition text = manifest->views[i].text;
        struct tokens tokens = tokenize(passing, text.text ? text.text : "");
        inner[i] = named_of(passing, &tokens, def->views.at, def->views.len);
        bits_unite(manifest->arena, &manifest->views[i].tables,
                   named_of(passing, &tokens, def->tables.at, def->tables.len));
    }
    for (int depth = 0; depth < MOST_VIEW_DEPTH; depth++)
        for (size_t i = 0; i < def->views.len; i++)
            bits_unite(manifest->arena, &manifest->views[i].tables, tables_of(manifest, passing, inner[i]));
    arena_free(passing);
}

bits views_tables_behind(const struct manifest *manifest, struct arena *arena, const struct tokens *tokens) {
    const struct project_def *def = manifest->def;
    return def->views.len ? tables_of(manifest, arena, named_of(arena, tokens, def->views.at, def->views.len))
                          : (bits){0};
}
