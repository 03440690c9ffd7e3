#include "eval/agreement.h"

#include <math.h>

#include "base/memory.h"
#include "model/budget.h"

struct comparison {
    evaluator first;
    model *second;
    predictor *runs; /* of the second */
    float *features; /* [2, batch, features] */
    float *logits;   /* the second's, [batch, classes] */
    int64_t count, same_top_class;
    double cosines, lowest_cosine;
};

/* Two zero vectors agree fully, and one alone not at all. */
static double cosine(const float *a, const float *b, int64_t count)
{
    double ab = 0, aa = 0, bb = 0;
    for (int64_t i = 0; i < count; i++) {
        ab += (double)a[i] * b[i];
        aa += (double)a[i] * a[i];
        bb += (double)b[i] * b[i];
    }
    return aa * bb == 0 ? aa == bb : ab / sqrt(aa * bb);
}

/* -1 if a logit is not finite. */
static int64_t top_class(const float *logits, int64_t classes)
{
    int64_t top = 0;
    for (int64_t c = 0; c < classes; c++) {
        if (!isfinite(logits[c]))
            return -1;
        top = logits[c] > logits[top] ? c : top;
    }
    return top;
}

static void compare_batch(void *context, const float *inputs, int64_t count, const float *logits)
{
    comparison *c = context;
    int64_t classes = c->second->card.arch.classes, width = arch_features(&c->second->card.arch);
    float *first = c->features, *second = c->features + count * width;
    pass *other = predictor_evaluator(c->runs)->pass;
    pass_features(c->first.pass, FEATURES_POOLED, first);
    pass_forward(other, inputs, count, NULL, c->logits);
    pass_features(other, FEATURES_POOLED, second);
    for (int64_t i = 0; i < count; i++, c->count++) {
        double similarity = cosine(first + i * width, second + i * width, width);
        c->cosines += similarity;
        if (isnan(similarity) || similarity < c->lowest_cosine)
            c->lowest_cosine = similarity;
        int64_t top = top_class(logits + i * classes, classes);
        c->same_top_class += top >= 0 && top == top_class(c->logits + i * classes, classes);
    }
}

static int64_t both_bytes(const void *context, int64_t batch)
{
    const evaluator *with = context;
    const architecture *arch = &with->card->arch;
    return size_add(model_bytes(arch, PRECISION_FP32) + model_bytes(arch, PRECISION_INT8),
                    size_mul(2, predictor_bytes(arch, with->threads, batch)));
}

comparison *comparison_start(const model *m, const model_file *source, evaluator *with, int64_t max_memory,
                             vit22_error *err)
{
    memory_job job = {"running this model in both precisions", "--batch", with->batch, both_bytes, with};
    comparison *c = budget_check(&job, max_memory, err) ? mem_alloc(1, sizeof *c, err) : NULL;
    if (!c)
        return NULL;
    *c = (comparison){*with, .lowest_cosine = INFINITY};
    const architecture *arch = &m->card.arch;
    precision_kind other = m->net->precision == PRECISION_INT8 ? PRECISION_FP32 : PRECISION_INT8;
    bool ok = (c->second = model_load(source, (load_options){other, with->threads, max_memory}, err)) &&
              (c->runs = predictor_new(c->second, (predictor_options){with->threads, with->batch, max_memory}, err)) &&
              (c->features = mem_alloc((size_t)(2 * with->batch), (size_t)arch_features(arch) * sizeof(float), err)) &&
              (c->logits = mem_alloc((size_t)with->batch, (size_t)arch->classes * sizeof(float), err));
    if (!ok) {
        comparison_free(c);
        return NULL;
    }
    with->watcher = (batch_watcher){compare_batch, c};
    return c;
}

agreement comparison_result(const comparison *c)
{
    double count = (double)c->count;
    return (agreement){c->count, c->second->card.arch.classes > 0 ? (double)c->same_top_class / count : NAN,
                       c->cosines / count, c->lowest_cosine};
}

void comparison_free(comparison *c)
{
    if (!c)
        return;
    mem_free(c->logits);
    mem_free(c->features);
    predictor_free(c->runs);
    model_free(c->second);
    mem_free(c);
}
