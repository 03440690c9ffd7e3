/* Pairs of files named PREFIXimages-idx3-ubyte and PREFIXlabels-idx1-ubyte. The prefix's last word names the split. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/random.h"
#include "data/listing.h"
#include "data/source.h"

enum { LABEL_VALUES = 256, READ_BYTES = 1 << 20 };

/* In order of preference: a folder often holds a file beside the archive that it came from. */
static const char *const image_endings[] = {"images-idx3-ubyte", "images.idx3-ubyte", "images-idx3-ubyte.gz",
                                            "images.idx3-ubyte.gz", NULL};
static const char *const label_endings[] = {"labels-idx1-ubyte", "labels.idx1-ubyte", "labels-idx1-ubyte.gz",
                                            "labels.idx1-ubyte.gz", NULL};

/* ---- Finding the files ---- */

/* The length of what precedes one of the endings, or -1. */
static int prefix_length(const char *name, const char *const *endings)
{
    for (; *endings; endings++)
        if (text_ends_with(name, *endings))
            return (int)(strlen(name) - strlen(*endings));
    return -1;
}

/* "t10k-" and "emnist-digits-test-" are test splits. False if the prefix names none. */
static bool split_of_prefix(const char *prefix, split_kind *kind)
{
    size_t end = strlen(prefix);
    if (end > 0 && strchr("-_.", prefix[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !strchr("-_.", prefix[start - 1]))
        start--;
    char word[16];
    snprintf(word, sizeof word, "%.*s", (int)(end - start), prefix + start);
    return split_from_name(strcmp(word, "t10k") == 0 ? "test" : word, kind);
}

/* Notes the prefix of one of the folder's files under its split. */
static bool note_prefix(dataset *data, const char *name, char *prefixes[SPLIT_COUNT], vit22_error *err)
{
    int length = (int)size_max(prefix_length(name, image_endings), prefix_length(name, label_endings));
    if (length < 0 || listing_is_junk(name))
        return true;
    char *prefix = text_format(err, "%.*s", length, name);
    if (!prefix)
        return false;
    split_kind kind = SPLIT_TRAIN;
    data->unsplit = !split_of_prefix(prefix, &kind);
    if (!prefixes[kind]) {
        prefixes[kind] = prefix;
        return true;
    }
    bool ok = strcmp(prefix, prefixes[kind]) == 0 ||
              FAIL(err, VIT22_ERROR_DAMAGED, "%s: both %s* and %s* could be the %s split; keep one set in a folder",
                   data->path, prefixes[kind], prefix, split_name(kind));
    mem_free(prefix);
    return ok;
}

static const char *find_file(dataset *data, const char *prefix, const char *const *endings, vit22_error *err)
{
    for (const char *const *ending = endings; *ending; ending++) {
        char *name = text_format(err, "%s%s", prefix, *ending);
        char *path = name ? path_join(data->path, name, err) : NULL;
        bool settled = !path || path_is_file(path);
        const char *kept = path && settled ? source_keep_path(data, path, err) : NULL;
        mem_free(name);
        mem_free(path);
        if (settled)
            return kept;
    }
    error_set(err, VIT22_ERROR_DAMAGED, "%s: %s%s is missing", data->path, prefix, endings[0]);
    return NULL;
}

/* ---- Reading them ---- */

static idx_file *open_of_rank(const char *path, int rank, vit22_error *err)
{
    idx_file *file = idx_open(path, machine_memory() / 2, err);
    if (!file || idx_shape_of(file).rank == rank)
        return file;
    error_set(err, VIT22_ERROR_DAMAGED, "%s: expected %s, found %d", path,
              rank == 1 ? "labels in 1 dimension" : "images in 3 dimensions", idx_shape_of(file).rank);
    idx_close(file);
    return NULL;
}

static bool take_image_size(dataset *data, idx_shape shape, const char *path, vit22_error *err)
{
    int64_t height = shape.sizes[1], width = shape.sizes[2];
    if (shape.sizes[0] == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: it holds no images", path);
    if (data->channels && (width != data->width || height != data->height))
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s: expected images of %" PRId64 " x %" PRId64 " as in the other split, found %" PRId64
                    " x %" PRId64,
                    path, data->width, data->height, width, height);
    data->width = width;
    data->height = height;
    data->channels = 1;
    return image_check_size(width, height, VIT22_ERROR_DAMAGED, err) || FAIL_WITHIN(err, "%s", path);
}

/* Makes the samples in one pass over both files, a piece at a time. Labels are left as they are stored. */
static bool read_samples(const idx_file *images, const idx_file *labels, const char *path, data_split *split,
                         vit22_error *err)
{
    int64_t count = idx_shape_of(images).sizes[0], area = idx_shape_of(images).item_bytes;
    int64_t piece = size_min(count, ceil_div(READ_BYTES, area));
    uint8_t *pixels = mem_alloc((size_t)piece, (size_t)area + 1, err);
    split->samples = mem_alloc((size_t)count, sizeof *split->samples, err);
    bool ok = pixels && split->samples;
    while (ok && split->count < count) {
        int64_t first = split->count, n = size_min(piece, count - first);
        uint8_t *values = pixels + piece * area;
        ok = idx_read(images, first, n, pixels, err) && idx_read(labels, first, n, values, err);
        for (int64_t i = 0; ok && i < n; i++)
            split->samples[split->count++] =
                (data_sample){path, images, first + i, values[i], hash_bytes(0, pixels + i * area, (size_t)area)};
    }
    mem_free(pixels);
    return ok;
}

static bool read_split(dataset *data, split_kind kind, const char *prefix, vit22_error *err)
{
    const char *image_path = find_file(data, prefix, image_endings, err);
    const char *label_path = image_path ? find_file(data, prefix, label_endings, err) : NULL;
    if (!label_path)
        return false;
    idx_file *images = data->store->images[kind] = open_of_rank(image_path, 3, err);
    if (!images || !take_image_size(data, idx_shape_of(images), image_path, err))
        return false;
    idx_file *labels = open_of_rank(label_path, 1, err);
    if (!labels)
        return false;
    int64_t wanted = idx_shape_of(images).sizes[0], found = idx_shape_of(labels).sizes[0];
    bool ok = found == wanted ? read_samples(images, labels, image_path, &data->splits[kind], err)
                              : FAIL(err, VIT22_ERROR_DAMAGED,
                                     "%s: expected %" PRId64 " labels, one for each image, found %" PRId64, label_path,
                                     wanted, found);
    idx_close(labels);
    return ok;
}

/* Each value that occurs is a class, named by its digits. */
static bool number_classes(dataset *data, vit22_error *err)
{
    bool occurs[LABEL_VALUES] = {0};
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        for (int64_t i = 0; i < data->splits[kind].count; i++)
            occurs[data->splits[kind].samples[i].label] = true;
    int64_t label_of[LABEL_VALUES];
    for (int value = 0; value < LABEL_VALUES; value++) {
        char name[16];
        snprintf(name, sizeof name, "%d", value);
        label_of[value] = (int64_t)data->classes.count;
        if (occurs[value] && !text_list_add(&data->classes, name, err))
            return false;
    }
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        for (int64_t i = 0; i < data->splits[kind].count; i++)
            data->splits[kind].samples[i].label = label_of[data->splits[kind].samples[i].label];
    return true;
}

bool source_read_idx(dataset *data, vit22_error *err)
{
    text_list names = {0};
    char *prefixes[SPLIT_COUNT] = {0};
    bool ok = folder_list(data->path, &names, err);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = note_prefix(data, names.items[i], prefixes, err);
    data->unsplit = data->unsplit && !prefixes[SPLIT_VALIDATION] && !prefixes[SPLIT_TEST];
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
        ok = ok && (!prefixes[kind] || read_split(data, kind, prefixes[kind], err));
        mem_free(prefixes[kind]);
    }
    text_list_free(&names);
    return ok && number_classes(data, err);
}
