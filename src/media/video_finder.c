#include "media/video_finder.h"

#include "base/memory.h"

static int64_t held_time(const frame_finder *finder)
{
    return decoder_time_of(&finder->decoder, finder->held);
}

/* After the decoder has been opened, or has jumped. */
static bool hold_first_frame(frame_finder *finder, vit22_error *err)
{
    finder->has_ahead = false;
    if (!decoder_next(&finder->decoder, finder->held, err))
        return false;
    return (!finder->decoder.ended && held_time(finder) != NO_TIME) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "its video track has no frame that can be decoded");
}

static bool make_plan(frame_finder *finder, packet_reader *scout, vit22_error *err)
{
    video_decoder *decoder = &finder->decoder;
    video_survey survey;
    if (!video_survey_take(scout, &survey, err))
        return false;
    /* Some files with B-frames state times that only count the packets. */
    decoder->packets_give_times |= survey.has_times && (survey.is_reordered || decoder->codec->has_b_frames == 0);
    finder->start = held_time(finder);
    decoder->step = survey.step;
    /* Where packets have only an order, a key frame may be shown later than its place suggests. */
    bool is_vague = !decoder->packets_give_times && decoder->codec->has_b_frames > 0;
    int64_t margin = is_vague ? size_mul(survey.step, MOST_REORDERED) : 0;
    return video_plan_make(scout, &survey, finder->start, margin, &finder->plan, err);
}

static bool open_with(frame_finder *finder, const video_file *file, int64_t samples, int threads, vit22_error *err)
{
    *finder = (frame_finder){.plan.count = samples, .held = ffmpeg.av_frame_alloc(), .ahead = ffmpeg.av_frame_alloc()};
    packet_reader scout = {0};
    bool ok = ffmpeg_allocated(finder->held, err) && ffmpeg_allocated(finder->ahead, err) &&
              decoder_open(&finder->decoder, file, threads, err) && hold_first_frame(finder, err) &&
              packets_open(&scout, file, err) && make_plan(finder, &scout, err);
    packets_close(&scout);
    if (!ok)
        return false;
    finder->may_jump = decoder_can_jump(&finder->decoder);
    finder->took_shortcut = decoder_can_skip(&finder->decoder, finder->held);
    finder->decoder.plan = finder->took_shortcut ? &finder->plan : NULL;
    return true;
}

void finder_close(frame_finder *finder)
{
    ffmpeg.av_frame_free(&finder->held);
    ffmpeg.av_frame_free(&finder->ahead);
    decoder_close(&finder->decoder);
    mem_free(finder->plan.samples);
}

static bool may_be_due_to_threads(const frame_finder *finder, const vit22_error *err)
{
    return finder->decoder.threads > 1 && err->status != VIT22_ERROR_IO && err->status != VIT22_ERROR_MEMORY;
}

static bool reopen_on_one_thread(frame_finder *finder, vit22_error *err)
{
    const video_file *file = finder->decoder.packets.file;
    int64_t samples = finder->plan.count;
    finder_close(finder);
    return open_with(finder, file, samples, 1, err);
}

bool finder_open(frame_finder *finder, const video_file *file, int64_t samples, int threads, vit22_error *err)
{
    return open_with(finder, file, samples, threads, err) ||
           (may_be_due_to_threads(finder, err) && reopen_on_one_thread(finder, err));
}

/* Holds the last frame that starts by `time`. One that is no later than the frame before it is never on show. */
static bool decode_until(frame_finder *finder, int64_t time, vit22_error *err)
{
    video_decoder *decoder = &finder->decoder;
    while (held_time(finder) < time && !decoder->ended) {
        if (!finder->has_ahead && !decoder_next(decoder, finder->ahead, err))
            return false;
        int64_t next = decoder->ended ? NO_TIME : decoder_time_of(decoder, finder->ahead);
        finder->has_ahead = next > time;
        if (finder->has_ahead)
            break;
        if (next > held_time(finder)) {
            ffmpeg.av_frame_unref(finder->held);
            ffmpeg.av_frame_move_ref(finder->held, finder->ahead);
        }
    }
    return true;
}

/* Files can call any packet a key frame. */
static bool jump(frame_finder *finder, const planned_sample *sample, vit22_error *err)
{
    finder->took_shortcut = true;
    if (!decoder_jump(&finder->decoder, sample, finder->ahead, err) || !hold_first_frame(finder, err))
        return false;
    AVFrame *first = finder->held;
    return ((first->pict_type == AV_PICTURE_TYPE_I || first->pict_type == AV_PICTURE_TYPE_NONE) &&
            held_time(finder) <= sample->frame) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "decoding cannot start at a key frame");
}

static bool try_to_reach(frame_finder *finder, int64_t index, vit22_error *err)
{
    video_decoder *decoder = &finder->decoder;
    const planned_sample *sample = &finder->plan.samples[index];
    if (finder->may_jump && decoder_is_far_from(decoder, sample) && !jump(finder, sample, err))
        return false;
    if (!decode_until(finder, sample->frame, err))
        return false;
    /* The frame before a missing one may have been left out. */
    if (decoder->plan && held_time(finder) != sample->frame)
        return FAIL(err, VIT22_ERROR_DAMAGED, "a frame is missing");
    finder->plan.samples[index].is_sent = true; /* it may have gone before there was a plan */
    return index + 1 < finder->plan.count || decoder_drain(decoder, finder->ahead, err);
}

static bool start_again_plainly(frame_finder *finder, vit22_error *err)
{
    video_decoder *decoder = &finder->decoder;
    const video_file *file = decoder->packets.file;
    bool packets_give_times = decoder->packets_give_times;
    finder->may_jump = finder->took_shortcut = false;
    decoder_close(decoder);
    if (!decoder_open(decoder, file, 1, err))
        return false;
    decoder->packets_give_times = packets_give_times;
    return hold_first_frame(finder, err);
}

static bool reach_on_one_thread(frame_finder *finder, int64_t index, vit22_error *err)
{
    if (try_to_reach(finder, index, err))
        return true;
    return finder->took_shortcut && err->status == VIT22_ERROR_DAMAGED && start_again_plainly(finder, err) &&
           try_to_reach(finder, index, err);
}

/* After trouble on several threads, it takes every step that one thread would have taken. */
static bool reach(frame_finder *finder, int64_t index, vit22_error *err)
{
    if (finder->decoder.threads == 1)
        return reach_on_one_thread(finder, index, err);
    if (try_to_reach(finder, index, err))
        return true;
    bool ok = may_be_due_to_threads(finder, err) && reopen_on_one_thread(finder, err);
    for (int64_t i = 0; ok && i <= index; i++)
        ok = reach_on_one_thread(finder, i, err);
    finder->next_sample = index;
    return ok;
}

bool finder_next(frame_finder *finder, found_frame *found, vit22_error *err)
{
    ffmpeg.av_frame_unref(found->frame);
    found->first = finder->next_sample;
    found->count = 0;
    if (found->first == finder->plan.count)
        return true;
    if (found->first == 0 && !reach(finder, 0, err))
        return false;
    int64_t time = held_time(finder);
    found->seconds = (double)(time - finder->start) / finder->decoder.packets.ticks_per_s;
    if (ffmpeg.av_frame_ref(found->frame, finder->held) < 0)
        return ffmpeg_allocated(NULL, err);
    while (held_time(finder) == time && ++finder->next_sample < finder->plan.count)
        if (!reach(finder, finder->next_sample, err))
            return false;
    found->count = finder->next_sample - found->first;
    return true;
}
