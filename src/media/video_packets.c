#include "media/video_packets.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "media/image.h"

enum { BUFFER_BYTES = 1 << 15, LARGEST_SCALE = 1 << 15, LONGEST_GAP_S = 10 };
#define LARGEST_STAMP (INT64_C(1) << 58) /* so that sums of a few times cannot overflow */

/* ---- FFmpeg's only way to the file ---- */

static int read_bytes(void *opaque, uint8_t *bytes, int wanted)
{
    packet_reader *reader = opaque;
    int64_t count = size_min(wanted, file_size(reader->file->reader) - reader->offset);
    if (count <= 0)
        return AVERROR_EOF;
    if (!file_read_at(reader->file->reader, reader->offset, bytes, (size_t)count, &reader->read_error))
        return AVERROR(EIO);
    reader->offset += count;
    return (int)count;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence)
{
    packet_reader *reader = opaque;
    if (whence & AVSEEK_SIZE)
        return file_size(reader->file->reader);
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    return reader->offset = offset;
}

static int refuse_to_open(AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
    (void)format, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

/* A failed read comes first, since demuxers take it for damage or for the end. */
static bool check(const packet_reader *reader, int code, const char *what, vit22_error *err)
{
    if (reader->read_error.status == VIT22_OK)
        return ffmpeg_check(code, what, err);
    *err = reader->read_error;
    return false;
}

/* ---- Opening ---- */

static bool open_io(packet_reader *reader, vit22_error *err)
{
    uint8_t *buffer = ffmpeg.av_malloc(BUFFER_BYTES);
    if (buffer)
        reader->io = ffmpeg.avio_alloc_context(buffer, BUFFER_BYTES, 0, reader, read_bytes, NULL, seek_bytes);
    if (!reader->io)
        ffmpeg.av_free(buffer);
    return ffmpeg_allocated(reader->io, err);
}

static bool read_header(packet_reader *reader, vit22_error *err)
{
    static const char *const demuxers[] = {[CONTAINER_MP4] = "mov",
                                           [CONTAINER_MATROSKA] = "matroska",
                                           [CONTAINER_AVI] = "avi",
                                           [CONTAINER_GIF] = "gif",
                                           [CONTAINER_TS] = "mpegts"};
    const char *name = demuxers[reader->file->container];
    const AVInputFormat *demuxer = ffmpeg.av_find_input_format(name);
    if (!demuxer)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "this FFmpeg was built without its %s demuxer", name);
    reader->format = ffmpeg.avformat_alloc_context();
    if (!ffmpeg_allocated(reader->format, err))
        return false;
    reader->format->pb = reader->io;
    reader->format->flags |= AVFMT_FLAG_CUSTOM_IO;
    reader->format->io_open = refuse_to_open;
    reader->format->format_whitelist = ffmpeg.av_strdup(name);
    if (!ffmpeg_allocated(reader->format->format_whitelist, err))
        return false;
    const ffmpeg_log *log = ffmpeg_listen();
    int code = ffmpeg.avformat_open_input(&reader->format, "", demuxer, NULL);
    if (log->wanted_another_file)
        return FAIL(err, VIT22_ERROR_DAMAGED, "it refers to media in another file; only the named file is opened");
    return check(reader, code, "its header cannot be read", err);
}

static bool is_default(const AVStream *stream)
{
    return stream->disposition & AV_DISPOSITION_DEFAULT;
}

/* The first video track, or the first that is marked as the default. Cover art is not one. */
static bool choose_stream(packet_reader *reader, vit22_error *err)
{
    bool has_sound = false;
    for (unsigned i = 0; i < reader->format->nb_streams; i++) {
        AVStream *stream = reader->format->streams[i];
        stream->discard = AVDISCARD_ALL;
        has_sound |= stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
            (!reader->stream || is_default(stream) > is_default(reader->stream)))
            reader->stream = stream;
    }
    if (!reader->stream)
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected a video, found %s",
                    has_sound ? "only sound" : "no video track");
    reader->stream->discard = AVDISCARD_DEFAULT;
    const AVCodecParameters *codec = reader->stream->codecpar;
    return !codec->width || !codec->height || image_check_size(codec->width, codec->height, VIT22_ERROR_DAMAGED, err);
}

/* Matroska rounds times to the millisecond, which would move a sample that falls just as a frame starts. So there the
 * ticks are made finer, until the stated frame rate has a whole `period`. */
static bool choose_ticks(packet_reader *reader, vit22_error *err)
{
    AVRational unit = reader->stream->time_base, rate = reader->stream->avg_frame_rate;
    if (unit.num <= 0 || unit.den <= 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "its video track has no time base");
    reader->scale = 1;
    if (reader->file->container == CONTAINER_MATROSKA && unit.num == 1 && rate.num > 0 && rate.num <= LARGEST_SCALE &&
        (int64_t)rate.den * unit.den > 4 * rate.num) {
        reader->scale = rate.num;
        reader->period = (int64_t)rate.den * unit.den;
    }
    reader->ticks_per_s = (double)reader->scale * unit.den / unit.num;
    return true;
}

bool packets_open(packet_reader *reader, const video_file *file, vit22_error *err)
{
    *reader = (packet_reader){file, .packet = ffmpeg.av_packet_alloc(), .origin = NO_TIME, .last_clock = NO_TIME,
                              .latest = NO_TIME};
    return ffmpeg_allocated(reader->packet, err) && open_io(reader, err) && read_header(reader, err) &&
           choose_stream(reader, err) && choose_ticks(reader, err);
}

