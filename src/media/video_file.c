/* The container is told from the file's first bytes here, and FFmpeg is never left to guess. So no demuxer that opens
 * other files can be reached. */
#include "media/video_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "media/decode.h"
#include "media/video.h"

enum { TS_PACKET = 188, TS_STAMP = 4, TS_SYNC = 0x47, TS_PACKETS_CHECKED = 5, START_BYTES = 1024 };

typedef enum { KIND_UNKNOWN, KIND_VIDEO, KIND_OTHER_VIDEO, KIND_STILL, KIND_SOUND, KIND_PLAYLIST } file_kind;

typedef struct {
    const char *signature; /* '?' stands for any byte */
    file_kind kind;
    const char *name;
    video_container container;
} content;

static const content contents[] = {
    {"????ftypM4A", KIND_SOUND},
    {"????ftypcrx", KIND_STILL, "Canon raw"},
    {"????ftyp", KIND_VIDEO, .container = CONTAINER_MP4},
    {"\x1A\x45\xDF\xA3", KIND_VIDEO, .container = CONTAINER_MATROSKA},
    {"RIFF????AVI", KIND_VIDEO, .container = CONTAINER_AVI},
    {"GIF8?a", KIND_VIDEO, .container = CONTAINER_GIF},
    {"FLV\x01", KIND_OTHER_VIDEO, "FLV"},
    {"\x30\x26\xB2\x75\x8E\x66", KIND_OTHER_VIDEO, "WMV"},
    {"OggS?????????????????????????theora", KIND_OTHER_VIDEO, "Ogg"},
    {"OggS", KIND_SOUND},
    {"RIFF????WAVE", KIND_SOUND},
    {"ID3", KIND_SOUND},
    {"fLaC", KIND_SOUND},
    {"#EXTM3U", KIND_PLAYLIST},
    {"\xEF\xBB\xBF#EXTM3U", KIND_PLAYLIST},
    {"ffconcat", KIND_PLAYLIST},
    {"[playlist]", KIND_PLAYLIST},
};

static bool starts_with(const uint8_t *bytes, size_t size, const char *signature)
{
    if (size < strlen(signature))
        return false;
    for (size_t i = 0; signature[i]; i++)
        if (signature[i] != '?' && bytes[i] != (uint8_t)signature[i])
            return false;
    return true;
}

/* QuickTime files may start with any box. Text may hold the same words, but not after a small length. */
static bool is_old_quicktime(const uint8_t *bytes, size_t size)
{
    return starts_with(bytes, size, "????mdat") ||
           (size > 0 && bytes[0] < '\t' &&
            (starts_with(bytes, size, "????moov") || starts_with(bytes, size, "????wide") ||
             starts_with(bytes, size, "????free") || starts_with(bytes, size, "????skip") ||
             starts_with(bytes, size, "????pnot")));
}

/* Camcorders put a stamp before each packet. */
static bool is_transport_stream(const uint8_t *bytes, size_t size, size_t stamp)
{
    size_t packets = 0;
    for (size_t at = stamp; at < size && packets < TS_PACKETS_CHECKED; at += TS_PACKET + stamp, packets++)
        if (bytes[at] != TS_SYNC)
            return false;
    return packets >= 3;
}

static content content_of(const uint8_t *bytes, size_t size)
{
    const char *still = decode_format_name(bytes, size);
    if (still && strcmp(still, "GIF") != 0)
        return (content){.kind = KIND_STILL, .name = still};
    for (size_t i = 0; i < COUNT_OF(contents); i++)
        if (starts_with(bytes, size, contents[i].signature))
            return contents[i];
    if (is_old_quicktime(bytes, size))
        return (content){.kind = KIND_VIDEO, .container = CONTAINER_MP4};
    if (is_transport_stream(bytes, size, 0) || is_transport_stream(bytes, size, TS_STAMP))
        return (content){.kind = KIND_VIDEO, .container = CONTAINER_TS};
    if (size >= 4 && memcmp(bytes, "\0\0\1\xBA", 4) == 0)
        return (content){.kind = KIND_OTHER_VIDEO, .name = "MPEG program stream"};
    if (starts_with(bytes, size, "version https://git-lfs"))
        return (content){.name = "a Git LFS pointer; run git lfs pull"};
    if (starts_with(bytes, size, "<"))
        return (content){.name = "a web page, a manifest or other markup"};
    return (content){.name = size ? "something else" : "an empty file"};
}

