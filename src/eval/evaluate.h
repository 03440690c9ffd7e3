/* Running a network over one split of a data set, and scoring it. The split must have been through dataset_check. The
 * observer, which may be NULL, sees the stage "evaluating" and can cancel.
 *
 * Several ranks divide each round of samples, and all get the bits that one process would, or fail as agree.h says.
 * Their passes may be parts of one: they run in step, straight after an agreement, on equally many images. */
#ifndef VIT22_EVAL_EVALUATE_H
#define VIT22_EVAL_EVALUATE_H

#include "comm/comm.h"
#include "eval/matching.h"
#include "eval/tally.h"
#include "model/card.h"
#include "model/pass.h"

/* Sees each batch's inputs [count, size, size, channels] after the forward pass, and its logits if it has any. */
typedef struct {
    void (*watch)(void *context, const float *inputs, int64_t count, const float *logits);
    void *context;
} batch_watcher;

/* A loaded model gets one of these through predictor_evaluator; training lends its own pass. */
typedef struct {
    const model_card *card;
    pass *pass;            /* of either purpose */
    int64_t batch;         /* at most the pass's capacity */
    int threads;           /* for decoding */
    batch_watcher watcher; /* optional; it sees only this rank's images */
    const comm *ranks;     /* NULL is this process alone */
    vit22_error *failure;  /* optional: it is set for good when the pass could not read its weights */
} evaluator;

/* False if the results of the pass mean nothing. */
bool evaluator_check(const evaluator *with, vit22_error *err);

/* The inputs and logits that each of these allocates while it runs. */
int64_t evaluate_bytes(const architecture *arch, int64_t batch);

/* Is called after each forward pass, with that batch's samples and its logits [count, classes]: on every rank, for
 * every rank's batch in turn. */
typedef struct {
    void (*visit)(void *context, const data_sample *samples, int64_t count, const float *logits); /* may be NULL */
    void *context;
    bool without_logits; /* they are then not computed, and must not be read */
} batch_visitor;

bool evaluate_batches(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                      batch_visitor visitor, vit22_error *err);

typedef struct {
    scores scores;
    /* The split's classes that the model does not have, and their images, which no score counts. */
    int64_t unknown_classes, unknown_images;
} evaluation;

/* Classes are matched as matching.h says. It warns of logits that are not finite. */
bool evaluate(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
              evaluation *result, vit22_error *err);

/* The same, with what lies behind the scores. */
typedef struct {
    evaluation summary;
    binning bins;
    tally *tally;
    const data_sample **samples; /* one for each of the tally's answers */
} full_evaluation;

/* Free the result even after a failure. */
bool evaluate_in_full(const evaluator *with, const dataset *data, split_kind split, binning bins,
                      const vit22_observer *observer, full_evaluation *result, vit22_error *err);
void full_evaluation_free(full_evaluation *e);

/* Adds what attention does on the split to `monitor`, with a pass that is not for plain inference. Labels are not used,
 * so the classes need not be the model's. It is not divided: `with` must have no ranks. */
bool evaluate_attention(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                        attention_monitor *monitor, vit22_error *err);

#endif
