/* Packets to frames, in the order that they are shown.
 *
 * FFmpeg's own threads are not used. With them it loses the marks on damaged frames, and patches those frames from
 * whatever its buffers held, so both the verdict and the pixels would depend on the thread count. */
#ifndef VIT22_MEDIA_VIDEO_DECODER_H
#define VIT22_MEDIA_VIDEO_DECODER_H

#include "media/video_plan.h"

/* It must not move while it is open. */
typedef struct {
    packet_reader packets;
    AVCodecContext *codec;
    bool packets_give_times; /* or else the nth frame shown gets the nth time in the file */
    const video_plan *plan;  /* if set, frames that neither it nor other frames need are left out */
    bool ended;
    int64_t latest_sent;

    /* Private. */
    bool has_packet; /* the reader's current one has yet to be sent */
    int64_t entry;   /* the key frame that decoding began at */
    int64_t unclaimed[2 * MOST_REORDERED];
    int unclaimed_count;
} video_decoder;

/* Close it after a failure too. */
bool decoder_open(video_decoder *decoder, const video_file *file, vit22_error *err);
void decoder_close(video_decoder *decoder);

/* Fills `frame`, unless the decoder has then ended. */
bool decoder_next(video_decoder *decoder, AVFrame *frame, vit22_error *err);
int64_t decoder_time_of(const video_decoder *decoder, const AVFrame *frame);
/* Drops the frames that are decoded but not yet given, and fails if one is damaged: earlier frames may be built on it.
 */
bool decoder_drain(video_decoder *decoder, AVFrame *scratch, vit22_error *err);
/* Drains, and goes on from the sample's key frame. */
bool decoder_jump(video_decoder *decoder, const planned_sample *sample, AVFrame *scratch, vit22_error *err);

/* Whether the codec keeps nothing from before a key frame. */
bool decoder_can_jump(const video_decoder *decoder);
/* Whether what FFmpeg calls a non-reference frame is surely needed by no other, given the first frame. */
bool decoder_can_skip(const video_decoder *decoder, const AVFrame *first);

#endif
