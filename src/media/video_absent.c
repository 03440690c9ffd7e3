#include "media/video.h"
#include "media/video_file.h"

const char *video_decoder_version(vit22_error *err)
{
    error_set(err, VIT22_ERROR_UNSUPPORTED,
              "this build cannot read video; install FFmpeg's libraries (on Debian, libavformat-dev, libavcodec-dev "
              "and libswscale-dev) and build again");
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
