/* libtiff unpacks the samples, and they become colours here: its own conversion drops some kinds of transparency, and
 * holds whole strips. */
#include <string.h>

#include "base/memory.h"
#include "media/codec.h"
#include "media/tiff_file.h"

/* A longer strip is read by rows. A tile cannot be. */
enum { WHOLE_STRIP_BYTES = 1 << 22, MAX_BLOCK_BYTES = 1 << 28 };

typedef struct {
    tiff_file file;
    uint32_t width, height;
    uint16_t bits, samples, photometric;
    bool in_planes;             /* each sample has its own strips or tiles */
    int colours;                /* samples that hold colour; 0 leaves the conversion to libtiff */
    bool inverted;              /* they count ink, not light */
    bool alpha, premultiplied;  /* the sample after them */
    const uint16_t *palette[3]; /* or NULL */
    enum { BY_TILES, BY_STRIPS, BY_ROWS } reading;
    int64_t block_width, block_height, row_bytes; /* of what one read gives */
} tiff_page;

/* ---- Tags ---- */

static uint16_t short_tag(const tiff_page *page, uint32_t tag, uint16_t fallback)
{
    libtiff.TIFFGetFieldDefaulted(page->file.tiff, tag, &fallback);
    return fallback;
}

static uint32_t long_tag(const tiff_page *page, uint32_t tag)
{
    uint32_t value = 0;
    libtiff.TIFFGetFieldDefaulted(page->file.tiff, tag, &value);
    return value;
}

