/* One thread's handle on a shared model. An image's logits and features are the same bits at any batch and thread
 * count. probability.h turns logits into guesses. */
#ifndef VIT22_EVAL_PREDICTOR_H
#define VIT22_EVAL_PREDICTOR_H

#include "eval/clips.h"
#include "eval/probability.h"
#include "model/model.h"

/* 0 is the default of each. */
typedef struct {
    int threads;        /* by default, what the machine allows */
    int64_t batch;      /* images at a time; by default, a number that suits the model and fits */
    int64_t max_memory; /* for the model and this handle together; by default, the machine's */
    bool monitored;     /* for predictor_monitor */
    feature_kind features;
    int64_t frames, views; /* of each clip */
} predictor_options;

typedef struct predictor predictor;

/* What a handle allocates, beyond model_bytes and the images that it is decoding. */
int64_t predictor_bytes(const architecture *arch, int threads, int64_t batch);
/* The same, with all that a model of this form holds and, if it is streamed, the handle's room for a block. */
int64_t predictor_total_bytes(model_form form, int threads, int64_t batch);
/* The batch that was asked for, or else the default; for a streamed model, also if the other does not fit. */
int64_t predictor_batch_for(model_form form, predictor_options options);
/* What the options leave to the network that sees pixels. */
predictor_options predictor_options_for_frames(const model_card *card, predictor_options options);

/* Streamed if the whole model and a handle for one image pass the memory limit, and streaming takes less. */
model_form predictor_choose_form(const model_card *card, precision_kind in, predictor_options options);
/* Loads the model in that form, with a note if it is streamed. The file must outlive it. If such a handle would not
 * fit, it is refused unread. */
model *predictor_load_model(const model_file *file, precision_kind in, predictor_options options,
                            const vit22_observer *observer, vit22_error *err);

/* The model must outlive it. A plan past the memory limit is refused before anything is allocated. Once a block
 * of a streamed model could not be read, that run and every later one fail with the same VIT22_ERROR_IO. */
predictor *predictor_new(const model *m, predictor_options options, vit22_error *err);
void predictor_free(predictor *p);
int64_t predictor_batch(const predictor *p);
/* How many of these files, from the first, would run together. A batch is all images or all clips. */
int64_t predictor_next_batch(const predictor *p, const char *const *paths, int64_t count);

/* An encoder is VIT22_ERROR_USAGE, with a message that points to `probe`. */
bool predictor_check_classifier(const predictor *p, vit22_error *err);

/* ---- Logits [count, classes], before temperature, for any count. The model must have classes. ---- */

/* A file is an image or a video. outcomes[i] has the status VIT22_OK, or says why that file's row is NaN: the file
 * could not be read or decoded, or its logits were not finite. No other row is affected. */
void predictor_run_files(predictor *p, const char *const *paths, int64_t count, float *logits, vit22_error *outcomes);
/* Fails at the first image that would have had such an outcome. */
bool predictor_run_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *logits, vit22_error *err);

/* ---- Features [count, predictor_feature_count], for any count and any model. Failures are as for logits. ---- */

int64_t predictor_feature_count(const predictor *p);
void predictor_embed_files(predictor *p, const char *const *paths, int64_t count, float *features,
                           vit22_error *outcomes);
bool predictor_embed_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *features, vit22_error *err);
/* The samples are any of the data set's, in any order. Fails with the earliest one's failure. */
bool predictor_embed_samples(predictor *p, const dataset *data, const data_sample *samples, int64_t count,
                             float *features, vit22_error *err);

/* What the model saw of an image under a heat map of its attention. `row` is a good image's place in the last batch
 * that one of the functions above ran. */
bool predictor_draw_attention(predictor *p, int64_t row, image *drawn, vit22_error *err);

/* ---- Clips ---- */

/* The logits, or if it `embeds` the features, of a clip whose frames are evenly spaced in time. */
bool predictor_run_clip(predictor *p, const pixel_buffer *frames, int64_t count, bool embeds, float *result,
                        vit22_error *err);
/* It lasts as long as the handle. */
const frame_encoder *predictor_frames(const predictor *p);

/* ---- Whole splits ---- */

/* For evaluate.h and calibrate.h. It lasts as long as the handle. */
const evaluator *predictor_evaluator(const predictor *p);
/* As `evaluate_attention`, for a handle that is `monitored`. */
bool predictor_monitor(predictor *p, const dataset *data, split_kind split, const vit22_observer *observer,
                       attention_monitor *monitor, vit22_error *err);

#endif
