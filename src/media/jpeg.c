#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "media/codec.h"

/* Each scan of a progressive file is a pass over the whole image. Real ones have about ten. */
enum { MAX_SCANS = 100 };

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    unsigned shrink; /* divides the width and the height */
    vit22_error *err;
} jpeg_reader;

static _Noreturn void on_error(j_common_ptr common)
{
    jpeg_reader *reader = common->client_data;
    int code = common->err->msg_code;
    char cause[JMSG_LENGTH_MAX];
    common->err->format_message(common, cause);
    if (code == JWRN_JPEG_EOF)
        error_set(reader->err, VIT22_ERROR_DAMAGED, "the JPEG is cut off");
    else if (code == JERR_OUT_OF_MEMORY)
        error_set(reader->err, VIT22_ERROR_MEMORY, "out of memory for decoding a JPEG");
    else if (code == JERR_SOF_UNSUPPORTED || (code == JERR_BAD_PRECISION && reader->jpeg.data_precision == 12))
        error_set(reader->err, VIT22_ERROR_UNSUPPORTED, "this kind of JPEG cannot be read: %s", cause);
    else
        error_set(reader->err, VIT22_ERROR_DAMAGED, "the JPEG is damaged: %s", cause);
    longjmp(reader->escape, 1);
}

/* After these warnings libjpeg would carry on with made-up pixels. The others are harmless. */
static void on_message(j_common_ptr common, int level)
{
    int code = common->err->msg_code;
    if (level < 0 &&
        (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        on_error(common);
}

static void on_progress(j_common_ptr common)
{
    jpeg_reader *reader = common->client_data;
    if (reader->jpeg.input_scan_number > MAX_SCANS) {
        error_set(reader->err, VIT22_ERROR_DAMAGED, "the JPEG is past the limit of %d scans", MAX_SCANS);
        longjmp(reader->escape, 1);
    }
}

static bool read_orientation(const struct jpeg_decompress_struct *jpeg, int *orientation, vit22_error *err)
{
    const size_t header = sizeof EXIF_HEADER;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > header && memcmp(marker->data, EXIF_HEADER, header) == 0)
            return exif_read_orientation(marker->data, marker->data_length, orientation, err);
    return true;
}

static bool read_image(jpeg_reader *reader, const uint8_t *bytes, size_t size, image *img, int *orientation)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    if (setjmp(reader->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, bytes, size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return FAIL(reader->err, VIT22_ERROR_DAMAGED, "the JPEG has %d components", jpeg->num_components);
    jpeg->scale_denom = reader->shrink;
    jpeg_calc_output_dimensions(jpeg);
    if (!image_check_size(jpeg->image_width, jpeg->image_height, VIT22_ERROR_DAMAGED, reader->err) ||
        !image_shape(img, jpeg->output_width, jpeg->output_height, jpeg->num_components, reader->err) ||
        !read_orientation(jpeg, orientation, reader->err))
        return false;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = image_at(img, 0, jpeg->output_scanline);
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
    return true;
}

static bool decode_shrunk(const uint8_t *bytes, size_t size, unsigned shrink, image *img, int *orientation,
                          vit22_error *err)
{
    jpeg_reader reader = {.progress.progress_monitor = on_progress, .shrink = shrink, .err = err};
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.jpeg.client_data = &reader;
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    bool ok = read_image(&reader, bytes, size, img, orientation);
    jpeg_destroy_decompress(&reader.jpeg);
    if (ok && img->channels == 4)
        image_remove_black(img); /* inks are stored inverted, as Adobe's programs write them and as Pillow assumes */
    return ok;
}

bool decode_jpeg(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    return decode_shrunk(bytes, size, 1, img, orientation, err);
}

bool skim_jpeg(const uint8_t *bytes, size_t size, image *img, int *orientation, vit22_error *err)
{
    return decode_shrunk(bytes, size, DCTSIZE, img, orientation, err);
}
