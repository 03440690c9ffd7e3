/* The frames that are sampled from a clip, fitted to a model's input. */
#ifndef VIT22_MEDIA_CLIP_H
#define VIT22_MEDIA_CLIP_H

#include "media/preprocess.h"

/* It stands for `count` neighbouring samples, from the `first`. */
typedef struct {
    image fitted;
    double seconds;
    int64_t first, count;
} clip_frame;

/* Starts as {0}. Free it after a failure too. */
typedef struct {
    clip_frame *frames; /* each once, in order */
    int64_t count;
} clip;

/* Samples a video as video.h describes. A still image is a clip of one frame. */
bool clip_from_file(const char *path, const preprocess *recipe, int64_t samples, int threads, clip *c,
                    vit22_error *err);
/* Samples `count` frames that are evenly spaced in time, by the same rule. Their `seconds` are 0. */
bool clip_from_pixels(const pixel_buffer *frames, int64_t count, const preprocess *recipe, int64_t samples, clip *c,
                      vit22_error *err);
void clip_free(clip *c);

/* A copy of the frame in the middle of a video. */
bool clip_middle_frame(const char *path, image *img, vit22_error *err);

#endif
