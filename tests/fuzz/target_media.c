/* Telling images and videos by their content, EXIF, and the lengths in video containers. FFmpeg is never reached. */
#include <string.h>

#include "base/text.h"
#include "fixtures/fixtures.h"
#include "media/decode.h"
#include "media/video.h"
#include "media/video_file.h"

#include "fuzz.h" /* last, as its `err` would be shadowed above */

#define SEED(literal) seed_bytes(literal, sizeof(literal) - 1)

enum { WIDTH = 3, HEIGHT = 2, TS_PACKET = 188 };

static const uint8_t pixels[WIDTH * HEIGHT * 4] = {0, 40, 80, 120, 160, 200, 240, 10, 30, 50};
static const char *path, *plain_jpeg;
static size_t plain_size;

static void seed_images(void)
{
    path = scratch_path("input");
    for (int channels = 1; channels <= 4; channels += channels == 1 ? 2 : 1) {
        fixture_png(path, pixels, WIDTH, HEIGHT, channels);
        seed_file(path);
        fixture_jpeg_styled(path, pixels, (jpeg_style){WIDTH, HEIGHT, channels, .progressive = channels == 3});
        seed_file(path);
    }
}

/* The quick check finds the damage that decoding does. */
static bool parse_image(fuzz_input input)
{
    image img = {0};
    bool passes = decode_check(input.bytes, input.size, &err);
    bool ok = decode_bytes(input.bytes, input.size, &img, &err);
    assert_int_equal(passes, ok);
    assert_true(!ok || (decode_format_name(input.bytes, input.size) && (img.channels == 1 || img.channels == 3)));
    image_free(&img);
    return ok;
}

static void seed_exif(void)
{
    fixture_jpeg(path, pixels, WIDTH, HEIGHT, 1);
    plain_jpeg = read_file(path, &plain_size);
    SEED("Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0");
    SEED("Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\4\0\0\0\1\0\0\0\3\0\0\0\0");
}

/* The input is a JPEG's first APP1 segment. Whatever it holds, the picture can be had. */
static bool parse_exif(fuzz_input input)
{
    text_buffer jpeg = {0};
    image img = {0};
    uint16_t length = (uint16_t)(input.size % 60000 + 2);
    buffer_append(&jpeg, (const char *)(const uint8_t[]){0xFF, 0xD8, 0xFF, 0xE1, length >> 8, length & 0xFF}, 6);
    buffer_append(&jpeg, input.text, length - 2U);
    buffer_append(&jpeg, plain_jpeg + 2, plain_size - 2);
    assert_ok(decode_bytes((const uint8_t *)jpeg.text, jpeg.length, &img, &err));
    assert_int_equal(img.width * img.height, WIDTH * HEIGHT);
    image_free(&img);
    buffer_free(&jpeg);
    return true;
}

/* Only the outermost structure of each is read here, so that is all that these have. */
static void seed_videos(void)
{
    SEED("\0\0\0\x0C"
         "ftypisom"
         "\0\0\0\1"
         "mdat"
         "\0\0\0\0\0\0\0\x12"
         "xx"
         "\0\0\0\x08"
         "moov");
    SEED("\0\0\0\x08"
         "wide"
         "\0\0\0\x09"
         "moofx");
    SEED("\x1A\x45\xDF\xA3\x81x"
         "\x18\x53\x80\x67\1\0\0\0\0\0\0\2xx");
    SEED("RIFF\5\0\0\0AVI x\0"
         "RIFF\4\0\0\0AVIX");
    SEED("GIF89a\1\0\1\0\x80\0\0rgbrgb"
         "!\xF9\4wait\0"
         ",\0\0\0\0\1\0\1\0\x80rgbrgb\2\2xx\0;");
    uint8_t stream[3 * TS_PACKET] = {[0] = 0x47, [TS_PACKET] = 0x47, [2 * TS_PACKET] = 0x47};
    seed_bytes(stream, sizeof stream);
}

static bool parse_video(fuzz_input input)
{
    video_file file;
    bool listed;
    assert_ok(video_belongs_in_listing(input_as_file(input, path), &listed, &err));
    bool claimed = video_claims(path), ok = video_file_open(path, &file, &err);
    file_close(file.reader);
    bool may_be_still = ok && memcmp(input.bytes, "GIF", 3) == 0; /* with one frame, it is an image as well */
    assert_true(!ok || (listed && (claimed || may_be_still)));
    return ok;
}

const fuzz_parser fuzz_parsers[] = {
    {"image", seed_images, parse_image},
    {"EXIF", seed_exif, parse_exif},
    {"video container", seed_videos, parse_video},
    {NULL},
};
