/* Which frames are sampled. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#if CAN_DECODE_VIDEO
#include "media/video_finder.h"
#endif
#include "media/video_checks.h"

#define X264 "-c:v libx264 -pix_fmt yuv420p -preset veryfast -qp 10 "
#define B_FRAMES X264 "-x264-params b-adapt=0:scenecut=0:"

TEST(every_container_gives_the_same_frames)
{
    skip_without_video();
    static const char *const names[] = {"a.mp4", "a.mov", "a.mkv", "a.webm", "a.avi", "a.ts", "a.m2ts", "a.gif"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int rate = text_ends_with(names[i], "gif") ? 25 : 30;
        const char *path = numbered_clip(names[i], 32, 28, false, rate, NULL);
        assert_evenly_sampled(path, 5, 0, 32, rate);
        assert_evenly_sampled(path, 16, 0, 32, rate); /* each sample falls just as a frame starts */
        hash = i ? hash : seen.samples[15].hash;
        assert_int_equal(seen.samples[15].hash, hash);
    }
}

TEST(a_short_clip_repeats_its_frames)
{
    skip_without_video();
    static const char *const names[] = {"short.mp4", "short.mkv", "short.avi", "short.ts", "short.gif"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (int frames = 1; frames <= 3; frames += 2) {
            const char *options = text_ends_with(names[i], "gif") ? NULL : X264;
            assert_evenly_sampled(numbered_clip(names[i], frames, 32, false, 10, options), 16, 0, frames, 10);
            assert_int_equal(seen.visits, frames);
        }
}

/* Ten frames in the first second, then five in the next five, then ten in the last. */
TEST(a_variable_frame_rate_is_sampled_by_time)
{
    skip_without_video();
#define UNEVEN "-vsync passthrough -vf 'setpts=if(lt(N\\,10)\\,N\\,if(lt(N\\,15)\\,10*N-90\\,N+45))' "
    static const char *const clips[][2] = {{"uneven.mp4", UNEVEN X264},
                                           {"uneven-ordered.mp4", UNEVEN X264 "-bf 0"},
                                           {"uneven.mkv", UNEVEN X264},
                                           {"uneven.ts", UNEVEN X264},
                                           {"uneven.avi", UNEVEN "-c:v mpeg4 -q:v 2"},
                                           {"uneven.gif", UNEVEN "-pix_fmt gray"}};
    static const int numbers[] = {2, 7, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 17, 22};
    for (size_t i = 0; i < COUNT_OF(clips); i++) {
        assert_ok(sample_clip(numbered_clip(clips[i][0], 25, 32, false, 10, clips[i][1]), COUNT_OF(numbers), 1));
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            assert_int_equal(seen.samples[k].number, numbers[k]);
        assert_int_equal(seen.visits, 9);
        assert_near(seen.samples[7].seconds, 3, 1e-6);
        assert_near(seen.samples[13].seconds, 6.7, 1e-6);
    }
}

TEST(a_header_that_overstates_the_length_is_not_believed)
{
    skip_without_video();
    size_t size;
    const char *path = numbered_clip("long.avi", 20, 32, false, 10, "-c:v mpeg4 -q:v 2");
    char *bytes = read_file(path, &size);
    find_tag(bytes, size, "avih")[8 + 17] = 1; /* 256 more frames, in both places */
    find_tag(bytes, size, "strh")[8 + 33] = 1;
    write_file(path, bytes, size);
    assert_evenly_sampled(path, 8, 0, 20, 10);

    path = numbered_clip("long.mp4", 20, 32, false, 10, X264);
    bytes = read_file(path, &size);
    put_big_endian(find_tag(bytes, size, "mvhd") + 20, 900000);
    put_big_endian(find_tag(bytes, size, "tkhd") + 24, 900000);
    put_big_endian(find_tag(bytes, size, "mdhd") + 20, 900000);
    write_file(path, bytes, size);
    assert_evenly_sampled(path, 8, 0, 20, 10);

    path = numbered_clip("long.mkv", 20, 32, false, 10, X264);
    bytes = read_file(path, &size);
    find_tag(bytes, size, "\x44\x89\x88")[3]++; /* the exponent of the duration */
    write_file(path, bytes, size);
    assert_evenly_sampled(path, 8, 0, 20, 10);
}

TEST(sound_that_outlasts_the_picture_does_not_count)
{
    skip_without_video();
    const char *path = scratch_path("with-sound.mp4");
    run_ffmpeg("-f lavfi -i sine=duration=5 -i '%s' -map 0 -map 1 -c:v copy '%s'",
               numbered_clip("silent.mp4", 20, 32, false, 10, X264), path);
    assert_evenly_sampled(path, 8, 0, 20, 10);
}

TEST(b_frames_without_timestamps_are_put_in_order)
{
    skip_without_video();
    static const char *const codecs[] = {B_FRAMES "keyint=12", "-c:v mpeg4 -q:v 2 -bf 2 -g 12"};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        const char *path = numbered_clip("b.avi", 100, THREADED_SIDE, false, 25, codecs[i]);
        assert_evenly_sampled(path, 100, 0, 100, 25);
        assert_evenly_sampled(path, 2, 0, 100, 25);
    }
    /* Copied into an MP4, they get times that only count the packets. */
    const char *copy = scratch_path("b-from-avi.mp4");
    run_ffmpeg("-i '%s' -c copy '%s'", numbered_clip("b.avi", 100, THREADED_SIDE, false, 25, codecs[0]), copy);
    assert_ok(sample_clip(copy, 200, 2));
    for (int i = 1; i < 200; i++)
        assert_in_range(seen.samples[i].number - seen.samples[i - 1].number, 0, 1);
    assert_int_equal(seen.visits, 100);
}

