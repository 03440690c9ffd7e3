#include <string.h>

#include <png.h>

#include "base/memory.h"
#include "media/codec.h"

typedef struct {
    const uint8_t *next;
    size_t left;
    bool out_of_memory; /* which must not pass for damage, or for a chunk that is not there */
    vit22_error *err;
} png_source;

static void on_error(png_structp png, png_const_charp cause)
{
    png_source *source = png_get_error_ptr(png);
    if (!source->out_of_memory)
        error_set(source->err, VIT22_ERROR_DAMAGED, "the PNG is damaged: %s", cause);
    png_longjmp(png, 1);
}

/* Without this, libpng prints. */
static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static png_voidp allocate(png_structp png, png_alloc_size_t size)
{
    png_source *source = png_get_mem_ptr(png);
    void *block = mem_alloc(size, 1, source->err);
    source->out_of_memory |= !block;
    return block;
}

static void release(png_structp png, png_voidp block)
{
    (void)png;
    mem_free(block);
}

static void read_bytes(png_structp png, png_bytep bytes, size_t size)
{
    png_source *source = png_get_io_ptr(png);
    if (size > source->left)
        png_error(png, "it is cut off");
    memcpy(bytes, source->next, size);
    source->next += size;
    source->left -= size;
}

/* Grey or RGB, and then alpha if the file has any transparency. */
static int expanded_channels(png_structp png, png_infop info)
{
    int type = png_get_color_type(png, info);
    bool alpha = (type & PNG_COLOR_MASK_ALPHA) || png_get_valid(png, info, PNG_INFO_tRNS);
    return (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + alpha;
}

static void read_rows(png_structp png, png_infop info, image *img)
{
    png_set_expand(png);
    png_set_scale_16(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != (size_t)(img->width * img->channels))
        png_error(png, "its transparency does not suit its colour type");
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < img->height; y++)
            png_read_row(png, image_at(img, 0, y), NULL);
}

static bool read_image(png_structp png, png_infop info, png_source *source, image *img)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, source, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* image_shape has the limits */
    /* Profiles and text can be large when unpacked, and are of no use here. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    if (!image_shape(img, png_get_image_width(png, info), png_get_image_height(png, info), expanded_channels(png, info),
                     source->err))
        return false;
    read_rows(png, info, img);
    png_read_end(png, info);
    return !source->out_of_memory;
}

bool decode_png(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    png_source source = {.next = bytes, .left = size, .err = err};
    png_structp png =
        png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &source, on_error, ignore_warning, &source, allocate, release);
    png_infop info = png_create_info_struct(png);
    bool ok = info ? read_image(png, info, &source, img) : FAIL(err, VIT22_ERROR_MEMORY, "out of memory for a PNG");
    png_bytep exif = NULL;
    png_uint_32 exif_size = 0;
    if (ok && png_get_eXIf_1(png, info, &exif_size, &exif))
        ok = exif_read_orientation(exif, exif_size, orientation, err);
    png_destroy_read_struct(&png, &info, NULL);
    if (ok && img->channels % 2 == 0)
        image_remove_alpha(img, false);
    return ok;
}
