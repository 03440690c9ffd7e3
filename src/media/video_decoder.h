/* Packets to frames, in the order that they are shown.
 *
 * On several threads FFmpeg loses the marks on damaged frames, and may patch them from whatever its buffers held. So
 * only H.264 gets them, since its decoder logs all such trouble, and then any trouble at all is VIT22_ERROR_DAMAGED:
 * the caller must try again with one thread for the true verdict. */
#ifndef VIT22_MEDIA_VIDEO_DECODER_H
#define VIT22_MEDIA_VIDEO_DECODER_H

#include "media/video_plan.h"

enum { MOST_DECODER_THREADS = 16 };

/* It must not move while it is open. */
typedef struct {
    packet_reader packets;
    AVCodecContext *codec;
    int threads;
    bool packets_give_times; /* or else the nth frame shown gets the nth time in the file */
    video_plan *plan;        /* if set, frames that neither it nor other frames need are left out */
    int64_t step;            /* the usual time between frames */
    bool ended;              /* the frames have run out, if only until a jump */

    /* Private. */
    atomic_bool troubled;
    int64_t latest_sent;
    bool has_packet; /* the reader's current one has yet to be sent */
    int64_t entry;   /* the key frame that decoding began at */
    int64_t unclaimed[MOST_REORDERED + MOST_DECODER_THREADS];
    int unclaimed_count;
    unsigned first_sets; /* the kinds of parameter set in the first packet */
} video_decoder;

/* Close it after a failure too. */
bool decoder_open(video_decoder *decoder, const video_file *file, int threads, vit22_error *err);
void decoder_close(video_decoder *decoder);

/* Fills `frame`, unless the decoder has then ended. */
bool decoder_next(video_decoder *decoder, AVFrame *frame, vit22_error *err);
int64_t decoder_time_of(const video_decoder *decoder, const AVFrame *frame);
/* Drops the frames that are decoded but not yet given, and fails if one is damaged: earlier frames may be built on it.
 */
bool decoder_drain(video_decoder *decoder, AVFrame *scratch, vit22_error *err);
/* Whether a jump to the sample would save any decoding. */
bool decoder_is_far_from(const video_decoder *decoder, const planned_sample *sample);
/* Drains, and goes on from the sample's key frame. */
bool decoder_jump(video_decoder *decoder, const planned_sample *sample, AVFrame *scratch, vit22_error *err);

/* Whether the codec keeps nothing from before a key frame. */
bool decoder_can_jump(const video_decoder *decoder);
/* Whether what FFmpeg calls a non-reference frame is surely needed by no other, given the first frame. */
bool decoder_can_skip(const video_decoder *decoder, const AVFrame *first);

#endif
