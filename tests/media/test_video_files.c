/* Which files are videos, and what is refused. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "fixtures/fixtures.h"
#include "media/video_checks.h"

static const char *text_file(const char *name, const char *text)
{
    const char *path = scratch_path("%s", name);
    write_text(path, text);
    return path;
}

static void assert_kind(const char *path, bool claimed, bool listed)
{
    bool belongs = !listed;
    assert_ok(video_belongs_in_listing(path, &belongs, &err));
    if (video_claims(path) != claimed || belongs != listed)
        fail_here(__FILE__, __LINE__, "%s: claimed is %d and listed is %d", path, video_claims(path), belongs);
}

TEST(videos_are_told_by_content_and_then_by_name)
{
    assert_kind(text_file("gif.jpg", "GIF89a"), false, true);
    assert_kind(text_file("nameless", "....ftypisom"), true, true);
    assert_kind(text_file("old.flv", "FLV\x01"), true, true);
    assert_kind(text_file("empty.MP4", ""), true, true);
    assert_kind(text_file("list.mp4", "#EXTM3U\n"), true, true);
    assert_kind(text_file("list.m3u8", "#EXTM3U\n"), true, false);
    assert_kind(text_file("song.mp3", "ID3"), true, false);
    assert_kind(text_file("song.m4a", "....ftypisom"), true, false);
    assert_kind(text_file("photo.mov", "....ftypheic"), false, false);
    assert_kind(text_file("script.ts", "Get(1);"), false, false);
    assert_kind(text_file("notes.txt", "The free software"), false, false);
    assert_kind(text_file("empty.jpg", ""), false, false);
    const char *still = scratch_path("still.mp4");
    fixture_png(still, (const uint8_t[]){0}, 1, 1, 1);
    assert_kind(still, false, false);
    assert_fails(sample_clip(still, 1, 1), VIT22_ERROR_DAMAGED, "a still PNG image");
}

TEST(what_is_no_video_is_named_for_what_it_is)
{
    assert_fails(sample_clip(text_file("a.mp4", ""), 1, 1), VIT22_ERROR_DAMAGED, "an empty file");
    assert_fails(sample_clip(text_file("a.mp4", "<html>"), 1, 1), VIT22_ERROR_DAMAGED, "a web page");
    assert_fails(sample_clip(text_file("a.mp4", "version https://git-lfs"), 1, 1), VIT22_ERROR_DAMAGED, "git lfs pull");
    assert_fails(sample_clip(text_file("a.mp4", "FLV\x01"), 1, 1), VIT22_ERROR_UNSUPPORTED, "FLV files are not read");
    assert_fails(sample_clip(scratch_path("absent.mp4"), 1, 1), VIT22_ERROR_IO, "No such file");
    if (CAN_DECODE_VIDEO)
        assert_fails(sample_clip(text_file("a.mp4", ""), 0, 1), VIT22_ERROR_USAGE, "at least 1");
}

TEST(a_pipe_is_refused_without_waiting)
{
    const char *path = scratch_path("pipe.mp4");
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_true(video_claims(path));
    assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_DAMAGED, "a pipe or device");
}

/* Each leads to a clip that could be read. */
TEST(playlists_and_urls_are_refused)
{
    skip_without_video();
    const char *piece = numbered_clip("piece.ts", 3, 32, false, 10, NULL);
    assert_ok(sample_clip(piece, 1, 1));
    static const char hls[] = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.3,\npiece.ts\n#EXT-X-ENDLIST\n";
    static const char concat[] = "ffconcat version 1.0\nfile piece.ts\n";
    static const char *const lists[][2] = {
        {"a.m3u8", hls}, {"a.mp4", hls}, {"a.ffconcat", concat}, {"a.avi", concat}, {"a.m3u", "piece.ts\n"}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_fails(sample_clip(text_file(lists[i][0], lists[i][1]), 1, 1), VIT22_ERROR_DAMAGED, "found a playlist");

    char *url = text_format(&err, "file://%s", piece), *joined = text_format(&err, "concat:%s|%s", piece, piece);
    assert_true(video_claims(url));
    assert_fails(sample_clip(url, 1, 1), VIT22_ERROR_DAMAGED, "found a URL");
    assert_fails(sample_clip(joined, 1, 1), VIT22_ERROR_IO, "No such file");
    mem_free(url);
    mem_free(joined);
}

/* Puts an alias of `target` where the movie says that its frames are in itself. */
static void refer_to(const char *path, const char *target)
{
    enum { SELF_BYTES = 12, ALIAS_BYTES = 256, LEVELS_AT = 142, PATH_AT = 162 };
    uint8_t alias[ALIAS_BYTES] = "\0\0\1\0alis";
    alias[LEVELS_AT + 1] = alias[LEVELS_AT + 3] = 1;
    put_big_endian(alias + PATH_AT, 2 << 16 | 64);
    memcpy(alias + PATH_AT + 4, target, strlen(target) + 1);
    put_big_endian(alias + PATH_AT + 4 + 64, 0xFFFF0000);

    size_t size;
    char *bytes = read_file(path, &size);
    static const char *const parents[] = {"moov", "trak", "mdia", "minf", "dinf", "dref"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        uint8_t *length = find_tag(bytes, size, parents[i]) - 4;
        put_big_endian(length, get_big_endian(length) + ALIAS_BYTES - SELF_BYTES);
    }
    size_t before = (size_t)((char *)find_tag(bytes, size, "dref") + 12 - bytes);
    text_buffer changed = {0};
    buffer_append(&changed, bytes, before);
    buffer_append(&changed, (const char *)alias, sizeof alias);
    buffer_append(&changed, bytes + before + SELF_BYTES, size - before - SELF_BYTES);
    write_file(path, changed.text, changed.length);
    buffer_free(&changed);
}

TEST(a_movie_that_refers_to_another_file_is_refused)
{
    skip_without_video();
    numbered_clip("frames.mov", 3, 32, false, 10, NULL);
    const char *path = numbered_clip("reference.mov", 3, 32, false, 10, NULL);
    refer_to(path, "/frames.mov");
    assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_DAMAGED, "refers to media in another file");
}

