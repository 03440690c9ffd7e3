#include <string.h>

#include "base/memory.h"
#include "media/bitmap.h"
#include "media/codec.h"
#include "media/ffmpeg.h"

static bool fill_packet(bitmap file, AVPacket *packet, vit22_error *err)
{
    if (file.rest_size > INT_MAX / 2 || ffmpeg.av_new_packet(packet, (int)(file.header_size + file.rest_size)) < 0)
        return ffmpeg_allocated(NULL, err);
    memcpy(packet->data, file.header, file.header_size);
    memcpy(packet->data + file.header_size, file.rest, file.rest_size);
    return true;
}

/* Runs that leave the picture or end early show only in the log. It also complains of whole files' closing code. */
static int damage_in(const ffmpeg_log *log)
{
    return log->complaint[0] && !strstr(log->complaint, "left over") ? AVERROR_INVALIDDATA : 0;
}

static bool run_decoder(AVCodecContext *codec, const AVPacket *packet, const char *what, AVFrame *frame,
                        vit22_error *err)
{
    codec->max_pixels = 2 * (int64_t)IMAGE_MAX_PIXELS; /* it counts the padding of rows */
    const ffmpeg_log *log = ffmpeg_listen();
    return ffmpeg_check(ffmpeg.avcodec_open2(codec, NULL, NULL), what, err) &&
           ffmpeg_check(ffmpeg.avcodec_send_packet(codec, packet), what, err) &&
           ffmpeg_check(ffmpeg.avcodec_receive_frame(codec, frame), what, err) &&
           ffmpeg_check(damage_in(log), what, err);
}

static bool read_frame(bitmap file, AVFrame *frame, vit22_error *err)
{
    /* The decoder of PPM reads all six kinds. */
    const AVCodec *decoder = ffmpeg.avcodec_find_decoder(file.is_bmp ? AV_CODEC_ID_BMP : AV_CODEC_ID_PPM);
    if (!decoder)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "this FFmpeg has no decoder for %s; install a full build of it",
                    file.is_bmp ? "BMP" : "PNM");
    AVCodecContext *codec = ffmpeg.avcodec_alloc_context3(decoder);
    AVPacket *packet = ffmpeg.av_packet_alloc();
    bool ok = ffmpeg_allocated(codec, err) && ffmpeg_allocated(packet, err) && fill_packet(file, packet, err) &&
              run_decoder(codec, packet, file.is_bmp ? "the BMP is damaged" : "the PNM is damaged", frame, err);
    ffmpeg.av_packet_free(&packet);
    ffmpeg.avcodec_free_context(&codec);
    return ok;
}

static bool copy_from_palette(const AVFrame *frame, image *img, vit22_error *err)
{
    if (!image_shape(img, frame->width, frame->height, 3, err))
        return false;
    const uint32_t *palette = (const void *)frame->data[1];
    uint8_t *out = img->pixels;
    for (int64_t y = 0; y < img->height; y++)
        for (int64_t x = 0; x < img->width; x++)
            for (int shift = 16; shift >= 0; shift -= 8)
                *out++ = (uint8_t)(palette[frame->data[0][y * frame->linesize[0] + x]] >> shift);
    return true;
}

/* FFmpeg lists components as grey or red, green and blue, then alpha, however they are stored. */
static bool copy_components(const AVFrame *frame, uint32_t white, image *img, vit22_error *err)
{
    const AVPixFmtDescriptor *stored = ffmpeg.av_pix_fmt_desc_get(frame->format);
    int64_t width = frame->width, channels = stored->nb_components;
    uint16_t *samples = mem_alloc((size_t)width, sizeof *samples, err);
    bool ok = samples && image_shape(img, width, frame->height, channels, err);
    uint8_t flip = frame->format == AV_PIX_FMT_MONOWHITE ? 255 : 0;
    const uint8_t *planes[4] = {frame->data[0]};
    for (int y = 0; ok && y < frame->height; y++)
        for (int c = 0; c < channels; c++) {
            uint32_t most = white ? white : (1U << stored->comp[c].depth) - 1;
            uint8_t *out = image_at(img, 0, y) + c;
            ffmpeg.av_read_image_line(samples, planes, frame->linesize, stored, 0, y, c, frame->width, 0);
            for (int64_t x = 0; x < width; x++)
                out[x * channels] = scale_to_byte(samples[x], most) ^ flip;
        }
    mem_free(samples);
    if (ok && channels == 4)
        image_remove_alpha(img, false);
    return ok;
}

bool bitmap_unpack(bitmap file, image *img, vit22_error *err)
{
    if (!ffmpeg_load(err))
        return false;
    AVFrame *frame = ffmpeg.av_frame_alloc();
    bool ok = ffmpeg_allocated(frame, err) && read_frame(file, frame, err) &&
              (frame->format == AV_PIX_FMT_PAL8 ? copy_from_palette(frame, img, err)
                                                : copy_components(frame, file.white, img, err));
    ffmpeg.av_frame_free(&frame);
    return ok;
}
