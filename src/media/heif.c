/* HEIC and AVIF. libheif applies the file's crop, rotation and mirroring. An EXIF orientation only repeats those. */
#include <errno.h>
#include <string.h>

#include <libheif/heif.h>

#include "base/memory.h"
#include "media/codec.h"
#include "media/heif_boxes.h"
#include "media/lazy.h"

/* Coded pictures are padded, and the tiles of a grid overhang it. */
enum { CODED_MARGIN = 1024, MOST_DECODERS = 8 };

/* What older releases say of a picture of more than 8 bits. */
#define CANNOT_MIRROR "only mirror images with 8 bits"

static struct {
    __typeof__(heif_context_alloc) *heif_context_alloc;
    __typeof__(heif_context_free) *heif_context_free;
    __typeof__(heif_context_get_primary_image_handle) *heif_context_get_primary_image_handle;
    __typeof__(heif_context_read_from_memory_without_copy) *heif_context_read_from_memory_without_copy;
    __typeof__(heif_context_set_max_decoding_threads) *heif_context_set_max_decoding_threads;
    __typeof__(heif_context_set_maximum_image_size_limit) *heif_context_set_maximum_image_size_limit;
    __typeof__(heif_decode_image) *heif_decode_image;
    __typeof__(heif_decoder_descriptor_get_id_name) *heif_decoder_descriptor_get_id_name;
    __typeof__(heif_decoding_options_alloc) *heif_decoding_options_alloc;
    __typeof__(heif_decoding_options_free) *heif_decoding_options_free;
    __typeof__(heif_get_decoder_descriptors) *heif_get_decoder_descriptors;
    __typeof__(heif_image_get_height) *heif_image_get_height;
    __typeof__(heif_image_get_plane_readonly) *heif_image_get_plane_readonly;
    __typeof__(heif_image_get_width) *heif_image_get_width;
    __typeof__(heif_image_handle_get_ispe_height) *heif_image_handle_get_ispe_height;
    __typeof__(heif_image_handle_get_ispe_width) *heif_image_handle_get_ispe_width;
    __typeof__(heif_image_handle_has_alpha_channel) *heif_image_handle_has_alpha_channel;
    __typeof__(heif_image_handle_is_premultiplied_alpha) *heif_image_handle_is_premultiplied_alpha;
    __typeof__(heif_image_handle_release) *heif_image_handle_release;
    __typeof__(heif_image_release) *heif_image_release;
    __typeof__(heif_init) *heif_init;
} libheif;

static const library_symbol symbols[] = {
    {LAZY_SYMBOL(libheif, heif_context_alloc)},
    {LAZY_SYMBOL(libheif, heif_context_free)},
    {LAZY_SYMBOL(libheif, heif_context_get_primary_image_handle)},
    {LAZY_SYMBOL(libheif, heif_context_read_from_memory_without_copy)},
    {LAZY_SYMBOL(libheif, heif_context_set_max_decoding_threads)},
    {LAZY_SYMBOL(libheif, heif_context_set_maximum_image_size_limit)},
    {LAZY_SYMBOL(libheif, heif_decode_image)},
    {LAZY_SYMBOL(libheif, heif_decoder_descriptor_get_id_name)},
    {LAZY_SYMBOL(libheif, heif_decoding_options_alloc)},
    {LAZY_SYMBOL(libheif, heif_decoding_options_free)},
    {LAZY_SYMBOL(libheif, heif_get_decoder_descriptors)},
    {LAZY_SYMBOL(libheif, heif_image_get_height)},
    {LAZY_SYMBOL(libheif, heif_image_get_plane_readonly)},
    {LAZY_SYMBOL(libheif, heif_image_get_width)},
    {LAZY_SYMBOL(libheif, heif_image_handle_get_ispe_height)},
    {LAZY_SYMBOL(libheif, heif_image_handle_get_ispe_width)},
    {LAZY_SYMBOL(libheif, heif_image_handle_has_alpha_channel)},
    {LAZY_SYMBOL(libheif, heif_image_handle_is_premultiplied_alpha)},
    {LAZY_SYMBOL(libheif, heif_image_handle_release)},
    {LAZY_SYMBOL(libheif, heif_image_release)},
    {LAZY_SYMBOL(libheif, heif_init)},
};

/* libheif would take dav1d, which prints what it finds wrong. NULL if there is no libaom to take instead. */
static const char *quiet_av1_decoder;

static void start(void)
{
    libheif.heif_init(NULL);
    const struct heif_decoder_descriptor *decoders[MOST_DECODERS];
    int count = libheif.heif_get_decoder_descriptors(heif_compression_AV1, decoders, MOST_DECODERS);
    for (int i = 0; i < count; i++) {
        const char *name = libheif.heif_decoder_descriptor_get_id_name(decoders[i]);
        if (name && strcmp(name, "aom") == 0)
            quiet_av1_decoder = "aom";
    }
}

static lazy_library library = {"HEIC and AVIF", "libheif1",        {LAZY_FILES("heif", "1")},
                               symbols,         COUNT_OF(symbols), start};