TEST(a_name_is_only_a_name)
{
    skip_without_video();
    static const char *const names[] = {"pipe:0.mp4", "frame%d.mp4", "file:a b.mkv", "-i.avi"};
    assert_int_equal(chdir(scratch_path(".")), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        numbered_clip(names[i], 3, 32, false, 10, NULL);
        assert_evenly_sampled(names[i], 3, 0, 3, 10);
    }
    assert_int_equal(rename("-i.avi", "misnamed.m3u8"), 0);
    assert_evenly_sampled("misnamed.m3u8", 3, 0, 3, 10);
    assert_int_equal(chdir("/"), 0);
}

TEST(sound_is_no_video_even_with_cover_art)
{
    skip_without_video();
    static const char *const names[] = {"s.mp4", "s.mkv", "s.avi", "s.ts", "s.m4a", "s.wav"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = scratch_path("%s", names[i]);
        write_sound_only(path);
        assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_DAMAGED, "only sound");
    }
    const char *cover = scratch_path("cover.png"), *mp4 = scratch_path("art.mp4"), *mkv = scratch_path("art.mkv");
    fixture_png(cover, (const uint8_t[16 * 16]){0}, 16, 16, 1);
    run_ffmpeg("-i '%s' -i '%s' -map 0 -map 1 -c copy -disposition:v attached_pic '%s'", scratch_path("s.mp4"), cover,
               mp4);
    run_ffmpeg("-i '%s' -c copy -attach '%s' -metadata:s:t mimetype=image/png '%s'", scratch_path("s.mkv"), cover, mkv);
    assert_fails(sample_clip(mp4, 1, 1), VIT22_ERROR_DAMAGED, "only sound");
    assert_fails(sample_clip(mkv, 1, 1), VIT22_ERROR_DAMAGED, "only sound");
}

TEST(a_size_past_the_pixel_limit_is_refused)
{
    skip_without_video();
    size_t size;
    const char *path = numbered_clip("huge.mov", 1, 32, false, 10, "-c:v qtrle");
    char *bytes = read_file(path, &size);
    put_big_endian(find_tag(bytes, size, "stsd") + 44, 60000U << 16 | 60000);
    write_file(path, bytes, size);
    assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_DAMAGED, "60000 x 60000 is past the limit");

    /* Here only the frame itself says so. */
    path = numbered_clip("huge.avi", 1, 32, false, 10, "-c:v mjpeg");
    bytes = read_file(path, &size);
    put_big_endian(find_tag(bytes, size, "\xFF\xC0") + 5, 60000U << 16 | 60000);
    write_file(path, bytes, size);
    assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_DAMAGED, "60000x60000");
}

TEST(a_codec_that_is_not_known_is_unsupported)
{
    skip_without_video();
    size_t size;
    const char *path = numbered_clip("strange.mkv", 2, 32, false, 10, NULL);
    char *bytes = read_file(path, &size);
    find_tag(bytes, size, "V_MPEG4")[2] = 'X';
    write_file(path, bytes, size);
    assert_fails(sample_clip(path, 1, 1), VIT22_ERROR_UNSUPPORTED, "no decoder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(videos_are_told_by_content_and_then_by_name),
        cmocka_unit_test(what_is_no_video_is_named_for_what_it_is),
        cmocka_unit_test(a_pipe_is_refused_without_waiting),
        cmocka_unit_test(playlists_and_urls_are_refused),
        cmocka_unit_test(a_movie_that_refers_to_another_file_is_refused),
        cmocka_unit_test(a_name_is_only_a_name),
        cmocka_unit_test(sound_is_no_video_even_with_cover_art),
        cmocka_unit_test(a_size_past_the_pixel_limit_is_refused),
        cmocka_unit_test(a_codec_that_is_not_known_is_unsupported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
