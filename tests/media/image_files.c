#include "media/image_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/fixtures.h"

image decoded;

image_file file_at(const char *path)
{
    image_file file;
    file.bytes = (uint8_t *)read_file(path, &file.size);
    return file;
}

image_file file_of(const void *bytes, size_t size)
{
    const char *path = scratch_path("bytes");
    write_file(path, bytes, size);
    return file_at(path);
}

/* A view of a lasting copy. */
static image keep(image *made)
{
    image kept = {file_of(made->pixels, (size_t)image_bytes(made)).bytes, made->width, made->height, made->channels};
    image_free(made);
    return kept;
}

image slopes(int width, int height, int channels)
{
    image made = {0};
    assert_ok(image_shape(&made, width, height, channels, &err));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            memcpy(image_at(&made, x, y), (uint8_t[]){40 + x * 15 / width * 6, 200 - y * 15 / height * 6, 90, 255},
                   (size_t)channels);
    return keep(&made);
}

/* From EXIF's table of the sides of the picture on which the first row and the first column lie. */
image stored_as(const image *upright, int orientation)
{
    static const char *const sides[] = {"", "TL", "TR", "BR", "BL", "LT", "RT", "RB", "LB"};
    const char *side = sides[orientation];
    bool turned = orientation > 4;
    int64_t width = upright->width, height = upright->height;
    image made = {0};
    assert_ok(image_shape(&made, turned ? height : width, turned ? width : height, upright->channels, &err));
    for (int64_t y = 0; y < height; y++)
        for (int64_t x = 0; x < width; x++) {
            int64_t across = strchr(side, 'R') ? width - 1 - x : x, down = strchr(side, 'B') ? height - 1 - y : y;
            memcpy(image_at(&made, turned ? down : across, turned ? across : down), image_at(upright, x, y),
                   (size_t)upright->channels);
        }
    return keep(&made);
}

const uint8_t *exif_block(int orientation, bool big_endian)
{
    static uint8_t little[EXIF_SIZE] = "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
    static uint8_t big[EXIF_SIZE] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01";
    little[24] = big[25] = (uint8_t)orientation;
    return big_endian ? big : little;
}

/* From a copy with nothing after it, so that a sanitiser sees any read past the end. */
bool decode_file_bytes(image_file file)
{
    uint8_t *copy = malloc(file.size + !file.size);
    assert_ok(copy);
    memcpy(copy, file.bytes, file.size);
    bool ok = decode_bytes(copy, file.size, &decoded, &err);
    free(copy);
    return ok;
}

void check_shows(image_file file, image want, int tolerance, const char *source, int line)
{
    const char *format = decode_format_name(file.bytes, file.size);
    if (!decode_file_bytes(file))
        fail_here(source, line, "%s", err.message);
    if (decoded.width != want.width || decoded.height != want.height || decoded.channels != want.channels)
        fail_here(source, line, "the %s is %d x %d x %d", format, (int)decoded.width, (int)decoded.height,
                  (int)decoded.channels);
    for (int64_t i = 0; i < image_bytes(&want); i++)
        if (abs(decoded.pixels[i] - want.pixels[i]) > tolerance)
            fail_here(source, line, "byte %d of the %s is %d, not %d", (int)i, format, decoded.pixels[i],
                      want.pixels[i]);
}

static uint8_t *put_little_endian(uint8_t *at, const uint32_t *values, size_t count)
{
    for (size_t i = 0; i < 4 * count; i++)
        *at++ = (uint8_t)(values[i / 4] >> 8 * (i % 4));
    return at;
}

image_file bmp_file(const uint8_t *rows, size_t size, bmp_style style)
{
    uint32_t start = 54 + style.table_size, length = start + size;
    uint32_t colours = style.bits <= 8 ? style.table_size / 4 : 0;
    const uint32_t fields[] = {
        length, 0, start,   40, style.width, style.height, style.bits << 16 | 1, style.compression, size,
        0,      0, colours, 0};
    uint8_t *bytes = malloc(length);
    assert_ok(bytes);
    bytes[0] = 'B', bytes[1] = 'M';
    uint8_t *table = put_little_endian(bytes + 2, fields, COUNT_OF(fields));
    if (style.table)
        memcpy(table, style.table, (size_t)style.table_size);
    memcpy(bytes + start, rows, size);
    image_file file = file_of(bytes, length);
    free(bytes);
    return file;
}

/* ---- Every format ---- */

static image_file as_jpeg(const image *picture)
{
    fixture_jpeg(scratch_path("made"), picture->pixels, picture->width, picture->height, 3);
    return file_at(scratch_path("made"));
}

static image_file as_png(const image *picture)
{
    fixture_png(scratch_path("made"), picture->pixels, picture->width, picture->height, picture->channels);
    return file_at(scratch_path("made"));
}

static image_file as_lossless_webp(const image *picture)
{
    return webp_file(picture, (webp_style){0});
}

