/* An approximate distinct count: HyperLogLog with 2^16 registers, whose standard error is 0.4%, read with the
 * estimator of O. Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
 * Until it has seen many values it keeps their hashes instead, and is exact.
 * Stored: 0 and the hashes, or 1 and a byte for each register. */
#include "engine/measure/sketch.h"
#include "engine/measure/sorted_buffer.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

enum { INDEX_BITS = 16, REGISTERS = 1 << INDEX_BITS, HIGHEST_RANK = 64 - INDEX_BITS + 1, MOST_HASHES = REGISTERS / 8 };

struct hll {
    struct sorted_buffer hashes;
    uint8_t *registers; /* once there are too many hashes */
};

static void raise_register(struct hll *hll, uint64_t hash) {
    uint64_t rest = hash << INDEX_BITS;
    uint8_t rank = rest ? (uint8_t)(__builtin_clzll(rest) + 1) : HIGHEST_RANK,
            *slot = &hll->registers[hash >> (64 - INDEX_BITS)];
    *slot = MAX(*slot, rank);
}

static void use_registers(struct hll *hll) {
    if (!hll->registers)
        hll->registers = heap_alloc(REGISTERS);
    for (size_t i = 0; i < hll->hashes.len; i++)
        raise_register(hll, ((uint64_t *)hll->hashes.items)[i]);
    free(hll->hashes.items);
    hll->hashes = (struct sorted_buffer){0};
}

static void tidy(struct hll *hll) {
    sorted_buffer_sort(&hll->hashes, sizeof(uint64_t), compare_uint64, NULL);
    if (hll->hashes.len > MOST_HASHES)
        use_registers(hll);
}

static void add_hash(struct hll *hll, uint64_t hash) {
    if (hll->registers)
        raise_register(hll, hash);
    else if (sorted_buffer_add(&hll->hashes, &hash, sizeof hash))
        tidy(hll);
}

static void add(void *state, const struct sample *sample) {
    add_hash(state, XXH3_64bits(sample->bytes, sample->length));
}

static void encode(void *state, struct buf *out) {
    struct hll *hll = state;
    tidy(hll);
    buf_byte(out, (char)(hll->registers != NULL));
    if (hll->registers)
        buf_append(out, hll->registers, REGISTERS);
    else
        buf_append(out, hll->hashes.items, hll->hashes.len * sizeof(uint64_t));
}

static bool absorb(void *state, struct cursor *encoded) {
    struct hll *hll = state;
    uint8_t has_registers;
    if (!cursor_read(encoded, &has_registers, 1))
        return false;
    if (!has_registers) {
        for (uint64_t hash; cursor_read(encoded, &hash, sizeof hash);)
            add_hash(hll, hash);
        return true;
    }
    const uint8_t *registers = (const uint8_t *)cursor_take(encoded, REGISTERS);
    use_registers(hll);
    for (size_t i = 0; registers && i < REGISTERS; i++)
        hll->registers[i] = MIN(MAX(hll->registers[i], registers[i]), HIGHEST_RANK);
    return registers != NULL;
}

static void release(void *state) {
    free(((struct hll *)state)->hashes.items);
    free(((struct hll *)state)->registers);
}

/* The correction for empty registers: x + the sum over k of x^(2^k) * 2^(k-1). */
static double empty_term(double share) {
    double sum = share, power = share;
    for (int k = 1; k < 64; k++) {
        power *= power;
        sum += ldexp(power, k - 1);
    }
    return sum;
}

static bool count(void *state, double rank, double *value) {
    struct hll *hll = state;
    tidy(hll);
    *value = (double)hll->hashes.len;
    if (!hll->registers)
        return true;
    size_t with_rank[HIGHEST_RANK + 1] = {0};
    for (size_t i = 0; i < REGISTERS; i++)
        with_rank[hll->registers[i]]++;
    double sum = REGISTERS * empty_term((double)with_rank[0] / REGISTERS);
    for (int r = 1; r <= HIGHEST_RANK; r++)
        sum += ldexp((double)with_rank[r], -r);
    *value = fmin(round((double)REGISTERS * REGISTERS / (2 * M_LN2 * sum)), 0x1p62);
    return true;
}

static const struct sketch_reading readings[] = {{"count", .is_count = true, .read = count}, {0}};
const struct sketch_kind hll_sketch = {.name = "hll",
                                       .tag = 'H',
                                       .input = SAMPLE_BYTES,
                                       .size = sizeof(struct hll),
                                       .add = add,
                                       .encode = encode,
                                       .absorb = absorb,
                                       .release = release,
                                       .intersect = NULL,
                                       .readings = readings};
