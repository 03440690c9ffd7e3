#include "media/encode.h"

#include <png.h>

#include "base/memory.h"

/* With a valid image, all that can go wrong is an allocation. Without these two, libpng prints. */
static void on_error(png_structp png, png_const_charp cause)
{
    (void)cause;
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static png_voidp allocate(png_structp png, png_alloc_size_t size)
{
    return mem_alloc(size, 1, png_get_mem_ptr(png));
}

static void release(png_structp png, png_voidp block)
{
    (void)png;
    mem_free(block);
}

static void write_bytes(png_structp png, png_bytep bytes, size_t size)
{
    buffer_append(png_get_io_ptr(png), (const char *)bytes, size);
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static void write_rows(png_structp png, const image *img)
{
    for (int64_t y = 0; y < img->height; y++)
        png_write_row(png, image_at(img, 0, y));
}

static bool write_image(png_structp png, png_infop info, const image *img, text_buffer *bytes)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_write_fn(png, bytes, write_bytes, flush_nothing);
    png_set_IHDR(png, info, (png_uint_32)img->width, (png_uint_32)img->height, 8,
                 img->channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    write_rows(png, img);
    png_write_end(png, info);
    return true;
}

bool encode_png(const image *img, text_buffer *bytes, vit22_error *err)
{
    png_structp png =
        png_create_write_struct_2(PNG_LIBPNG_VER_STRING, NULL, on_error, ignore_warning, err, allocate, release);
    png_infop info = png_create_info_struct(png);
    bool ok = info && write_image(png, info, img, bytes);
    png_destroy_write_struct(&png, &info);
    return ok ? buffer_check(bytes, err) : FAIL(err, VIT22_ERROR_MEMORY, "out of memory for writing a PNG");
}
