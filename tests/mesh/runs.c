#include "mesh/runs.h"

#include <math.h>
#include <string.h>

static void assert_alike(const char *name, json_t *got, json_t *want, double tolerance) // NOLINT(misc-no-recursion)
{
    const char *key;
    json_t *member;
    size_t index;
    if (json_is_number(want) && json_is_number(got)) {
        double a = json_number_value(got), b = json_number_value(want);
        if (!(fabs(a - b) <= tolerance * (strcmp(name, "loss") == 0 ? 1 : fmax(1, fabs(b)))))
            fail_here(__FILE__, __LINE__, "%s is %.9g, and should be %.9g", name, a, b);
    } else if (json_is_array(want)) {
        assert_int_equal(json_array_size(got), json_array_size(want));
        json_array_foreach(want, index, member) assert_alike(name, json_array_get(got, index), member, tolerance);
    } else if (json_is_object(want)) {
        assert_int_equal(json_object_size(got), json_object_size(want));
        json_object_foreach(want, key, member)
        {
            if (strcmp(key, "images_per_s") != 0 && strcmp(key, "mfu") != 0)
                assert_alike(key, json_object_get(got, key), member, tolerance);
        }
    } else if (!json_equal(got, want)) {
        fail_here(__FILE__, __LINE__, "%s differs", name);
    }
}

static json_t *log_of(const char *run, size_t steps)
{
    json_t *lines = parse_lines(read_file(scratch_path("%s/metrics.jsonl", run), NULL));
    assert_int_equal(json_array_size(lines), steps);
    return lines;
}

static json_t *answers_of(const char *run)
{
    const char *model = scratch_path("%s/model.safetensors", run), *images = scratch_path("photos/val");
    return parse_lines(assert_status(VIT22("predict", "-m", model, images, "--logits", "--json"), 0).out);
}

void assert_follows(const char *run, const char *other, size_t steps)
{
    assert_alike("the log", log_of(run, steps), log_of(other, steps), 1e-4);
    assert_alike("the answers", answers_of(run), answers_of(other), 1e-4);
}

void assert_same_run(const char *run, const char *other, size_t steps)
{
    assert_alike("the log", log_of(run, steps), log_of(other, steps), 0);
    assert_true(same_bytes(scratch_path("%s/model.safetensors", run), scratch_path("%s/model.safetensors", other)));
}
