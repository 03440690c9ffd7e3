/* With the matrix as L · Lᵀ and U = L⁻ᵀ, its inverse is U · Uᵀ. One square holds L below its diagonal, and U on and
 * above it, so that every inner loop runs along rows. */
#include "eval/probe/inverse.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { PANEL = 32 /* columns of L, or rows of U, that are worked on together */ };

/* Of the mean diagonal element. */
static const double least_shift = 1e-5;

struct inverter {
    backend *be;
    double *square;
    float *row;
    float *factor, *inverse; /* the back end's */
    int64_t size, panel;     /* of the matrix in hand; the first column of the panel in hand */
    double shift;
};

int64_t inverter_bytes(int64_t size)
{
    return size_mul(size_mul(size, size + 1), sizeof(double) + 2 * sizeof(float));
}

inverter *inverter_new(backend *be, int64_t size, vit22_error *err)
{
    inverter *inv = mem_alloc(1, sizeof *inv, err);
    if (!inv)
        return NULL;
    inv->be = be;
    if ((inv->square = mem_alloc((size_t)size, (size_t)size * sizeof(double), err)) &&
        (inv->row = mem_alloc((size_t)size, sizeof(float), err)) &&
        (inv->factor = be->allocate(be, size * size, err)) && (inv->inverse = be->allocate(be, size * size, err)))
        return inv;
    inverter_free(inv);
    return NULL;
}

void inverter_free(inverter *inv)
{
    if (!inv)
        return;
    inv->be->release(inv->be, inv->inverse);
    inv->be->release(inv->be, inv->factor);
    mem_free(inv->row);
    mem_free(inv->square);
    mem_free(inv);
}

/* Separate sums let the compiler use vectors. */
static double dot(const double *a, const double *b, int64_t count)
{
    double sums[8] = {0}, total = 0;
    int64_t i = 0;
    for (; i + 8 <= count; i += 8)
#pragma GCC unroll 8
        for (int lane = 0; lane < 8; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += a[i] * b[i];
    return total + ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/* Row `i` of L, from the panel's first column up to `end`. */
static void factor_row(const inverter *inv, int64_t i, int64_t end)
{
    double *row = inv->square + i * inv->size;
    for (int64_t j = inv->panel; j < end; j++) {
        const double *above = inv->square + j * inv->size;
        row[j] = (row[j] - dot(row, above, j)) * above[j];
    }
}

static void factor_row_below(void *context, int64_t index, int thread)
{
    (void)thread;
    const inverter *inv = context;
    factor_row(inv, inv->panel + PANEL + index, inv->panel + PANEL);
}

static void factorise(inverter *inv)
{
    for (inv->panel = 0; inv->panel < inv->size; inv->panel += PANEL) {
        int64_t end = size_min(inv->panel + PANEL, inv->size);
        for (int64_t i = inv->panel; i < end; i++) {
            double *row = inv->square + i * inv->size;
            factor_row(inv, i, i);
            /* Without rounding, no pivot would be below the shift. */
            row[i] = 1 / sqrt(fmax(row[i] + inv->shift - dot(row, row, i), inv->shift));
        }
        parallel_for(inv->be->threads, inv->size - end, factor_row_below, inv);
    }
}

/* Row j of U solves L · u = e_j. */
static void invert_panel(void *context, int64_t index, int thread)
{
    (void)thread;
    const inverter *inv = context;
    int64_t first = index * PANEL;
    for (int64_t i = first + 1; i < inv->size; i++) {
        const double *lower = inv->square + i * inv->size;
        for (int64_t j = first; j < size_min(first + PANEL, i); j++) {
            double *upper = inv->square + j * inv->size;
            upper[i] = -dot(lower + j, upper + j, i - j) * lower[i];
        }
    }
}

tensor inverter_run(inverter *inv, tensor gram, double shift)
{
    int64_t size = inv->size = gram.rows;
    double trace = 0;
    for (int64_t i = 0; i < size; i++) {
        op_download(inv->be, tensor_rows(gram, i, 1), inv->row);
        for (int64_t j = 0; j <= i; j++)
            inv->square[i * size + j] = inv->row[j];
        trace += inv->row[i];
    }
    inv->shift = fmax(shift, least_shift * trace / (double)size);
    factorise(inv);
    parallel_for_uneven(inv->be->threads, ceil_div(size, PANEL), invert_panel, inv);

    tensor factor = tensor_of(inv->factor, size, size), inverse = tensor_of(inv->inverse, size, size);
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j < size; j++)
            inv->row[j] = j < i ? 0 : (float)inv->square[i * size + j];
        op_upload(inv->be, inv->row, tensor_rows(factor, i, 1));
    }
    op_matmul(inv->be, (product){factor, factor, .transpose_b = true}, inverse);
    return inverse;
}
