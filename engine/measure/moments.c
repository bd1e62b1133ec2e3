/* Variance, covariance and correlation. The state holds means and sums of products of deviations from them, and
 * merges by the pairwise update of Chan, Golub and LeVeque, so a large mean costs no precision.
 * Stored: the struct. */
#include "engine/measure/sketch.h"

#include <math.h>

struct moments {
    double count, mean_x, mean_y, xx, yy, xy;
};

static void merge(struct moments *into, const struct moments *other) {
    if (into->count == 0) {
        *into = *other;
        return;
    }
    double count = into->count + other->count, share = other->count / count, weight = into->count * share;
    double dx = other->mean_x - into->mean_x, dy = other->mean_y - into->mean_y;
    into->xx += other->xx + dx * dx * weight;
    into->yy += other->yy + dy * dy * weight;
    into->xy += other->xy + dx * dy * weight;
    into->mean_x += dx * share;
    into->mean_y += dy * share;
    into->count = count;
}

static void add(void *state, const struct sample *sample) {
    merge(state, &(struct moments){.count = 1, .mean_x = sample->x, .mean_y = sample->y});
}

static void encode(void *state, struct buf *out) {
    buf_append(out, state, sizeof(struct moments));
}

static bool absorb(void *state, struct cursor *encoded) {
    struct moments other;
    if (!cursor_read(encoded, &other, sizeof other))
        return false;
    merge(state, &other);
    return true;
}

/* An infinite result tells the caller that the input was out of range, which DuckDB treats in its own ways. */
static bool divide(const struct moments *moments, double sum, double lost_degrees, double *value) {
    bool in_range = isfinite(moments->mean_x + moments->mean_y + moments->xx + moments->yy);
    *value = in_range ? sum / (moments->count - lost_degrees) : INFINITY;
    return moments->count > lost_degrees;
}

static bool var_samp(void *state, double rank, double *value) {
    return divide(state, ((struct moments *)state)->xx, 1, value);
}

static bool var_pop(void *state, double rank, double *value) {
    return divide(state, ((struct moments *)state)->xx, 0, value);
}

static bool covar_samp(void *state, double rank, double *value) {
    return divide(state, ((struct moments *)state)->xy, 1, value);
}

static bool covar_pop(void *state, double rank, double *value) {
    return divide(state, ((struct moments *)state)->xy, 0, value);
}

static bool corr(void *state, double rank, double *value) {
    const struct moments *moments = state;
    double spread = sqrt(moments->xx / moments->count) * sqrt(moments->yy / moments->count);
    if (!covar_pop(state, rank, value))
        return false;
    if (isfinite(*value))
        *value = spread == 0 ? NAN : *value / spread;
    return true;
}

static const struct sketch_reading readings[] = {
    {"var_samp", .read = var_samp},   {"var_pop", .read = var_pop}, {"covar_samp", .read = covar_samp},
    {"covar_pop", .read = covar_pop}, {"corr", .read = corr},       {0},
};
const struct sketch_kind moments_sketch = {.name = "moments",
                                           .tag = 'M',
                                           .input = SAMPLE_PAIR,
                                           .size = sizeof(struct moments),
                                           .add = add,
                                           .encode = encode,
                                           .absorb = absorb,
                                           .release = NULL,
                                           .intersect = NULL,
                                           .readings = readings};
