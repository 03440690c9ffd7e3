/* Streaming blocks from another project's checkpoint. */
#include "checkpoints.h"
#include "model/stream.h"

enum { MOST_INPUTS = 1024 };

static void embed(const model_file *file, load_options how, float features[static WIDTH])
{
    float pixels[MOST_INPUTS];
    assert_true(arch_input_floats(&file->card.arch) <= MOST_INPUTS && arch_features(&file->card.arch) == WIDTH);
    for (int i = 0; i < MOST_INPUTS; i++)
        pixels[i] = (float)(i % 7) - 3;
    vit22_error failure = {VIT22_OK};
    model *m = model_load(file, how, &err);
    backend *be = m ? model_open_backend(m, 2, &err) : NULL;
    block_stream *s = NULL;
    assert_ok(be && (!how.streamed || (s = stream_new(m, be, &failure, &err))));
    pass *p = s ? stream_new_pass(s, FOR_INFERENCE, 1, &err) : pass_new(be, m->net, FOR_INFERENCE, 1, &err);
    assert_ok(p);
    pass_forward(p, pixels, 1, NULL, NULL);
    pass_features(p, FEATURES_POOLED, features);
    assert_true(failure.status == VIT22_OK && all_finite(features, WIDTH));
    pass_free(p);
    stream_free(s);
    backend_close(be);
    model_free(m);
}

TEST(a_checkpoint_streams_with_the_bits_that_it_has_when_resident)
{
    tensor_list list;
    list_timm(&list);
    model_file *file = try_import(save_timm(&list, ""));
    assert_ok(file);
    assert_int_equal(file->card.arch.depth, 2);
    for (precision_kind in = PRECISION_FP32; in <= PRECISION_INT8; in++) {
        float want[WIDTH], got[WIDTH];
        embed(file, (load_options){in}, want);
        embed(file, (load_options){in, .streamed = true}, got);
        assert_memory_equal(got, want, sizeof want);
    }
    model_file_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_streams_with_the_bits_that_it_has_when_resident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
