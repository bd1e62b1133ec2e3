/* From groups to rows: values, HAVING, ORDER BY and LIMIT. */
#include "engine/exec/native/scan.h"

#include "engine/sql/types.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct datum {
    enum { DATUM_NULL, DATUM_CODE, DATUM_EXACT, DATUM_REAL } kind;
    union {
        int128 exact; /* or a code */
        double real;
    };
};

/* What is the same for a value in every group. */
struct value_form {
    const struct loaded_column *dictionary;
    int scale;
    bool real;
};

struct emitter {
    struct scan *scan;
    const struct program *program;
    struct value_form *forms;
    struct datum *data; /* for each group, one for each value */
    bool failed;        /* DuckDB must decide: it may have an error to give */
};

static struct value_form form_of(const struct scan *scan, const struct value *value) {
    const struct program *program = scan->program;
    if (value->kind == VALUE_QUOTIENT)
        return (struct value_form){.real = true};
    size_t column = value->kind == VALUE_KEY ? program->keys.at[value->of] : program->merges.at[value->of].column;
    const struct column_spec *spec = &program->columns.at[column];
    return (struct value_form){.dictionary = spec->kind == COLUMN_CODES ? scan->columns[column] : NULL,
                               .scale = type_scale(spec->type),
                               .real = type_is_float(value->type)};
}

static double as_real(const struct value_form *form, struct datum datum) {
    if (datum.kind == DATUM_CODE)
        return strtod(form->dictionary->texts[datum.exact].text, NULL);
    return datum.kind == DATUM_REAL ? datum.real : (double)datum.exact / (double)power_of_ten(form->scale);
}

static struct datum real(double value) {
    return (struct datum){.kind = DATUM_REAL, .real = value};
}

static struct datum read_sketch(struct emitter *emitter, const struct value *value, struct merged *merged) {
    double number = 0;
    bool known = merged->seen && value->reading->read(merged->sketch, 0, &number);
    if (value->reading->is_count)
        return (struct datum){.kind = DATUM_EXACT, .exact = (int64_t)number};
    emitter->failed |= known && value->root && number < 0;
    return known ? real(value->root ? sqrt(number) : number) : (struct datum){.kind = DATUM_NULL};
}

static struct datum from_merged(struct emitter *emitter, const struct value *value, const struct value_form *form,
                                struct merged *all) {
    const struct program *program = emitter->program;
    struct merged *merged = &all[value->of];
    enum column_kind kind = program->columns.at[program->merges.at[value->of].column].kind;
    if (value->kind == VALUE_READING)
        return read_sketch(emitter, value, merged);
    if (!merged->seen && value->kind != VALUE_COUNT)
        return (struct datum){.kind = DATUM_NULL};
    if (kind == COLUMN_CODES)
        return (struct datum){.kind = DATUM_CODE, .exact = merged->code};
    if (value->kind == VALUE_AVERAGE) {
        double count = (double)all[value->by].exact;
        return !all[value->by].seen
                   ? (struct datum){.kind = DATUM_NULL}
                   : real(kind == COLUMN_REAL ? merged->real / count
                                              : (double)merged->exact / (count * (double)power_of_ten(form->scale)));
    }
    if (kind == COLUMN_REAL)
        return real(merged->real);
    struct datum exact = {.kind = DATUM_EXACT, .exact = merged->exact};
    emitter->failed |= merged->exact != (int64_t)merged->exact &&
                       (value->kind == VALUE_COUNT || merged->exact / power_of_ten(38) != 0);
    return form->real ? real(as_real(form, exact)) : exact;
}

static void compute_group(struct emitter *emitter, struct groups *groups, size_t group, struct datum *data) {
    const struct program *program = emitter->program;
    const unsigned *shifts = emitter->scan->shifts;
    for (size_t i = 0; i < program->values.len; i++) {
        const struct value *value = &program->values.at[i];
        if (value->kind == VALUE_KEY) {
            uint64_t code = groups->keys[group] >> shifts[value->of] &
                            ((UINT64_C(1) << (shifts[value->of + 1] - shifts[value->of])) - 1);
            data[i] = (struct datum){.kind = code == emitter->forms[i].dictionary->distinct ? DATUM_NULL : DATUM_CODE,
                                     .exact = code};
        } else if (value->kind == VALUE_QUOTIENT) {
            data[i] = data[value->of].kind && data[value->by].kind
                          ? real(as_real(&emitter->forms[value->of], data[value->of]) /
                                 as_real(&emitter->forms[value->by], data[value->by]))
                          : (struct datum){.kind = DATUM_NULL};
        } else {
            data[i] = from_merged(emitter, value, &emitter->forms[i], groups->merged + group * program->merges.len);
        }
    }
}

