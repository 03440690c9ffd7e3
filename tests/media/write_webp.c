#include <webp/encode.h>
#include <webp/mux.h>

#include "media/image_files.h"

static WebPData encode(const image *picture, bool lossy)
{
    WebPConfig config;
    WebPPicture source;
    WebPMemoryWriter written;
    assert_true(WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, 95) && WebPPictureInit(&source));
    config.lossless = !lossy, config.method = 1;
    config.exact = true; /* keeps what lies under transparent pixels */
    WebPMemoryWriterInit(&written);
    source.use_argb = true, source.width = picture->width, source.height = picture->height;
    source.writer = WebPMemoryWrite, source.custom_ptr = &written;
    int stride = picture->width * picture->channels;
    assert_true(
        (picture->channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB)(&source, picture->pixels, stride));
    assert_true(WebPEncode(&config, &source));
    WebPPictureFree(&source);
    return (WebPData){written.mem, written.size};
}

/* The second frame covers the first one's corner. */
static void animate(WebPMux *mux, WebPData first, int margin)
{
    WebPMuxFrameInfo frames[] = {{first, margin, margin, 100, WEBP_CHUNK_ANMF},
                                 {encode(&ROW(3, 0, 0, 0), false), margin, margin, 100, WEBP_CHUNK_ANMF}};
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        assert_int_equal(WebPMuxPushFrame(mux, &frames[i], true), WEBP_MUX_OK);
    assert_int_equal(WebPMuxSetAnimationParams(mux, &(WebPMuxAnimParams){0xFF000000}), WEBP_MUX_OK);
    WebPDataClear(&frames[1].bitstream);
}

image_file webp_file(const image *picture, webp_style style)
{
    WebPData frame = encode(picture, style.lossy), whole;
    WebPMux *mux = WebPMuxNew();
    if (style.margin)
        animate(mux, frame, style.margin);
    else
        assert_int_equal(WebPMuxSetImage(mux, &frame, true), WEBP_MUX_OK);
    if (style.exif)
        assert_int_equal(WebPMuxSetChunk(mux, "EXIF", &(WebPData){style.exif, style.exif_size}, true), WEBP_MUX_OK);
    assert_int_equal(WebPMuxAssemble(mux, &whole), WEBP_MUX_OK);
    image_file file = file_of(whole.bytes, whole.size);
    WebPDataClear(&whole);
    WebPDataClear(&frame);
    WebPMuxDelete(mux);
    return file;
}