TEST(frames_that_an_edit_list_hides_are_not_sampled)
{
    skip_without_video();
    const char *path = scratch_path("trimmed.mp4");
    run_ffmpeg("-ss 1.3 -i '%s' -c copy '%s'",
               numbered_clip("whole.mp4", 60, THREADED_SIDE, true, 10, B_FRAMES "keyint=20"), path);
    assert_evenly_sampled(path, 47, 13, 47, 10);
    assert_evenly_sampled(path, 3, 13, 47, 10);

    size_t size;
    char *bytes = read_file(path, &size);
    put_big_endian(find_tag(bytes, size, "elst") + 12, 2000); /* milliseconds */
    write_file(path, bytes, size);
    assert_evenly_sampled(path, 20, 13, 20, 10);
    assert_evenly_sampled(path, 3, 13, 20, 10);
}

TEST(time_runs_from_the_first_frame)
{
    skip_without_video();
    static const char *const names[] = {"late.mp4", "late.mkv", "late.ts"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_evenly_sampled(numbered_clip(names[i], 20, 32, false, 10, X264 "-output_ts_offset 100"), 7, 0, 20, 10);
}

TEST(a_recording_that_begins_between_key_frames_starts_at_the_next)
{
    skip_without_video();
    size_t size;
    const char *path = numbered_clip("joined-late.ts", 40, THREADED_SIDE, true, 10, B_FRAMES "keyint=20");
    const char *bytes = read_file(path, &size);
    size_t lost = size / 4 / 188 * 188;
    write_file(path, bytes + lost, size - lost);
    assert_evenly_sampled(path, 10, 20, 20, 10);
}

TEST(joined_streams_follow_on_and_may_change_size)
{
    skip_without_video();
    size_t sizes[2];
    const char *first = read_file(numbered_clip("1.ts", 10, 32, false, 10, X264), &sizes[0]);
    const char *second = read_file(numbered_clip("2.ts", 30, 48, false, 10, X264), &sizes[1]);
    text_buffer both = {0};
    buffer_append(&both, first, sizes[0]);
    buffer_append(&both, second, sizes[1]);
    const char *path = scratch_path("joined.ts");
    write_file(path, both.text, both.length);
    buffer_free(&both);
    for (int threads = 1; threads <= 2; threads++) {
        assert_ok(sample_clip(path, 8, threads));
        for (int i = 0; i < 8; i++) {
            assert_int_equal(seen.samples[i].number, 5 * i + 2 - (i < 2 ? 0 : 10));
            assert_int_equal(seen.samples[i].width, i < 2 ? 32 : 48);
            assert_near(seen.samples[i].seconds, 0.5 * i + 0.2, 1e-6);
        }
    }
}

/* With a sample for every frame, nothing can be left out. */
static void assert_shortcuts_change_nothing(const char *path, int frames)
{
    static sampling all;
    assert_ok(sample_clip(path, frames, 1));
    assert_int_equal(seen.visits, frames);
    all = seen;
    for (int samples = 1; samples < 30; samples = 2 * samples + 1) {
        assert_evenly_sampled(path, samples, 0, frames, 30);
        for (int i = 0; i < samples; i++)
            assert_int_equal(seen.samples[i].hash, all.samples[seen.samples[i].number].hash);
    }
}

/* Starting again would hide a broken shortcut from every other test, since it only costs time. */
static void assert_never_starts_again(const char *path)
{
#if CAN_DECODE_VIDEO
    video_file file;
    frame_finder finder;
    found_frame found = {ffmpeg.av_frame_alloc()};
    assert_ok(video_file_open(path, &file, &err) && finder_open(&finder, &file, 3, 2, &err));
    do
        assert_ok(finder_next(&finder, &found, &err));
    while (found.count > 0);
    assert_true(finder.decoder.threads > 1 && finder.decoder.plan && finder.decoder.entry > finder.start);
    ffmpeg.av_frame_free(&found.frame);
    finder_close(&finder);
    file_close(file.reader);
#else
    (void)path;
#endif
}

TEST(seeking_and_skipping_give_the_frames_of_a_plain_decode)
{
    skip_without_video();
    static const char *const clips[][2] = {{"closed.mp4", B_FRAMES "keyint=10"},
                                           {"open.mkv", B_FRAMES "keyint=10:open-gop=1"},
                                           {"open.ts", B_FRAMES "keyint=10:open-gop=1"},
                                           {"no-index.mkv", B_FRAMES "keyint=10 -live 1"}};
    for (size_t i = 0; i < COUNT_OF(clips); i++)
        assert_shortcuts_change_nothing(numbered_clip(clips[i][0], 90, THREADED_SIDE, true, 30, clips[i][1]), 90);
    assert_never_starts_again(scratch_path("closed.mp4"));
}

/* Without its table of key frames, an MP4 says that every frame is one. */
TEST(a_jump_misses_no_parameter_set)
{
    skip_without_video();
    const char *options[] = {X264 "-profile:v baseline -g 10 -qp 20", X264 "-profile:v baseline -g 10 -qp 34"};
    FILE *joined = fopen(scratch_path("joined.h264"), "wb");
    assert_non_null(joined);
    for (int part = 0; part < 2; part++) {
        size_t size;
        const char *bytes =
            read_file(numbered_clip(part ? "b.h264" : "a.h264", 60, 64, true, 10, options[part]), &size);
        bool keeping = true;
        for (size_t at = 0, sets = 0; at < size; at++) { /* only the first SPS and PPS stay */
            if (at + 3 < size && memcmp(bytes + at, "\0\0\1", 3) == 0)
                keeping = ((bytes[at + 3] & 31) != 7 && (bytes[at + 3] & 31) != 8) || sets++ < 2;
            if (keeping)
                fputc(bytes[at], joined);
        }
    }
    assert_int_equal(fclose(joined), 0);
    const char *path = scratch_path("two-sets.mp4");
    run_ffmpeg("-r 10 -i '%s' -c copy '%s'", scratch_path("joined.h264"), path);
    assert_ok(sample_clip(path, 120, 1));
    uint64_t want = seen.samples[90].hash;
    assert_ok(sample_clip(path, 2, 1));
    assert_int_equal(seen.samples[1].hash, want);
}

TEST(a_slow_transport_stream_keeps_its_gaps)
{
    skip_without_video();
    const char *path = scratch_path("lapse.ts");
    run_ffmpeg("-i '%s' -vf setpts=15*PTS -fps_mode passthrough -c:v libx264 -bf 0 '%s'",
               numbered_clip("quick.mkv", 9, 64, false, 1, "-c:v ffv1"), path);
    assert_ok(sample_clip(path, 16, 1));
    assert_true(seen.visits >= 8);
    assert_near(seen.samples[8].seconds, 60, 0.1);
}

TEST(false_key_frames_are_not_started_from)
{
    skip_without_video();
    static const char *const codecs[] = {B_FRAMES "keyint=50", "-c:v mpeg4 -q:v 2 -g 50"};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        size_t size;
        const char *path = numbered_clip("all-keys.mp4", 60, THREADED_SIDE, false, 30, codecs[i]);
        char *bytes = read_file(path, &size);
        memcpy(find_tag(bytes, size, "stss"), (const char[]){'f', 'r', 'e', 'e'}, 4);
        write_file(path, bytes, size);
        assert_shortcuts_change_nothing(path, 60);
    }
}

