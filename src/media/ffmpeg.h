/* FFmpeg, loaded on first use: it brings over a hundred libraries, which no other command should wait for. */
#ifndef VIT22_MEDIA_FFMPEG_H
#define VIT22_MEDIA_FFMPEG_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
#include <stdatomic.h>

#include "base/error.h"

/* From FFmpeg 6.1, the codec's parameters hold the side data that the stream did. */
#define FFMPEG_HAS_CODED_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))

typedef struct {
    __typeof__(av_find_input_format) *av_find_input_format;
    __typeof__(av_frame_alloc) *av_frame_alloc;
    __typeof__(av_frame_free) *av_frame_free;
    __typeof__(av_frame_get_buffer) *av_frame_get_buffer;
    __typeof__(av_frame_get_side_data) *av_frame_get_side_data;
    __typeof__(av_frame_move_ref) *av_frame_move_ref;
    __typeof__(av_frame_ref) *av_frame_ref;
    __typeof__(av_frame_unref) *av_frame_unref;
    __typeof__(av_free) *av_free;
    __typeof__(av_log_set_callback) *av_log_set_callback;
    __typeof__(av_malloc) *av_malloc;
    __typeof__(av_new_packet) *av_new_packet;
    __typeof__(av_packet_alloc) *av_packet_alloc;
    __typeof__(av_packet_free) *av_packet_free;
    __typeof__(av_packet_get_side_data) *av_packet_get_side_data;
    __typeof__(av_packet_unref) *av_packet_unref;
    __typeof__(av_pix_fmt_desc_get) *av_pix_fmt_desc_get;
    __typeof__(av_read_frame) *av_read_frame;
    __typeof__(av_read_image_line) *av_read_image_line;
    __typeof__(av_rescale_rnd) *av_rescale_rnd;
    __typeof__(av_seek_frame) *av_seek_frame;
    __typeof__(av_strdup) *av_strdup;
    __typeof__(av_strerror) *av_strerror;
    __typeof__(avcodec_alloc_context3) *avcodec_alloc_context3;
    __typeof__(avcodec_default_get_format) *avcodec_default_get_format;
    __typeof__(avcodec_descriptor_get) *avcodec_descriptor_get;
    __typeof__(avcodec_find_decoder) *avcodec_find_decoder;
    __typeof__(avcodec_flush_buffers) *avcodec_flush_buffers;
    __typeof__(avcodec_free_context) *avcodec_free_context;
    __typeof__(avcodec_get_class) *avcodec_get_class;
    __typeof__(avcodec_get_name) *avcodec_get_name;
    __typeof__(avcodec_open2) *avcodec_open2;
    __typeof__(avcodec_parameters_to_context) *avcodec_parameters_to_context;
    __typeof__(avcodec_receive_frame) *avcodec_receive_frame;
    __typeof__(avcodec_send_packet) *avcodec_send_packet;
    __typeof__(avcodec_version) *avcodec_version;
    __typeof__(avformat_alloc_context) *avformat_alloc_context;
    __typeof__(avformat_close_input) *avformat_close_input;
    __typeof__(avformat_get_class) *avformat_get_class;
    __typeof__(avformat_index_get_entry_from_timestamp) *avformat_index_get_entry_from_timestamp;
    __typeof__(avformat_open_input) *avformat_open_input;
    __typeof__(avformat_version) *avformat_version;
    __typeof__(avio_alloc_context) *avio_alloc_context;
    __typeof__(avio_context_free) *avio_context_free;
    __typeof__(sws_freeContext) *sws_freeContext;
    __typeof__(sws_getCachedContext) *sws_getCachedContext;
    __typeof__(sws_getCoefficients) *sws_getCoefficients;
    __typeof__(sws_scale) *sws_scale;
    __typeof__(sws_setColorspaceDetails) *sws_setColorspaceDetails;
    __typeof__(swscale_version) *swscale_version;
#if !FFMPEG_HAS_CODED_SIDE_DATA
    __typeof__(av_stream_get_side_data) *av_stream_get_side_data;
#endif
} ffmpeg_functions;

/* Filled by ffmpeg_load. */
extern ffmpeg_functions ffmpeg;

/* From any thread. Libraries that are missing are VIT22_ERROR_UNSUPPORTED. It takes over FFmpeg's log, which is one for
 * the whole process, and prints none of it. */
bool ffmpeg_load(vit22_error *err);
/* Only after ffmpeg_load. */
const char *ffmpeg_versions(void);

/* Some damage shows only in FFmpeg's log. */
typedef struct {
    char complaint[160]; /* the first error, or "" */
    bool demuxer_complained, lost_a_slice, wanted_another_file;
} ffmpeg_log;

/* Sets `*troubled` when the codec, on any of its threads, logs an error or patches a frame. Call it before opening. */
void ffmpeg_watch(AVCodecContext *codec, atomic_bool *troubled);
/* Empties this thread's log and returns it. Call it before each call whose result may go to ffmpeg_check. */
const ffmpeg_log *ffmpeg_listen(void);
/* Fails for a negative `code`, with `what` and FFmpeg's reason. */
bool ffmpeg_check(int code, const char *what, vit22_error *err);
/* Fails if one of FFmpeg's allocations gave NULL. */
static inline bool ffmpeg_allocated(const void *block, vit22_error *err)
{
    return block || FAIL(err, VIT22_ERROR_MEMORY, "out of memory in FFmpeg");
}

#endif
