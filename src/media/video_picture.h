/* A decoded frame as it is meant to be seen: upright RGB with square pixels. */
#ifndef VIT22_MEDIA_VIDEO_PICTURE_H
#define VIT22_MEDIA_VIDEO_PICTURE_H

#include "media/ffmpeg.h"
#include "media/image.h"

typedef struct {
    int orientation;        /* as EXIF numbers them */
    AVRational pixel_shape; /* the container's, which overrides the frames' unless it is 0 */
    struct SwsContext *scaler;
    AVFrame *rgb;
    image picture;
} picture_maker;

picture_maker picture_maker_start(const AVStream *stream, const AVFrame *first);
void picture_maker_free(picture_maker *maker);
/* Fills `maker->picture`. */
bool picture_make(picture_maker *maker, const AVFrame *frame, vit22_error *err);

#endif
