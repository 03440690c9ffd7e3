/* How closely a model's int8 results follow its fp32 ones, image by image. */
#ifndef VIT22_EVAL_AGREEMENT_H
#define VIT22_EVAL_AGREEMENT_H

#include "eval/predictor.h"

typedef struct {
    int64_t count;
    double same_top_class;             /* a share; NaN for an encoder */
    double mean_cosine, lowest_cosine; /* of the pooled features; NaN if any were not finite */
} agreement;

typedef struct comparison comparison;

/* The options for the first model's handle: unless they give a batch, it is one that suits both models. */
predictor_options comparison_options(const model *m, predictor_options asked);
/* Loads `source` in the precision that `m` does not have, and sets the watcher of `with`, which is m's, so that every
 * batch that it evaluates with logits runs through both. `max_memory` is for both, or 0 for the machine's. */
comparison *comparison_start(const model *m, const model_file *source, evaluator *with, int64_t max_memory,
                             vit22_error *err);
agreement comparison_result(const comparison *c);
void comparison_free(comparison *c);

#endif