static image_file as_lossy_webp(const image *picture)
{
    return webp_file(picture, (webp_style){true, exif_block(1, false), EXIF_SIZE});
}

static image_file as_gif(const image *picture)
{
    return gif_file(picture, (gif_style){0});
}

enum { TIFF_RGB = 2, TIFF_YCBCR = 6, TIFF_LZW = 5, TIFF_JPEG = 7, TIFF_DEFLATE = 8, TIFF_STRAIGHT_ALPHA = 2 };

static tiff_style rgb_tiff(const image *picture, int compression)
{
    return (tiff_style){picture->width,
                        picture->height,
                        picture->channels,
                        8,
                        TIFF_RGB,
                        compression,
                        .alpha = picture->channels == 4 ? TIFF_STRAIGHT_ALPHA : 0,
                        .strip = 16};
}

static image_file as_tiff(const image *picture)
{
    return tiff_file(picture->pixels, rgb_tiff(picture, TIFF_LZW));
}

static image_file as_tiled_tiff(const image *picture)
{
    tiff_style style = rgb_tiff(picture, TIFF_DEFLATE);
    style.tile = 16, style.mode = "w8b";
    return tiff_file(picture->pixels, style);
}

static image_file as_jpeg_tiff(const image *picture)
{
    tiff_style style = rgb_tiff(picture, TIFF_JPEG);
    style.photometric = TIFF_YCBCR;
    return tiff_file(picture->pixels, style);
}

static image_file as_bmp(const image *picture)
{
    int64_t channels = picture->channels, stride = (picture->width * channels + 3) / 4 * 4;
    uint8_t *rows = calloc((size_t)picture->height, (size_t)stride);
    assert_ok(rows);
    for (int64_t y = 0; y < picture->height; y++)
        for (int64_t x = 0; x < picture->width; x++)
            for (int c = 0; c < channels; c++)
                rows[y * stride + x * channels + c] = image_at(picture, x, picture->height - 1 - y)[c < 3 ? 2 - c : c];
    image_file file =
        bmp_file(rows, (size_t)(stride * picture->height), (bmp_style){picture->width, picture->height, 8 * channels});
    free(rows);
    return file;
}

static image_file ppm_file(const image *picture, bool as_text)
{
    const char *path = scratch_path("made");
    FILE *file = fopen(path, "wb");
    assert_ok(file);
    fprintf(file, "P%d\n%d %d\n255\n", as_text ? 3 : 6, (int)picture->width, (int)picture->height);
    for (int64_t i = 0; i < image_bytes(picture); i++)
        fprintf(file, as_text ? "%d\n" : "%c", picture->pixels[i]);
    assert_int_equal(fclose(file), 0);
    return file_at(path);
}

static image_file as_ppm(const image *picture)
{
    return ppm_file(picture, false);
}

static image_file as_text_ppm(const image *picture)
{
    return ppm_file(picture, true);
}

static image_file as_heic(const image *picture)
{
    return heif_file(picture, (heif_style){.orientation = 1});
}

static image_file as_avif(const image *picture)
{
    return heif_file(picture, (heif_style){true, .orientation = 1});
}

const image_kind *next_kind(const image_kind *kind)
{
    enum { LOSSY = 12 }; /* two steps of the slopes, since colour is stored at half the size */
    static const image_kind kinds[] = {{"JPEG", "JPEG", as_jpeg, LOSSY, false, true},
                                       {"PNG", "PNG", as_png, 0, true, true},
                                       {"lossless WebP", "WebP", as_lossless_webp, 0, true, true},
                                       {"lossy WebP", "WebP", as_lossy_webp, LOSSY, true, true},
                                       {"GIF", "GIF", as_gif, 0, true, true},
                                       {"TIFF", "TIFF", as_tiff, 0, true, CAN_DECODE_TIFF},
                                       {"tiled BigTIFF", "TIFF", as_tiled_tiff, 0, true, CAN_DECODE_TIFF},
                                       {"TIFF of JPEGs", "TIFF", as_jpeg_tiff, LOSSY, false, CAN_DECODE_TIFF},
                                       {"BMP", "BMP", as_bmp, 0, true, CAN_DECODE_VIDEO},
                                       {"PPM", "PNM", as_ppm, 0, false, CAN_DECODE_VIDEO},
                                       {"PPM as text", "PNM", as_text_ppm, 0, false, CAN_DECODE_VIDEO},
                                       {"HEIC", "HEIC", as_heic, LOSSY, true, CAN_DECODE_HEIF},
                                       {"AVIF", "AVIF", as_avif, LOSSY, true, CAN_DECODE_HEIF},
                                       {NULL}};
    for (kind = kind ? kind + 1 : kinds; kind->name && !kind->is_built; kind++)
        print_message("skipped %s, which this build cannot read\n", kind->name);
    return kind->name ? kind : NULL;
}