static int count_colours(const tiff_page *page)
{
    switch (page->photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
        return 1;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_SEPARATED:
        return short_tag(page, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK ? 4 : 0;
    default:
        return 0;
    }
}

/* Inks that are premultiplied lie on white already. */
static void find_alpha(tiff_page *page)
{
    uint16_t count = 0;
    const uint16_t *kinds = NULL;
    libtiff.TIFFGetFieldDefaulted(page->file.tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    if (count == 0 || page->samples <= page->colours)
        return;
    page->premultiplied = kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    page->alpha = kinds[0] == EXTRASAMPLE_UNASSALPHA || (page->premultiplied && !page->inverted);
}

static bool read_colour_tags(tiff_page *page, vit22_error *err)
{
    TIFF *tiff = page->file.tiff;
    page->bits = short_tag(page, TIFFTAG_BITSPERSAMPLE, 1);
    page->samples = short_tag(page, TIFFTAG_SAMPLESPERPIXEL, 1);
    page->in_planes = short_tag(page, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    page->photometric =
        short_tag(page, TIFFTAG_PHOTOMETRIC, page->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    uint16_t compression = short_tag(page, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (!libtiff.TIFFIsCODECConfigured(compression))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "libtiff lacks this TIFF's compression, number %d; save it with LZW",
                    compression);
    if (page->photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !page->in_planes &&
        libtiff.TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        page->photometric = PHOTOMETRIC_RGB;
    page->colours = count_colours(page);
    page->inverted = page->photometric == PHOTOMETRIC_MINISWHITE || page->photometric == PHOTOMETRIC_SEPARATED;
    find_alpha(page);
    const uint16_t **palette = page->palette;
    if (page->photometric == PHOTOMETRIC_PALETTE &&
        !libtiff.TIFFGetFieldDefaulted(tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]))
        return fail_to_decode("TIFF", false, "it lacks its palette", err);
    return page->samples >= page->colours || fail_to_decode("TIFF", false, "it has too few samples in a pixel", err);
}

static bool plan_blocks(tiff_page *page, vit22_error *err)
{
    TIFF *tiff = page->file.tiff;
    bool tiled = libtiff.TIFFIsTiled(tiff);
    uint64_t row_bytes = tiled ? libtiff.TIFFTileRowSize64(tiff) : libtiff.TIFFScanlineSize64(tiff);
    page->row_bytes = row_bytes > INT64_MAX ? INT64_MAX : (int64_t)row_bytes;
    page->block_width = tiled ? long_tag(page, TIFFTAG_TILEWIDTH) : page->width;
    page->block_height =
        tiled ? long_tag(page, TIFFTAG_TILELENGTH) : size_min(long_tag(page, TIFFTAG_ROWSPERSTRIP), page->height);
    page->reading = tiled ? BY_TILES : BY_STRIPS;
    if (!tiled && size_mul(page->row_bytes, page->block_height) > WHOLE_STRIP_BYTES) {
        page->reading = BY_ROWS;
        page->block_height = 1;
    }
    if (size_mul(page->row_bytes, page->block_height) > MAX_BLOCK_BYTES)
        return FAIL(err, VIT22_ERROR_DAMAGED, "a %s of the TIFF is past the limit of %d bytes", tiled ? "tile" : "row",
                    MAX_BLOCK_BYTES);
    return tiff_check(&page->file, page->row_bytes > 0 && page->block_width > 0 && page->block_height > 0, err);
}

/* ---- Samples ---- */

/* libtiff has put 16-bit samples in this machine's byte order. Other sizes are packed from the highest bit down. */
static uint32_t sample_at(const uint8_t *row, int64_t index, int bits)
{
    if (bits == 8)
        return row[index];
    uint16_t value = 0;
    if (bits == 16)
        memcpy(&value, row + 2 * index, sizeof value);
    else
        for (int64_t bit = index * bits; bit < (index + 1) * bits; bit++)
            value = (uint16_t)(value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1));
    return value;
}

/* Fills that sample's channel of `count` pixels, or their three channels from a palette. */
static void store_sample(const tiff_page *page, int sample, const uint8_t *row, int64_t count, int64_t channels,
                         uint8_t *out)
{
    int64_t step = page->in_planes ? 1 : page->samples, first = page->in_planes ? 0 : sample;
    int bits = page->bits;
    bool is_colour = sample < page->colours;
    if (is_colour && page->palette[0]) {
        for (int64_t x = 0; x < count; x++)
            for (int c = 0; c < 3; c++)
                out[x * channels + c] = page->palette[c][sample_at(row, x * step, bits)] >> 8;
        return;
    }
    uint8_t flip = is_colour && page->inverted ? 255 : 0;
    out += is_colour ? sample : channels - 1;
    for (int64_t x = 0; x < count; x++)
        out[x * channels] = scale_to_byte(sample_at(row, x * step + first, bits), (1U << bits) - 1) ^ flip;
}

static bool read_block(const tiff_page *page, uint32_t x, uint32_t y, uint16_t plane, uint8_t *block)
{
    TIFF *tiff = page->file.tiff;
    if (page->reading == BY_TILES)
        return libtiff.TIFFReadTile(tiff, block, x, y, 0, plane) >= 0;
    if (page->reading == BY_ROWS)
        return libtiff.TIFFReadScanline(tiff, block, y, plane) >= 0;
    return libtiff.TIFFReadEncodedStrip(tiff, libtiff.TIFFComputeStrip(tiff, y, plane), block,
                                        page->row_bytes * page->block_height) >= 0;
}

static bool read_plane(const tiff_page *page, int plane, uint8_t *block, image *img, vit22_error *err)
{
    int end = page->in_planes ? plane + 1 : page->colours + page->alpha;
    for (int64_t y = 0; y < img->height; y += page->block_height)
        for (int64_t x = 0; x < img->width; x += page->block_width) {
            if (!tiff_check(&page->file, read_block(page, (uint32_t)x, (uint32_t)y, (uint16_t)plane, block), err))
                return false;
            for (int64_t row = 0; row < size_min(page->block_height, img->height - y); row++)
                for (int sample = plane; sample < end; sample++)
                    store_sample(page, sample, block + row * page->row_bytes,
                                 size_min(page->block_width, img->width - x), img->channels, image_at(img, x, y + row));
        }
    return true;
}

static bool read_samples(const tiff_page *page, image *img, vit22_error *err)
{
    uint16_t format = short_tag(page, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (page->bits > 16 || (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                    "a TIFF of %d-bit %s has no fixed black and white; save it with 8 or 16 unsigned bits", page->bits,
                    format == SAMPLEFORMAT_IEEEFP ? "floats"
                    : format == SAMPLEFORMAT_INT  ? "signed integers"
                                                  : "numbers");
    if (page->row_bytes * 8 < page->block_width * page->bits * (page->in_planes ? 1 : page->samples))
        return fail_to_decode("TIFF", false, "its rows are too short for its width", err);
    if (!image_shape(img, page->width, page->height, (page->palette[0] ? 3 : page->colours) + page->alpha, err))
        return false;
    uint8_t *block = mem_alloc((size_t)page->block_height, (size_t)page->row_bytes, err);
    bool ok = block != NULL;
    for (int plane = 0; ok && plane < (page->in_planes ? page->colours + page->alpha : 1); plane++)
        ok = read_plane(page, plane, block, img, err);
    mem_free(block);
    if (ok && page->colours == 4)
        image_remove_black(img);
    if (ok && page->alpha)
        image_remove_alpha(img, page->premultiplied);
    return ok;
}

/* YCbCr outside JPEG, Lab and the like. Asking for the file's own orientation leaves the pixels as stored. */
static bool read_converted(const tiff_page *page, int orientation, image *img, vit22_error *err)
{
    char reason[1024]; /* libtiff's size */
    if (!libtiff.TIFFRGBAImageOK(page->file.tiff, reason))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "this kind of TIFF cannot be read; save it as RGB: %s", reason);
    if (!image_shape(img, page->width, page->height, 4, err))
        return false;
    uint32_t *packed = (void *)img->pixels;
    int read = libtiff.TIFFReadRGBAImageOriented(page->file.tiff, page->width, page->height, packed, orientation, 1);
    if (!tiff_check(&page->file, read, err))
        return false;
    for (int64_t i = 0; i < img->width * img->height; i++) {
        uint32_t pixel = packed[i];
        memcpy(img->pixels + 3 * i, (uint8_t[]){TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}, 3);
    }
    img->channels = 3;
    return true;
}

static bool read_page(tiff_page *page, image *img, int *orientation, vit22_error *err)
{
    page->width = long_tag(page, TIFFTAG_IMAGEWIDTH);
    page->height = long_tag(page, TIFFTAG_IMAGELENGTH);
    *orientation = short_tag(page, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    return image_check_size(page->width, page->height, VIT22_ERROR_DAMAGED, err) && read_colour_tags(page, err) &&
           plan_blocks(page, err) &&
           (page->colours ? read_samples(page, img, err) : read_converted(page, *orientation, img, err));
}

/* Counting follows the chain of pages. Only a cut matters there. */
static bool check_other_pages(tiff_file *file, vit22_error *err)
{
    libtiff.TIFFNumberOfDirectories(file->tiff);
    return !file->ran_out || fail_cut_off("TIFF", err);
}

bool decode_tiff(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    tiff_page page = {0};
    bool ok = tiff_open(&page.file, bytes, size, err) && read_page(&page, img, orientation, err) &&
              check_other_pages(&page.file, err);
    tiff_close(&page.file);
    return ok;
}
