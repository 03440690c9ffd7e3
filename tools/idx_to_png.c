/* Writes the first image of each class of an IDX data set as FOLDER/class-N.png, for the demo to classify. */
#include <png.h>
#include <stdio.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/idx.h"

static bool write_image(const idx_file *images, int64_t index, const char *path, vit22_error *err)
{
    idx_shape shape = idx_shape_of(images);
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .height = (png_uint_32)shape.sizes[1],
                     .width = (png_uint_32)shape.sizes[2],
                     .format = PNG_FORMAT_GRAY};
    uint8_t *pixels = mem_alloc(1, (size_t)shape.item_bytes, err);
    bool ok = pixels && idx_read(images, index, 1, pixels, err);
    if (ok && !png_image_write_to_file(&png, path, 0, pixels, 0, NULL))
        ok = FAIL(err, VIT22_ERROR_IO, "cannot write %s: %s", path, png.message);
    mem_free(pixels);
    return ok;
}

static bool write_each_class(const idx_file *images, const idx_file *labels, const char *folder, vit22_error *err)
{
    if (idx_shape_of(images).rank != 3 || idx_shape_of(labels).rank != 1)
        return FAIL(err, VIT22_ERROR_USAGE, "expected a file of grey images, then one of labels");
    bool written[UINT8_MAX + 1] = {false};
    for (int64_t i = 0; i < idx_shape_of(labels).sizes[0]; i++) {
        uint8_t label;
        if (!idx_read(labels, i, 1, &label, err))
            return false;
        if (written[label])
            continue;
        char *path = text_format(err, "%s/class-%d.png", folder, label);
        written[label] = path && write_image(images, i, path, err);
        mem_free(path);
        if (!written[label])
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: idx_to_png IMAGES LABELS FOLDER\n", stderr);
        return 2;
    }
    vit22_error err;
    idx_file *images = idx_open(argv[1], machine_memory(), &err);
    idx_file *labels = images ? idx_open(argv[2], machine_memory(), &err) : NULL;
    bool ok = labels && write_each_class(images, labels, argv[3], &err);
    if (!ok)
        fprintf(stderr, "idx_to_png: %s\n", err.message);
    idx_close(labels);
    idx_close(images);
    return ok ? 0 : 1;
}
