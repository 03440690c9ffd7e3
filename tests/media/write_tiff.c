#include "media/image_files.h"

#if CAN_DECODE_TIFF
#include <stdlib.h>
#include <string.h>

#include <tiffio.h>

static void put_tags(TIFF *tiff, tiff_style style)
{
    const int tags[][2] = {{TIFFTAG_IMAGEWIDTH, style.width},
                           {TIFFTAG_IMAGELENGTH, style.height},
                           {TIFFTAG_SAMPLESPERPIXEL, style.samples},
                           {TIFFTAG_BITSPERSAMPLE, style.bits},
                           {TIFFTAG_COMPRESSION, style.compression},
                           {TIFFTAG_ORIENTATION, style.orientation},
                           {TIFFTAG_SAMPLEFORMAT, style.sample_format},
                           {TIFFTAG_TILEWIDTH, style.tile},
                           {TIFFTAG_TILELENGTH, style.tile},
                           {TIFFTAG_ROWSPERSTRIP, style.tile ? 0 : style.strip},
                           {TIFFTAG_PLANARCONFIG, style.in_planes ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG}};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        assert_true(!tags[i][1] || TIFFSetField(tiff, tags[i][0], tags[i][1]));
    assert_true(TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, style.photometric));
    if (style.alpha)
        assert_true(TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){style.alpha}));
    if (style.palette)
        assert_true(TIFFSetField(tiff, TIFFTAG_COLORMAP, style.palette, style.palette + (1 << style.bits),
                                 style.palette + (2 << style.bits)));
    if (style.compression == COMPRESSION_JPEG)
        assert_true(TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) &&
                    TIFFSetField(tiff, TIFFTAG_JPEGQUALITY, 95));
    else if (style.photometric == PHOTOMETRIC_YCBCR)
        assert_true(TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 1, 1));
}

/* The part of a row from column `x` that goes into one plane of a block. */
static void copy_part(const uint8_t *row, int x, int width, int plane, tiff_style style, uint8_t *part)
{
    int count = style.width - x < width ? style.width - x : width, bytes = style.bits / 8;
    if (!style.in_planes)
        memcpy(part, row + x * style.samples * style.bits / 8, (size_t)(count * style.samples * style.bits + 7) / 8);
    for (int i = 0; style.in_planes && i < count; i++)
        memcpy(part + i * bytes, row + ((x + i) * style.samples + plane) * bytes, (size_t)bytes);
}

static void put_page(TIFF *tiff, const uint8_t *rows, tiff_style style)
{
    put_tags(tiff, style);
    int width = style.tile ? style.tile : style.width, height = style.tile ? style.tile : 1;
    size_t row_bytes = (size_t)(style.width * style.samples * style.bits + 7) / 8;
    size_t part_bytes = (size_t)(width * (style.in_planes ? 1 : style.samples) * style.bits + 7) / 8;
    uint8_t *block = calloc((size_t)height, part_bytes);
    assert_ok(block);
    for (int plane = 0; plane < (style.in_planes ? style.samples : 1); plane++)
        for (int y = 0; y < style.height; y += height)
            for (int x = 0; x < style.width; x += width) {
                for (int i = 0; rows && i < height && y + i < style.height; i++)
                    copy_part(rows + (y + i) * row_bytes, x, width, plane, style, block + i * part_bytes);
                assert_true(style.tile ? TIFFWriteTile(tiff, block, x, y, 0, plane) > 0
                                       : TIFFWriteScanline(tiff, block, y, plane) > 0);
            }
    free(block);
    assert_true(TIFFWriteDirectory(tiff));
}

image_file tiff_file(const void *rows, tiff_style style)
{
    const char *path = scratch_path("made");
    TIFF *tiff = TIFFOpen(path, style.mode ? style.mode : "wl");
    assert_ok(tiff);
    put_page(tiff, rows, style);
    if (style.second_page)
        put_page(tiff, NULL, style);
    TIFFClose(tiff);
    return file_at(path);
}
#else
image_file tiff_file(const void *rows, tiff_style style)
{
    (void)rows, (void)style;
    print_message("this build cannot read TIFF\n");
    skip();
    return (image_file){0};
}
#endif
