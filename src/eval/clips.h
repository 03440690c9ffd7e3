/* Running a model on clips, in two steps: an image network turns each sampled frame into a vector, and then a temporal
 * transformer pools those or, for an image model, their mean does. A clip's bits do not depend on its batch. */
#ifndef VIT22_EVAL_CLIPS_H
#define VIT22_EVAL_CLIPS_H

#include "eval/evaluate.h"
#include "media/clip.h"

enum { DEFAULT_FRAMES = 16 };

/* `frames` and `views` are as asked, or 0 for the model's. A video model takes no other number of frames. */
bool clip_shape_for(const model_card *card, int64_t frames, int64_t views, clip_shape *shape, vit22_error *err);

/* It owns nothing. */
typedef struct {
    const evaluator *runs; /* of an image network */
    float *inputs;         /* room for its batch */
    clip_shape shape;
} frame_encoder;

/* Fills vectors [clip_floats]. It fails if they are not finite. */
bool frames_embed(const frame_encoder *e, const clip *c, float *vectors, vit22_error *err);
/* Fills vectors [count, clip_floats] and outcomes [count]. The files are decoded side by side. */
void frames_embed_files(const frame_encoder *e, const char *const *paths, int64_t count, float *vectors,
                        clip_outcome *outcomes);

/* The mean of all of a clip's vectors. */
void clip_mean(clip_shape shape, const float *vectors, float *mean);
/* From the samples' vectors, up to a batch of them, to their features and logits, as after pass_classify. Views are
 * averaged. */
bool clips_forward(const evaluator *with, clip_shape shape, const data_sample *samples, int64_t count, float *logits,
                   vit22_error *err);

#endif
