/* Let X be the rows, centred and each multiplied by the root of its weight, and let S sum the rows of each class, again
 * by those roots. The targets' -1 drops out against centred rows, so the weight is
 *
 *     2 · S X (XᵀX + l2 · I)⁻¹  =  2 · S (X Xᵀ + l2 · I)⁻¹ X
 *
 * The second, dual form has the smaller matrix when there are fewer rows than features. */
#include "eval/probe/ridge.h"

#include <math.h>
#include <string.h>

#include "eval/probe/inverse.h"

struct ridge {
    examples e;
    inverter *inverter;
    float *centred, *solved, *gram; /* the back end's */
    float *row;
    double *mean; /* [width] */
    class_weight *weights;
    row_range left_out; /* by the fit that those are of */
    tensor x;           /* absent before the first fit */
};

/* A row for each class in the primal form and for each example in the dual, and then as many again. */
static int64_t solved_floats(int64_t rows, int64_t width, int64_t classes)
{
    return size_mul(size_max(2 * classes, size_min(rows, width)), width + 1);
}

int64_t ridge_bytes(int64_t rows, int64_t width, int64_t classes)
{
    int64_t size = size_min(rows, width);
    int64_t floats = size_add(size_mul(rows + size + 3, width + 1), solved_floats(rows, width, classes));
    return size_add(size_mul(floats, sizeof(float)), inverter_bytes(size) + classes * (int64_t)sizeof(class_weight));
}

ridge *ridge_new(const examples *e, vit22_error *err)
{
    ridge *s = mem_alloc(1, sizeof *s, err);
    if (!s)
        return NULL;
    s->e = *e;
    backend *be = e->be;
    int64_t rows = e->features.rows, width = e->features.cols, size = size_min(rows, width);
    if ((s->inverter = inverter_new(be, size, err)) && (s->centred = be->allocate(be, rows * (width + 1), err)) &&
        (s->solved = be->allocate(be, solved_floats(rows, width, e->classes), err)) &&
        (s->gram = be->allocate(be, size * size, err)) && (s->row = mem_alloc((size_t)width + 1, sizeof(float), err)) &&
        (s->mean = mem_alloc((size_t)width, sizeof(double), err)) &&
        (s->weights = mem_alloc((size_t)e->classes, sizeof *s->weights, err)))
        return s;
    ridge_free(s);
    return NULL;
}

void ridge_free(ridge *solver)
{
    if (!solver)
        return;
    backend *be = solver->e.be;
    mem_free(solver->weights);
    mem_free(solver->mean);
    mem_free(solver->row);
    be->release(be, solver->gram);
    be->release(be, solver->solved);
    be->release(be, solver->centred);
    inverter_free(solver->inverter);
    mem_free(solver);
}

/* The example that is the `row`th of those not left out. */
static int64_t example_at(const ridge *s, int64_t row)
{
    return row < s->left_out.first ? row : row + s->left_out.count;
}

static double weight_at(const ridge *s, int64_t row)
{
    return s->weights[s->e.labels[example_at(s, row)]].per_row;
}

static void centre_rows(ridge *s, tensor widened)
{
    int64_t width = s->e.features.cols;
    memset(s->mean, 0, (size_t)width * sizeof *s->mean);
    for (int64_t row = 0; row < widened.rows; row++) {
        op_download(s->e.be, tensor_rows(s->e.features, example_at(s, row), 1), s->row);
        double weight = weight_at(s, row);
        for (int64_t i = 0; i < width; i++)
            s->mean[i] += weight * s->row[i];
    }
    for (int64_t row = 0; row < widened.rows; row++) {
        op_download(s->e.be, tensor_rows(s->e.features, example_at(s, row), 1), s->row);
        double root = sqrt(weight_at(s, row));
        for (int64_t i = 0; i < width; i++)
            s->row[i] = (float)(root * (s->row[i] - s->mean[i]));
        s->row[width] = (float)root;
        op_upload(s->e.be, s->row, tensor_rows(widened, row, 1));
    }
}

static tensor gram_of(const ridge *s)
{
    int64_t size = size_min(s->x.rows, s->x.cols);
    return tensor_of(s->gram, size, size);
}

/* Centring makes X Xᵀ singular along the roots. One more column, of those roots, mends that and changes no result. */
static void prepare(ridge *s, row_range left_out)
{
    int64_t rows = s->e.features.rows, width = s->e.features.cols;
    s->left_out = left_out;
    examples_weigh(&s->e, left_out, s->weights);
    tensor widened = tensor_of(s->centred, left_out.first < rows ? rows - left_out.count : rows, width + 1);
    centre_rows(s, widened);
    s->x = tensor_cols(widened, 0, width);
    product dual = {widened, widened, .transpose_b = true}, primal = {s->x, s->x, .transpose_a = true};
    op_matmul(s->e.be, s->x.rows < width ? dual : primal, gram_of(s));
}

/* sums [classes, width] = 2 · S · rows. */
static void sum_classes(ridge *s, tensor rows, float *sums)
{
    memset(sums, 0, (size_t)(s->e.classes * rows.cols) * sizeof *sums);
    for (int64_t row = 0; row < rows.rows; row++) {
        op_download(s->e.be, tensor_rows(rows, row, 1), s->row);
        float *sum = sums + s->e.labels[example_at(s, row)] * rows.cols, factor = (float)(2 * sqrt(weight_at(s, row)));
        for (int64_t i = 0; i < rows.cols; i++)
            sum[i] += factor * s->row[i];
    }
}

void ridge_fit(ridge *solver, row_range left_out, double l2, float *head)
{
    ridge *s = solver;
    backend *be = s->e.be;
    int64_t width = s->e.features.cols, classes = s->e.classes;
    if (!tensor_present(s->x) || left_out.first != s->left_out.first || left_out.count != s->left_out.count)
        prepare(s, left_out);
    tensor inverse = inverter_run(s->inverter, gram_of(s), l2);
    if (s->x.rows < width) {
        tensor solved = tensor_of(s->solved, s->x.rows, width);
        op_matmul(be, (product){inverse, s->x}, solved);
        sum_classes(s, solved, head);
    } else {
        tensor sums = tensor_of(s->solved, classes, width);
        tensor solved = tensor_of(s->solved + classes * width, classes, width);
        sum_classes(s, s->x, head);
        op_upload(be, head, sums);
        op_matmul(be, (product){sums, inverse}, solved);
        op_download(be, solved, head);
    }
    for (int64_t c = 0; c < classes; c++) {
        double bias = 2 * s->weights[c].share - 1;
        for (int64_t i = 0; i < width; i++)
            bias -= head[c * width + i] * s->mean[i];
        head[classes * width + c] = (float)bias;
    }
}
