#include <string.h>

#include <gif_lib.h>

#include "base/memory.h"
#include "media/codec.h"
#include "media/lazy.h"

static struct {
    __typeof__(DGifCloseFile) *DGifCloseFile;
    __typeof__(DGifExtensionToGCB) *DGifExtensionToGCB;
    __typeof__(DGifGetCodeNext) *DGifGetCodeNext;
    __typeof__(DGifGetExtension) *DGifGetExtension;
    __typeof__(DGifGetExtensionNext) *DGifGetExtensionNext;
    __typeof__(DGifGetImageHeader) *DGifGetImageHeader;
    __typeof__(DGifGetLine) *DGifGetLine;
    __typeof__(DGifGetRecordType) *DGifGetRecordType;
    __typeof__(DGifOpen) *DGifOpen;
    __typeof__(GifErrorString) *GifErrorString;
} giflib;

static const library_symbol symbols[] = {
    {LAZY_SYMBOL(giflib, DGifCloseFile)},
    {LAZY_SYMBOL(giflib, DGifExtensionToGCB)},
    {LAZY_SYMBOL(giflib, DGifGetCodeNext)},
    {LAZY_SYMBOL(giflib, DGifGetExtension)},
    {LAZY_SYMBOL(giflib, DGifGetExtensionNext)},
    {LAZY_SYMBOL(giflib, DGifGetImageHeader)},
    {LAZY_SYMBOL(giflib, DGifGetLine)},
    {LAZY_SYMBOL(giflib, DGifGetRecordType)},
    {LAZY_SYMBOL(giflib, DGifOpen)},
    {LAZY_SYMBOL(giflib, GifErrorString)},
};

static lazy_library library = {"GIF", "libgif7", {LAZY_FILES("gif", "7")}, symbols, COUNT_OF(symbols)};

typedef struct {
    GifFileType *gif;
    const uint8_t *next;
    size_t left;
    bool ran_out;
    GraphicsControlBlock control; /* for the frame that follows it */
    vit22_error *err;
} gif_reader;

static int read_bytes(GifFileType *gif, GifByteType *bytes, int size)
{
    gif_reader *reader = gif->UserData;
    if ((size_t)size > reader->left) {
        reader->ran_out = true;
        return 0;
    }
    memcpy(bytes, reader->next, (size_t)size);
    reader->next += size;
    reader->left -= (size_t)size;
    return size;
}

static bool fail_with(const gif_reader *reader, int code)
{
    if (reader->ran_out)
        return fail_cut_off("GIF", reader->err);
    const char *cause = giflib.GifErrorString(code);
    return fail_to_decode("GIF", code == D_GIF_ERR_NOT_ENOUGH_MEM, cause ? cause : "it has no picture", reader->err);
}

static bool check(const gif_reader *reader, int result)
{
    return result == GIF_OK || fail_with(reader, reader->gif->Error);
}

/* ---- Passing over records. These return GIF_OK or GIF_ERROR. ---- */

static int read_extension(gif_reader *reader)
{
    int kind;
    GifByteType *piece; /* its length, then its bytes */
    int result = giflib.DGifGetExtension(reader->gif, &kind, &piece);
    if (result == GIF_OK && piece && kind == GRAPHICS_EXT_FUNC_CODE)
        giflib.DGifExtensionToGCB(piece[0], piece + 1, &reader->control);
    while (result == GIF_OK && piece)
        result = giflib.DGifGetExtensionNext(reader->gif, &piece);
    return result;
}

static int skip_frame(gif_reader *reader)
{
    int result = giflib.DGifGetImageHeader(reader->gif);
    for (GifByteType first, *piece = &first; result == GIF_OK && piece;)
        result = giflib.DGifGetCodeNext(reader->gif, &piece);
    return result;
}

static int find_frame(gif_reader *reader)
{
    GifRecordType record;
    while (giflib.DGifGetRecordType(reader->gif, &record) == GIF_OK) {
        if (record == IMAGE_DESC_RECORD_TYPE)
            return GIF_OK;
        if (record != EXTENSION_RECORD_TYPE || read_extension(reader) != GIF_OK)
            break;
    }
    return GIF_ERROR;
}

/* Only a cut matters after the first frame. The closing byte is often left out. */
static bool check_rest(gif_reader *reader)
{
    while (reader->left > 0 && find_frame(reader) == GIF_OK && skip_frame(reader) == GIF_OK)
        continue;
    return !reader->ran_out || fail_cut_off("GIF", reader->err);
}

/* ---- The first frame ---- */

/* As in Pillow, a file with no palette is grey, and an index past the palette's end is black. */
static void read_palette(const gif_reader *reader, GifColorType palette[static 256])
{
    const GifFileType *gif = reader->gif;
    const ColorMapObject *map = gif->Image.ColorMap ? gif->Image.ColorMap : gif->SColorMap;
    for (int i = 0; i < 256; i++) {
        GifByteType grey = map ? 0 : (GifByteType)i;
        palette[i] = map && i < map->ColorCount ? map->Colors[i] : (GifColorType){grey, grey, grey};
        if (i == reader->control.TransparentColor)
            palette[i] = (GifColorType){255, 255, 255};
    }
}

static bool read_rows(gif_reader *reader, GifPixelType *indices, image *img)
{
    static const struct {
        int first, step;
    } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}; /* the plain order, then the interlaced one */
    const GifImageDesc *frame = &reader->gif->Image;
    GifColorType palette[256];
    read_palette(reader, palette);
    for (size_t pass = frame->Interlace; pass < (frame->Interlace ? COUNT_OF(passes) : 1); pass++)
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step) {
            if (!check(reader, giflib.DGifGetLine(reader->gif, indices, frame->Width)))
                return false;
            for (int x = 0; x < frame->Width; x++)
                memcpy(image_at(img, frame->Left + x, frame->Top + y), &palette[indices[x]], 3);
        }
    return true;
}

/* The canvas grows to hold the frame, and is transparent around it. */
static bool read_frame(gif_reader *reader, image *img)
{
    const GifFileType *gif = reader->gif;
    const GifImageDesc *frame = &gif->Image;
    if (!check(reader, giflib.DGifGetImageHeader(reader->gif)) ||
        !image_check_size(frame->Width, frame->Height, VIT22_ERROR_DAMAGED, reader->err) ||
        !image_shape(img, size_max(gif->SWidth, frame->Left + frame->Width),
                     size_max(gif->SHeight, frame->Top + frame->Height), 3, reader->err))
        return false;
    if (frame->Width != img->width || frame->Height != img->height)
        memset(img->pixels, 255, (size_t)image_bytes(img));
    GifPixelType *indices = mem_alloc((size_t)frame->Width, sizeof *indices, reader->err);
    bool ok = indices && read_rows(reader, indices, img);
    mem_free(indices);
    return ok;
}

bool decode_gif(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    (void)orientation;
    if (!lazy_load(&library, err))
        return false;
    gif_reader reader = {.next = bytes, .left = size, .control.TransparentColor = NO_TRANSPARENT_COLOR, .err = err};
    int code = 0;
    reader.gif = giflib.DGifOpen(&reader, read_bytes, &code);
    if (!reader.gif)
        return fail_with(&reader, code);
    bool ok = check(&reader, find_frame(&reader)) && read_frame(&reader, img) && check_rest(&reader);
    giflib.DGifCloseFile(reader.gif, &code);
    return ok;
}
