/* Every command sees a picture that is stored on its side as its upright twin. */
#include <stdio.h>

#include "base/error.h"
#include "program.h"

enum { SIDE = 8, CLASSES = 3, IMAGES = 24, ON_ITS_SIDE = 6 };

/* As data/, where the commands then find either set under the same names. */
static void write_set(bool turned)
{
    const uint8_t exif[] = {'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, turned ? ON_ITS_SIDE : 1,
                            0,   0,   0, 0,  0, 0};
    for (int i = 0; i < IMAGES; i++) {
        uint8_t upright[SIDE * SIDE], stored[SIDE * SIDE];
        fixture_picture(upright, SIDE, 1, i % CLASSES, CLASSES, i);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                stored[turned ? (SIDE - 1 - x) * SIDE + y : y * SIDE + x] = upright[y * SIDE + x];
        fixture_png_styled(scratch_path("data/class%d/%d.png", i % CLASSES, i), stored,
                           (png_style){SIDE, SIDE, 0, 8, .exif = exif, .exif_size = sizeof exif});
    }
}

TEST(every_command_turns_pictures_upright)
{
    const char *data = scratch_path("data"), *model = trained_run(), *run = scratch_path("run");
    const char *const *const commands[] = {
        WORDS("predict", "-m", model, data, "--logits", "--json"),
        WORDS("eval", "-m", model, data, "--json"),
        WORDS("diagnose", "-m", model, data, "--json"),
        WORDS("calibrate", "-m", model, data, "-o", scratch_path("calibrated"), "--force", "--json"),
    };
    const char *printed[COUNT_OF(commands)];
    double loss = 0;
    for (int turned = 0; turned < 2; turned++) {
        write_set(turned);
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            const char *out = assert_status(finish(start((launch){0}, commands[i])), 0).out;
            if (turned)
                assert_string_equal(out, printed[i]);
            printed[i] = out;
        }
        json_t *trained = parse_result(
            VIT22("train", data, "-o", run, SMALL_RUN, "--steps=4", "--augment=light", "--force", "--json"));
        if (turned)
            assert_near(number_in(trained, "loss"), loss, 0);
        loss = number_in(trained, "loss");
        assert_status(VIT22("embed", "-m", model, data, "-o", scratch_path("%d.npy", turned)), 0);
        assert_status(VIT22("split", data, "-o", scratch_path("%d.csv", turned)), 0);
    }
    assert_true(same_bytes(scratch_path("0.npy"), scratch_path("1.npy")));
    assert_true(same_bytes(scratch_path("0.csv"), scratch_path("1.csv")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_command_turns_pictures_upright)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
