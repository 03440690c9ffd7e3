/* The integer matmul's inner loops, for the header in dot/ that was included before this one. Tiles are those of
 * multiply.h, and each step down the depth takes DOT_TERMS columns of the left side. */
#ifndef VIT22_KERNELS_LOOPS_INTEGER_H
#define VIT22_KERNELS_LOOPS_INTEGER_H

#include "kernels/integers.h"
#include "kernels/loops/common.h"

enum { LANE_BYTES = 4, STEP_BYTES = PANEL_COLS * LANE_BYTES /* of a panel */ };

#if DOT_TERMS == 2

/* ---- Pairs: terms of either width are 16-bit numbers, and a block of weights is widened to meet them ---- */

ALWAYS_INLINE int pass_count(int limit)
{
    (void)limit;
    return 1;
}

ALWAYS_INLINE void store_terms(unsigned char *terms, int64_t at, ivec values, int limit)
{
    (void)limit;
    ivec_store_halves(terms + 2 * at, values);
}

static weight_block stage(weight_block b, int64_t cols, int8_t *scratch)
{
    int8_t *to = scratch;
    for (int64_t panel = 0; panel * PANEL_COLS < cols; panel++) {
        const int8_t *from = b.data + panel * b.panel_step;
        for (int64_t quad = 0; quad < b.quads; quad++, from += STEP_BYTES, to += 2 * STEP_BYTES) {
#pragma GCC unroll 4
            for (size_t at = 0; at < STEP_BYTES; at += sizeof(ivec)) {
                ivec quads = ivec_load(from + at);
                ivec_store(to + at, ivec_widen(quads, 0));
                ivec_store(to + STEP_BYTES + at, ivec_widen(quads, 1));
            }
        }
    }
    return (weight_block){scratch, 2 * b.quads * STEP_BYTES, b.quads, b.scales};
}

ALWAYS_INLINE ivec offset_at(const weight_block *b, int64_t col)
{
    (void)b, (void)col;
    return ivec_set(0);
}

#else

/* ---- Bytes: a wide term is 256 · high + low, with both in a signed byte's range, and takes a pass for each ---- */

ALWAYS_INLINE int pass_count(int limit)
{
    return limit > BYTE_LIMIT ? 2 : 1;
}

ALWAYS_INLINE void store_terms(unsigned char *terms, int64_t at, ivec values, int limit)
{
    if (limit > BYTE_LIMIT) {
        ivec_store_bytes(terms + at, ((values + 128) >> 8) + DOT_OFFSET);
        terms += GROUP_COLS;
    }
    ivec_store_bytes(terms + at, values + DOT_OFFSET);
}

/* Finds what DOT_OFFSET adds to each column's sum in a pass. */
static weight_block stage(weight_block b, int64_t cols, int8_t *scratch)
{
    for (int64_t panel = 0; DOT_OFFSET != 0 && panel * PANEL_COLS < cols; panel++) {
        const int8_t *from = b.data + panel * b.panel_step;
        ivec sums[TILE_VECS] = {{0}};
        for (int64_t quad = 0; quad < b.quads; quad++, from += STEP_BYTES) {
#pragma GCC unroll 4
            for (int j = 0; j < TILE_VECS; j++)
                sums[j] = ivec_dot(sums[j], ivec_set(DOT_OFFSET * 0x01010101U), ivec_load(from + j * sizeof(ivec)));
        }
        memcpy(scratch + panel * STEP_BYTES, sums, STEP_BYTES);
    }
    b.offsets = scratch;
    return b;
}

ALWAYS_INLINE ivec offset_at(const weight_block *b, int64_t col)
{
    return DOT_OFFSET != 0 ? ivec_load(b->offsets + col * LANE_BYTES) : ivec_set(0);
}

#endif

/* ---- Either ---- */

/* NaN if any value is not finite. */
ALWAYS_INLINE float largest_magnitude(const float *x, int64_t length)
{
    vec least = vec_set(0), spoilt = vec_set(0);
    FOR_EACH_VECTOR(length, {
        vec v = load(x + at, count);
        least = vec_min(least, vec_minus_abs(v));
        spoilt = vec_add(spoilt, vec_sub(v, v));
    });
    float lanes[LANES];
    vec_store(lanes, least);
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            lanes[i] = lanes[i] < lanes[i + half] ? lanes[i] : lanes[i + half];
    return vec_sum(spoilt) - lanes[0];
}

