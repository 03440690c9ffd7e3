#include "media/video_plan.h"

#include "base/memory.h"

enum { HEAD_PACKETS = 64, SMALL_FILE_BYTES = 4 * SEEK_WORTH_BYTES };

static bool rewind_scout(packet_reader *scout, vit22_error *err)
{
    const video_file *file = scout->file;
    packets_close(scout);
    return packets_open(scout, file, err) && packets_next(scout, err);
}

/* ---- The survey ---- */

typedef struct {
    int64_t count, earliest, latest, next_latest, last_duration;
    bool reordered, unstated;
} tally;

static const tally empty_tally = {0, INT64_MAX, NO_TIME, NO_TIME};

static void count_packet(tally *t, const packet_reader *scout)
{
    t->count++;
    t->unstated |= !scout->time_is_stated;
    t->reordered |= scout->time < t->latest;
    t->earliest = size_min(t->earliest, scout->time);
    if (scout->time > t->latest) {
        t->next_latest = t->latest;
        t->latest = scout->time;
        t->last_duration = scout->duration;
    } else if (scout->time < t->latest) {
        t->next_latest = size_max(t->next_latest, scout->time);
    }
}

/* From the current packet on, until the tally has `most`. */
static bool count_packets(tally *t, packet_reader *scout, int64_t most, vit22_error *err)
{
    while (!scout->ended && t->count < most) {
        if (scout->is_shown)
            count_packet(t, scout);
        if (!packets_next(scout, err))
            return false;
    }
    return true;
}

/* The last frame lasts as long as it says, or else as long as the one before. */
static int64_t end_of(const tally *t, int64_t step)
{
    if (t->last_duration > 0)
        return t->latest + t->last_duration;
    return t->latest + (t->next_latest == NO_TIME ? step : t->latest - t->next_latest);
}

/* Counts from the last key frame. A bad index is no failure, but leaves the tally empty. */
static bool count_tail(tally *tail, packet_reader *scout, vit22_error *err)
{
    if (!packets_seek(scout, INT64_MAX, err))
        return err->status == VIT22_ERROR_DAMAGED;
    return !scout->is_shown || count_packets(tail, scout, INT64_MAX, err);
}

bool video_survey_take(packet_reader *scout, video_survey *survey, vit22_error *err)
{
    tally all = empty_tally, tail = empty_tally;
    if (!packets_next(scout, err) || !count_packets(&all, scout, HEAD_PACKETS, err))
        return false;
    if (all.count == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "its video track has no frames");
    *survey = (video_survey){.step = size_max((all.latest - all.earliest) / size_max(all.count - 1, 1), 1)};
    if (!scout->ended && packets_can_seek(scout) && file_size(scout->file->reader) > SMALL_FILE_BYTES) {
        if (!count_tail(&tail, scout, err))
            return false;
        survey->is_indexed = tail.latest >= all.latest;
        if (!survey->is_indexed) {
            all = tail = empty_tally;
            if (!rewind_scout(scout, err))
                return false;
        }
    }
    if (!count_packets(&all, scout, INT64_MAX, err))
        return false;
    survey->end = end_of(survey->is_indexed ? &tail : &all, survey->step);
    survey->has_times = !all.unstated && !tail.unstated;
    survey->is_reordered = all.reordered || tail.reordered;
    return true;
}

/* ---- The plan ---- */

/* The first sample at or after `time`, or the count. */
static int64_t sample_from(const video_plan *plan, int64_t time)
{
    int64_t low = 0, high = plan->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (plan->samples[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Offers a packet to the first sample that could use it. Packets may come in any order, and more than once. */
static void offer(video_plan *plan, const packet_reader *scout, int64_t margin)
{
    if (!scout->is_shown)
        return;
    int64_t i = sample_from(plan, scout->time);
    if (i < plan->count)
        plan->samples[i].frame = size_max(plan->samples[i].frame, scout->time);
    i = scout->is_key ? sample_from(plan, size_min(scout->time, INT64_MAX - margin) + margin) : plan->count;
    if (i < plan->count && scout->time > plan->samples[i].key) {
        plan->samples[i].key = scout->time;
        plan->samples[i].key_position = scout->position;
    }
}

/* Reads on until no packet can come that is shown by `time`. */
static bool offer_past(video_plan *plan, packet_reader *scout, int64_t time, int64_t margin, vit22_error *err)
{
    enum { FIELDS = 2 }; /* each can be a packet */
    for (int later = 0; !scout->ended && later <= FIELDS * MOST_REORDERED;) {
        offer(plan, scout, margin);
        later += scout->is_shown && scout->time > time;
        if (!packets_next(scout, err))
            return false;
    }
    return true;
}

/* Reads only around each sample. It fails if the index lets it down. */
static bool offer_by_index(video_plan *plan, packet_reader *scout, int64_t start, int64_t margin, vit22_error *err)
{
    for (int64_t i = 0; i < plan->count; i++) {
        int64_t time = plan->samples[i].time, from = time - start > margin ? time - margin : start;
        if (i == 0 || (!scout->ended && packets_key_position(scout, from) - SEEK_WORTH_BYTES > scout->position)) {
            if (!packets_seek(scout, from, err))
                return false;
            if (i > 0 && !scout->is_shown)
                return FAIL(err, VIT22_ERROR_DAMAGED, "its index leads into an edit");
        }
        if (!offer_past(plan, scout, time, margin, err))
            return false;
    }
    return true;
}

bool video_plan_make(packet_reader *scout, const video_survey *survey, int64_t start, int64_t margin, video_plan *plan,
                     vit22_error *err)
{
    plan->samples = mem_alloc((size_t)plan->count, sizeof *plan->samples, err);
    if (!plan->samples)
        return false;
    int64_t length = size_max(survey->end - start, 0);
    for (int64_t i = 0; i < plan->count; i++) {
        int64_t time = start + ffmpeg.av_rescale_rnd(length, 2 * i + 1, 2 * plan->count, AV_ROUND_DOWN);
        plan->samples[i] = (planned_sample){time, NO_TIME, NO_TIME};
    }
    if (!survey->is_indexed || !offer_by_index(plan, scout, start, margin, err)) {
        if (survey->is_indexed && err->status != VIT22_ERROR_DAMAGED)
            return false;
        if (!rewind_scout(scout, err) || !offer_past(plan, scout, plan->samples[plan->count - 1].time, margin, err))
            return false;
    }
    /* A sample that was offered nothing newer has what the one before it has. */
    planned_sample before = {.frame = start, .key = NO_TIME};
    for (planned_sample *sample = plan->samples; sample < plan->samples + plan->count; before = *sample++) {
        sample->frame = size_max(sample->frame, before.frame);
        if (sample->key == NO_TIME) {
            sample->key = before.key;
            sample->key_position = before.key_position;
        }
    }
    return true;
}

bool video_plan_mark_sent(video_plan *plan, int64_t frame)
{
    int64_t first = sample_from(plan, frame), i = first;
    for (; i < plan->count && plan->samples[i].frame == frame; i++)
        plan->samples[i].is_sent = true;
    return i > first;
}

const planned_sample *video_plan_first_unsent(video_plan *plan)
{
    while (plan->sent < plan->count && plan->samples[plan->sent].is_sent)
        plan->sent++;
    return plan->sent < plan->count ? &plan->samples[plan->sent] : NULL;
}
