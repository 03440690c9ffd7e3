/* What can be told of a video file without FFmpeg. */
#ifndef VIT22_MEDIA_VIDEO_FILE_H
#define VIT22_MEDIA_VIDEO_FILE_H

#include "base/file.h"

typedef enum { CONTAINER_MP4, CONTAINER_MATROSKA, CONTAINER_AVI, CONTAINER_GIF, CONTAINER_TS } video_container;

typedef struct {
    file_reader *reader;
    video_container container;
} video_file;

/* Refuses all but a whole file in one of those containers, naming the path. Close the reader after a failure too. */
bool video_file_open(const char *path, video_file *file, vit22_error *err);
/* Fails if the container's own structure runs past the end of the file, which FFmpeg takes for a shorter clip. */
bool video_check_whole(const video_file *file, vit22_error *err);
/* Whether a GIF has a second frame. */
bool video_gif_moves(const file_reader *reader, bool *moves, vit22_error *err);

/* Puts the path before a message. Failed reads name it already. */
static inline bool video_fail_within(const char *path, vit22_error *err)
{
    return err->status != VIT22_ERROR_IO && FAIL_WITHIN(err, "%s", path);
}

#endif
