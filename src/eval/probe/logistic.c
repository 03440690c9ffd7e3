/* An encoder's features are strongly correlated, which slows plain L-BFGS. So the search is told that each class's
 * Hessian is about c · Σ + l2 · I, where Σ is the features' covariance and c is the mean of p · (1 - p). */
#include "eval/probe/logistic.h"

#include <math.h>

#include "base/observer.h"
#include "base/parallel.h"
#include "eval/probe/inverse.h"
#include "eval/probe/lbfgs.h"

enum {
    COVARIANCE_ROWS = 8, /* for each feature: enough for a guess */
    SHIFT_DRIFT = 8      /* the factor by which l2 / c may move before Σ is inverted again */
};

static const double rough_tolerance = 1e-4, fine_tolerance = 1e-6;
static const double bias_boldness = 3;          /* by experiment: the search then takes fewer steps */
static const float least_log_probability = -30; /* less counts as zero, which keeps slow denormals out of matmuls */

typedef struct {
    double loss, curvature;
} row_terms;

struct logistic {
    examples e;
    const vit22_observer *observer;
    lbfgs *search;
    int64_t block_rows;
    float *head, *gradient, *logits; /* the back end's: two heads, and [block_rows, classes] */
    float *host_logits;
    row_terms *terms; /* [block_rows] */

    /* All absent when there are fewer rows than features. */
    inverter *inverter;
    tensor covariance, whitener; /* Σ, and (Σ + shift · I)⁻¹ */
    double shift;

    /* Of the fit under way. */
    row_range left_out;
    double l2, curvature;
    class_weight *weights;
    const int64_t *block_labels;
};

int64_t logistic_bytes(int64_t rows, int64_t width, int64_t classes)
{
    int64_t head = head_floats(classes, width), block = examples_block_rows(rows, classes);
    int64_t floats = size_mul(2, size_add(head, size_mul(block, classes)));
    int64_t whitening = rows < width ? 0 : inverter_bytes(width) + width * width * (int64_t)sizeof(float);
    int64_t lists = block * (int64_t)sizeof(row_terms) + classes * (int64_t)sizeof(class_weight);
    return size_add(size_add(size_mul(floats, sizeof(float)), lbfgs_bytes(head)), whitening + lists);
}

static bool measure_covariance(logistic *s, vit22_error *err)
{
    backend *be = s->e.be;
    tensor x = s->e.features;
    s->covariance = tensor_of(be->allocate(be, x.cols * x.cols, err), x.cols, x.cols);
    if (!tensor_present(s->covariance) || !(s->inverter = inverter_new(be, x.cols, err)))
        return false;
    int64_t every = size_max(x.rows / (COVARIANCE_ROWS * x.cols), 1);
    tensor sample = {x.data, x.rows / every, x.cols, x.stride * every};
    op_matmul(be, (product){sample, sample, .transpose_a = true}, s->covariance);
    op_scale(be, 1 / (float)sample.rows, s->covariance, s->covariance);
    return true;
}

logistic *logistic_new(const examples *e, const vit22_observer *observer, vit22_error *err)
{
    logistic *s = mem_alloc(1, sizeof *s, err);
    if (!s)
        return NULL;
    backend *be = e->be;
    int64_t head = head_floats(e->classes, e->features.cols), block = examples_block_rows(e->features.rows, e->classes);
    *s = (logistic){.e = *e, .observer = observer, .block_rows = block};
    if ((s->search = lbfgs_new(head, err)) && (s->head = be->allocate(be, head, err)) &&
        (s->gradient = be->allocate(be, head, err)) && (s->logits = be->allocate(be, block * e->classes, err)) &&
        (s->host_logits = mem_alloc((size_t)(block * e->classes), sizeof(float), err)) &&
        (s->terms = mem_alloc((size_t)block, sizeof *s->terms, err)) &&
        (s->weights = mem_alloc((size_t)e->classes, sizeof *s->weights, err)) &&
        (e->features.rows < e->features.cols || measure_covariance(s, err)))
        return s;
    logistic_free(s);
    return NULL;
}

void logistic_free(logistic *solver)
{
    if (!solver)
        return;
    backend *be = solver->e.be;
    inverter_free(solver->inverter);
    be->release(be, solver->covariance.data);
    mem_free(solver->weights);
    mem_free(solver->terms);
    mem_free(solver->host_logits);
    be->release(be, solver->logits);
    be->release(be, solver->gradient);
    be->release(be, solver->head);
    lbfgs_free(solver->search);
    mem_free(solver);
}

