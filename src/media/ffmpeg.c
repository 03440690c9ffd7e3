#include "media/ffmpeg.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "media/lazy.h"

ffmpeg_functions ffmpeg;

static char versions[96];

static _Thread_local ffmpeg_log heard;

/* ---- The log ---- */

/* Its address tells a watched codec, and each thread's copy of one, from any other in the process. */
static enum AVPixelFormat get_watched_format(AVCodecContext *codec, const enum AVPixelFormat *formats)
{
    return ffmpeg.avcodec_default_get_format(codec, formats);
}

void ffmpeg_watch(AVCodecContext *codec, atomic_bool *troubled)
{
    codec->get_format = get_watched_format;
    codec->opaque = troubled;
}

static bool has_class(const void *source, const AVClass *class)
{
    return source && *(const AVClass *const *)source == class;
}

static void hear(void *source, int level, const char *format, va_list arguments)
{
    heard.wanted_another_file |= text_starts_with(format, "Skipped opening external track");
    heard.lost_a_slice |= text_starts_with(format, "decode_slice_header error");
    if (level > AV_LOG_ERROR && !text_starts_with(format, "concealing"))
        return;
    const AVCodecContext *codec = source;
    if (has_class(source, ffmpeg.avcodec_get_class()) && codec->get_format == get_watched_format)
        atomic_store((atomic_bool *)codec->opaque, true);
    heard.demuxer_complained |= has_class(source, ffmpeg.avformat_get_class());
    if (heard.complaint[0])
        return;
    text_print(heard.complaint, sizeof heard.complaint, format, arguments);
    heard.complaint[strcspn(heard.complaint, "\n")] = '\0';
}

const ffmpeg_log *ffmpeg_listen(void)
{
    ffmpeg.av_log_set_callback(hear); /* the host may have set its own since, and damage would then go unheard */
    heard = (ffmpeg_log){0};
    errno = 0;
    return &heard;
}

bool ffmpeg_check(int code, const char *what, vit22_error *err)
{
    if (code >= 0)
        return true;
    /* FFmpeg gives the same code for an absurd size in a damaged file, but without having asked the system. */
    if (code == AVERROR(ENOMEM) && errno == ENOMEM)
        return ffmpeg_allocated(NULL, err);
    char reason[AV_ERROR_MAX_STRING_SIZE];
    ffmpeg.av_strerror(code, reason, sizeof reason);
    return FAIL(err, VIT22_ERROR_DAMAGED, "%s (%s)", what, heard.complaint[0] ? heard.complaint : reason);
}

/* ---- Loading ---- */

