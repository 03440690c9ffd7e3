#include "media/video.h"

#include <inttypes.h>
#include <pthread.h>

#include "media/video_finder.h"
#include "media/video_picture.h"

enum { THREAD_WORTH_PIXELS = 1 << 14 }; /* smaller frames are decoded in the time that a thread takes to start */

const char *video_decoder_version(vit22_error *err)
{
    return ffmpeg_load(err) ? ffmpeg_versions() : NULL;
}

typedef struct {
    frame_finder *finder;
    found_frame found;
    bool ok;
    vit22_error err;
} search;

static void *run_search(void *context)
{
    search *s = context;
    s->ok = finder_next(s->finder, &s->found, &s->err);
    return NULL;
}

static bool visit(picture_maker *maker, const found_frame *found, video_request request, vit22_error *err)
{
    video_frame frame = {&maker->picture, found->seconds, found->first, found->count};
    return picture_make(maker, found->frame, err) && request.visit(request.context, &frame, err);
}

/* The search for the next frame runs beside the visit to this one, or else after it. Either way the decoder sees the
 * same calls in the same order. The thread is not OpenMP's, which would leave the visitor's own loops with only one. */
static bool visit_and_search(picture_maker *maker, const found_frame *found, search *next, video_request request,
                             vit22_error *err)
{
    pthread_t thread;
    bool beside = request.threads > 1 && (int64_t)found->frame->width * found->frame->height >= THREAD_WORTH_PIXELS &&
                  pthread_create(&thread, NULL, run_search, next) == 0;
    bool ok = visit(maker, found, request, err);
    if (beside)
        pthread_join(thread, NULL);
    else if (ok)
        run_search(next);
    if (ok && !next->ok)
        *err = next->err;
    return ok && next->ok;
}

static bool visit_all(frame_finder *finder, video_request request, vit22_error *err)
{
    picture_maker maker = picture_maker_start(finder->decoder.packets.stream, finder->held);
    found_frame found = {ffmpeg.av_frame_alloc()};
    search next = {finder, {ffmpeg.av_frame_alloc()}};
    bool ok = ffmpeg_allocated(found.frame, err) && ffmpeg_allocated(next.found.frame, err) &&
              finder_next(finder, &found, err);
    while (ok && found.count > 0) {
        ok = visit_and_search(&maker, &found, &next, request, err);
        found_frame visited = found;
        found = next.found;
        next.found = visited;
    }
    ffmpeg.av_frame_free(&found.frame);
    ffmpeg.av_frame_free(&next.found.frame);
    picture_maker_free(&maker);
    return ok;
}

static bool sample_file(const video_file *file, video_request request, vit22_error *err)
{
    if (!ffmpeg_load(err))
        return false;
    frame_finder finder;
    bool ok = finder_open(&finder, file, request.samples, request.threads, err) && visit_all(&finder, request, err);
    finder_close(&finder);
    return ok;
}

bool video_sample(const char *path, video_request request, vit22_error *err)
{
    if (request.samples < 1)
        return FAIL(err, VIT22_ERROR_USAGE, "%s: expected at least 1 frame to sample, not %" PRId64, path,
                    request.samples);
    video_file file;
    bool ok = video_file_open(path, &file, err) && (sample_file(&file, request, err) || video_fail_within(path, err));
    file_close(file.reader);
    return ok;
}