typedef struct {
    const char *format, *decoder;
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_decoding_options *options;
    struct heif_image *picture;
    vit22_error *err;
} heif_reader;

static bool check(const heif_reader *reader, struct heif_error result)
{
    if (result.code == heif_error_Ok)
        return true;
    if (errno == ENOMEM)
        return fail_to_decode(reader->format, true, "", reader->err);
    if (result.subcode == heif_suberror_Security_limit_exceeded)
        return FAIL(reader->err, VIT22_ERROR_DAMAGED, "the %s is past the limit: %s", reader->format, result.message);
    if (result.subcode == heif_suberror_Unsupported_codec || result.code == heif_error_Plugin_loading_error)
        return FAIL(reader->err, VIT22_ERROR_UNSUPPORTED,
                    "libheif has no decoder for this %s; install one (on Debian, libheif-plugin-libde265 for HEIC and "
                    "libheif-plugin-aomdec for AVIF): %s",
                    reader->format, result.message);
    if (strstr(result.message, CANNOT_MIRROR))
        return FAIL(reader->err, VIT22_ERROR_UNSUPPORTED, "this %s needs a later libheif: %s", reader->format,
                    result.message);
    return fail_to_decode(reader->format, false, result.message, reader->err);
}

/* The coded pictures state their own sizes, and are held to about the one that was checked. */
static bool read_header(heif_reader *reader, const uint8_t *bytes, size_t size)
{
    if (!check(reader, libheif.heif_context_read_from_memory_without_copy(reader->context, bytes, size, NULL)) ||
        !check(reader, libheif.heif_context_get_primary_image_handle(reader->context, &reader->handle)))
        return false;
    int64_t width = libheif.heif_image_handle_get_ispe_width(reader->handle);
    int64_t height = libheif.heif_image_handle_get_ispe_height(reader->handle);
    if (!image_check_size(width, height, VIT22_ERROR_DAMAGED, reader->err))
        return false;
    libheif.heif_context_set_maximum_image_size_limit(reader->context, (int)size_max(width, height) + CODED_MARGIN);
    return true;
}

static bool read_picture(heif_reader *reader, image *img)
{
    bool alpha = libheif.heif_image_handle_has_alpha_channel(reader->handle);
    enum heif_chroma layout = alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
    libheif.heif_context_set_max_decoding_threads(reader->context, 0); /* the caller has a thread for each file */
    reader->options->convert_hdr_to_8bit = true;
    reader->options->decoder_id = reader->decoder;
    if (!check(reader, libheif.heif_decode_image(reader->handle, &reader->picture, heif_colorspace_RGB, layout,
                                                 reader->options)))
        return false;
    int stride = 0;
    const uint8_t *rows = libheif.heif_image_get_plane_readonly(reader->picture, heif_channel_interleaved, &stride);
    if (!rows)
        return fail_to_decode(reader->format, errno == ENOMEM, "it has no picture", reader->err);
    if (!image_shape(img, libheif.heif_image_get_width(reader->picture, heif_channel_interleaved),
                     libheif.heif_image_get_height(reader->picture, heif_channel_interleaved), 3 + alpha, reader->err))
        return false;
    for (int64_t y = 0; y < img->height; y++)
        memcpy(image_at(img, 0, y), rows + y * stride, (size_t)(img->width * img->channels));
    if (alpha)
        image_remove_alpha(img, libheif.heif_image_handle_is_premultiplied_alpha(reader->handle));
    return true;
}

static bool read_file(heif_reader reader, const uint8_t *bytes, size_t size, image *img)
{
    errno = 0;
    reader.context = libheif.heif_context_alloc();
    reader.options = libheif.heif_decoding_options_alloc();
    bool ok = read_header(&reader, bytes, size) && read_picture(&reader, img);
    if (reader.picture)
        libheif.heif_image_release(reader.picture);
    if (reader.handle)
        libheif.heif_image_handle_release(reader.handle);
    libheif.heif_decoding_options_free(reader.options);
    libheif.heif_context_free(reader.context);
    return ok;
}

/* Where libheif cannot mirror, it reads a copy that does not ask it to, and the caller mirrors. */
static bool decode_heif(heif_reader reader, const uint8_t *bytes, size_t size, image *img, int *orientation)
{
    if (heif_is_cut_off(bytes, size))
        return fail_cut_off(reader.format, reader.err);
    if (read_file(reader, bytes, size, img))
        return true;
    uint8_t *copy = strstr(reader.err->message, CANNOT_MIRROR) ? mem_alloc(size, 1, reader.err) : NULL;
    if (!copy)
        return false;
    memcpy(copy, bytes, size);
    *orientation = heif_take_mirror(copy, size);
    bool ok = *orientation && read_file(reader, copy, size, img);
    mem_free(copy);
    return ok;
}

bool decode_heic(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    return lazy_load(&library, err) && decode_heif((heif_reader){"HEIC", .err = err}, bytes, size, img, orientation);
}

bool decode_avif(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    return lazy_load(&library, err) &&
           decode_heif((heif_reader){"AVIF", quiet_av1_decoder, .err = err}, bytes, size, img, orientation);
}