void packets_close(packet_reader *reader)
{
    ffmpeg.av_packet_free(&reader->packet);
    ffmpeg.avformat_close_input(&reader->format);
    if (reader->io)
        ffmpeg.av_free(reader->io->buffer);
    ffmpeg.avio_context_free(&reader->io);
}

/* ---- Times ---- */

static int64_t to_ticks(const packet_reader *reader, int64_t stamp)
{
    int64_t ticks = stamp * reader->scale;
    if (!reader->period)
        return ticks;
    int64_t nearest = (ticks + reader->period / 2) / reader->period * reader->period;
    return llabs(nearest - ticks) < reader->scale ? nearest : ticks;
}

/* The frames' grid starts at the first packet. */
static int64_t stamp_to_time(packet_reader *reader, int64_t stamp)
{
    if (reader->origin == NO_TIME)
        reader->origin = stamp;
    return reader->origin * reader->scale + to_ticks(reader, stamp - reader->origin) + reader->shift;
}

/* A transport stream's clock starts again wherever two were joined. The frames follow on regardless. */
static int64_t bridge_breaks(packet_reader *reader, int64_t time, int64_t clock)
{
    int64_t step = reader->last_clock == NO_TIME ? 0 : clock - reader->last_clock;
    bool is_leap = (double)step > LONGEST_GAP_S * reader->ticks_per_s && step / 2 > reader->last_step;
    if (step < 0 || (is_leap && reader->last_step > 0))
        reader->shift = reader->latest + reader->last_step - time;
    else if (step > 0)
        reader->last_step = step;
    reader->last_clock = clock;
    reader->latest = size_max(reader->latest, time + reader->shift);
    return time + reader->shift;
}

static bool is_possible(const packet_reader *reader, int64_t stamp)
{
    return stamp == AV_NOPTS_VALUE || llabs(stamp) < LARGEST_STAMP / reader->scale;
}

static bool set_time(packet_reader *reader, vit22_error *err)
{
    const AVPacket *packet = reader->packet;
    video_container container = reader->file->container;
    if (!is_possible(reader, packet->pts) || !is_possible(reader, packet->dts) ||
        !is_possible(reader, packet->duration) || llabs(reader->time) > LARGEST_STAMP)
        return FAIL(err, VIT22_ERROR_DAMAGED, "a frame has an impossible timestamp");
    /* AVI holds only the order of its frames: any other time is FFmpeg's guess. */
    reader->time_is_stated = packet->pts != AV_NOPTS_VALUE && container != CONTAINER_AVI;
    int64_t stamp = reader->time_is_stated ? packet->pts : packet->dts;
    if (stamp == AV_NOPTS_VALUE)
        reader->time += size_max(reader->duration, 1);
    else if (container == CONTAINER_TS && packet->dts != AV_NOPTS_VALUE)
        reader->time = bridge_breaks(reader, stamp, packet->dts);
    else
        reader->time = stamp_to_time(reader, stamp);
    reader->duration = to_ticks(reader, size_max(packet->duration, 0));
    return true;
}

/* ---- Reading ---- */

static bool read_any_packet(packet_reader *reader, vit22_error *err)
{
    ffmpeg.av_packet_unref(reader->packet);
    const ffmpeg_log *log = ffmpeg_listen();
    int code = ffmpeg.av_read_frame(reader->format, reader->packet);
    reader->ended = code == AVERROR_EOF;
    if (reader->ended)
        code = 0;
    /* Matroska's demuxer steps over damage, and over the frames in it. */
    if (reader->file->container == CONTAINER_MATROSKA && log->demuxer_complained)
        code = AVERROR_INVALIDDATA;
    return check(reader, code, "its frames cannot all be read", err);
}

bool packets_next(packet_reader *reader, vit22_error *err)
{
    const AVPacket *packet = reader->packet;
    do {
        if (!read_any_packet(reader, err))
            return false;
        if (reader->ended)
            return true;
    } while (packet->stream_index != reader->stream->index || packet->size == 0);
    /* In a transport stream the flag also marks a harmless join. */
    if (packet->flags & AV_PKT_FLAG_CORRUPT && reader->file->container != CONTAINER_TS)
        return FAIL(err, VIT22_ERROR_DAMAGED, "cut off: a frame runs past the end of the file");
    reader->is_key = packet->flags & AV_PKT_FLAG_KEY;
    reader->is_shown = !(packet->flags & AV_PKT_FLAG_DISCARD);
    if (packet->pos >= 0)
        reader->position = packet->pos;
    return set_time(reader, err);
}

bool packets_can_seek(const packet_reader *reader)
{
    return reader->file->container != CONTAINER_TS && reader->file->container != CONTAINER_GIF;
}

static int64_t to_stamp(const packet_reader *reader, int64_t time)
{
    return size_min(time, LARGEST_STAMP) / reader->scale;
}

int64_t packets_key_position(const packet_reader *reader, int64_t time)
{
    const AVIndexEntry *key =
        ffmpeg.avformat_index_get_entry_from_timestamp(reader->stream, to_stamp(reader, time), AVSEEK_FLAG_BACKWARD);
    return key ? key->pos : -1;
}

bool packets_seek(packet_reader *reader, int64_t time, vit22_error *err)
{
    ffmpeg_listen();
    int code =
        ffmpeg.av_seek_frame(reader->format, reader->stream->index, to_stamp(reader, time), AVSEEK_FLAG_BACKWARD);
    if (!check(reader, code, "its index cannot be used", err) || !packets_next(reader, err))
        return false;
    return (!reader->ended && reader->is_key && reader->time <= time) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "its index is wrong");
}
