#include "media/clip.h"

#include <inttypes.h>

#include "base/memory.h"
#include "media/decode.h"
#include "media/video.h"

typedef struct {
    clip *clip;
    const preprocess *recipe;
} collector;

static bool keep_frame(void *context, const video_frame *frame, vit22_error *err)
{
    const collector *to = context;
    clip_frame *kept = &to->clip->frames[to->clip->count++];
    *kept = (clip_frame){.seconds = frame->seconds, .first = frame->first, .count = frame->count};
    return preprocess_fit(to->recipe, frame->picture, &kept->fitted, err);
}

bool clip_from_file(const char *path, const preprocess *recipe, int64_t samples, int threads, clip *c, vit22_error *err)
{
    collector to = {c, recipe};
    if (!(c->frames = mem_alloc((size_t)samples, sizeof *c->frames, err)))
        return false;
    if (video_claims(path))
        return video_sample(path, (video_request){samples, threads, keep_frame, &to}, err);
    image still = {0};
    bool ok = decode_file(path, &still, err) && keep_frame(&to, &(video_frame){&still, .count = samples}, err);
    image_free(&still);
    return ok;
}

static int64_t frame_at(int64_t sample, int64_t samples, int64_t frames)
{
    return (2 * sample + 1) * frames / (2 * samples);
}

bool clip_from_pixels(const pixel_buffer *frames, int64_t count, const preprocess *recipe, int64_t samples, clip *c,
                      vit22_error *err)
{
    image picture = {0};
    bool ok = (c->frames = mem_alloc((size_t)samples, sizeof *c->frames, err)) != NULL;
    for (int64_t first = 0, end = 0; ok && first < samples; first = end) {
        int64_t index = frame_at(first, samples, count);
        while (end < samples && frame_at(end, samples, count) == index)
            end++;
        ok = (image_from_pixels(frames[index], &picture, err) || FAIL_WITHIN(err, "frame %" PRId64, index)) &&
             keep_frame(&(collector){c, recipe}, &(video_frame){&picture, 0, first, end - first}, err);
    }
    image_free(&picture);
    return ok;
}

void clip_free(clip *c)
{
    for (int64_t i = 0; i < c->count; i++)
        image_free(&c->frames[i].fitted);
    mem_free(c->frames);
    *c = (clip){0};
}

static bool copy_frame(void *img, const video_frame *frame, vit22_error *err)
{
    return image_convert(frame->picture, 3, img, err);
}

bool clip_middle_frame(const char *path, image *img, vit22_error *err)
{
    return video_sample(path, (video_request){1, 1, copy_frame, img}, err);
}
