#include "media/video_checks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

sampling seen;
image last_picture;

/* The top two quarters are each a grey for one hexadecimal digit. */
static void draw_numbered(image *frame, int number, bool noisy)
{
    random_stream noise = random_start(0, RANDOM_SYNTHETIC, (uint64_t)number, 0);
    for (int64_t y = 0; y < frame->height; y++)
        for (int64_t x = 0; x < frame->width; x++) {
            int digit = x < frame->width / 2 ? number / 16 : number % 16;
            int64_t drifting = (x + 2 * number) * (y + 3) % 199 + (noisy ? random_below(&noise, 48) : 0);
            *image_at(frame, x, y) = (uint8_t)(y < frame->height / 2 ? 16 * digit + 8 : drifting);
        }
}

static int number_of(const image *picture)
{
    int64_t x = picture->width / 4, y = picture->height / 4;
    return image_at(picture, x, y)[1] / 16 * 16 + image_at(picture, 3 * x, y)[1] / 16;
}

const char *numbered_clip(const char *name, int count, int side, bool noisy, int frames_per_s, const char *options)
{
    image frames[256] = {0};
    assert_in_range(count, 1, COUNT_OF(frames));
    for (int i = 0; i < count; i++) {
        assert_ok(image_shape(&frames[i], side, side, 1, &err));
        draw_numbered(&frames[i], i, noisy);
    }
    const char *path = scratch_path("%s", name);
    if (options)
        write_clip_with(path, frames, count, frames_per_s, options);
    else
        write_clip(path, frames, count, frames_per_s);
    for (int i = 0; i < count; i++)
        image_free(&frames[i]);
    return path;
}

/* It may not fail the test itself, since a decoding thread may be running. */
static bool record(void *context, const video_frame *frame, vit22_error *error)
{
    const image *picture = frame->picture;
    bool follows = frame->first == seen.count && frame->count > 0 && frame->first + frame->count <= MOST_SAMPLES &&
                   (seen.count == 0 ? frame->seconds >= 0 : frame->seconds > seen.samples[seen.count - 1].seconds);
    if (!follows || picture->channels != 3) {
        *(bool *)context = false;
        return FAIL(error, VIT22_ERROR_CANCELLED, "a bad visit");
    }
    seen.visits++;
    uint64_t hash = hash_bytes(0, picture->pixels, (size_t)image_bytes(picture));
    for (; seen.count < frame->first + frame->count; seen.count++) {
        seen.samples[seen.count].number = number_of(picture);
        seen.samples[seen.count].seconds = frame->seconds;
        seen.samples[seen.count].width = picture->width;
        seen.samples[seen.count].height = picture->height;
        seen.samples[seen.count].hash = hash;
    }
    return image_convert(picture, 3, &last_picture, error);
}

bool sample_clip(const char *path, int64_t samples, int threads)
{
    memset(&seen, 0, sizeof seen);
    bool visits_are_in_order = true;
    bool ok = video_sample(path, (video_request){samples, threads, record, &visits_are_in_order}, &err);
    assert_true(visits_are_in_order);
    if (ok)
        assert_int_equal(seen.count, samples);
    else
        assert_int_equal(count_matches(err.message, path), 1);
    return ok;
}

void assert_evenly_sampled(const char *path, int samples, int first, int frames, int frames_per_s)
{
    for (int threads = 1; threads <= 2; threads++) {
        assert_ok(sample_clip(path, samples, threads));
        for (int i = 0; i < samples; i++) {
            int wanted = (2 * i + 1) * frames / (2 * samples);
            if (seen.samples[i].number != first + wanted)
                fail_here(__FILE__, __LINE__, "%s: sample %d of %d on %d threads is frame %d, not %d", path, i, samples,
                          threads, seen.samples[i].number, first + wanted);
            assert_near(seen.samples[i].seconds, (double)wanted / frames_per_s, 1e-6);
        }
    }
}

int worst_difference(const image *a, const image *b)
{
    assert_int_equal(a->width, b->width);
    assert_int_equal(a->height, b->height);
    int64_t worst = 0;
    for (int64_t i = 0; i < image_bytes(a); i++)
        worst = size_max(worst, abs(a->pixels[i] - b->pixels[i]));
    return (int)worst;
}

uint8_t *find_tag(const void *bytes, size_t size, const char *tag)
{
    uint8_t *found = memmem(bytes, size, tag, strlen(tag));
    if (!found)
        fail_here(__FILE__, __LINE__, "there is no %s in the file", tag);
    return found;
}

void put_big_endian(uint8_t *at, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

uint32_t get_big_endian(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}
