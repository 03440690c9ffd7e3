/* Damaged clips, and failures on the way. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "media/video_checks.h"

#define X264 "-c:v libx264 -pix_fmt yuv420p -preset veryfast -g 12 "

static const struct {
    const char *name, *options;
    int side;
} kinds[] = {{"a.mp4", X264, THREADED_SIDE},
             {"index-first.mp4", X264 "-movflags faststart", 32},
             {"a.mkv", X264, THREADED_SIDE},
             {"a.avi", "-c:v mpeg4 -bf 2 -g 12", 128},
             {"a.webm", "-c:v libvpx-vp9 -pix_fmt yuv420p -deadline realtime -g 12", 128},
             {"a.gif", "-pix_fmt gray", 32},
             {"a.mov", "-c:v libx265 -pix_fmt yuv420p -preset ultrafast -x265-params log-level=none:keyint=12", 128},
             {"a.ts", X264, THREADED_SIDE}};

enum { FRAMES = 30 };

static const char *clip_of_kind(size_t kind)
{
    static const char *paths[COUNT_OF(kinds)];
    if (!paths[kind])
        paths[kind] = numbered_clip(kinds[kind].name, FRAMES, kinds[kind].side, false, 25, kinds[kind].options);
    return paths[kind];
}

TEST(a_file_cut_off_anywhere_is_damaged)
{
    skip_without_video();
    const char *path = scratch_path("cut");
    for (size_t kind = 0; kind + 1 < COUNT_OF(kinds); kind++) { /* a transport stream may end anywhere */
        size_t size;
        const char *bytes = read_file(clip_of_kind(kind), &size);
        for (size_t part = 0; part < 23; part++) {
            write_file(path, bytes, size * part / 23);
            assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_DAMAGED, part ? "cut off" : "an empty file");
        }
    }
}

TEST(rubbish_after_the_end_is_harmless)
{
    skip_without_video();
    const char *path = scratch_path("padded");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (int filler = 0; filler <= 'x'; filler += 'x') {
            size_t size;
            const char *bytes = read_file(clip_of_kind(kind), &size);
            char *padded = mem_alloc(size + 1000, 1, &err);
            memcpy(memset(padded, filler, size + 1000), bytes, size);
            write_file(path, padded, size + 1000);
            mem_free(padded);
            assert_evenly_sampled(path, FRAMES, 0, FRAMES, 25);
        }
}

/* As a download leaves it that was given its whole size at the start. */
TEST(a_stretch_of_zeros_is_damage)
{
    skip_without_video();
    const char *path = scratch_path("holed");
    for (size_t kind = 0; kind < 5; kind++) {
        size_t size;
        char *bytes = read_file(clip_of_kind(kind), &size);
        memset(bytes + size / 2, 0, size / 5);
        write_file(path, bytes, size);
        for (int threads = 1; threads <= 2; threads++)
            assert_fails(sample_clip(path, FRAMES, threads), VIT22_ERROR_DAMAGED, "");
    }
}

TEST(a_lost_frame_that_a_sample_is_built_on_is_damage)
{
    skip_without_video();
    enum { REFERENCE_SLICE = 0x41 };
    size_t size;
    const char *path =
        numbered_clip("lost.mp4", 60, THREADED_SIDE, false, 25, X264 "-g 60 -x264-params b-adapt=0:scenecut=0");
    char *bytes = read_file(path, &size);
    uint8_t *unit = find_tag(bytes, size, "mdat") + 4;
    for (int passed = 0; passed < 16 || unit[4] != REFERENCE_SLICE; passed++)
        unit += 4 + get_big_endian(unit);
    unit[5] = 0x80; /* no such type of slice */
    unit[6] = 0xFF;
    write_file(path, bytes, size);
    for (int threads = 1; threads <= 2; threads++)
        assert_fails(sample_clip(path, 1, threads), VIT22_ERROR_DAMAGED, "a frame is damaged");
}

static size_t spoil(uint8_t *bytes, size_t size, random_stream *random)
{
    size_t at = (size_t)random_below(random, (int64_t)size);
    switch (random_below(random, 6)) {
    case 0:
        return at;
    case 1:
        memset(bytes + at, (int)random_below(random, 2) * 255, (size_t)size_min((int64_t)(size - at), 200));
        return size;
    case 2: /* headers and indexes lie at the ends */
        at = (size_t)random_below(random, 1000) % size;
        bytes[random_below(random, 2) ? at : size - 1 - at] = (uint8_t)random_bits(random);
        return size;
    default:
        bytes[at] ^= (uint8_t)(1 << random_below(random, 8));
        return size;
    }
}

/* Returns whether the clip could be read. */
static bool assert_same_on_any_threads(const char *path, int samples)
{
    static sampling on_one;
    bool ok = sample_clip(path, samples, 1);
    vit22_error failure = err;
    on_one = seen;
    assert_true(ok || failure.status == VIT22_ERROR_DAMAGED || failure.status == VIT22_ERROR_UNSUPPORTED);
    assert_int_equal(sample_clip(path, samples, 3), ok);
    if (ok)
        assert_memory_equal(&seen, &on_one, sizeof seen);
    else
        assert_string_equal(err.message, failure.message);
    return ok;
}

