/* Saving a model as one file. */
#include <string.h>

#include "program.h"

/* A file's tensors: all that follows its header. */
static const char *data_of(const char *path, size_t *size)
{
    uint64_t header;
    const char *bytes = read_file(path, size);
    memcpy(&header, bytes, sizeof header);
    *size -= sizeof header + header;
    return bytes + sizeof header + header;
}

TEST(a_new_model_has_the_values_that_training_starts_from)
{
    const char *path = scratch_path("new.safetensors"), *other = scratch_path("other.safetensors");
    assert_status(VIT22("train", photos(), "-o", scratch_path("start"), SMALL_RUN, "--steps", "0", "--seed", "7"), 0);
    assert_status(VIT22("convert", "--arch", "micro", SMALL_MODEL, "--classes", "3", "--seed", "7", "-o", path), 0);
    assert_status(VIT22("convert", "--arch", "micro", SMALL_MODEL, "--classes", "3", "-o", other), 0);
    size_t size, start_size;
    const char *data = data_of(path, &size),
               *start_data = data_of(scratch_path("start/model.safetensors"), &start_size);
    assert_int_equal(size, start_size);
    assert_memory_equal(data, start_data, size);
    assert_false(same_bytes(path, other));
}

TEST(each_type_has_its_size_and_still_predicts)
{
    static const char *const types[] = {"f32", "bf16", "f16"};
    for (size_t i = 0; i < 3; i++) {
        const char *path = scratch_path("%s.safetensors", types[i]);
        json_t *result = parse_result(VIT22("convert", "-m", trained_run(), "--dtype", types[i], "-o", path, "--json"));
        size_t size, data_size;
        read_file(path, &size);
        data_of(path, &data_size);
        assert_string_equal(text_in(result, "output"), path);
        assert_string_equal(text_in(result, "dtype"), types[i]);
        assert_near(number_in(result, "bytes"), (double)size, 0);
        assert_near(number_in(result, "parameters") * (i == 0 ? 4 : 2), (double)data_size, 0);
        json_t *answer = parse_result(VIT22("predict", "-m", path, scratch_path("photos/test/class1/1.png"), "--json"));
        assert_string_equal(text_in(answer, "label"), "class1");
    }
    assert_true(same_bytes(scratch_path("f32.safetensors"), scratch_path("trained/model.safetensors")));
}

TEST(nothing_is_replaced_without_force_or_made_without_a_source)
{
    const char *path = scratch_path("kept"), *never = scratch_path("never");
    write_text(path, "old");
    assert_refused(VIT22("convert", "-m", scratch_path("absent"), "-o", path), 1, "--force");
    assert_string_equal(read_file(path, NULL), "old");
    assert_status(VIT22("convert", "-m", trained_run(), "-o", path, "--force"), 0);
    assert_true(same_bytes(path, scratch_path("trained/model.safetensors")));

    assert_refused(VIT22("convert", "-o", never), 2, "-m MODEL, or --arch NAME");
    assert_refused(VIT22("convert", "-m", trained_run(), "--depth", "5", "-o", never), 2, "cannot be changed");
    assert_refused(VIT22("convert", "-m", trained_run(), "--dtype", "f8", "-o", never), 2, "bf16");
    assert_false(exists(never));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_model_has_the_values_that_training_starts_from),
        cmocka_unit_test(each_type_has_its_size_and_still_predicts),
        cmocka_unit_test(nothing_is_replaced_without_force_or_made_without_a_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
