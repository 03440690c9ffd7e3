/* Which frame each sample is, and which key frame it can be decoded from, found from packets without decoding them.
 * Counts and durations in headers are never used. */
#ifndef VIT22_MEDIA_VIDEO_PLAN_H
#define VIT22_MEDIA_VIDEO_PLAN_H

#include "media/video_packets.h"

enum { MOST_REORDERED = 16 }; /* frames that can be stored before one that they are shown after */

typedef struct {
    int64_t time;
    int64_t frame;             /* the time of the frame then on show */
    int64_t key, key_position; /* NO_TIME if there is none to start from */
    bool is_sent;
} planned_sample;

typedef struct {
    planned_sample *samples;
    int64_t count;
    int64_t sent; /* the decoder has had the frames of this many samples, from the first */
} video_plan;

/* What the first packets and the last say of a track. */
typedef struct {
    int64_t end;
    int64_t step;      /* the usual time between frames */
    bool has_times;    /* every packet states one */
    bool is_reordered; /* those are not all in order */
    bool is_indexed;   /* seeking works and is worth it */
} video_survey;

/* `scout` has just been opened. */
bool video_survey_take(packet_reader *scout, video_survey *survey, vit22_error *err);

/* Takes the same scout. A key frame is used only for samples at least `margin` after it. Free the samples with
 * mem_free, after a failure too. */
bool video_plan_make(packet_reader *scout, const video_survey *survey, int64_t start, int64_t margin, video_plan *plan,
                     vit22_error *err);

/* Notes that the decoder has been given a frame, and says whether any sample wants it. */
bool video_plan_mark_sent(video_plan *plan, int64_t frame);
/* NULL if there is none. */
const planned_sample *video_plan_first_unsent(video_plan *plan);

#endif
