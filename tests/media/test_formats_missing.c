/* A machine without the decoders' libraries, or a build without their headers. */
#include <dlfcn.h>

#include "fixtures/fixtures.h"
#include "media/image_files.h"

static int loads;

/* In this program, no library can be loaded. NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *dlopen(const char *name, int flags)
{
    (void)name, (void)flags;
    loads++;
    return NULL;
}

TEST(jpeg_and_png_load_nothing)
{
    fixture_jpeg(scratch_path("a"), (uint8_t[]){128}, 1, 1, 1);
    assert_shows(file_at(scratch_path("a")), ROW(1, 128), 0);
    fixture_png(scratch_path("a"), (uint8_t[]){128}, 1, 1, 1);
    assert_shows(file_at(scratch_path("a")), ROW(1, 128), 0);
    assert_int_equal(loads, 0);
}

static void assert_names_cure(image_file file, const char *package)
{
    assert_fails(decode_file_bytes(file), VIT22_ERROR_UNSUPPORTED, package);
    assert_contains(err.message, decode_format_name(file.bytes, file.size));
    assert_contains(err.message, "install");
}

TEST(what_is_missing_is_named_with_its_cure)
{
    assert_names_cure(FILE_OF("RIFF\4\0\0\0WEBP"), "on Debian, libwebpdemux2");
    assert_names_cure(FILE_OF("GIF89a"), "on Debian, libgif7");
    assert_names_cure(FILE_OF("II*\0"), CAN_DECODE_TIFF ? "on Debian, libtiff6" : "libtiff-dev");
    assert_names_cure(FILE_OF("\0\0\0\014ftypheic"), CAN_DECODE_HEIF ? "on Debian, libheif1" : "libheif-dev");
    assert_names_cure(FILE_OF("\0\0\0\014ftypavif"), CAN_DECODE_HEIF ? "on Debian, libheif1" : "libheif-dev");
    assert_names_cure(FILE_OF("P5 1 1 255\n\0"), "on Debian, libavformat");
    assert_names_cure(bmp_file((uint8_t[4]){0}, 4, (bmp_style){1, 1, 24}), "on Debian, libavformat");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jpeg_and_png_load_nothing),
        cmocka_unit_test(what_is_missing_is_named_with_its_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
