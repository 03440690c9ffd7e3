#include "inputs.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "format/safetensors_header.h"

vit22_options *options_of(const char *settings)
{
    char name[64], value[1024];
    vit22_options *o;
    assert_ok(!vit22_options_new(&o, &err) && !vit22_options_set(o, "threads", "1", &err) &&
              !vit22_options_set(o, "max-memory", "10M", &err));
    for (int used = 0; sscanf(settings, " %63[^=]=%1023s%n", name, value, &used) == 2; settings += used)
        assert_ok(!vit22_options_set(o, name, value, &err));
    return o;
}

static bool look_at_picture(const vit22_model *model, vit22_predictor *predictor)
{
    static const uint8_t bytes[] = {0, 50, 100, 150, 200, 255};
    vit22_pixels picture = {sizeof picture, bytes, 3, 2, .layout = VIT22_LAYOUT_GREY};
    float features[64];
    vit22_guess best;
    if (vit22_model_class_count(model) == 0)
        return !vit22_embed_clip(predictor, &picture, 1, features, COUNT_OF(features), &err);
    if (vit22_predict_clip(predictor, &picture, 1, &best, 1, &err))
        return false;
    assert_true(best.probability > 0 && best.probability <= 1 && best.label);
    return true;
}

bool use_model(const char *path)
{
    static vit22_options *for_images, *for_clips;
    if (!for_images) {
        for_images = options_of("batch=1 frames=1");
        for_clips = options_of("batch=1");
    }
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    bool ok = !vit22_model_open_with(path, for_clips, NULL, &model, &err) &&
              !vit22_predictor_new(model, vit22_model_frames(model) ? for_clips : for_images, &predictor, &err) &&
              look_at_picture(model, predictor);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    return ok;
}

void seed_metadata(const char *path, const char *key)
{
    safetensors_reader *reader = safetensors_open(path, &err);
    assert_ok(reader && safetensors_metadata(reader, key));
    seed_text(safetensors_metadata(reader, key));
    safetensors_close(reader);
}

/* The header's length is yet to be filled in. */
static void write_header(text_buffer *file, const char *header, size_t length, const char *key, const char *value)
{
    json_t *root = json_parse(header, length, &err);
    assert_ok(root && json_put(json_object_get(root, METADATA_KEY), key, json_of_text(value), &err));
    buffer_format(file, "%*s", HEADER_START, "");
    json_write(file, root, JSON_ONE_LINE);
    json_decref(root);
}

void copy_with_metadata(const char *from, const char *key, fuzz_input input, const char *to)
{
    file_content original;
    text_buffer copy = {0};
    uint64_t length;
    assert_ok(file_read(from, INT64_MAX, &original, &err));
    const char *header = (const char *)original.bytes + HEADER_START;
    memcpy(&length, original.bytes, sizeof length);
    write_header(&copy, header, length, key, input.text);
    uint64_t new_length = copy.length - HEADER_START;
    buffer_append(&copy, header + length, original.size - HEADER_START - length);
    assert_ok(buffer_check(&copy, &err));
    memcpy(copy.text, &new_length, sizeof new_length);
    if (text_starts_with(header, CHECKSUM_PREFIX)) {
        char digits[CHECKSUM_DIGITS + 1];
        uLong crc = crc32_z(0, (const Bytef *)copy.text + CHECKED_START, copy.length - CHECKED_START);
        snprintf(digits, sizeof digits, "%08x", (unsigned)crc);
        memcpy(copy.text + CHECKSUM_START, digits, CHECKSUM_DIGITS);
    }
    write_file(to, copy.text, copy.length);
    buffer_free(&copy);
    mem_free(original.bytes);
}
