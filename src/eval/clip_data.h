/* A data set of clips, whose frames are embedded once and then come from the cache of features. */
#ifndef VIT22_EVAL_CLIP_DATA_H
#define VIT22_EVAL_CLIP_DATA_H

#include "eval/predictor.h"

/* What it points to must last until the data set's checks are over. */
typedef struct {
    const model_file *file; /* an image model, or a video model for its encoder */
    const model *loaded;    /* from that file; or NULL, to load it as stored if a clip is not in the cache */
    predictor_options running;
    const char *cache_dir; /* "" is the user's */
    const vit22_observer *observer;
} clip_data_job;

/* As dataset_open_clips. */
dataset *clip_data_open(const char *path, clip_data_job job, vit22_error *err);

#endif
