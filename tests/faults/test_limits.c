/* An input that is just past a limit of docs/limits.md is refused by name, with only 1 GB of address space. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/json.h"
#include "import/checkpoints.h"
#include "inputs.h"

/* The sanitizers reserve terabytes. */
#ifdef VIT22_SANITIZED
static const bool can_cap = false;
#else
static const bool can_cap = true;
#endif

static bool cap_address_space(rlim_t bytes)
{
    struct rlimit limit;
    return can_cap && getrlimit(RLIMIT_AS, &limit) == 0 &&
           setrlimit(RLIMIT_AS, &(struct rlimit){bytes, limit.rlim_max}) == 0;
}

static int cap_at_a_gigabyte(void **state)
{
    (void)state;
    if (!cap_address_space(1000000000))
        print_message("the address space is not capped in this build\n");
    return 0;
}

/* `each` may hold %d, twice, for its index. The caller frees the text. */
static text_buffer repeated(const char *start, const char *each, int count, const char *end)
{
    text_buffer text = {0};
    buffer_format(&text, "%s", start);
    for (int i = 0; i < count; i++)
        if (strchr(each, '%'))
            buffer_format(&text, each, i, i);
        else
            buffer_append(&text, each, strlen(each));
    buffer_format(&text, "%s", end);
    assert_ok(buffer_check(&text, &err));
    return text;
}

/* Each frees the text, and returns the path. */
static const char *save_text(const char *path, text_buffer text)
{
    write_file(path, text.text, text.length);
    buffer_free(&text);
    return path;
}

static const char *save_header(const char *path, text_buffer header)
{
    text_buffer file = {0};
    buffer_append(&file, (const char *)&(uint64_t){header.length}, 8);
    buffer_append(&file, header.text, header.length);
    buffer_free(&header);
    return save_text(path, file);
}

static const char *stretch(const char *path, off_t size)
{
    assert_int_equal(truncate(path, size), 0);
    return path;
}

static bool opens(const char *path)
{
    vit22_model *model;
    vit22_status status = vit22_model_open(path, &model, &err);
    vit22_model_close(model);
    return status == VIT22_OK;
}

#define assert_past(call, words) assert_fails(call, VIT22_ERROR_DAMAGED, words)
#define EMPTY_TENSOR "{\"dtype\":\"F32\",\"shape\":[0],\"data_offsets\":[0,0]}"

TEST(a_model_file)
{
    const char *path = scratch_path("model.safetensors");
    write_file(path, &(uint64_t){32000001}, 8);
    assert_past(opens(stretch(path, 40000000)), "past the limit of 32000000");
    assert_past(opens(save_header(path, repeated("{\"x\":", "[", 64, ""))), "deeper than the limit of 64");
    assert_past(opens(save_header(path, repeated("{\"x\":[", "{},", 1000000, "0]}"))), "the limit of 2000000");
    assert_past(opens(save_header(path, repeated("{", "\"%d\":0,", 100000, "\"x\":0}"))), "the limit of 100000");
    assert_past(opens(save_header(path, repeated("{\"x\":{\"dtype\":\"F32\",\"shape\":[", "1,", 8, "1]}}"))),
                "at most 8 sizes");
    text_buffer classes = repeated("{\"__metadata__\":{\"vit22\":\"{\\\"format\\\":1,\\\"classes\\\":[", "\\\"\\\",",
                                   1000000, "\\\"\\\"]}\"}}");
    assert_past(opens(save_header(path, classes)), "1000001 classes are past the limit of 1000000");
}

TEST(a_downloaded_folder)
{
    const char *folder = transformers_folder(), *index = inside(folder, "model.safetensors.index.json");
    save_text(index, repeated("{\"weight_map\":{", "\"%d\":\"%d\",", 1000, "\"x\":\"x\"}}"));
    assert_past(opens(folder), "more shards than the limit of 1000");
    save_text(index, repeated("{\"weight_map\":{", "\"%d\":\"x\",", 100000, "\"x\":\"x\"}}"));
    assert_past(opens(folder), "more tensors than the limit of 100000");

    write_text(index, "{\"weight_map\":{\"a\":\"a.safetensors\",\"b\":\"many\",\"c\":\"never opened\"}}");
    save_header(inside(folder, "many"), repeated("{", "\"%d\":" EMPTY_TENSOR ",", 99999, "\"x\":" EMPTY_TENSOR "}"));
    assert_past(opens(folder), "index.json: more tensors than the limit of 100000");

    stretch(index, 64000001);
    assert_past(opens(folder), "index.json: too large: its 64000001 bytes are past the limit of 64000000");
    stretch(inside(folder, "config.json"), 64000001);
    assert_past(opens(folder), "config.json: too large: its 64000001 bytes are past the limit of 64000000");

    static tensor_list list;
    list_vit(&list);
    assert_past(opens(save_transformers(&list, "'num_hidden_layers': 1025", "")), "from 1 to 1024");
    assert_past(opens(save_transformers(&list, "", "'size': 4097")), "from 1 to 4096");
}

