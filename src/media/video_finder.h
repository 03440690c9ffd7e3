/* Finds each sample's frame with as little decoding as it can: it jumps to key frames, leaves out frames that
 * nothing needs, and uses threads. If that goes wrong in any way it starts again, first on one thread and then with no
 * shortcut, so speed never costs a readable clip. */
#ifndef VIT22_MEDIA_VIDEO_FINDER_H
#define VIT22_MEDIA_VIDEO_FINDER_H

#include "media/video_decoder.h"

/* It must not move while it is open. */
typedef struct {
    video_decoder decoder;
    video_plan plan;
    AVFrame *held; /* the frame of the next sample; at first, the clip's first */

    /* Private. */
    AVFrame *ahead;
    bool has_ahead, may_jump, took_shortcut;
    int64_t start, next_sample;
} frame_finder;

/* A frame and the samples that it stands for. */
typedef struct {
    AVFrame *frame;
    double seconds;
    int64_t first, count;
} found_frame;

/* Close it after a failure too. */
bool finder_open(frame_finder *finder, const video_file *file, int64_t samples, int threads, vit22_error *err);
void finder_close(frame_finder *finder);
/* Replaces what `found->frame` refers to. The count is 0 after the last sample. */
bool finder_next(frame_finder *finder, found_frame *found, vit22_error *err);

#endif
