#include <string.h>

#include <gif_lib.h>

#include "media/image_files.h"

enum { CLEAR = 255 }; /* the transparent index */

static GifPixelType index_of(const image *picture, int x, int y, GifColorType *palette, int *count)
{
    const uint8_t *pixel = image_at(picture, x, y);
    int index = 0;
    if (picture->channels == 4 && pixel[3] == 0)
        index = CLEAR;
    else
        while (index < *count && memcmp(&palette[index], pixel, 3) != 0)
            index++;
    *count += index == *count;
    assert_true(*count < CLEAR);
    memcpy(&palette[index], pixel, 3);
    return (GifPixelType)index;
}

static void put_frame(GifFileType *gif, const image *picture, gif_style style)
{
    static const int first_rows[] = {0, 4, 2, 1}, steps[] = {8, 8, 4, 2};
    GifColorType palette[256] = {0};
    int count = 0;
    for (int y = 0; y < picture->height; y++)
        for (int x = 0; x < picture->width; x++)
            index_of(picture, x, y, palette, &count);
    assert_true(EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, 4, (uint8_t[]){picture->channels == 4, 10, 0, CLEAR}));
    assert_true(EGifPutImageDesc(gif, style.margin, style.margin, picture->width, picture->height, style.interlaced,
                                 &(ColorMapObject){256, 8, false, palette}));
    for (int pass = 0; pass < (style.interlaced ? 4 : 1); pass++)
        for (int y = first_rows[pass]; y < picture->height; y += style.interlaced ? steps[pass] : 1)
            for (int x = 0; x < picture->width; x++)
                assert_true(EGifPutPixel(gif, index_of(picture, x, y, palette, &count)));
}

image_file gif_file(const image *picture, gif_style style)
{
    const char *path = scratch_path("made");
    int code;
    GifFileType *gif = EGifOpenFileName(path, false, &code);
    assert_ok(gif);
    EGifSetGifVersion(gif, true);
    assert_true(EGifPutScreenDesc(gif, picture->width + style.margin, picture->height + style.margin, 8, 0, NULL));
    put_frame(gif, picture, style);
    if (style.animated)
        put_frame(gif, &ROW(3, 0, 0, 0), style);
    assert_true(EGifCloseFile(gif, &code));
    return file_at(path);
}
