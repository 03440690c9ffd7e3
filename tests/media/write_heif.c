#include "media/image_files.h"

static void skip_because(const char *reason)
{
    print_message("%s\n", reason);
    skip();
}

#if CAN_DECODE_HEIF
#include <libheif/heif.h>

/* The encoder of HEIC leaks, and the library never runs it. NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libx265\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

#define assert_done(call) check_done(call, __LINE__)

static void check_done(struct heif_error result, int line)
{
    if (result.code != heif_error_Ok)
        fail_here(__FILE__, line, "%s", result.message);
}

static struct heif_image *source_of(const image *picture, heif_style style)
{
    static const enum heif_chroma layouts[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_BE, heif_chroma_interleaved_RRGGBBAA_BE}};
    int bits = !style.deep ? 8 : style.avif ? 12 : 10;
    struct heif_image *source;
    int width = picture->width, height = picture->height, stride;
    assert_done(
        heif_image_create(width, height, heif_colorspace_RGB, layouts[style.deep][picture->channels == 4], &source));
    assert_done(heif_image_add_plane(source, heif_channel_interleaved, width, height, bits));
    heif_image_set_premultiplied_alpha(source, style.premultiplied);
    uint8_t *rows = heif_image_get_plane(source, heif_channel_interleaved, &stride);
    for (int y = 0; y < height; y++) {
        uint8_t *out = rows + y * stride;
        for (const uint8_t *in = image_at(picture, 0, y); in < image_at(picture, width, y); in++) {
            int value = (*in * ((1 << bits) - 1) + 127) / 255;
            if (style.deep)
                *out++ = (uint8_t)(value >> 8);
            *out++ = (uint8_t)value;
        }
    }
    return source;
}

static struct heif_encoder *encoder_for(heif_style style)
{
    struct heif_encoder *encoder;
    enum heif_compression_format format = style.avif ? heif_compression_AV1 : heif_compression_HEVC;
    assert_done(heif_context_get_encoder_for_format(NULL, format, &encoder));
    assert_done(heif_encoder_set_lossy_quality(encoder, 95));
    /* Each encoder knows only its own. */
    heif_encoder_set_parameter(encoder, "speed", "9");
    heif_encoder_set_parameter(encoder, "threads", "1");
    heif_encoder_set_parameter(encoder, "preset", "ultrafast");
    heif_encoder_set_parameter(encoder, "x265:pools", "none");
    return encoder;
}

image_file heif_file(const image *picture, heif_style style)
{
    assert_done(heif_init(NULL));
    if (!heif_have_encoder_for_format(style.avif ? heif_compression_AV1 : heif_compression_HEVC))
        skip_because("this libheif lacks an encoder");
    const char *path = scratch_path("made");
    struct heif_context *context = heif_context_alloc();
    struct heif_image *source = source_of(picture, style);
    struct heif_encoder *encoder = encoder_for(style);
    struct heif_encoding_options *options = heif_encoding_options_alloc();
    struct heif_image_handle *handle;
    options->image_orientation = style.orientation ? style.orientation : 1;
    assert_done(heif_context_encode_image(context, source, encoder, options, &handle));
    if (style.orientation)
        assert_done(heif_context_add_exif_metadata(context, handle, exif_block(style.orientation, true), EXIF_SIZE));
    assert_done(heif_context_write_to_file(context, path));
    heif_image_handle_release(handle);
    heif_encoding_options_free(options);
    heif_encoder_release(encoder);
    heif_image_release(source);
    heif_context_free(context);
    return file_at(path);
}
#else
image_file heif_file(const image *picture, heif_style style)
{
    (void)picture, (void)style;
    skip_because("this build cannot read HEIC and AVIF");
    return (image_file){0};
}
#endif
