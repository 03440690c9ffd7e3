#include "media/video_picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MATRIX_BYTES = 9 * sizeof(int32_t), WIDEST_PIXEL = 8, ROW_ALIGNMENT = 64 };

/* ---- Geometry ---- */

static const uint8_t *display_matrix(const AVStream *stream, const AVFrame *first)
{
    const AVFrameSideData *own = ffmpeg.av_frame_get_side_data(first, AV_FRAME_DATA_DISPLAYMATRIX);
    if (own && own->size >= MATRIX_BYTES)
        return own->data;
#if FFMPEG_HAS_CODED_SIDE_DATA
    for (int i = 0; i < stream->codecpar->nb_coded_side_data; i++) {
        const AVPacketSideData *data = &stream->codecpar->coded_side_data[i];
        if (data->type == AV_PKT_DATA_DISPLAYMATRIX && data->size >= MATRIX_BYTES)
            return data->data;
    }
    return NULL;
#else
    size_t size = 0;
    const uint8_t *data = ffmpeg.av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
    return size >= MATRIX_BYTES ? data : NULL;
#endif
}

/* The matrix shows the stored (x, y) at (ax + cy, bx + dy). Other angles go to the nearest quarter turn. */
static int orientation_of(const uint8_t *matrix)
{
    static const int unswapped[2][2] = {{1, 4}, {2, 3}}, swapped[2][2] = {{5, 6}, {8, 7}};
    if (!matrix)
        return 1;
    int32_t m[9];
    memcpy(m, matrix, sizeof m);
    int64_t a = m[0], b = m[1], c = m[3], d = m[4];
    return llabs(a) + llabs(d) >= llabs(b) + llabs(c) ? unswapped[a < 0][d < 0] : swapped[b < 0][c < 0];
}

picture_maker picture_maker_start(const AVStream *stream, const AVFrame *first)
{
    return (picture_maker){orientation_of(display_matrix(stream, first)), stream->sample_aspect_ratio};
}

void picture_maker_free(picture_maker *maker)
{
    ffmpeg.sws_freeContext(maker->scaler);
    ffmpeg.av_frame_free(&maker->rgb);
    image_free(&maker->picture);
}

/* An absurd shape is taken for square. */
static int64_t shown_width(const picture_maker *maker, const AVFrame *frame)
{
    AVRational shape = maker->pixel_shape.num > 0 ? maker->pixel_shape : frame->sample_aspect_ratio;
    double stretch = shape.den > 0 ? av_q2d(shape) : 1;
    if (stretch < 1.0 / WIDEST_PIXEL || stretch > WIDEST_PIXEL)
        stretch = 1;
    return llround(fmax(frame->width * stretch, 1));
}

/* ---- Colour ---- */

/* libswscale writes whole vectors, so its rows need room to spare. */
static bool shape_rgb(picture_maker *maker, int width, int height, enum AVPixelFormat format, vit22_error *err)
{
    AVFrame *rgb = maker->rgb;
    if (rgb && rgb->width == width + ROW_ALIGNMENT && rgb->height == height && rgb->format == format)
        return true;
    ffmpeg.av_frame_free(&maker->rgb);
    rgb = maker->rgb = ffmpeg.av_frame_alloc();
    if (!ffmpeg_allocated(rgb, err))
        return false;
    rgb->width = width + ROW_ALIGNMENT;
    rgb->height = height;
    rgb->format = format;
    ffmpeg_listen();
    return ffmpeg_check(ffmpeg.av_frame_get_buffer(rgb, ROW_ALIGNMENT), "a frame is too large", err);
}

/* A frame that names no range has the limited one, unless it is grey or JPEG's. */
static bool has_full_range(const AVFrame *frame)
{
    const AVPixFmtDescriptor *stored = ffmpeg.av_pix_fmt_desc_get(frame->format);
    if (frame->color_range != AVCOL_RANGE_UNSPECIFIED || !stored)
        return frame->color_range == AVCOL_RANGE_JPEG;
    return stored->nb_components < 3 || text_starts_with(stored->name, "yuvj");
}

/* As in the ffmpeg program, a frame that names no matrix is BT.601. */
static bool set_up_scaler(picture_maker *maker, const AVFrame *frame, int width, enum AVPixelFormat format,
                          vit22_error *err)
{
    enum { UNCHANGED = 1 << 16 }; /* contrast and saturation */
    maker->scaler = ffmpeg.sws_getCachedContext(maker->scaler, frame->width, frame->height, frame->format, width,
                                                frame->height, format, SWS_BICUBIC, NULL, NULL, NULL);
    if (!maker->scaler)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "FFmpeg cannot convert its %d x %d frames to RGB", frame->width,
                    frame->height);
    const int *matrix = ffmpeg.sws_getCoefficients(frame->colorspace);
    ffmpeg.sws_setColorspaceDetails(maker->scaler, matrix, has_full_range(frame), matrix, 1, 0, UNCHANGED, UNCHANGED);
    return true;
}

bool picture_make(picture_maker *maker, const AVFrame *frame, vit22_error *err)
{
    const AVPixFmtDescriptor *stored = ffmpeg.av_pix_fmt_desc_get(frame->format);
    bool has_alpha = stored && stored->flags & AV_PIX_FMT_FLAG_ALPHA;
    enum AVPixelFormat format = has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
    int64_t width = shown_width(maker, frame);
    if (!image_check_size(width, frame->height, VIT22_ERROR_DAMAGED, err) ||
        !shape_rgb(maker, (int)width, frame->height, format, err) ||
        !set_up_scaler(maker, frame, (int)width, format, err))
        return false;
    AVFrame *rgb = maker->rgb;
    ffmpeg_listen();
    int code = ffmpeg.sws_scale(maker->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0, frame->height,
                                rgb->data, rgb->linesize);
    pixel_buffer pixels = {rgb->data[0], width, frame->height, rgb->linesize[0], has_alpha ? PIXELS_RGBA : PIXELS_RGB};
    return ffmpeg_check(code, "a frame cannot be converted to RGB", err) &&
           image_from_pixels(pixels, &maker->picture, err) && image_orient(&maker->picture, maker->orientation, err);
}
