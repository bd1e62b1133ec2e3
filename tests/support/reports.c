/* Random reports of the kinds that the native scan finishes by itself. Their numbers are exact until the last step, so
 * that no order or rounding rests on a float's last digit. */
#include "tests/support/queries.h"
#include "tests/support/site.h"

#include <assert.h>

/* What an expression may use at one level of the query. */
struct level {
    strings texts, numbers, days, sort_keys; /* the last tell its rows apart */
};

static bool chance(size_t percent) {
    return below(100) < percent;
}

static const char *any_of(strings list) {
    assert(list.len);
    return list.at[below(list.len)];
}

static const char *exact(const struct level *level, int depth);

static const char *condition(const struct level *level, int depth) {
    const char *comparison = ONE_OF("=", "<>", "!=", "<", "<=", ">", ">="), *negation = chance(25) ? "NOT " : "";
    switch (below(depth ? 9 : 7)) {
    case 0:
        return text("%s IS %sNULL", exact(level, 0), negation);
    case 1:
        return text("%s %sBETWEEN %zu AND %s", exact(level, 0), negation, below(50), ONE_OF("300", "2500.5", "1e4"));
    case 2:
        return text("%s %sIN (1, 2, %s)", exact(level, 0), negation, ONE_OF("3", "NULL", "4.5"));
    case 3:
        if (level->texts.len)
            return text("%s %s %s", any_of(level->texts), comparison,
                        ONE_OF("'web'", "'CH'", "'a1'", any_of(level->texts)));
        return text("%s IS %sDISTINCT FROM %s", exact(level, 0), negation, exact(level, 0));
    case 4:
        if (level->days.len)
            return text("%s %s %s'2024-03-10'", any_of(level->days), comparison, ONE_OF("", "DATE ", "TIMESTAMP "));
        return text("%s %s %s", exact(level, depth), comparison, exact(level, 0));
    case 5:
    case 6:
        return text("%s%s %s %zu", negation, exact(level, depth), comparison, below(900));
    default:
        return text("%s(%s %s %s)", negation, condition(level, depth - 1), ONE_OF("AND", "OR"),
                    condition(level, depth - 1));
    }
}

static const char *exact(const struct level *level, int depth) {
    if (depth <= 0 || chance(15))
        return any_of(level->numbers);
    const char *a = exact(level, depth - 1),
               *b = chance(50) ? exact(level, depth - 2) : ONE_OF("2", "0", "-3", "0.5", "100.0", "1.25", "3000000000");
    switch (below(10)) {
    case 0:
    case 1:
        return text("(%s %s %s)", a, ONE_OF("+", "-", "*"), b);
    case 2:
        return text("(CAST(%s AS BIGINT) %s %s)", a, ONE_OF("//", "%"), ONE_OF("7", "-2", "0"));
    case 3:
        return text("%s(%s)", ONE_OF("abs", "-", "floor", "ceil", "round", "trunc", "sign"), a);
    case 4:
        return text("round(%s, %s)", a, ONE_OF("0", "1", "3", "-1"));
    case 5:
        return text("%s(%s, %s)", ONE_OF("coalesce", "nullif", "greatest", "least", "ifnull"), a, b);
    case 6:
        return text("CASE WHEN %s THEN %s%s END", condition(level, depth - 1), a,
                    chance(70) ? text(" ELSE %s", b) : "");
    case 7:
        return text("%s::%s", a, ONE_OF("INTEGER", "BIGINT", "DECIMAL(18,1)", "DECIMAL(30,4)", "HUGEINT", "numeric"));
    default:
        return a;
    }
}

static const char *real(const struct level *level) {
    const char *quotient =
        text("%s / %s", exact(level, 1), chance(50) ? exact(level, 0) : text("nullif(%s, 0)", exact(level, 1)));
    switch (below(8)) {
    case 0:
        return text("round(100.0 * %s, 2)", quotient);
    case 1:
        return text("%s(abs(%s) + 1)", ONE_OF("sqrt", "ln", "log10", "log2"), exact(level, 1));
    case 2:
        return text("%s(%s)", ONE_OF("floor", "ceil", "round", "abs", "-"), quotient);
    case 3:
        return text("power(%s, 2) - %s::DOUBLE", exact(level, 0), exact(level, 1));
    case 4:
        return text("CAST(%s / 8 AS %s)", exact(level, 1), ONE_OF("BIGINT", "DECIMAL(18,2)", "VARCHAR"));
    default:
        return quotient;
    }
}

