/* What a predictor holds, for the two files that make and run it. */
#ifndef VIT22_EVAL_PREDICTOR_STATE_H
#define VIT22_EVAL_PREDICTOR_STATE_H

#include "eval/predictor.h"

struct predictor {
    evaluator runs;
    backend *be;
    feature_kind features;
    float *inputs;        /* [batch, size, size, channels] */
    float *attention;     /* [batch, patches] */
    bool attention_known; /* for the last batch, as is the next */
    bool ran_clips;
    predictor *encoder;   /* a video model's; else NULL */
    frame_encoder frames; /* that one, or else this */
};

#endif
