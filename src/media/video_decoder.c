#include "media/video_decoder.h"

#include <string.h>

#include "base/memory.h"
#include "media/image.h"
#include "media/video_parameter_sets.h"

static bool has_property(const video_decoder *decoder, int property)
{
    const AVCodecDescriptor *descriptor = ffmpeg.avcodec_descriptor_get(decoder->codec->codec_id);
    return descriptor && descriptor->props & property;
}

/* FFmpeg deals packets to its threads in turn. Half are skipped and the rest wait for each other, so it takes several
 * threads to keep a core busy. */
static int threads_for(const AVCodecParameters *parameters, int threads)
{
    enum { SMALL_PIXELS = 1 << 16, PER_CORE = 4 };
    bool is_small = parameters->width > 0 && (int64_t)parameters->width * parameters->height < SMALL_PIXELS;
    if (threads < 2 || parameters->codec_id != AV_CODEC_ID_H264 || is_small)
        return 1;
    return (int)size_min((int64_t)threads * PER_CORE, MOST_DECODER_THREADS);
}

static bool open_codec(video_decoder *decoder, int threads, vit22_error *err)
{
    const AVCodecParameters *parameters = decoder->packets.stream->codecpar;
    const AVCodec *kind = ffmpeg.avcodec_find_decoder(parameters->codec_id);
    if (!kind)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "FFmpeg has no decoder for its video (%s); convert it to H.264",
                    parameters->codec_id ? ffmpeg.avcodec_get_name(parameters->codec_id) : "an unknown codec");
    AVCodecContext *codec = decoder->codec = ffmpeg.avcodec_alloc_context3(kind);
    ffmpeg_listen();
    if (!ffmpeg_allocated(codec, err) ||
        !ffmpeg_check(ffmpeg.avcodec_parameters_to_context(codec, parameters), "its header cannot be read", err))
        return false;
    codec->thread_count = decoder->threads = threads_for(parameters, threads);
    codec->thread_type = FF_THREAD_FRAME;
    ffmpeg_watch(codec, &decoder->troubled);
    codec->max_pixels = IMAGE_MAX_PIXELS;
    /* H.264's decoder marks the frames that it had to patch, and if told to stop at errors refuses many sound files.
     * Unless it is strict, it drops a frame while it learns how far the stream reorders them. */
    if (codec->codec_id == AV_CODEC_ID_H264)
        codec->strict_std_compliance = FF_COMPLIANCE_STRICT;
    else
        codec->err_recognition = AV_EF_EXPLODE;
    return ffmpeg_check(ffmpeg.avcodec_open2(codec, kind, NULL), "its header cannot be read", err);
}

/* A recording may begin between key frames, where nothing can be decoded. */
static bool find_first_key(packet_reader *packets, vit22_error *err)
{
    do {
        if (!packets_next(packets, err))
            return false;
        if (packets->ended)
            return FAIL(err, VIT22_ERROR_DAMAGED, "its video track has no frame that can be decoded");
    } while (!packets->is_key);
    return true;
}

static unsigned sets_in_packet(const packet_reader *packets)
{
    const AVCodecParameters *codec = packets->stream->codecpar;
    unit_format format = {codec->codec_id == AV_CODEC_ID_HEVC, codec->extradata, (size_t)codec->extradata_size};
    if (!format.is_hevc && codec->codec_id != AV_CODEC_ID_H264)
        return 0;
    return parameter_sets_in(format, packets->packet->data, (size_t)packets->packet->size);
}

static void enter_at_packet(video_decoder *decoder)
{
    decoder->has_packet = true;
    decoder->entry = decoder->packets.time;
    decoder->unclaimed_count = 0;
    decoder->ended = false;
}

bool decoder_open(video_decoder *decoder, const video_file *file, int threads, vit22_error *err)
{
    *decoder = (video_decoder){.latest_sent = NO_TIME};
    if (!packets_open(&decoder->packets, file, err) || !find_first_key(&decoder->packets, err) ||
        !open_codec(decoder, threads, err))
        return false;
    decoder->packets_give_times = !has_property(decoder, AV_CODEC_PROP_REORDER);
    decoder->first_sets = sets_in_packet(&decoder->packets);
    enter_at_packet(decoder);
    return true;
}