/* The last vector is stored whole, which pads the terms with zeros to a whole quad. */
static void quantise(const float *x, int64_t length, int limit, quantised_group *to)
{
    quantiser q = quantiser_for(largest_magnitude(x, length), limit);
    to->scale = q.scale;
    FOR_EACH_VECTOR(length, {
        vec rounded = vec_add(vec_mul(load(x + at, count), vec_set(q.inverse)), vec_set(INTEGER_ROUNDER));
        store_terms(to->terms, at, (ivec)rounded, limit);
    });
}

typedef struct {
    const weight_block *b;
    int passes;
    bool accumulate;
} block_product;

/* One pass down the depth. `first` is the byte of each row's terms at which it starts. */
ALWAYS_INLINE void add_products(int rows, int vecs, const quantised_group *a, int64_t first, const int8_t *panel,
                                int64_t steps, ivec sums[TILE_ROWS][TILE_VECS])
{
    int64_t step = 0;
    do {
        FOR_EACH_SUM(rows, vecs, {
            uint32_t terms;
            memcpy(&terms, a[i].terms + first + step * LANE_BYTES, sizeof terms);
            sums[i][j] = ivec_dot(sums[i][j], ivec_set(terms), ivec_load(panel + j * sizeof(ivec)));
        });
        panel += STEP_BYTES;
    } while (++step < steps);
}

/* One register tile of c, from column `col`. `rows` and `vecs` are constants at every call. */
ALWAYS_INLINE void multiply_tile(int rows, int vecs, const quantised_group *a, block_product p, int64_t col, tensor c)
{
    const int8_t *panel = p.b->data + col / PANEL_COLS * p.b->panel_step + col % PANEL_COLS * LANE_BYTES;
    ivec sums[TILE_ROWS][TILE_VECS];
    FOR_EACH_SUM(rows, vecs, sums[i][j] = ivec_set(0));
    FOR_EACH_SUM(rows, 1, __builtin_prefetch(tensor_row(c, i) + col, 1));

    for (int pass = 0; pass < p.passes; pass++) {
        FOR_EACH_SUM(rows, vecs, sums[i][j] = (sums[i][j] << 8) - offset_at(p.b, col + j * LANES));
        add_products(rows, vecs, a, pass * GROUP_COLS, panel, p.b->quads * (QUAD / DOT_TERMS), sums);
    }

    FOR_EACH_SUM(rows, vecs, {
        int64_t at = col + j * LANES, count = vecs > 1 ? LANES : c.cols - at;
        float *to = tensor_row(c, i) + at;
        vec weighted = vec_mul(ivec_to_floats(sums[i][j]), vec_load(p.b->scales + at));
        store(to, vec_fma(weighted, vec_set(a[i].scale), p.accumulate ? load(to, count) : vec_set(0)), count);
    });
}

/* `rows` rows of c. Columns past the last whole panel go a vector at a time. */
ALWAYS_INLINE void multiply_strip(int rows, const quantised_group *a, block_product p, tensor c)
{
    int64_t col = 0;
    for (; col + PANEL_COLS <= c.cols; col += PANEL_COLS)
        multiply_tile(rows, TILE_VECS, a, p, col, c);
    for (; col < c.cols; col += LANES)
        multiply_tile(rows, 1, a, p, col, c);
}

static void multiply(const quantised_group *a, int limit, const weight_block *b, bool accumulate, tensor c)
{
    block_product p = {b, pass_count(limit), accumulate};
    int64_t row = 0;
    for (; row + TILE_ROWS <= c.rows; row += TILE_ROWS)
        multiply_strip(TILE_ROWS, a + row, p, tensor_rows(c, row, TILE_ROWS));
    for (; row + 2 <= c.rows; row += 2)
        multiply_strip(2, a + row, p, tensor_rows(c, row, 2));
    if (row < c.rows)
        multiply_strip(1, a + row, p, tensor_rows(c, row, 1));
}

#endif
