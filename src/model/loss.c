#include "model/loss.h"

#include <math.h>

static double target_share(const loss_function *loss, loss_target target, int64_t c)
{
    double share = (c == target.label ? target.weight : 0) + (c == target.other ? 1 - target.weight : 0);
    return (1 - loss->smoothing) * share + loss->smoothing / (double)loss->classes;
}

/* -Σ t · log softmax(z), whose gradient is softmax(z) - t. */
static double softmax_loss(const loss_function *loss, const float *z, loss_target target, float *dz)
{
    double largest = z[0], sum = 0, total = 0;
    for (int64_t c = 1; c < loss->classes; c++)
        largest = fmax(largest, z[c]);
    for (int64_t c = 0; c < loss->classes; c++)
        sum += exp(z[c] - largest);
    double log_sum = log(sum);
    for (int64_t c = 0; c < loss->classes; c++) {
        double log_p = z[c] - largest - log_sum, t = target_share(loss, target, c);
        total -= t * log_p;
        dz[c] = (float)(loss->scale * (exp(log_p) - t));
    }
    return total;
}

/* Σ log(1 + e^z) - t · z, whose gradient is σ(z) - t. Only e^-|z| is formed, which cannot overflow. */
static double sigmoid_loss(const loss_function *loss, const float *z, loss_target target, float *dz)
{
    double total = 0;
    for (int64_t c = 0; c < loss->classes; c++) {
        double logit = z[c], small = exp(-fabs(logit)), t = target_share(loss, target, c);
        total += fmax(logit, 0) - t * logit + log1p(small);
        dz[c] = (float)(loss->scale * ((logit >= 0 ? 1 : small) / (1 + small) - t));
    }
    return total;
}

double loss_evaluate(const loss_function *loss, const float *logits, const loss_target *targets, int64_t images,
                     float *d_logits)
{
    double total = 0;
    for (int64_t i = 0; i < images; i++) {
        const float *z = logits + i * loss->classes;
        float *dz = d_logits + i * loss->classes;
        if (loss->kind == LOSS_SOFTMAX)
            total += softmax_loss(loss, z, targets[i], dz);
        else
            total += sigmoid_loss(loss, z, targets[i], dz);
    }
    return loss->scale * total;
}

float loss_initial_bias(loss_kind kind, int64_t classes)
{
    return kind == LOSS_SIGMOID ? (float)-log((double)classes) : 0;
}