void decoder_close(video_decoder *decoder)
{
    ffmpeg.avcodec_free_context(&decoder->codec);
    packets_close(&decoder->packets);
}

/* ---- The times of packets whose frames have yet to come, in order ---- */

static int64_t claim_time(video_decoder *decoder)
{
    if (decoder->unclaimed_count == 0)
        return NO_TIME;
    int64_t earliest = decoder->unclaimed[0];
    memmove(decoder->unclaimed, decoder->unclaimed + 1, (size_t)--decoder->unclaimed_count * sizeof earliest);
    return earliest;
}

static void add_time(video_decoder *decoder, int64_t time)
{
    /* The decoder holds back no more frames than this, so any other packets gave none. */
    int64_t most = size_min(decoder->codec->has_b_frames, MOST_REORDERED) + decoder->threads - 1;
    while (decoder->unclaimed_count > most)
        claim_time(decoder);
    int at = decoder->unclaimed_count++;
    for (; at > 0 && decoder->unclaimed[at - 1] > time; at--)
        decoder->unclaimed[at] = decoder->unclaimed[at - 1];
    decoder->unclaimed[at] = time;
}

int64_t decoder_time_of(const video_decoder *decoder, const AVFrame *frame)
{
    return decoder->packets_give_times && frame->pts != AV_NOPTS_VALUE ? frame->pts : frame->best_effort_timestamp;
}

/* ---- Decoding ---- */

static bool is_interlaced(const AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_INTERLACED
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
    return frame->interlaced_frame;
#endif
}

static bool check_decoding(const video_decoder *decoder, int code, vit22_error *err)
{
    if (code == AVERROR_PATCHWELCOME)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "FFmpeg cannot decode this kind of %s; convert it to H.264",
                    ffmpeg.avcodec_get_name(decoder->codec->codec_id));
    return ffmpeg_check(code, "a frame is damaged", err);
}

bool decoder_is_far_from(const video_decoder *decoder, const planned_sample *sample)
{
    return !decoder->packets.ended && sample->key > decoder->latest_sent + 2 * decoder->step;
}

/* Whether the next frame to be wanted, if any, is past a jump. */
static bool has_sent_enough(const video_decoder *decoder)
{
    const planned_sample *sample = video_plan_first_unsent(decoder->plan);
    return !sample || decoder_is_far_from(decoder, sample);
}

static bool send_packet(video_decoder *decoder, vit22_error *err)
{
    packet_reader *packets = &decoder->packets;
    bool is_enough = decoder->plan && !decoder->has_packet && has_sent_enough(decoder);
    if (!is_enough && !decoder->has_packet && !packets_next(packets, err))
        return false;
    decoder->has_packet = false;
    const ffmpeg_log *log = ffmpeg_listen();
    if (is_enough || packets->ended)
        return check_decoding(decoder, ffmpeg.avcodec_send_packet(decoder->codec, NULL), err);
    bool is_spare = decoder->plan && !(packets->is_shown && video_plan_mark_sent(decoder->plan, packets->time));
    decoder->codec->skip_frame = is_spare ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
    decoder->latest_sent = size_max(decoder->latest_sent, packets->time);
    if (packets->is_shown)
        add_time(decoder, packets->time);
    packets->packet->pts = packets->time;
    int code = ffmpeg.avcodec_send_packet(decoder->codec, packets->packet);
    /* While it is skipping, the decoder thinks nothing of a packet that gave no frame. */
    if (is_spare && log->lost_a_slice)
        code = AVERROR_INVALIDDATA;
    /* Frames that are shown before the entry may refer to what lies before it. */
    bool is_leading = packets->time < decoder->entry && decoder->threads == 1;
    return (code == AVERROR_INVALIDDATA && is_leading) || check_decoding(decoder, code, err);
}