static const char *label(const struct level *level) {
    const char *name = level->texts.len ? any_of(level->texts) : text("%s::VARCHAR", exact(level, 1));
    switch (below(6)) {
    case 0:
        return text("coalesce(%s, 'All')", name);
    case 1:
        return text("CASE WHEN %s THEN %s ELSE 'other' END", condition(level, 1), name);
    case 2:
        return text("%s || ': ' || %s", name, exact(level, 0));
    case 3:
        return text("concat(%s, '/', %s)", name, exact(level, 0));
    case 4:
        return text("upper(%s)", name);
    default:
        return condition(level, 1);
    }
}

static const char *sorted(strings keys) {
    strings order = {0};
    EACH (key, keys)
        PUSH(site.arena, order,
             text("%s%s%s", *key, ONE_OF("", "", " DESC", " ASC"), ONE_OF("", "", " NULLS FIRST", " NULLS LAST")));
    return text_join(site.arena, order, ", ");
}

static const char *window(const struct level *level) {
    const char *partition = chance(50) ? text("PARTITION BY %s ", any_of(level->sort_keys)) : "", *x = exact(level, 1),
               *apart = text("ORDER BY %s", sorted(level->sort_keys)),
               *tied =
                   text("ORDER BY %s%s", chance(50) ? exact(level, 0) : any_of(level->sort_keys), ONE_OF("", " DESC")),
               *aggregate =
                   chance(15) ? "count(*)" : text("%s(%s)", ONE_OF("sum", "sum", "avg", "min", "max", "count"), x),
               *rows =
                   ONE_OF("ROWS UNBOUNDED PRECEDING", "ROWS BETWEEN 2 PRECEDING AND CURRENT ROW", "ROWS 1 PRECEDING",
                          "ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING", "ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING",
                          "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
                          "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING");
    switch (below(8)) {
    case 0:
        return text("%s OVER (%s%s)", ONE_OF("rank()", "dense_rank()", "percent_rank()", "cume_dist()"), partition,
                    tied);
    case 1:
        return text("%s OVER (%s%s)", ONE_OF("row_number()", "ntile(3)"), partition, apart);
    case 2:
        return text("%s(%s%s) OVER (%s%s)", ONE_OF("lag", "lead"), x, ONE_OF("", ", 2", ", 1, 0"), partition, apart);
    case 3:
        return text("%s(%s) OVER (%s%s %s)", ONE_OF("first_value", "last_value"),
                    chance(50) ? x : any_of(level->sort_keys), partition, apart, chance(50) ? rows : "");
    case 4:
        return text("%s OVER (%s%s %s)", aggregate, partition, apart, rows);
    case 5:
        return text("%s OVER (%s%s%s)", aggregate, partition, tied,
                    ONE_OF("", "", " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"));
    default:
        return text("%s / %s OVER (%s)", x, aggregate, partition);
    }
}

static void add_items(const struct level *level, strings *items) {
    const char *(*const makers[])(const struct level *) = {real, real, label, window, window};
    for (size_t count = 1 + below(3); count; count--) {
        const char *item = chance(30) ? exact(level, 3) : makers[below(COUNT_OF(makers))](level);
        PUSH(site.arena, *items, chance(50) ? item : text("%s AS x%zu", item, items->len));
    }
}

static const char *endings(const struct level *level, bool *ordered) {
    const char *qualify = chance(12) ? text(" QUALIFY rank() OVER (ORDER BY %s DESC) <= 3", exact(level, 0)) : "";
    *ordered = chance(50);
    if (!*ordered)
        return qualify;
    return text("%s ORDER BY %s%s%s", qualify, chance(40) ? text("%s DESC, ", exact(level, 1)) : "",
                sorted(level->sort_keys), ONE_OF("", "", " LIMIT 4", " LIMIT 5 OFFSET 3"));
}

static const char *grouping(struct level *level, strings keys) {
    const char *list = text_join(site.arena, keys, ", ");
    EACH (key, keys)
        PUSH(site.arena, level->sort_keys, *key);
    if (chance(65))
        return list;
    PUSH(site.arena, level->sort_keys, text("grouping(%s)", list));
    PUSH(site.arena, level->numbers, text("grouping(%s)", any_of(keys)));
    if (keys.len > 1 && chance(30))
        return text("%s, ROLLUP (%s)", keys.at[0], keys.at[1]);
    return chance(70) ? text("%s (%s)", ONE_OF("ROLLUP", "CUBE"), list) : text("GROUPING SETS ((%s), ())", list);
}

