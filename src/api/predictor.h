/* The handle behind predicting, embedding and drawing, and the steps that they share. */
#ifndef VIT22_API_PREDICTOR_H
#define VIT22_API_PREDICTOR_H

#include "api/handles.h"

struct vit22_predictor {
    const vit22_model *model;
    const model_card *card;
    predictor *runs;
    feature_kind kind;
    double min_confidence;

    float *logits;         /* [batch, classes] */
    float *features;       /* [batch, feature count] */
    vit22_error *outcomes; /* [batch] */
    guess *ranked;         /* [classes] */
    vit22_guess *guesses;  /* [classes], for a receiver */
    const float *latest;   /* a row of `logits`, or NULL */

    /* While a receiver runs: its file, or else NULL, and that file's place in the batch. */
    const char *received_path;
    size_t received_row;
};

/* A receiver must not run the model again: the rest of its batch is still to be reported. */
bool api_check_idle(const vit22_predictor *p, vit22_error *err);
bool api_pixels(const vit22_pixels *given, pixel_buffer *buffer, vit22_error *err);
bool api_check_paths(const char *const *paths, size_t count, vit22_error *err);

typedef struct {
    const char *const *paths;
    size_t count;
    bool embeds; /* a batch fills `features`, or else `logits` */
    /* Gets each file in order, with its row of the batch. `failure` is NULL unless that file failed. */
    bool (*take)(void *context, size_t index, size_t row, const vit22_error *failure, vit22_error *err);
    void *context;
} file_job;

bool api_run_files(vit22_predictor *p, const file_job *job, vit22_error *err);
/* As predictor_run_clip, for the caller's frames. */
bool api_run_clip(vit22_predictor *p, const vit22_pixels *frames, size_t count, bool embeds, float *result,
                  vit22_error *err);
/* The failure for a receiver that asked to stop at paths[index]. */
bool api_stopped(size_t index, size_t count, vit22_error *err);

#endif