static bool trains(const char *data, const char *run, const char *settings)
{
    vit22_options *o = options_of(settings);
    vit22_status status = vit22_train(data, scratch_path("%s", run), o, NULL, NULL, &err);
    vit22_options_free(o);
    return status == VIT22_OK;
}

TEST(the_files_of_a_run)
{
    const char *path = scratch_path("config.json"), *log = scratch_path("metrics.jsonl");
    vit22_options *o = options_of(TINY_RUN "steps=1 resume=on");
    write_text(path, "{}");
    assert_past(!vit22_options_load(o, stretch(path, 1048577), &err), "past the limit of 1048576");
    write_text(log, "{\"step\":");
    assert_past(!vit22_diagnose_run(stretch(log, 16777217), NULL, NULL, NULL, &err), "the limit of 16777216 bytes");

    write_text(scratch_path("run/result.json"), "{}");
    stretch(scratch_path("run/result.json"), 1048577);
    assert_past(trains(digits(), "run", "resume=on"), "past the limit of 1048576");
    write_text(scratch_path("sweep/sweep.json"), "{}");
    stretch(scratch_path("sweep/sweep.json"), 16777217);
    assert_past(!vit22_sweep(digits(), scratch_path("sweep"), (const char *[]){"lr=1"}, 1, o, NULL, NULL, NULL, &err),
                "past the limit of 16777216");
    vit22_options_free(o);
}

TEST(an_idx_file)
{
    const char *images = scratch_path("idx/images-idx3-ubyte"), *data = scratch_path("idx");
    write_file(scratch_path("idx/labels-idx1-ubyte"), (uint8_t[]){0, 0, 8, 1, 0, 0, 0, 1, 0}, 9);
    write_file(images, (uint8_t[]){0, 0, 8, 5}, 4);
    assert_fails(trains(data, "unmade", ""), VIT22_ERROR_UNSUPPORTED, "past the limit of 4");
    write_file(images, (uint8_t[]){0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 64, 0, 0, 0, 64, 1}, 16);
    assert_past(trains(data, "unmade", ""), "past the limit of 268435456 bytes");
}

/* Whether it runs out before, within or after a long string, the parser gives the string or says so. */
TEST(json_meets_the_end_of_memory_cleanly)
{
    enum { LENGTH = 33 << 20, STEP = 24 << 20 }; /* malloc keeps no spare block of this size */
    char line[64] = "";
    text_buffer text = repeated("{\"x\":\"", "0123456789abcdef0123456789abcdef", LENGTH / 32, "\"}");
    FILE *sizes = can_cap ? fopen("/proc/self/statm", "r") : NULL;
    if (sizes && fgets(line, sizeof line, sizes))
        line[strcspn(line, " ")] = '\0';
    int64_t pages = 0, refusals = 0;
    bool known = sizes && fclose(sizes) == 0 && text_to_int(line, &pages);
    json_t *object = NULL;
    for (int64_t cap = pages * sysconf(_SC_PAGESIZE) + STEP; known && !object; cap += STEP) {
        assert_true(cap < 1000000000 && cap_address_space((rlim_t)cap));
        object = json_parse(text.text, text.length, &err);
        cap_at_a_gigabyte(NULL);
        assert_ok(object || err.status == VIT22_ERROR_MEMORY);
        refusals += !object;
    }
    buffer_free(&text);
    if (!known)
        skip();
    assert_int_equal(json_string_length(json_object_get(object, "x")), LENGTH);
    assert_true(refusals > 0);
    json_decref(object);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_meets_the_end_of_memory_cleanly),
        cmocka_unit_test(a_model_file),
        cmocka_unit_test(a_downloaded_folder),
        cmocka_unit_test(the_files_of_a_run),
        cmocka_unit_test(an_idx_file),
    };
    return cmocka_run_group_tests(tests, cap_at_a_gigabyte, NULL);
}
