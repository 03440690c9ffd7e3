#include "media/bitmap.h"
#include "media/video.h"
#include "media/video_file.h"

static bool fail_without_ffmpeg(const char *purpose, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                "this build cannot read %s; install FFmpeg's libraries (on Debian, libavformat-dev, libavcodec-dev "
                "and libswscale-dev) and build again",
                purpose);
}

bool bitmap_unpack(bitmap file, image *img, vit22_error *err)
{
    (void)img;
    return fail_without_ffmpeg(file.is_bmp ? "BMP" : "PNM", err);
}

const char *video_decoder_version(vit22_error *err)
{
    fail_without_ffmpeg("video", err);
    return NULL;
}

/* What no build could read is still refused for its own reason. */
bool video_sample(const char *path, video_request request, vit22_error *err)
{
    (void)request;
    video_file file;
    if (video_file_open(path, &file, err) && !video_decoder_version(err))
        video_fail_within(path, err);
    file_close(file.reader);
    return false;
}
