/* What a predictor holds, for the files that plan, make and run it. */
#ifndef VIT22_EVAL_PREDICTOR_STATE_H
#define VIT22_EVAL_PREDICTOR_STATE_H

#include "eval/predictor.h"
#include "model/stream.h"

struct predictor {
    evaluator runs;
    backend *be;
    block_stream *stream; /* NULL unless the model is streamed */
    vit22_error failure;  /* what `runs` points to */
    feature_kind features;
    float *inputs;        /* [batch, size, size, channels] */
    float *attention;     /* [batch, patches] */
    bool attention_known; /* for the last batch, as is the next */
    bool ran_clips;
    predictor *encoder;   /* a video model's; else NULL */
    frame_encoder frames; /* that one, or else this */
};

static inline purpose predictor_purpose(predictor_options options)
{
    return options.monitored ? FOR_DIAGNOSIS : FOR_INFERENCE;
}

/* Settles the threads and the batch of `runs`. It fails if they do not fit. */
bool predictor_plan(model_form form, predictor_options options, evaluator *runs, vit22_error *err);

#endif
