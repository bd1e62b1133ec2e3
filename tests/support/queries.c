#include "tests/support/queries.h"

#include "engine/sql/token.h"
#include "tests/support/site.h"

#include <string.h>

/* Each theme keeps mostly to one index, so that many queries can be answered by it. */
static const struct theme {
    const char *dimensions, *numbers;
    bool sketches;
} themes[] = {
    {"ts channel country", "price", false},
    {"ts channel", "price weight", false},
    {"country city category brand channel", "price weight", false},
    {"qty coupon channel", "price qty", false},
    {"qty coupon channel ts", "price", false},
    {"store_id category city opened", "price", false},
    {"channel qty", "price", true},
    {"country city qty", "price", true},
    {"product_id brand category", "qty", false},
    {"tag channel", "id", false},
    {"country channel goal", "price goal", false},
    {"ts channel coupon qty country city brand tag price", "price weight qty id", true},
};

static const struct theme *theme;
static bool is_intricate; /* it may have what only DuckDB runs over cuboids: subqueries, and exact quantiles */
static bool seen_through; /* the tables are behind a subquery, so columns have no qualifiers */

static bool chance(size_t percent) {
    return below(100) < percent;
}

static const char *word_of(const char *words) {
    strings all = text_split(site.arena, words, " ");
    return all.at[below(all.len)];
}

static const char *spelled(const char *column) {
    if (seen_through || !name_listed(column, "store_id product_id country"))
        return column;
    return text("%s.%s", column[0] == 'c' ? "t" : chance(60) ? "s" : column[0] == 's' ? "t" : "p", column);
}

static const char *moment(void) {
    const char *day =
        chance(40) ? text("2024-%02zu-01", 1 + below(7)) : text("2024-%02zu-%02zu", 1 + below(6), 1 + below(28));
    const char *time =
        ONE_OF("", "", "", " 00:00:00", " 12:30:00", " 23:59:59", " 00:00:00.000001", " 07:00", " 23:59:59.999999");
    if (is_intricate && chance(15))
        return text("(SELECT %s FROM sales)",
                    ONE_OF("max(ts::DATE) - 40", "date_trunc('month', max(ts::DATE))",
                           "min(ts::DATE) + INTERVAL 50 DAY", "min(ts::DATE) + INTERVAL 900 HOUR"));
    if (chance(10))
        day = ONE_OF("2024-01-31", "2024-02-29", "2024-03-31", "2024-05-30");
    return chance(10) ? text("DATE '%s' + INTERVAL %zu DAY", day, below(40))
                      : text("%s'%s%s'", ONE_OF("", "", "TIMESTAMP ", "DATE "), day, time);
}

