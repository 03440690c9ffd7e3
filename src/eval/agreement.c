#include "eval/agreement.h"

#include <math.h>

#include "base/machine.h"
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
    const evaluator *other = predictor_evaluator(c->runs);
    pass_features(c->first.pass, FEATURES_POOLED, first);
    pass_forward(other->pass, inputs, count, NULL, c->logits);
    pass_features(other->pass, FEATURES_POOLED, second);
    if (!evaluator_check(other, c->first.failure))
        return;
    for (int64_t i = 0; i < count; i++, c->count++) {
        double similarity = cosine(first + i * width, second + i * width, width);
        c->cosines += similarity;
        if (isnan(similarity) || similarity < c->lowest_cosine)
            c->lowest_cosine = similarity;
        int64_t top = top_class(logits + i * classes, classes);
        c->same_top_class += top >= 0 && top == top_class(c->logits + i * classes, classes);
    }
}

typedef struct {
    model_form first, second;
    int threads;
} pairing;

static int64_t both_bytes(const void *context, int64_t batch)
{
    const pairing *pair = context;
    return size_add(predictor_total_bytes(pair->first, pair->threads, batch),
                    predictor_total_bytes(pair->second, pair->threads, batch));
}

/* The second is streamed if it does not fit beside the first. */
static pairing pair_with(const model *m, int threads, int64_t max_memory)
{
    model_form first = model_form_of(m);
    precision_kind other = first.precision == PRECISION_INT8 ? PRECISION_FP32 : PRECISION_INT8;
    int64_t left = size_max(budget_limit(max_memory) - predictor_total_bytes(first, threads, 1), 1);
    predictor_options beside = {threads, .max_memory = left};
    return (pairing){first, predictor_choose_form(&m->card, other, beside), threads};
}

predictor_options comparison_options(const model *m, predictor_options asked)
{
    int threads = asked.threads ? asked.threads : machine_threads();
    pairing pair = pair_with(m, threads, asked.max_memory);
    memory_job job = {.images = predictor_batch_for(pair.first, asked), both_bytes, &pair};
    if (asked.batch == 0)
        asked.batch = size_max(1, budget_comfortable_fit(&job, asked.max_memory, threads));
    return asked;
}

comparison *comparison_start(const model *m, const model_file *source, evaluator *with, int64_t max_memory,
                             vit22_error *err)
{
    pairing pair = pair_with(m, with->threads, max_memory);
    memory_job job = {"running this model in both precisions", "--batch", with->batch, both_bytes, &pair};
    comparison *c = budget_check(&job, max_memory, err) ? mem_alloc(1, sizeof *c, err) : NULL;
    if (!c)
        return NULL;
    *c = (comparison){*with, .lowest_cosine = INFINITY};
    const architecture *arch = &m->card.arch;
    load_options how = {pair.second.precision, with->threads, max_memory, pair.second.streamed};
    bool ok = (c->second = model_load(source, how, err)) &&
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