static int compare_reals(double a, double b) {
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* A HAVING test, with this query's constants. */
struct bound_test {
    const struct test *test;
    struct bound_constant constant;
    struct bound_test *parts;
};

static bool bind_having(struct scan *scan, const struct test *test, struct bound_test *bound) {
    *bound = (struct bound_test){.test = test, .parts = NEW_ARRAY(scan->arena, struct bound_test, test->parts.len)};
    for (size_t i = 0; i < test->parts.len; i++)
        if (!bind_having(scan, &test->parts.at[i], &bound->parts[i]))
            return false;
    return !test->constant.value || constant_bind(scan->arena, scan->query_template, &test->constant, &bound->constant);
}

static int compare_with_constant(struct emitter *emitter, const struct bound_test *bound, struct datum datum) {
    const struct value_form *form = &emitter->forms[bound->test->operand];
    enum domain domain = bound->test->constant.domain;
    int128 rank = 0;
    if (form->real)
        return compare_reals(as_real(form, datum), strtod(bound->constant.text.text, NULL));
    if (datum.kind == DATUM_CODE && (domain == DOMAIN_TEXT || form->dictionary->ranks))
        return code_compare(form->dictionary, (uint32_t)datum.exact, domain, &bound->constant);
    emitter->failed |= datum.kind == DATUM_CODE || form->scale > RANK_SCALE ||
                       __builtin_mul_overflow(datum.exact, power_of_ten(RANK_SCALE - form->scale), &rank);
    return (rank > bound->constant.rank) - (rank < bound->constant.rank);
}

static bool passes(struct emitter *emitter, const struct bound_test *bound, const struct datum *data) {
    const struct test *test = bound->test;
    for (size_t i = 0; i < test->parts.len; i++)
        if (passes(emitter, &bound->parts[i], data) == (test->kind == TEST_ANY))
            return test->kind == TEST_ANY;
    if (test->kind != TEST_LEAF)
        return test->kind == TEST_ALL;
    if (data[test->operand].kind == DATUM_NULL)
        return test->passes & IS_NULL;
    int order = test->constant.value ? compare_with_constant(emitter, bound, data[test->operand]) : 0;
    if (!order)
        return test->passes & EQUAL;
    return test->passes & (order < 0 ? LESS : GREATER);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct program *program = context;
    EACH (key, program->order) {
        const struct datum *a = *(struct datum *const *)left + key->value,
                           *b = *(struct datum *const *)right + key->value;
        if (a->kind != b->kind)
            return (a->kind == DATUM_NULL) == key->nulls_first ? -1 : 1;
        int order = 0;
        if (a->kind == DATUM_REAL)
            order = compare_reals(a->real, b->real);
        else if (a->kind != DATUM_NULL)
            order = (a->exact > b->exact) - (a->exact < b->exact);
        if (order)
            return key->descending ? -order : order;
    }
    return 0;
}

/* As DuckDB spells one: the fewest digits that read back the same, with an exponent outside 1e-4 to 1e16. */
static size_t spell_real(char out[NUMBER_TEXT_SIZE], double value) {
    if (!isfinite(value))
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%s%s", signbit(value) ? "-" : "", isnan(value) ? "nan" : "inf");
    int digits = 15;
    while (snprintf(out, NUMBER_TEXT_SIZE, "%.*e", digits - 1, value) && digits < 17 && strtod(out, NULL) != value)
        digits++;
    const char *mark = strchr(out, 'e');
    int exponent = (int)strtol(mark + 1, NULL, 10);
    for (const char *last = mark - 1; *last == '0'; last--)
        digits--;
    if (exponent < -4 || exponent >= 16)
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%.*e", digits - 1, value);
    return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%.*f", MAX(digits - 1 - exponent, 1), value);
}

static void add_row(const struct emitter *emitter, const struct datum *data, struct result *result) {
    EACH (item, emitter->program->items) {
        struct datum datum = data[*item];
        char text[NUMBER_TEXT_SIZE];
        struct cell cell = {datum.kind ? text : NULL, 0};
        if (datum.kind == DATUM_CODE)
            cell = emitter->forms[*item].dictionary->texts[datum.exact];
        else if (datum.kind)
            cell.length = datum.kind == DATUM_REAL ? spell_real(text, datum.real)
                                                   : number_format(text, datum.exact, emitter->forms[*item].scale);
        result_add_cell(result, cell);
    }
    result->header.rows++;
}

static bool bind_row_count(struct scan *scan, const struct constant *constant, size_t *count) {
    struct bound_constant bound;
    if (!constant->value)
        return true;
    if (!constant_bind(scan->arena, scan->query_template, constant, &bound) ||
        bound.text.text[strspn(bound.text.text, "0123456789")])
        return false;
    *count = (size_t)(bound.rank / power_of_ten(RANK_SCALE));
    return true;
}

bool scan_emit(struct scan *scan, struct groups *groups, struct result *result) {
    const struct program *program = scan->program;
    struct emitter emitter = {.scan = scan,
                              .program = program,
                              .forms = NEW_ARRAY(scan->arena, struct value_form, program->values.len),
                              .data = NEW_ARRAY(scan->arena, struct datum, (groups->count * program->values.len)),
                              .failed = false};
    struct bound_test having;
    size_t limit = result->limits.default_rows, offset = 0, count = 0;
    if (!bind_having(scan, &program->having, &having) || !bind_row_count(scan, &program->limit, &limit) ||
        !bind_row_count(scan, &program->offset, &offset))
        return false;
    for (size_t i = 0; i < program->values.len; i++)
        emitter.forms[i] = form_of(scan, &program->values.at[i]);
    struct datum **rows = NEW_ARRAY(scan->arena, struct datum *, groups->count);
    for (size_t group = 0; group < groups->count; group++) {
        rows[count] = emitter.data + group * program->values.len;
        compute_group(&emitter, groups, group, rows[count]);
        count += passes(&emitter, &having, rows[count]);
    }
    if (program->order.len && count)
        qsort_r(rows, count, sizeof(void *), compare_rows, (void *)program);
    struct error ignored;
    for (size_t i = offset; !emitter.failed && i < count && result->header.rows < limit; i++) {
        add_row(&emitter, rows[i], result);
        emitter.failed = !spool_drain(&result->cells, &ignored);
    }
    result->truncated = !program->limit.value && count > offset && count - offset > limit;
    return !emitter.failed;
}