static long long bytes_read(void)
{
    char line[64] = "";
    FILE *file = fopen("/proc/self/io", "r");
    bool has_count = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    if (!has_count)
        skip();
    int64_t count;
    line[strcspn(line, "\n")] = '\0';
    assert_true(text_to_int(line + strlen("rchar: "), &count));
    return count;
}

TEST(most_of_a_long_file_is_never_read)
{
    skip_without_video();
    const char *piece = numbered_clip("piece.mp4", 50, THREADED_SIDE, true, 25, B_FRAMES "keyint=10");
    static const char *const names[] = {"many.mp4", "many.mkv", "many.avi"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = scratch_path("%s", names[i]);
        run_ffmpeg("-stream_loop 20 -i '%s' -c copy '%s'", piece, path);
        size_t size;
        read_file(path, &size);
        long long before = bytes_read();
        assert_ok(sample_clip(path, 2, 1));
        assert_in_range(bytes_read() - before, 1, size / 3);
        assert_int_equal(seen.samples[0].number, 12);
        assert_int_equal(seen.samples[1].number, 37);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_gives_the_same_frames),
        cmocka_unit_test(a_short_clip_repeats_its_frames),
        cmocka_unit_test(a_variable_frame_rate_is_sampled_by_time),
        cmocka_unit_test(a_header_that_overstates_the_length_is_not_believed),
        cmocka_unit_test(sound_that_outlasts_the_picture_does_not_count),
        cmocka_unit_test(b_frames_without_timestamps_are_put_in_order),
        cmocka_unit_test(frames_that_an_edit_list_hides_are_not_sampled),
        cmocka_unit_test(time_runs_from_the_first_frame),
        cmocka_unit_test(a_recording_that_begins_between_key_frames_starts_at_the_next),
        cmocka_unit_test(joined_streams_follow_on_and_may_change_size),
        cmocka_unit_test(seeking_and_skipping_give_the_frames_of_a_plain_decode),
        cmocka_unit_test(a_jump_misses_no_parameter_set),
        cmocka_unit_test(a_slow_transport_stream_keeps_its_gaps),
        cmocka_unit_test(false_key_frames_are_not_started_from),
        cmocka_unit_test(most_of_a_long_file_is_never_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
