/* One thread's handle on a shared model. An image's logits are the same bits at any batch and thread count.
 * probability.h turns them into guesses. */
#ifndef VIT22_EVAL_PREDICTOR_H
#define VIT22_EVAL_PREDICTOR_H

#include "eval/evaluate.h"
#include "eval/probability.h"
#include "model/model.h"

/* 0 is the default of each. */
typedef struct {
    int threads;        /* by default, what the machine allows */
    int64_t batch;      /* images at a time; by default, a number that suits the model and fits */
    int64_t max_memory; /* for the model and this handle together; by default, the machine's */
    bool monitored;     /* for predictor_monitor */
} predictor_options;

typedef struct predictor predictor;

/* What a handle allocates, beyond model_bytes and the images that it is decoding. */
int64_t predictor_bytes(const architecture *arch, int threads, int64_t batch);

/* The model must outlive it. A plan past the memory limit is refused before anything is allocated. */
predictor *predictor_new(const model *m, predictor_options options, vit22_error *err);
void predictor_free(predictor *p);
int64_t predictor_batch(const predictor *p);

/* These two take any count, and fill logits [count, classes], before temperature. */

/* outcomes[i] has the status VIT22_OK, or says why that file's row is NaN: the file could not be read or decoded, or
 * its logits were not finite. No other row is affected. */
void predictor_run_files(predictor *p, const char *const *paths, int64_t count, float *logits, vit22_error *outcomes);
/* Fails at the first image that would have had such an outcome. */
bool predictor_run_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *logits, vit22_error *err);

/* As `evaluate`. */
bool predictor_evaluate(predictor *p, const dataset *data, split_kind split, const vit22_observer *observer,
                        evaluation *result, vit22_error *err);
/* As `evaluate_attention`, for a handle that is `monitored`. */
bool predictor_monitor(predictor *p, const dataset *data, split_kind split, const vit22_observer *observer,
                       attention_monitor *monitor, vit22_error *err);

#endif