static void add_key(struct level *level, strings *keys, const char *key, const char *name) {
    PUSH(site.arena, *keys, name);
    if (name_listed(key, "qty month(ts)"))
        PUSH(site.arena, level->numbers, name);
    else if (text_equal(key, "ts::DATE"))
        PUSH(site.arena, level->days, name);
    else
        PUSH(site.arena, level->texts, name);
}

static const char *outer_report(strings inner_keys, const char *inner, bool *ordered) {
    struct level rows = {0}, groups = {0};
    strings items = {0}, keys = {0};
    assert(inner_keys.len);
    PUSH(site.arena, rows.numbers, "n");
    PUSH(site.arena, rows.numbers, "total");
    for (size_t i = 0; i < inner_keys.len; i++)
        add_key(&rows, &rows.sort_keys, inner_keys.at[i], text("k%zu", i));
    const char *with = chance(50) ? text("WITH g AS (%s) ", inner) : "",
               *where = chance(40) ? text(" WHERE %s", condition(&rows, 1)) : "",
               *from = *with ? "g" : text("(%s) %s", inner, ONE_OF("", "g", "AS g"));
    if (*with && chance(30))
        PUSH(site.arena, rows.numbers, "(SELECT sum(total) FROM g)");
    if (chance(40)) {
        PUSH(site.arena, items, ONE_OF("*", "k0"));
        add_items(&rows, &items);
        return text("%sSELECT %s FROM %s%s%s", with, text_join(site.arena, items, ", "), from, where,
                    endings(&rows, ordered));
    }
    add_key(&groups, &keys, inner_keys.at[0], "k0");
    PUSH(site.arena, items, "k0");
    for (size_t i = 0; i < 3; i++)
        PUSH(site.arena, groups.numbers,
             text("%s%s)%s", ONE_OF("sum(", "max(", "min(", "count(", "count(DISTINCT ", "sum(DISTINCT "),
                  exact(&rows, 1), chance(15) ? text(" FILTER (WHERE %s)", condition(&rows, 0)) : ""));
    if (chance(30))
        PUSH(site.arena, items, text("%s%s)", ONE_OF("avg(", "median(", "stddev_samp("), ONE_OF("n", "total")));
    const char *group_by = grouping(&groups, keys);
    add_items(&groups, &items);
    return text("%sSELECT %s FROM %s%s GROUP BY %s%s", with, text_join(site.arena, items, ", "), from, where, group_by,
                endings(&groups, ordered));
}

struct random_query random_report(void) {
    static const char *const themes[][3] = {
        {"channel country month(ts) ts::DATE", "sales JOIN stores USING (store_id)", ""},
        {"qty coupon channel", "sales", "count(DISTINCT qty)"},
        {"channel qty", "sales", "count(DISTINCT buyer_id)"},
        {"city country category",
         "sales s LEFT JOIN stores t ON t.store_id = s.store_id, products p WHERE p.product_id = s.product_id",
         "count(DISTINCT brand)"},
    };
    const char *const *theme = themes[below(COUNT_OF(themes))];
    strings all = text_split(site.arena, theme[0], " "), keys = {0}, items = {0};
    struct level level = {0};
    struct random_query query = {0};
    for (size_t first = below(all.len), count = 1 + below(2); keys.len < count; first++)
        add_key(&level, &keys, all.at[first % all.len], all.at[first % all.len]);
    EACH (key, keys)
        PUSH(site.arena, items, text("%s AS k%zu", *key, items.len));
    PUSH(site.arena, level.numbers, "count(*)");
    PUSH(site.arena, level.numbers, "sum(price)");
    PUSH(site.arena, level.numbers, *theme[2] ? theme[2] : "sum(CASE WHEN channel = 'web' THEN price ELSE 0 END)");
    if (chance(35)) {
        const char *inner = text("SELECT %s, count(*) AS n, sum(price) AS total FROM %s GROUP BY ALL",
                                 text_join(site.arena, items, ", "), theme[1]);
        query.sql = outer_report(keys, inner, &query.ordered);
        return query;
    }
    const char *group_by = grouping(&level, keys);
    add_items(&level, &items);
    query.sql = text("SELECT %s FROM %s GROUP BY %s%s%s", text_join(site.arena, items, ", "), theme[1], group_by,
                     chance(25) ? text(" HAVING %s", condition(&level, 1)) : "", endings(&level, &query.ordered));
    return query;
}
