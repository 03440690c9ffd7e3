#include "data/names.h"

#include <string.h>

#include <utf8proc.h>

#include "base/memory.h"
#include "base/path.h"

static char *from_latin1(const char *name, vit22_error *err)
{
    utf8proc_uint8_t *text = mem_alloc(strlen(name) + 1, 2, err);
    for (utf8proc_uint8_t *next = text; text && *name; name++)
        next += utf8proc_encode_char((uint8_t)*name, next);
    return (char *)text;
}

static char *transform(const char *name, utf8proc_option_t form, vit22_error *err)
{
    form |= UTF8PROC_NULLTERM | UTF8PROC_STABLE;
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)name;
    utf8proc_ssize_t count = utf8proc_decompose(bytes, 0, NULL, 0, form);
    if (count < 0)
        return from_latin1(name, err);
    utf8proc_int32_t *points = mem_alloc((size_t)count + 1, sizeof *points, err);
    if (!points)
        return NULL;
    utf8proc_decompose(bytes, 0, points, count, form);
    utf8proc_reencode(points, count, form); /* to UTF-8, in place */
    return (char *)points;
}

char *name_normalise(const char *name, vit22_error *err)
{
    return transform(name, UTF8PROC_COMPOSE, err);
}

char *name_decompose(const char *name, vit22_error *err)
{
    return transform(name, UTF8PROC_DECOMPOSE, err);
}

char *name_fold_case(const char *name, vit22_error *err)
{
    return transform(name, UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD, err);
}

int64_t name_find_sorted(const text_list *names, const char *name)
{
    size_t low = 0, high = names->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = text_compare_natural(name, names->items[middle]);
        if (order == 0)
            return (int64_t)middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return -1;
}

bool name_is_of_image(const char *path)
{
    static const char *const images[] = {"jpg",  "jpeg", "jpe",  "jfif", "png",  "webp", "gif", "tif",
                                         "tiff", "btf",  "tf8",  "bmp",  "dib",  "pbm",  "pgm", "ppm",
                                         "pnm",  "heic", "heif", "hif",  "avif", NULL};
    /* Listed so that they are skipped by name, not passed over in silence. */
    static const char *const undecodable[] = {"jxl", "jp2", "j2k", "jpx", NULL};
    return path_has_extension(path, images) || path_has_extension(path, undecodable);
}

bool name_is_of_video(const char *path)
{
    static const char *const videos[] = {"mp4", "m4v",  "mov", "3gp",  "mkv", "webm", "avi", "gif", "ts",
                                         "mts", "m2ts", "mpg", "mpeg", "flv", "wmv",  "ogv", NULL};
    return path_has_extension(path, videos);
}
