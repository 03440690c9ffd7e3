/* The packets of a file's video track, in the order that they are stored, each with a time. */
#ifndef VIT22_MEDIA_VIDEO_PACKETS_H
#define VIT22_MEDIA_VIDEO_PACKETS_H

#include "media/ffmpeg.h"
#include "media/video_file.h"

#define NO_TIME INT64_MIN

enum { SEEK_WORTH_BYTES = 1 << 18 }; /* reading past less than this is as quick as seeking */

/* FFmpeg points into it, so it must not move while it is open. */
typedef struct {
    const video_file *file;
    AVFormatContext *format;
    AVStream *stream;
    double ticks_per_s;

    /* The current packet, unless the track has ended. Times are in ticks. */
    bool ended;
    AVPacket *packet;
    int64_t time, duration; /* the duration is 0 if it is not known */
    bool time_is_stated;    /* or else it only gives the packet's place in the file's order */
    bool is_key, is_shown;  /* an edit list hides packets that others need */
    int64_t position;       /* in the file, roughly */

    /* Private. */
    AVIOContext *io;
    int64_t offset;
    vit22_error read_error;
    int64_t scale, period, origin;
    int64_t shift, last_clock, last_step, latest;
} packet_reader;

/* There is no current packet yet. Close it after a failure too. */
bool packets_open(packet_reader *reader, const video_file *file, vit22_error *err);
void packets_close(packet_reader *reader);
bool packets_next(packet_reader *reader, vit22_error *err);

/* Whether the container can have an index of key frames. */
bool packets_can_seek(const packet_reader *reader);
/* The position of the last key frame up to `time`, by as much of the index as has been read, or -1. */
int64_t packets_key_position(const packet_reader *reader, int64_t time);
/* Makes a key frame at or before `time` the current packet. Landing anywhere else is VIT22_ERROR_DAMAGED. */
bool packets_seek(packet_reader *reader, int64_t time, vit22_error *err);

#endif
