/* A linear probe, from a folder of images to a model file. */
#ifndef VIT22_EVAL_PROBE_PROBE_H
#define VIT22_EVAL_PROBE_PROBE_H

#include "eval/predictor.h"

typedef struct {
    predictor_options running; /* with `frames`, the data is clips, and a clip is the mean of its frames' features */
    int64_t shots;             /* 0 is all */
    double l2;                 /* 0 is the best */
    uint64_t seed;
    bool balance, strict, force;
    const char *cache_dir; /* "" is the user's */
    const vit22_observer *observer;
} probe_options;

typedef struct {
    int64_t classes;
    int64_t fitted, tuning, skipped; /* images */
    double l2, temperature;
    split_kind reported_split; /* SPLIT_TRAIN for images that were held out of it */
    scores reported;
} probe_outcome;

/* `m` was loaded from `source`. Of a video model, only the encoder is used. What stands in the way of the output, and a
 * lack of memory, are found before any image is embedded. */
bool probe_run(const model *m, const model_file *source, const char *data_path, const char *output,
               probe_options options, probe_outcome *outcome, vit22_error *err);

#endif