TEST(a_spoiled_clip_gives_frames_or_a_clean_error_whatever_the_threads)
{
    skip_without_video();
    enum { TRIALS = 60 };
    const char *path = scratch_path("spoiled");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int read = 0;
        for (uint64_t trial = 0; trial < TRIALS; trial++) {
            random_stream random = random_start(1, RANDOM_SYNTHETIC, kind, trial);
            size_t size;
            uint8_t *bytes = (uint8_t *)read_file(clip_of_kind(kind), &size);
            write_file(path, bytes, spoil(bytes, size, &random));
            read += assert_same_on_any_threads(path, trial % 2 ? 2 : 11);
        }
        assert_in_range(read, 1, TRIALS - 1);
    }
}

TEST(ffmpeg_prints_nothing)
{
    skip_without_video();
    size_t size;
    const char *path = scratch_path("noisy.mp4"), *log = scratch_path("log");
    char *bytes = read_file(clip_of_kind(0), &size);
    memset(bytes + size / 2, 0xFF, 100);
    write_file(path, bytes, size);
    int kept = dup(STDERR_FILENO), caught = open(log, O_WRONLY | O_CREAT, 0600);
    assert_true(kept >= 0 && caught >= 0 && dup2(caught, STDERR_FILENO) >= 0);
    bool ok = sample_clip(path, FRAMES, 2);
    dup2(kept, STDERR_FILENO);
    close(kept);
    close(caught);
    assert_fails(ok, VIT22_ERROR_DAMAGED, "a frame is damaged");
    assert_string_equal(read_file(log, NULL), "");
}

static bool empty_the_file(void *path, const video_frame *frame, vit22_error *error)
{
    (void)frame, (void)error;
    return truncate(path, 0) == 0;
}

TEST(a_failed_read_is_not_damage)
{
    skip_without_video();
    static const char *const names[] = {"shrinks.mp4", "shrinks.mkv", "shrinks.avi", "shrinks.ts"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = numbered_clip(names[i], 100, 96, true, 25, NULL);
        assert_fails(video_sample(path, (video_request){20, 1, empty_the_file, (void *)path}, &err), VIT22_ERROR_IO,
                     "it shrank");
    }
}

static bool stop_at_once(void *visits, const video_frame *frame, vit22_error *error)
{
    (void)frame;
    ++*(int *)visits;
    return FAIL(error, VIT22_ERROR_CANCELLED, "enough");
}

TEST(a_visitor_can_stop_it)
{
    skip_without_video();
    for (int threads = 1; threads <= 2; threads++) {
        int visits = 0;
        assert_fails(video_sample(clip_of_kind(0), (video_request){8, threads, stop_at_once, &visits}, &err),
                     VIT22_ERROR_CANCELLED, "enough");
        assert_int_equal(visits, 1);
    }
}

TEST(a_failed_allocation_never_passes_for_damage)
{
    skip_without_video();
    const char *path = clip_of_kind(0);
    for (int threads = 1; threads <= 2; threads++) {
        int nth = 1;
        for (;; nth++) {
            image_free(&last_picture);
            fault_arm(FAULT_ALLOCATION, nth);
            bool ok = sample_clip(path, 4, threads);
            if (fault_pending(FAULT_ALLOCATION)) {
                assert_ok(ok);
                break;
            }
            assert_fails(ok, VIT22_ERROR_MEMORY, "");
        }
        fault_arm(FAULT_ALLOCATION, 0);
        assert_true(nth > 3);
    }
}

typedef struct {
    const char *path;
    uint64_t hash;
    bool ok;
} job;

static bool add_to_hash(void *hash, const video_frame *frame, vit22_error *error)
{
    (void)error;
    *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, frame->picture->pixels, (size_t)image_bytes(frame->picture));
    return true;
}

static void run_job(void *jobs, int64_t index, int thread)
{
    (void)thread;
    job *j = (job *)jobs + index;
    vit22_error error;
    j->ok = video_sample(j->path, (video_request){8, 2, add_to_hash, &j->hash}, &error);
}

TEST(many_clips_can_be_sampled_at_once)
{
    skip_without_video();
    job alone[COUNT_OF(kinds)], together[COUNT_OF(kinds)];
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        alone[kind] = together[kind] = (job){clip_of_kind(kind)};
    parallel_for(1, COUNT_OF(kinds), run_job, alone);
    parallel_for(COUNT_OF(kinds), COUNT_OF(kinds), run_job, together);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        assert_true(alone[kind].ok && together[kind].ok);
        assert_int_equal(together[kind].hash, alone[kind].hash);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_off_anywhere_is_damaged),
        cmocka_unit_test(rubbish_after_the_end_is_harmless),
        cmocka_unit_test(a_stretch_of_zeros_is_damage),
        cmocka_unit_test(a_lost_frame_that_a_sample_is_built_on_is_damage),
        cmocka_unit_test(a_spoiled_clip_gives_frames_or_a_clean_error_whatever_the_threads),
        cmocka_unit_test(ffmpeg_prints_nothing),
        cmocka_unit_test(a_failed_read_is_not_damage),
        cmocka_unit_test(a_visitor_can_stop_it),
        cmocka_unit_test(a_failed_allocation_never_passes_for_damage),
        cmocka_unit_test(many_clips_can_be_sampled_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
