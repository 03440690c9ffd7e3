#include "media/ffmpeg.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#ifdef __APPLE__
#define LIBRARY(name, major) "lib" name "." AV_STRINGIFY(major) ".dylib"
#else
#define LIBRARY(name, major) "lib" name ".so." AV_STRINGIFY(major)
#endif
/* Structures differ between major versions, so only those of the headers will do. */
#define AVFORMAT LIBRARY("avformat", LIBAVFORMAT_VERSION_MAJOR)
#define SWSCALE LIBRARY("swscale", LIBSWSCALE_VERSION_MAJOR)

ffmpeg_functions ffmpeg;

static bool loaded;
static char load_failure[256], versions[96];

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

static const struct {
    const char *name;
    void *pointer; /* to the member that gets it */
} symbols[] = {
    {"av_find_input_format", &ffmpeg.av_find_input_format},
    {"av_frame_alloc", &ffmpeg.av_frame_alloc},
    {"av_frame_free", &ffmpeg.av_frame_free},
    {"av_frame_get_buffer", &ffmpeg.av_frame_get_buffer},
    {"av_frame_get_side_data", &ffmpeg.av_frame_get_side_data},
    {"av_frame_move_ref", &ffmpeg.av_frame_move_ref},
    {"av_frame_ref", &ffmpeg.av_frame_ref},
    {"av_frame_unref", &ffmpeg.av_frame_unref},
    {"av_free", &ffmpeg.av_free},
    {"av_log_set_callback", &ffmpeg.av_log_set_callback},
    {"av_malloc", &ffmpeg.av_malloc},
    {"av_packet_alloc", &ffmpeg.av_packet_alloc},
    {"av_packet_free", &ffmpeg.av_packet_free},
    {"av_packet_get_side_data", &ffmpeg.av_packet_get_side_data},
    {"av_packet_unref", &ffmpeg.av_packet_unref},
    {"av_pix_fmt_desc_get", &ffmpeg.av_pix_fmt_desc_get},
    {"av_read_frame", &ffmpeg.av_read_frame},
    {"av_rescale_rnd", &ffmpeg.av_rescale_rnd},
    {"av_seek_frame", &ffmpeg.av_seek_frame},
    {"av_strdup", &ffmpeg.av_strdup},
    {"av_strerror", &ffmpeg.av_strerror},
    {"avcodec_alloc_context3", &ffmpeg.avcodec_alloc_context3},
    {"avcodec_default_get_format", &ffmpeg.avcodec_default_get_format},
    {"avcodec_descriptor_get", &ffmpeg.avcodec_descriptor_get},
    {"avcodec_find_decoder", &ffmpeg.avcodec_find_decoder},
    {"avcodec_flush_buffers", &ffmpeg.avcodec_flush_buffers},
    {"avcodec_free_context", &ffmpeg.avcodec_free_context},
    {"avcodec_get_class", &ffmpeg.avcodec_get_class},
    {"avcodec_get_name", &ffmpeg.avcodec_get_name},
    {"avcodec_open2", &ffmpeg.avcodec_open2},
    {"avcodec_parameters_to_context", &ffmpeg.avcodec_parameters_to_context},
    {"avcodec_receive_frame", &ffmpeg.avcodec_receive_frame},
    {"avcodec_send_packet", &ffmpeg.avcodec_send_packet},
    {"avcodec_version", &ffmpeg.avcodec_version},
    {"avformat_alloc_context", &ffmpeg.avformat_alloc_context},
    {"avformat_close_input", &ffmpeg.avformat_close_input},
    {"avformat_get_class", &ffmpeg.avformat_get_class},
    {"avformat_index_get_entry_from_timestamp", &ffmpeg.avformat_index_get_entry_from_timestamp},
    {"avformat_open_input", &ffmpeg.avformat_open_input},
    {"avformat_version", &ffmpeg.avformat_version},
    {"avio_alloc_context", &ffmpeg.avio_alloc_context},
    {"avio_context_free", &ffmpeg.avio_context_free},
    {"sws_freeContext", &ffmpeg.sws_freeContext},
    {"sws_getCachedContext", &ffmpeg.sws_getCachedContext},
    {"sws_getCoefficients", &ffmpeg.sws_getCoefficients},
    {"sws_scale", &ffmpeg.sws_scale},
    {"sws_setColorspaceDetails", &ffmpeg.sws_setColorspaceDetails},
    {"swscale_version", &ffmpeg.swscale_version},
#if !FFMPEG_HAS_CODED_SIDE_DATA
    {"av_stream_get_side_data", &ffmpeg.av_stream_get_side_data},
#endif
};

/* The second path is where the build found it, which the system may not search. */
static void *open_library(const char *name, const char *path)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (library)
        return library;
    const char *reason = dlerror();
    snprintf(load_failure, sizeof load_failure, "%s", reason ? reason : name);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* libavformat brings libavcodec and libavutil with it. */
static bool find_symbols(void *avformat, void *swscale)
{
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *function = dlsym(text_starts_with(symbols[i].name, "sws") ? swscale : avformat, symbols[i].name);
        if (!function) {
            snprintf(load_failure, sizeof load_failure, "they lack %s", symbols[i].name);
            return false;
        }
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    return true;
}

static void add_version(const char *name, unsigned version)
{
    size_t used = strlen(versions);
    snprintf(versions + used, sizeof versions - used, "%s %u.%u.%u", name, AV_VERSION_MAJOR(version),
             AV_VERSION_MINOR(version), AV_VERSION_MICRO(version));
}

/* The libraries stay until the process ends. */
static void load(void)
{
    void *avformat = open_library(AVFORMAT, FFMPEG_FOLDER "/" AVFORMAT);
    void *swscale = avformat ? open_library(SWSCALE, FFMPEG_FOLDER "/" SWSCALE) : NULL;
    loaded = swscale && find_symbols(avformat, swscale);
    if (!loaded)
        return;
    ffmpeg.av_log_set_callback(hear);
    add_version("libavformat", ffmpeg.avformat_version());
    add_version(", libavcodec", ffmpeg.avcodec_version());
    add_version(", libswscale", ffmpeg.swscale_version());
}

bool ffmpeg_load(vit22_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded || FAIL(err, VIT22_ERROR_UNSUPPORTED,
                          "reading video needs FFmpeg's " AVFORMAT " and " SWSCALE
                          "; install them (on Debian, libavformat%d and libswscale%d): %s",
                          LIBAVFORMAT_VERSION_MAJOR, LIBSWSCALE_VERSION_MAJOR, load_failure);
}

const char *ffmpeg_versions(void)
{
    return versions;
}