static const char *value_of(const char *column) {
    static const char *const values[][2] = {{"channel", "'web' 'shop' 'phone' 'pigeon'"},
                                            {"country", "'CH' 'BR' 'US' 'NO'"},
                                            {"city", "'Bern' 'Zürich' 'Xi''an' '上海' 'B'"},
                                            {"category", "'tea' 'toys' 'tools'"},
                                            {"brand", "'brand' 'c' ''"},
                                            {"coupon", "'' 'A1' 'a1' 'B2'"},
                                            {"tag", "'new' 'eco' 'sale'"},
                                            {"qty", "1 2 3 5 2.5 -1 99999999999"},
                                            {"store_id", "1 7 20 40"},
                                            {"product_id", "1 30 60 62"},
                                            {"goal", "100 200 250"},
                                            {"price", "0 10.5 100"},
                                            {"opened", "'2017-01-01' '2019-06-30'"}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (text_equal(values[i][0], column))
            return chance(3) ? "NULL" : word_of(values[i][1]);
    return moment();
}

static bool is_number(const char *column) {
    return name_listed(column, "qty store_id product_id goal price");
}

static const char *comparison(void) {
    return ONE_OF("=", "=", "<>", "<", "<=", ">", ">=");
}

static const char *time_condition(void) {
    switch (below(7)) {
    case 0:
        return text("ts >= %s AND ts < %s", moment(), moment());
    case 1:
        return text("%s %s %zu", ONE_OF("month(ts)", "quarter(ts)", "day(ts)", "dayofweek(ts)", "hour(ts)"),
                    comparison(), 1 + below(5));
    case 2:
        return text("%s %s %s", ONE_OF("ts::DATE", "date_trunc('month', ts)", "date_trunc('week', ts)"), comparison(),
                    moment());
    case 3:
        return text("strftime(ts, '%%Y-%%m') %s '2024-0%zu'", comparison(), 1 + below(6));
    case 4:
        return text("%s %s ts", moment(), comparison());
    case 5:
        return text("year(ts) %s %zu", comparison(), 2023 + below(3));
    default:
        return text("ts::DATE BETWEEN %s AND %s", moment(), moment());
    }
}

static const char *condition(int depth) {
    const char *name = word_of(theme->dimensions), *column = spelled(name), *negation = chance(25) ? "NOT " : "";
    if (depth && chance(25))
        return text("%s(%s %s %s)", negation, condition(depth - 1), ONE_OF("AND", "OR"), condition(depth - 1));
    if (text_equal(name, "ts") && chance(60))
        return text("(%s)", time_condition());
    if (is_intricate && chance(15))
        return chance(50) ? text("%sEXISTS (FROM (VALUES (%s), (%s)) x(wanted) WHERE wanted::VARCHAR %s %s::VARCHAR)",
                                 negation, value_of(name), value_of(name), comparison(), column)
                          : text("(SELECT count(*) FROM targets x WHERE x.goal > 50 * length(%s::VARCHAR)) %s 2",
                                 column, comparison());
    switch (below(9)) {
    case 0:
        return text("%s IS %sNULL", column, negation);
    case 1:
        return text("%s %sIN (%s, %s)", column, negation, value_of(name), value_of(name));
    case 2:
        return text("%s %sBETWEEN %s AND %s", column, negation, value_of(name), value_of(name));
    case 3:
        return name_listed(name, "channel coupon city brand tag")
                   ? text("%s %sLIKE '%%%s%%'", column, negation, ONE_OF("e", "1", "n"))
                   : text("%s IS %sDISTINCT FROM %s", column, negation, value_of(name));
    case 4:
        if (text_equal(name, "country"))
            return text("%s %sIN (SELECT country FROM targets)", column, negation);
        return text("%s %s %s", value_of(name), comparison(), column);
    default:
        return text("%s %s %s", column, comparison(), value_of(name));
    }
}

static const char *key(void) {
    const char *name = word_of(theme->dimensions), *column = spelled(name);
    if (text_equal(name, "ts"))
        return ONE_OF("ts::DATE", "CAST(ts AS DATE)", "date_trunc('month', ts)", "date_trunc('week', ts)", "year(ts)",
                      "month(ts)", "strftime(ts, '%Y-%m')", "dayname(ts)", "extract(quarter FROM ts)", "ts IS NULL",
                      "hour(ts)");
    if (chance(75))
        return column;
    if (chance(30))
        return text("CASE WHEN %s THEN 'yes' ELSE 'no' END", condition(0));
    if (is_number(name))
        return text("%s %% 2", column);
    return text_equal(name, "opened") ? "year(opened)"
           : chance(50)               ? text("upper(%s)", column)
                                      : text("coalesce(%s, '?')", column);
}

static const char *argument(void) {
    const char *x = word_of(theme->numbers);
    switch (below(22)) {
    case 0:
        return text("%s %s %s", x, ONE_OF("*", "/", "+", "-"), ONE_OF("2", "0.5", "100", "0", "1e1"));
    case 1:
        return text("%s %s %s", ONE_OF("3", "1.25"), ONE_OF("*", "-"), x);
    case 2:
        return text("CASE WHEN %s THEN %s %s END", condition(0), x,
                    ONE_OF("", "ELSE 0", "ELSE 1.5", "ELSE NULL", "ELSE weight"));
    case 3:
        return text("CASE WHEN %s THEN 1 %s END", condition(0), ONE_OF("", "ELSE 0"));
    case 4:
        return text("coalesce(%s, %s)", x, ONE_OF("0", "1", "0.125"));
    case 5:
        return text("CAST(%s AS %s)", x, ONE_OF("DOUBLE", "DECIMAL(18,4)", "INTEGER", "DECIMAL(12,1)"));
    case 6:
        return ONE_OF("qty * price", "price * qty", "-price", "1", "buyer_id * 1000000007");
    default:
        return x;
    }
}

static const char *aggregate(void) {
    const char *call;
    if (theme->sketches && chance(40))
        call = ONE_OF("count(DISTINCT buyer_id)", "count(DISTINCT coupon)", "approx_count_distinct(buyer_id)",
                      "approx_quantile(weight, 0.25)", "stddev_samp(price)", "var_pop(price)", "corr(weight, price)");
    else if (chance(25))
        call = ONE_OF("count(*)", "count(*)", "count(1)");
    else if (chance(12))
        call = text("%s%s)", ONE_OF("count(DISTINCT ", "count(", "min(", "max("), key());
    else if (is_intricate && chance(15))
        call = text("%s(%s%s)", ONE_OF("quantile_cont", "quantile_disc"), ONE_OF("qty", "qty * 0.37"),
                    ONE_OF(", 0.5", ", 0.07", ", [0.3, 1]"));
    else if (chance(3))
        call = text("count_if(%s)", condition(0));
    else
        call = text("%s(%s)", ONE_OF("sum", "sum", "sum", "sum", "avg", "min", "max", "count"), argument());
    return chance(10) ? text("%s FILTER (WHERE %s)", call, condition(0)) : call;
}

static const char *join(const char *table, const char *left, const char *right, strings *conditions) {
    const char *equality = chance(50) ? text("%s = %s", left, right) : text("%s = %s", right, left);
    if (chance(15)) {
        PUSH(site.arena, *conditions, equality);
        return text(" CROSS JOIN %s", table);
    }
    return text(" %s %s ON %s%s", chance(2) ? ONE_OF("RIGHT JOIN", "FULL JOIN") : ONE_OF("JOIN", "LEFT JOIN"), table,
                equality, chance(5) ? text(" AND %s < 30", right) : "");
}

static bool uses(const char *columns_wanted) {
    strings wanted = text_split(site.arena, columns_wanted, " ");
    EACH (name, wanted)
        if (name_listed(*name, theme->dimensions))
            return true;
    return false;
}

static const char *from_and_where(void) {
    strings conditions = {0};
    const char *from = "sales s";
    bool hides = seen_through;
    seen_through = false;
    if (uses("country city store_id") || chance(10))
        from = text("%s%s", from, join("stores t", "s.store_id", "t.store_id", &conditions));
    if (uses("category brand product_id") || chance(10))
        from = text("%s%s", from, join("products p", "s.product_id", "p.product_id", &conditions));
    if (uses("tag") || chance(2))
        from = text("%s%s", from, join("tags g", "s.product_id", "g.product_id", &conditions));
    if (uses("goal"))
        from = text("%s %s targets o ON o.country = t.country", from, ONE_OF("JOIN", "LEFT JOIN"));
    for (size_t n = below(3); n; n--)
        PUSH(site.arena, conditions, condition(2));
    from = text("%s%s%s", from, conditions.len ? " WHERE " : "", text_join(site.arena, conditions, " AND "));
    if (!(seen_through = hides))
        return from;
    return text("(SELECT * FROM %s) v%s", from, chance(50) ? text(" WHERE %s", condition(1)) : "");
}

/* Its columns are k0..., then a0...; `exact` keeps floats out of a0, which outer queries compare. */
static const char *grouped(size_t keys, bool exact, bool *ordered) {
    strings items = {0}, groups = {0}, order = {0};
    seen_through = chance(20);
    const char *from = from_and_where();
    size_t style = below(12);
    for (size_t i = 0; i < keys; i++) {
        const char *expr = key();
        PUSH(site.arena, items, text("%s AS k%zu", expr, i));
        PUSH(site.arena, groups, style < 3 ? text("%zu", i + 1) : style < 5 ? text("k%zu", i) : expr);
        PUSH(site.arena, order,
             text("%s%s%s", chance(50) ? text("k%zu", i) : text("%zu", i + 1), ONE_OF("", "", " DESC"),
                  ONE_OF("", "", " NULLS FIRST")));
    }
    for (size_t i = 0, count = 1 + below(3); i < count; i++)
        PUSH(site.arena, items,
             exact && !i  ? text("%s AS a0", ONE_OF("count(*)", "sum(price)"))
             : chance(50) ? aggregate()
                          : text("%s AS a%zu", aggregate(), i));
    if (chance(6))
        PUSH(site.arena, items,
             ONE_OF("sum(count(*)) OVER ()", "rank() OVER (ORDER BY count(*))", "sum(price) / count(*)",
                    "count(*) * 2 + 1"));
    const char *list = text_join(site.arena, groups, ", ");
    bool sets = keys && style == 11;
    const char *group_by = !keys         ? ""
                           : style == 10 ? " GROUP BY ALL"
                           : sets        ? text(" GROUP BY %s (%s)", ONE_OF("ROLLUP", "CUBE"), list)
                                         : text(" GROUP BY %s", list);
    const char *having =
        chance(15) ? text(" HAVING %s %s %zu", ONE_OF("count(*)", "sum(price)"), comparison(), below(3000)) : "";
    *ordered = keys && !sets && chance(40);
    return text("SELECT %s FROM %s%s%s%s", text_join(site.arena, items, ", "), from, group_by, having,
                *ordered ? text(" ORDER BY %s%s%s", ONE_OF("", "", "count(*) DESC, "),
                                text_join(site.arena, order, ", "), ONE_OF("", " LIMIT 5", " LIMIT 3 OFFSET 2"))
                         : "");
}

/* Rows of the facts, as k (text), n (a small number) and x. */
static const char *facts(void) {
    seen_through = false;
    const char *from = from_and_where();
    return text("SELECT %s AS k, %s AS n, %s AS x FROM %s", chance(10) ? "'same'" : text("(%s)::VARCHAR", key()),
                chance(50) ? "2" : text("length((%s)::VARCHAR)", key()), chance(10) ? ONE_OF("0", "NULL") : argument(),
                from);
}

static const char *over(const char *x) {
    const char *call =
        chance(25)
            ? ONE_OF("count(*)", "count(DISTINCT k)", "max(k)")
            : text("%s(%s)", ONE_OF("sum", "sum", "avg", "min", "count"),
                   chance(70) ? x : text(chance(50) ? "coalesce(%s, 1)" : "CASE WHEN k < 'n' THEN %s ELSE 2 END", x));
    return chance(10) ? text("%s FILTER (%s)", call, ONE_OF("k IS NULL", "k > 'b'")) : call;
}

/* Facts that are aggregated before they meet a union, an outer join, other facts or an outer query. */
static const char *facts_and_more(void) {
    const char *dimension = word_of(theme->dimensions), *group = ONE_OF("k", "k", "ROLLUP (k)");
    const char *column = name_listed(dimension, "channel coupon qty") ? dimension : "channel";
    switch (below(7)) {
    case 0:
    case 1:
        return text(
            "SELECT k, %s, %s FROM (%s UNION ALL %s) u %s GROUP BY %s", over("x"), over("n"), facts(), facts(),
            ONE_OF("", "", "WHERE n < 4", "JOIN targets ON goal = n * 100", "LEFT JOIN targets ON goal = n * 50"),
            group);
    case 2:
        return text(
            "SELECT k, goal, %s, %s FROM targets LEFT JOIN (SELECT %s::VARCHAR AS k, qty, price AS x FROM sales %s) s "
            "ON goal = qty * %s %s GROUP BY goal, %s",
            over("x"), over("goal"), column, ONE_OF("", "WHERE coupon = 'A1'"),
            ONE_OF("100", "50 AND k <> 'web'", "100 AND country = 'BR'"),
            ONE_OF("", "", "WHERE k IS NULL OR goal > 100"), group);
    case 3:
        return text("SELECT k, %s, %s FROM (SELECT channel AS k, qty, price AS x FROM sales WHERE coupon = 'A1' AND "
                    "qty < 3 AND channel > 'r') a "
                    "%s (SELECT qty, price AS y, %s AS z FROM sales WHERE coupon = 'B2' AND channel = 'phone') b ON %s "
                    "GROUP BY %s",
                    over("x"), over(ONE_OF("y", "a.qty * b.qty")), ONE_OF("JOIN", "LEFT JOIN"), column,
                    ONE_OF("a.qty = b.qty", "a.qty = b.qty + 1", "k = z::VARCHAR"), group);
    case 4:
        return text("SELECT goal, (SELECT %s FROM (%s) WHERE n * 50 %s goal) FROM targets", over("x"), facts(),
                    comparison());
    case 5:
        return text("SELECT goal, %s FROM targets", chance(50)
                                                        ? text("EXISTS (FROM (%s) WHERE n * 50 = goal)", facts())
                                                        : text("goal // 50 NOT IN (SELECT n FROM (%s))", facts()));
    default:
        return text("PIVOT (%s) ON n%s USING %s GROUP BY k", facts(), ONE_OF("", " IN (1, 2, 3, 4)"),
                    ONE_OF("sum(x)", "count(*), max(x) AS most", "avg(x)"));
    }
}

struct random_query random_query(void) {
    struct random_query query = {0};
    bool inner_ordered;
    theme = &themes[below(COUNT_OF(themes))];
    size_t shape = below(30);
    const char *inner = shape < 6 ? grouped(1, true, &inner_ordered) : NULL;
    if (shape == 0)
        query.sql = text("SELECT count(*), max(a0), sum(a0) FROM (%s) q WHERE a0 > 10", inner);
    else if (shape == 1)
        query.sql = text("WITH c AS (%s) SELECT x.k0, y.a0 FROM c x JOIN c y ON x.k0 = y.k0", inner);
    else if (shape == 2)
        query.sql = text("SELECT a0 FROM (%s) %s SELECT a0 FROM (%s)", inner, ONE_OF("UNION ALL", "UNION", "EXCEPT"),
                         grouped(0, true, &inner_ordered));
    else if (shape == 3)
        query.sql = text("SELECT *, a0 - (SELECT count(*) FROM sales) AS rest FROM (%s)", inner);
    else if (shape == 4)
        query.sql =
            text("SELECT channel, count(*) FROM sales WHERE qty IN (SELECT a0 %% 5 FROM (%s)) GROUP BY 1", inner);
    else if (shape == 5)
        query.sql = text(
            "SELECT qty, count(*), sum(price), max(a0) FROM sales JOIN (%s) q ON qty = a0 %% 6 GROUP BY qty", inner);
    else if (shape == 6 && !(seen_through = false))
        query.sql = text("SELECT DISTINCT %s, %s FROM %s", key(), key(), from_and_where());
    else if (shape == 7)
        query.sql = text("SELECT id, coupon, upper(city) FROM sales %s stores USING (store_id) WHERE buyer_id %s %zu "
                         "AND id %% 9 = 0",
                         ONE_OF("JOIN", "LEFT JOIN"), comparison(), below(2000));
    else
        query.sql = grouped(below(4), false, &query.ordered);
    return query;
}

struct random_query random_intricate_query(void) {
    struct random_query query = {0};
    theme = &themes[below(COUNT_OF(themes))];
    is_intricate = true;
    query.sql = chance(70) ? facts_and_more() : grouped(below(3), false, &query.ordered);
    is_intricate = false;
    return query;
}

struct random_query with_other_constants(struct random_query query) {
    struct tokens tokens = tokenize(site.arena, query.sql);
    struct buf sql = {.arena = site.arena};
    const char *copied = query.sql;
    EACH (token, tokens.list) {
        const char *other = NULL;
        if (token->kind == TOKEN_NUMBER &&
            (token[-1].kind == TOKEN_SYMBOL ? strchr("<=>", *token[-1].start) != NULL
                                            : token_is_word(token - 1, "between and limit offset")))
            other = ONE_OF("0", "2", "3", "2.5", "007", "1e0", "30", "2024", "1500");
        else if (token->kind == TOKEN_STRING && text_starts(token->start, "'2024-") &&
                 token->length > strlen("'2024-01'"))
            other = text("'2024-0%zu-%s%s'", 1 + below(6), ONE_OF("01", "01", "15", "22"),
                         ONE_OF("", "", " 00:00:00", " 06:00"));
        else if (token->kind == TOKEN_STRING && token[-1].kind == TOKEN_SYMBOL && strchr("<=>", *token[-1].start))
            other = ONE_OF("'web'", "'CH'", "'tea'", "'a1'", "''", "'Xi''an'");
        if (other && chance(60)) {
            buf_printf(&sql, "%.*s%s", (int)(token->start - copied), copied, other);
            copied = token->start + token->length;
        }
    }
    return (struct random_query){.sql = text("%s%s", buf_text(&sql), copied), .ordered = query.ordered};
}