static bool read_content(const file_reader *reader, content *found, vit22_error *err)
{
    uint8_t start[START_BYTES];
    size_t size = (size_t)size_min(file_size(reader), sizeof start);
    if (!file_read_at(reader, 0, start, size, err))
        return false;
    *found = content_of(start, size);
    return true;
}

/* ".ts" is left to the content, since TypeScript has it too. */
static file_kind kind_by_name(const char *path)
{
    static const char *const videos[] = {"mp4", "m4v",  "mov", "3gp",  "mkv", "webm", "avi", "gif",
                                         "mts", "m2ts", "mpg", "mpeg", "flv", "wmv",  "ogv", NULL};
    static const char *const sounds[] = {"mp3", "m4a", "m4b", "aac",  "mka",  "weba",
                                         "wav", "wma", "ogg", "opus", "flac", NULL};
    static const char *const playlists[] = {"m3u", "m3u8", "ffconcat", "pls", "mpd", NULL};
    if (path_has_extension(path, videos))
        return KIND_VIDEO;
    if (path_has_extension(path, sounds))
        return KIND_SOUND;
    return path_has_extension(path, playlists) ? KIND_PLAYLIST : KIND_UNKNOWN;
}

static bool is_url(const char *path)
{
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    return scheme > 0 && text_starts_with(path + scheme, "://") && !path_is_file(path);
}

/* What is not a regular file is left unopened, and of an unknown kind. */
static bool kind_by_content(const char *path, bool gif_must_move, file_kind *kind, vit22_error *err)
{
    content found = {0};
    *kind = KIND_UNKNOWN;
    if (!path_is_file(path))
        return true;
    file_reader *reader = file_open(path, err);
    bool ok = reader && read_content(reader, &found, err), moves = true;
    if (ok && gif_must_move && found.container == CONTAINER_GIF)
        ok = video_gif_moves(reader, &moves, err);
    file_close(reader);
    *kind = moves ? found.kind : KIND_STILL;
    return ok;
}

bool video_claims(const char *path)
{
    vit22_error ignored; /* whoever reads the file will meet it again */
    file_kind kind;
    if (kind_by_content(path, true, &kind, &ignored) && kind != KIND_UNKNOWN)
        return kind != KIND_STILL;
    return is_url(path) || (kind_by_name(path) != KIND_UNKNOWN && !path_is_folder(path));
}

bool video_belongs_in_listing(const char *path, bool *belongs, vit22_error *err)
{
    file_kind named = kind_by_name(path), held;
    *belongs = false;
    if (named == KIND_SOUND || named == KIND_PLAYLIST)
        return true;
    /* A video that cannot be opened is listed, so that it is named when it is read. */
    if (!kind_by_content(path, false, &held, err) && (named != KIND_VIDEO || err->status == VIT22_ERROR_MEMORY))
        return false;
    *belongs = held == KIND_VIDEO || held == KIND_OTHER_VIDEO || (named == KIND_VIDEO && held != KIND_STILL);
    return true;
}

static bool check_content(const char *path, content found, vit22_error *err)
{
    file_kind kind = found.kind;
    if (kind == KIND_VIDEO)
        return true;
    if (kind == KIND_UNKNOWN)
        kind = kind_by_name(path);
    if (found.kind == KIND_OTHER_VIDEO)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s files are not read; convert it to MP4 or MKV", found.name);
    if (kind == KIND_PLAYLIST)
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected a video, found a playlist; only the named file is opened");
    if (kind == KIND_SOUND)
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected a video, found only sound");
    if (kind == KIND_STILL)
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected a video, found a still %s image", found.name);
    return FAIL(err, VIT22_ERROR_DAMAGED, "expected an MP4, MOV, MKV, WebM, AVI, MPEG-TS or GIF video, found %s",
                found.name);
}

bool video_file_open(const char *path, video_file *file, vit22_error *err)
{
    *file = (video_file){0};
    if (is_url(path))
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: expected a local file, found a URL; download it first", path);
    file->reader = file_open(path, err);
    if (!file->reader)
        return err->status == VIT22_ERROR_MEMORY && FAIL_WITHIN(err, "%s", path);
    content found;
    if (!read_content(file->reader, &found, err))
        return false;
    file->container = found.container;
    return (check_content(path, found, err) && video_check_whole(file, err)) || video_fail_within(path, err);
}
