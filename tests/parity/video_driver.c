/* Samples a video, for test_video_frames.py. Each frame is a line of FIRST COUNT SECONDS WIDTH HEIGHT, then its RGB.
 *
 *     video_driver FILE SAMPLES THREADS */
#include <stdio.h>

#include "base/text.h"
#include "media/video.h"

static bool print_frame(void *context, const video_frame *frame, vit22_error *err)
{
    (void)context, (void)err;
    const image *picture = frame->picture;
    printf("%d %d %.9f %d %d\n", (int)frame->first, (int)frame->count, frame->seconds, (int)picture->width,
           (int)picture->height);
    fwrite(picture->pixels, 1, (size_t)image_bytes(picture), stdout);
    return true;
}

int main(int argc, char **argv)
{
    int64_t samples, threads;
    if (argc != 4 || !text_to_int(argv[2], &samples) || !text_to_int(argv[3], &threads))
        return 2;
    vit22_error err;
    if (video_sample(argv[1], (video_request){samples, (int)threads, print_frame}, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