/* libavformat brings libavcodec and libavutil with it. */
static const library_symbol avformat_symbols[] = {
    {LAZY_SYMBOL(ffmpeg, av_find_input_format)},
    {LAZY_SYMBOL(ffmpeg, av_frame_alloc)},
    {LAZY_SYMBOL(ffmpeg, av_frame_free)},
    {LAZY_SYMBOL(ffmpeg, av_frame_get_buffer)},
    {LAZY_SYMBOL(ffmpeg, av_frame_get_side_data)},
    {LAZY_SYMBOL(ffmpeg, av_frame_move_ref)},
    {LAZY_SYMBOL(ffmpeg, av_frame_ref)},
    {LAZY_SYMBOL(ffmpeg, av_frame_unref)},
    {LAZY_SYMBOL(ffmpeg, av_free)},
    {LAZY_SYMBOL(ffmpeg, av_log_set_callback)},
    {LAZY_SYMBOL(ffmpeg, av_malloc)},
    {LAZY_SYMBOL(ffmpeg, av_new_packet)},
    {LAZY_SYMBOL(ffmpeg, av_packet_alloc)},
    {LAZY_SYMBOL(ffmpeg, av_packet_free)},
    {LAZY_SYMBOL(ffmpeg, av_packet_get_side_data)},
    {LAZY_SYMBOL(ffmpeg, av_packet_unref)},
    {LAZY_SYMBOL(ffmpeg, av_pix_fmt_desc_get)},
    {LAZY_SYMBOL(ffmpeg, av_read_frame)},
    {LAZY_SYMBOL(ffmpeg, av_read_image_line)},
    {LAZY_SYMBOL(ffmpeg, av_rescale_rnd)},
    {LAZY_SYMBOL(ffmpeg, av_seek_frame)},
    {LAZY_SYMBOL(ffmpeg, av_strdup)},
    {LAZY_SYMBOL(ffmpeg, av_strerror)},
    {LAZY_SYMBOL(ffmpeg, avcodec_alloc_context3)},
    {LAZY_SYMBOL(ffmpeg, avcodec_default_get_format)},
    {LAZY_SYMBOL(ffmpeg, avcodec_descriptor_get)},
    {LAZY_SYMBOL(ffmpeg, avcodec_find_decoder)},
    {LAZY_SYMBOL(ffmpeg, avcodec_flush_buffers)},
    {LAZY_SYMBOL(ffmpeg, avcodec_free_context)},
    {LAZY_SYMBOL(ffmpeg, avcodec_get_class)},
    {LAZY_SYMBOL(ffmpeg, avcodec_get_name)},
    {LAZY_SYMBOL(ffmpeg, avcodec_open2)},
    {LAZY_SYMBOL(ffmpeg, avcodec_parameters_to_context)},
    {LAZY_SYMBOL(ffmpeg, avcodec_receive_frame)},
    {LAZY_SYMBOL(ffmpeg, avcodec_send_packet)},
    {LAZY_SYMBOL(ffmpeg, avcodec_version)},
    {LAZY_SYMBOL(ffmpeg, avformat_alloc_context)},
    {LAZY_SYMBOL(ffmpeg, avformat_close_input)},
    {LAZY_SYMBOL(ffmpeg, avformat_get_class)},
    {LAZY_SYMBOL(ffmpeg, avformat_index_get_entry_from_timestamp)},
    {LAZY_SYMBOL(ffmpeg, avformat_open_input)},
    {LAZY_SYMBOL(ffmpeg, avformat_version)},
    {LAZY_SYMBOL(ffmpeg, avio_alloc_context)},
    {LAZY_SYMBOL(ffmpeg, avio_context_free)},
#if !FFMPEG_HAS_CODED_SIDE_DATA
    {LAZY_SYMBOL(ffmpeg, av_stream_get_side_data)},
#endif
};

static const library_symbol swscale_symbols[] = {
    {LAZY_SYMBOL(ffmpeg, sws_freeContext)},          {LAZY_SYMBOL(ffmpeg, sws_getCachedContext)},
    {LAZY_SYMBOL(ffmpeg, sws_getCoefficients)},      {LAZY_SYMBOL(ffmpeg, sws_scale)},
    {LAZY_SYMBOL(ffmpeg, sws_setColorspaceDetails)}, {LAZY_SYMBOL(ffmpeg, swscale_version)},
};

static void add_version(const char *name, unsigned version)
{
    size_t used = strlen(versions);
    snprintf(versions + used, sizeof versions - used, "%s %u.%u.%u", name, AV_VERSION_MAJOR(version),
             AV_VERSION_MINOR(version), AV_VERSION_MICRO(version));
}

static void start(void)
{
    ffmpeg.av_log_set_callback(hear);
    add_version("libavformat", ffmpeg.avformat_version());
    add_version(", libavcodec", ffmpeg.avcodec_version());
    add_version(", libswscale", ffmpeg.swscale_version());
}

/* Structures differ between major versions, so only those of the headers will do. */
#define AVFORMAT_MAJOR AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR)
#define SWSCALE_MAJOR AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR)
#define PURPOSE "video, BMP and PNM through FFmpeg"
#define PACKAGES "libavformat" AVFORMAT_MAJOR " and libswscale" SWSCALE_MAJOR

bool ffmpeg_load(vit22_error *err)
{
    static lazy_library avformat = {
        PURPOSE, PACKAGES, {LAZY_FILES("avformat", AVFORMAT_MAJOR)}, avformat_symbols, COUNT_OF(avformat_symbols)};
    static lazy_library swscale = {
        PURPOSE, PACKAGES, {LAZY_FILES("swscale", SWSCALE_MAJOR)}, swscale_symbols, COUNT_OF(swscale_symbols), start};
    return lazy_load(&avformat, err) && lazy_load(&swscale, err);
}

const char *ffmpeg_versions(void)
{
    return versions;
}