/* Replaces a row's logits by the gradient of its weighted loss. */
static void score_row(void *context, int64_t row, int thread)
{
    (void)thread;
    const logistic *s = context;
    int64_t classes = s->e.classes, label = s->block_labels[row];
    float *z = s->host_logits + row * classes, top = z[0];
    for (int64_t c = 1; c < classes; c++)
        top = z[c] > top ? z[c] : top;
    double behind = top - z[label], total = 0, squares = 0;
    for (int64_t c = 0; c < classes; c++) {
        z[c] = z[c] - top < least_log_probability ? 0 : expf(z[c] - top);
        total += z[c];
        squares += (double)z[c] * z[c];
    }
    double weight = s->weights[label].per_row, missing = 1 - z[label] / total;
    float scale = (float)(weight / total);
    for (int64_t c = 0; c < classes; c++)
        z[c] *= scale;
    z[label] = (float)(-weight * missing);
    s->terms[row] = (row_terms){weight * (behind + log(total)), weight * (1 - squares / (total * total))};
}

/* Adds those rows' terms to `sum`, and their gradient to the layer's. */
static bool add_rows(logistic *s, const linear_layer *layer, int64_t first, int64_t end, row_terms *sum,
                     vit22_error *err)
{
    backend *be = s->e.be;
    for (; first < end; first += s->block_rows) {
        if (!observe_may_continue(s->observer, err))
            return false;
        tensor x = tensor_rows(s->e.features, first, size_min(s->block_rows, end - first));
        tensor logits = tensor_of(s->logits, x.rows, s->e.classes);
        op_linear(be, layer, x, logits, (epilogue){0});
        op_download(be, logits, s->host_logits);
        s->block_labels = s->e.labels + first;
        parallel_for(logits.rows * logits.cols < 4096 ? 1 : be->threads, x.rows, score_row, s);
        op_upload(be, s->host_logits, logits);
        op_linear_backward(be, layer, x, logits, (tensor){0}, (tensor){0});
        for (int64_t row = 0; row < x.rows; row++) {
            sum->loss += s->terms[row].loss;
            sum->curvature += s->terms[row].curvature;
        }
    }
    return true;
}

static bool evaluate_head(void *context, const float *head, double *value, float *gradient, vit22_error *err)
{
    logistic *s = context;
    backend *be = s->e.be;
    int64_t rows = s->e.features.rows, width = s->e.features.cols, classes = s->e.classes;
    linear_layer layer = head_upload(&s->e, head, s->head);
    layer.weight_grad = tensor_of(s->gradient, classes, width);
    layer.bias_grad = tensor_of(s->gradient + classes * width, 1, classes);
    op_scale(be, (float)s->l2, layer.weight, layer.weight_grad);
    op_zero(be, layer.bias_grad);

    row_terms sum = {s->l2 / 2 * op_sum_squares(be, layer.weight), 0};
    if (!add_rows(s, &layer, 0, size_min(s->left_out.first, rows), &sum, err) ||
        !add_rows(s, &layer, s->left_out.first + s->left_out.count, rows, &sum, err))
        return false;
    op_download(be, tensor_of(s->gradient, 1, head_floats(classes, width)), gradient);
    *value = sum.loss;
    s->curvature = fmax(sum.curvature, 1e-9) / (double)classes;
    return true;
}

static void whiten(logistic *s, float *weight)
{
    double shift = fmax(s->l2 / s->curvature, 1e-3);
    if (shift > s->shift * SHIFT_DRIFT || shift < s->shift / SHIFT_DRIFT) {
        s->whitener = inverter_run(s->inverter, s->covariance, shift);
        s->shift = shift;
    }
    tensor before = tensor_of(s->head, s->e.classes, s->e.features.cols);
    tensor after = tensor_of(s->gradient, before.rows, before.cols);
    op_upload(s->e.be, weight, before);
    op_matmul(s->e.be, (product){before, s->whitener}, after);
    op_download(s->e.be, after, weight);
}

/* A class's own c follows its share. With few rows, Σ is taken as its mean eigenvalue among those that are not 0. */
static void precondition(void *context, float *head)
{
    logistic *s = context;
    int64_t width = s->e.features.cols, classes = s->e.classes;
    double spread = fmax((double)width / (double)s->e.features.rows, 1), undo = 1;
    if (s->inverter) {
        whiten(s, head);
        undo = 1 + s->shift;
    }
    for (int64_t c = 0; c < classes; c++) {
        double curvature = s->curvature * s->weights[c].share * (double)classes;
        float scale = (float)(undo / (curvature * spread + s->l2));
        for (int64_t i = 0; i < width; i++)
            head[c * width + i] *= scale;
        head[classes * width + c] *= (float)(bias_boldness / curvature);
    }
}

bool logistic_fit(logistic *solver, row_range left_out, double l2, bool rough, float *head, vit22_error *err)
{
    solver->left_out = left_out;
    solver->l2 = l2;
    examples_weigh(&solver->e, left_out, solver->weights);
    convex_function objective = {evaluate_head, precondition, solver};
    return lbfgs_minimise(solver->search, &objective, rough ? rough_tolerance : fine_tolerance, head, err);
}
