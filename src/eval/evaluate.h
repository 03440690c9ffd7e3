/* Scoring a network on one split of a data set. */
#ifndef VIT22_EVAL_EVALUATE_H
#define VIT22_EVAL_EVALUATE_H

#include "data/dataset.h"
#include "eval/tally.h"
#include "model/card.h"
#include "model/pass.h"

/* A loaded model gets one of these through predictor_evaluate; training lends its own pass. */
typedef struct {
    const model_card *card;
    pass *pass;    /* of either purpose */
    int64_t batch; /* at most the pass's capacity */
    int threads;   /* for decoding */
} evaluator;

typedef struct {
    scores scores;
    /* The split's classes that the model does not have, and their images, which no score counts. */
    int64_t unknown_classes, unknown_images;
} evaluation;

/* The inputs and logits that `evaluate` allocates while it runs. */
int64_t evaluate_bytes(const architecture *arch, int64_t batch);

/* The split must have been through dataset_check. Classes are matched by name, and a split that shares none with the
 * model is VIT22_ERROR_CONFLICT. The observer, which may be NULL, sees the stage "evaluating", can cancel, and is
 * warned of unknown classes and of logits that are not finite. */
bool evaluate(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
              evaluation *result, vit22_error *err);
/* Adds what attention does on the split to `monitor`, with a pass that is not for plain inference. Labels are not used,
 * so the classes need not be the model's. */
bool evaluate_attention(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                        attention_monitor *monitor, vit22_error *err);

#endif
