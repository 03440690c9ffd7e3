#include "media/decode.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "media/codec.h"

typedef bool (*decoder)(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err);

typedef struct {
    const char *name;
    const char *signature; /* '?' stands for any byte, and '0' for a zero byte */
    decoder decode, skim;  /* the second is optional: a cheaper one that fails on the same files */
} image_format;

static const image_format formats[] = {
    {"JPEG", "\xFF\xD8\xFF", decode_jpeg, skim_jpeg},
    {"PNG", "\x89PNG\r\n\x1A\n", decode_png},
    {"WebP", "RIFF????WEBP", decode_webp},
    {"GIF", "GIF8?a", decode_gif},
    {"TIFF", "II*0", decode_tiff},
    {"TIFF", "MM0*", decode_tiff},
    {"TIFF", "II+0\b000", decode_tiff},
    {"TIFF", "MM0+0\b00", decode_tiff},
    {"BMP", "BM?????????????000", decode_bmp},
    {"AVIF", "????ftypavi", decode_avif},
    {"AVIF", "????ftypmif1????avif", decode_avif},
    {"AVIF", "????ftypmif1????????avif", decode_avif},
    {"HEIC", "????ftyphei", decode_heic},
    {"HEIC", "????ftypmif1", decode_heic},
};

static const image_format pnm = {"PNM", .decode = decode_pnm};

static bool has_signature(const uint8_t *bytes, size_t size, const char *signature)
{
    if (size < strlen(signature))
        return false;
    for (size_t i = 0; signature[i]; i++)
        if (signature[i] != '?' && bytes[i] != (signature[i] == '0' ? 0 : (uint8_t)signature[i]))
            return false;
    return true;
}

static const image_format *find_format(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_signature(bytes, size, formats[i].signature))
            return &formats[i];
    return starts_as_pnm(bytes, size) ? &pnm : NULL;
}

const char *decode_format_name(const uint8_t *bytes, size_t size)
{
    const image_format *format = find_format(bytes, size);
    return format ? format->name : NULL;
}

/* What failed downloads and clones leave in an image's place, and formats that are not read. */
static const char *describe_stranger(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return "an empty file";
    if (has_signature(bytes, size, "version https://git-lfs"))
        return "a Git LFS pointer; run git lfs pull";
    if (has_signature(bytes, size, "\xFF\n") || has_signature(bytes, size, "000\fJXL "))
        return "JPEG XL; convert it";
    if (has_signature(bytes, size, "\xFFO\xFFQ") || has_signature(bytes, size, "000\fjP  "))
        return "JPEG 2000; convert it";
    size_t start = has_signature(bytes, size, "\xEF\xBB\xBF") ? 3 : 0;
    while (start < size && bytes[start] <= ' ')
        start++;
    return start < size && bytes[start] == '<' ? "a web page or other markup" : "something else";
}

static const image_format *readable_format(const uint8_t *bytes, size_t size, vit22_error *err)
{
    const image_format *format = find_format(bytes, size);
    if (!format)
        error_set(err, VIT22_ERROR_DAMAGED,
                  "expected a JPEG, PNG, WebP, TIFF, BMP, GIF, PNM, HEIC or AVIF image, found %s",
                  describe_stranger(bytes, size));
    return format;
}

bool decode_bytes(const uint8_t *bytes, size_t size, image *img, vit22_error *err)
{
    const image_format *format = readable_format(bytes, size, err);
    int orientation = 1;
    return format && format->decode(bytes, size, img, &orientation, err) && image_orient(img, orientation, err);
}

bool decode_check(const uint8_t *bytes, size_t size, vit22_error *err)
{
    const image_format *format = readable_format(bytes, size, err);
    image unused = {0};
    int orientation;
    bool ok = format && (format->skim ? format->skim : format->decode)(bytes, size, &unused, &orientation, err);
    image_free(&unused);
    return ok;
}

bool decode_file(const char *path, image *img, vit22_error *err)
{
    file_content content;
    if (!file_read(path, IMAGE_MAX_FILE_BYTES, &content, err))
        return false;
    bool ok = decode_bytes(content.bytes, content.size, img, err);
    mem_free(content.bytes);
    return ok || FAIL_WITHIN(err, "%s", path);
}
