/* Frames of a video file, through FFmpeg's libraries, which are loaded on first use. Only the named local file is ever
 * opened. These functions may run on many threads at once. */
#ifndef VIT22_MEDIA_VIDEO_H
#define VIT22_MEDIA_VIDEO_H

#include "media/image.h"

/* Whether a file is meant as a video: by its first bytes or, unless those are a still image's, by its extension. So a
 * damaged ".mp4" is one, as is a GIF of several frames, and so are URLs, playlists and sound files, for video_sample to
 * refuse by name. It never loads FFmpeg. */
bool video_claims(const char *path);
/* The same for a file that was found in a folder, where playlists and sound files are not wanted, and any GIF is. */
bool video_belongs_in_listing(const char *path, bool *belongs, vit22_error *err);

/* The libraries' versions, for the key of a cache. NULL, with VIT22_ERROR_UNSUPPORTED, if they cannot be had. */
const char *video_decoder_version(vit22_error *err);

/* A frame that stands for `count` neighbouring samples, from the `first`. */
typedef struct {
    const image *picture; /* upright RGB with square pixels; it lasts only for the call */
    double seconds;       /* when it appears, from the clip's first frame */
    int64_t first, count;
} video_frame;

typedef bool (*frame_visitor)(void *context, const video_frame *frame, vit22_error *err);

typedef struct {
    int64_t samples;
    int threads; /* for decoding; they change no pixel and no verdict */
    frame_visitor visit;
    void *context;
} video_request;

/* Sample i is the frame on show at (i + 0.5) / samples of the way from the first frame's start to the last one's true
 * end. Each such frame is visited once, in order, on the caller's thread. Memory does not grow with the clip's length.
 * A file with no readable video is VIT22_ERROR_DAMAGED, and a missing library or decoder is VIT22_ERROR_UNSUPPORTED.
 * Every error names the path. */
bool video_sample(const char *path, video_request request, vit22_error *err);

#endif
