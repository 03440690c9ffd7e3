/* A machine without FFmpeg's libraries, or a build without its headers. */
#include <dlfcn.h>

#include "media/video_checks.h"

#define CURE (CAN_DECODE_VIDEO ? "install it (on Debian, libavformat" : "libavformat-dev")

static int loads;

/* In this program, no library can be loaded. NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *dlopen(const char *name, int flags)
{
    (void)name, (void)flags;
    loads++;
    return NULL;
}

static const char *tiny_gif(void)
{
    static const char bytes[] = "GIF89a\1\0\1\0\x80\0\0\0\0\0\xFF\xFF\xFF"
                                ",\0\0\0\0\1\0\1\0\0\2\2D\1\0"
                                ",\0\0\0\0\1\0\1\0\0\2\2D\1\0;";
    const char *path = scratch_path("a.gif");
    write_file(path, bytes, sizeof bytes - 1);
    return path;
}

TEST(telling_what_a_file_is_loads_nothing)
{
    bool belongs = false;
    assert_true(video_claims(tiny_gif()));
    assert_ok(video_belongs_in_listing(tiny_gif(), &belongs, &err));
    assert_true(belongs);
    assert_int_equal(loads, 0);
}

TEST(what_is_missing_is_named_with_its_cure)
{
    assert_fails(video_decoder_version(&err), VIT22_ERROR_UNSUPPORTED, CURE);
    assert_fails(sample_clip(tiny_gif(), 1, 1), VIT22_ERROR_UNSUPPORTED, CURE);
    assert_contains(err.message, "FFmpeg");
    assert_int_equal(loads > 0, CAN_DECODE_VIDEO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(telling_what_a_file_is_loads_nothing),
        cmocka_unit_test(what_is_missing_is_named_with_its_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