/* `*got` is false if the decoder needs a packet, or has ended. */
static bool receive_frame(video_decoder *decoder, AVFrame *frame, bool *got, vit22_error *err)
{
    ffmpeg_listen();
    int code = ffmpeg.avcodec_receive_frame(decoder->codec, frame);
    decoder->ended = code == AVERROR_EOF;
    *got = code >= 0;
    /* A field with parts missing is neither patched nor logged. */
    if (decoder->threads > 1 && (atomic_load(&decoder->troubled) || (*got && is_interlaced(frame))))
        return FAIL(err, VIT22_ERROR_DAMAGED, "it must be decoded on one thread");
    if (!*got)
        return decoder->ended || code == AVERROR(EAGAIN) || check_decoding(decoder, code, err);
    frame->best_effort_timestamp = claim_time(decoder);
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "a frame is damaged (parts of its picture are missing)");
    return true;
}

bool decoder_next(video_decoder *decoder, AVFrame *frame, vit22_error *err)
{
    for (bool got; receive_frame(decoder, frame, &got, err);) {
        if (got || decoder->ended)
            return true;
        if (!send_packet(decoder, err))
            return false;
    }
    return false;
}

bool decoder_drain(video_decoder *decoder, AVFrame *scratch, vit22_error *err)
{
    for (bool got; !decoder->ended;) {
        if (!receive_frame(decoder, scratch, &got, err))
            return false;
        if (!got && !decoder->ended && !check_decoding(decoder, ffmpeg.avcodec_send_packet(decoder->codec, NULL), err))
            return false;
    }
    return true;
}

/* The key frame must bring again any parameter set that the way to it passes. A stream that starts with some in its
 * packets may have others in what a seek leaves unread. */
static bool go_to_key(video_decoder *decoder, const planned_sample *sample, vit22_error *err)
{
    packet_reader *packets = &decoder->packets;
    bool is_far = packets_can_seek(packets) && sample->key_position - SEEK_WORTH_BYTES > packets->position;
    unsigned passed = is_far ? decoder->first_sets : 0;
    for (bool ok = is_far ? packets_seek(packets, sample->key, err) : packets_next(packets, err); ok;
         ok = packets_next(packets, err)) {
        unsigned sets = packets->ended ? 0 : sets_in_packet(packets);
        if (!packets->ended && packets->is_key && packets->is_shown && packets->time == sample->key)
            return !(passed & ~sets) || FAIL(err, VIT22_ERROR_DAMAGED, "a key frame needs the packets before it");
        if (packets->ended || ffmpeg.av_packet_get_side_data(packets->packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
            return FAIL(err, VIT22_ERROR_DAMAGED, "a key frame cannot be reached");
        passed |= sets;
    }
    return false;
}

bool decoder_jump(video_decoder *decoder, const planned_sample *sample, AVFrame *scratch, vit22_error *err)
{
    if (!decoder_drain(decoder, scratch, err) || !go_to_key(decoder, sample, err))
        return false;
    ffmpeg.avcodec_flush_buffers(decoder->codec);
    enter_at_packet(decoder);
    return true;
}

/* ---- Which shortcuts are safe ---- */

bool decoder_can_jump(const video_decoder *decoder)
{
    switch (decoder->codec->codec_id) {
    case AV_CODEC_ID_H264:
    case AV_CODEC_ID_HEVC:
    case AV_CODEC_ID_AV1:
    case AV_CODEC_ID_VP8:
    case AV_CODEC_ID_VP9:
    case AV_CODEC_ID_MPEG2VIDEO:
    case AV_CODEC_ID_MPEG4:
    case AV_CODEC_ID_FFV1:
        return true;
    default: /* a palette can change at any packet */
        return has_property(decoder, AV_CODEC_PROP_INTRA_ONLY) && decoder->codec->pix_fmt != AV_PIX_FMT_PAL8;
    }
}

/* A higher temporal layer of HEVC may refer to a lower one's "non-reference" frames. The hvcC record counts them. */
static bool has_one_layer(const AVCodecContext *codec)
{
    return codec->extradata_size > 22 && codec->extradata[0] == 1 && (codec->extradata[21] >> 3 & 7) == 1;
}

bool decoder_can_skip(const video_decoder *decoder, const AVFrame *first)
{
    enum AVCodecID id = decoder->codec->codec_id;
    return decoder->packets_give_times && !is_interlaced(first) &&
           (id == AV_CODEC_ID_H264 || (id == AV_CODEC_ID_HEVC && has_one_layer(decoder->codec)));
}
