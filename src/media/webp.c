#include <errno.h>
#include <string.h>

#include <webp/decode.h>
#include <webp/demux.h>

#include "base/memory.h"
#include "media/codec.h"
#include "media/lazy.h"

enum { RIFF_HEADER_BYTES = 8, SIZE_KNOWN_BYTES = 30 };

/* The "Internal" ones are what the headers' inline functions call. */
static struct {
    __typeof__(WebPDecode) *WebPDecode;
    __typeof__(WebPDemuxDelete) *WebPDemuxDelete;
    __typeof__(WebPDemuxGetChunk) *WebPDemuxGetChunk;
    __typeof__(WebPDemuxGetFrame) *WebPDemuxGetFrame;
    __typeof__(WebPDemuxGetI) *WebPDemuxGetI;
    __typeof__(WebPDemuxInternal) *WebPDemuxInternal;
    __typeof__(WebPGetInfo) *WebPGetInfo;
    __typeof__(WebPInitDecoderConfigInternal) *WebPInitDecoderConfigInternal;
} webp;

static const library_symbol symbols[] = {
    {LAZY_SYMBOL(webp, WebPDecode)},        {LAZY_SYMBOL(webp, WebPDemuxDelete)},
    {LAZY_SYMBOL(webp, WebPDemuxGetChunk)}, {LAZY_SYMBOL(webp, WebPDemuxGetFrame)},
    {LAZY_SYMBOL(webp, WebPDemuxGetI)},     {LAZY_SYMBOL(webp, WebPDemuxInternal)},
    {LAZY_SYMBOL(webp, WebPGetInfo)},       {LAZY_SYMBOL(webp, WebPInitDecoderConfigInternal)},
};

/* It brings libwebp with it. */
static lazy_library library = {"WebP", "libwebpdemux2", {LAZY_FILES("webpdemux", "2")}, symbols, COUNT_OF(symbols)};

/* Given only the start, libwebp tells the canvas's size without comparing it with the frames'. */
static bool check_header(const uint8_t *bytes, size_t size, vit22_error *err)
{
    int width, height;
    if (webp.WebPGetInfo(bytes, (size_t)size_min((int64_t)size, SIZE_KNOWN_BYTES), &width, &height) &&
        !image_check_size(width, height, VIT22_ERROR_DAMAGED, err))
        return false;
    return little_endian_at(bytes + 4, 4) <= size - RIFF_HEADER_BYTES || fail_cut_off("WebP", err);
}

static bool draw_frame(const WebPIterator *frame, image *img, vit22_error *err)
{
    WebPDecoderConfig config;
    if (!webp.WebPInitDecoderConfigInternal(&config, WEBP_DECODER_ABI_VERSION))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "libwebp is not the version that this was built for; build again");
    uint8_t *corner = image_at(img, frame->x_offset, frame->y_offset);
    config.output.colorspace = img->channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA =
        (WebPRGBABuffer){corner, (int)(img->width * img->channels), (size_t)(img->pixels + image_bytes(img) - corner)};
    VP8StatusCode status = webp.WebPDecode(frame->fragment.bytes, frame->fragment.size, &config);
    return status == VP8_STATUS_OK || fail_to_decode("WebP", errno == ENOMEM, "its pixels cannot be decoded", err);
}

/* The demuxer has checked that the frame lies on the canvas, the rest of which is transparent. */
static bool read_first_frame(const WebPDemuxer *file, image *img, vit22_error *err)
{
    WebPIterator frame;
    if (!webp.WebPDemuxGetFrame(file, 1, &frame))
        return fail_to_decode("WebP", false, "it has no picture", err);
    int64_t width = webp.WebPDemuxGetI(file, WEBP_FF_CANVAS_WIDTH);
    int64_t height = webp.WebPDemuxGetI(file, WEBP_FF_CANVAS_HEIGHT);
    if (!image_shape(img, width, height, frame.has_alpha ? 4 : 3, err))
        return false;
    if (frame.width != width || frame.height != height)
        memset(img->pixels, 255, (size_t)image_bytes(img));
    if (!draw_frame(&frame, img, err))
        return false;
    if (frame.has_alpha)
        image_remove_alpha(img, false);
    return true;
}

bool decode_webp(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    if (!lazy_load(&library, err) || !check_header(bytes, size, err))
        return false;
    errno = 0;
    WebPDemuxer *file = webp.WebPDemuxInternal(&(WebPData){bytes, size}, 0, NULL, WEBP_DEMUX_ABI_VERSION);
    if (!file)
        return fail_to_decode("WebP", errno == ENOMEM, "its chunks do not fit together", err);
    WebPChunkIterator exif;
    bool ok = read_first_frame(file, img, err) &&
              (!webp.WebPDemuxGetChunk(file, "EXIF", 1, &exif) ||
               exif_read_orientation(exif.chunk.bytes, exif.chunk.size, orientation, err));
    webp.WebPDemuxDelete(file);
    return ok;
}
