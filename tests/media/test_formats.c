/* What must hold in every format. */
#include <pthread.h>
#include <string.h>

#include "media/image_files.h"

enum { WIDTH = 40, HEIGHT = 30 };

TEST(every_format_is_decoded_by_content_under_any_name)
{
    image picture = slopes(WIDTH, HEIGHT, 3), named = {0};
    for (const image_kind *kind = NULL; (kind = next_kind(kind));) {
        image_file file = kind->write(&picture);
        assert_string_equal(decode_format_name(file.bytes, IMAGE_SIGNATURE_BYTES), kind->format);
        assert_shows(file, picture, kind->tolerance);
        assert_ok(decode_check(file.bytes, file.size, &err));
        write_file(scratch_path("misnamed.JPG"), file.bytes, file.size);
        assert_ok(decode_file(scratch_path("misnamed.JPG"), &named, &err));
        assert_shows(file, named, 0);
    }
    image_free(&named);
}

TEST(a_dot_and_a_long_strip_are_decoded)
{
    image dot = slopes(1, 1, 3);
    for (const image_kind *kind = NULL; (kind = next_kind(kind));) {
        image strip = slopes(10000, strcmp(kind->format, "HEIC") == 0 ? 64 : 20, 3); /* x265 writes none thinner */
        assert_shows(kind->write(&dot), dot, kind->tolerance);
        assert_shows(kind->write(&strip), strip, kind->tolerance);
    }
}

/* Bands of 16 rows: clear, 20% opaque if `partly`, and opaque. `hidden` lies under the clear one. */
static image banded(uint8_t hidden, bool partly)
{
    image picture = slopes(16, 48, 4);
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < picture.width; x++) {
            uint8_t grey = y < 16 ? hidden : 100, alpha = y < 16 ? 0 : y < 32 && partly ? 51 : 255;
            memcpy(image_at(&picture, x, y), (uint8_t[]){grey, grey, grey, alpha}, 4);
        }
    return picture;
}

TEST(transparency_is_blended_on_white_whatever_lies_under_it)
{
    for (const image_kind *kind = NULL; (kind = next_kind(kind));)
        for (int hidden = 0; kind->has_alpha && hidden <= 200; hidden += 200) {
            bool partly = strcmp(kind->format, "GIF") != 0;
            image picture = banded((uint8_t)hidden, partly), want = slopes(16, 48, 3);
            for (int y = 0; y < want.height; y++)
                memset(image_at(&want, 0, y), y < 16 ? 255 : y < 32 && partly ? 224 : 100, (size_t)want.width * 3);
            assert_shows(kind->write(&picture), want, kind->tolerance ? 3 : 0);
        }
}

enum { MOST_KINDS = 16, THREADS = 4 };

typedef struct {
    const image_file *files; /* until one with no bytes */
    image pictures[MOST_KINDS];
    bool ok;
} reading;

static void *read_all(void *context)
{
    reading *r = context;
    vit22_error own;
    for (int i = 0; r->ok && r->files[i].bytes; i++)
        r->ok = decode_bytes(r->files[i].bytes, r->files[i].size, &r->pictures[i], &own);
    return NULL;
}

/* It comes first, so that the threads also race to load the libraries. */
TEST(threads_decode_the_same_pictures_at_once)
{
    image picture = slopes(WIDTH, HEIGHT, 3);
    image_file files[MOST_KINDS] = {0};
    int count = 0;
    for (const image_kind *kind = NULL; (kind = next_kind(kind));)
        files[count++] = kind->write(&picture);
    reading readings[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) {
        readings[t] = (reading){files, .ok = true};
        assert_int_equal(pthread_create(&threads[t], NULL, read_all, &readings[t]), 0);
    }
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    for (int t = 0; t < THREADS; t++) {
        assert_true(readings[t].ok);
        for (int i = 0; i < count; i++) {
            assert_shows(files[i], readings[t].pictures[i], 0);
            image_free(&readings[t].pictures[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_decode_the_same_pictures_at_once),
        cmocka_unit_test(every_format_is_decoded_by_content_under_any_name),
        cmocka_unit_test(a_dot_and_a_long_strip_are_decoded),
        cmocka_unit_test(transparency_is_blended_on_white_whatever_lies_under_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
