/* Saving, finding and loading models. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/fault.h"
#include "base/memory.h"
#include "base/path.h"
#include "model/locate.h"
#include "model/model.h"
#include "model/model_save.h"
#include "model/rig.h"

static void save(const char *path, const char *settings, const checkpoint_extras *extras)
{
    rig r = rig_open(small_arch(settings), 1);
    model_card card = card_for(&r.net->arch);
    assert_ok(model_save(path, &card, r.net, NULL, extras, &err));
    card_free(&card);
    rig_close(&r);
}

static model *load(const char *path)
{
    model_file *file = locate_model(path, NULL, &err);
    model *m = file ? model_load(file, (load_options){0}, &err) : NULL;
    model_file_close(file);
    return m;
}

static tensor all_of(const network *net, float *buffer)
{
    return params_view(&net->params, buffer);
}

TEST(a_saved_model_comes_back_whole_and_gives_the_same_logits)
{
    const char *path = scratch_path("whole.safetensors");
    /* The block's matrices are larger than one piece. */
    rig r = rig_open(small_arch("width=4 heads=1 depth=1 mlp-width=70000 image-size=2 soft-cap=2.5 pool=token"), 1);
    model_card card = card_for(&r.net->arch);
    card.temperature = 1.7;
    card.preprocess.mean[2] = 0.406;
    memcpy(card.classes.items[1], "\"<\xc3\xa9\xff\n", 7);
    assert_ok(model_save(path, &card, r.net, NULL, NULL, &err));

    model *m = load(path);
    assert_ok(m);
    for (const field *f = arch_fields; f->name; f++)
        assert_true(field_equal(f, &m->card.arch, &card.arch));
    assert_near(m->card.temperature, 1.7, 0);
    assert_near(m->card.preprocess.mean[2], 0.406, 0);
    assert_string_equal(m->card.classes.items[1], card.classes.items[1]);
    network *prepared = rig_prepared(&r, PRECISION_FP32);
    assert_same_bits(r.be, all_of(m->net, m->net->weights), all_of(prepared, prepared->weights));
    network_free(prepared);

    backend *be = model_open_backend(m, 2, &err);
    assert_ok(be);
    pass *p = pass_new(be, m->net, FOR_INFERENCE, 1, &err);
    assert_ok(p);
    float logits[3];
    pass_forward(p, r.pixels, 1, NULL, logits);
    pass_forward(r.pass, r.pixels, 1, NULL, r.logits);
    for (int c = 0; c < 3; c++)
        assert_near(logits[c], r.logits[c], 1e-5);
    pass_free(p);
    backend_close(be);
    model_free(m);
    card_free(&card);
    rig_close(&r);
}

TEST(a_checkpoint_keeps_its_buffers_and_notes_under_a_checksum)
{
    const char *path = scratch_path("checkpoint.safetensors");
    rig r = rig_open(small_arch(""), 1), other = rig_open(small_arch(""), 1);
    rig_gradients(&r);
    model_card card = card_for(&r.net->arch);
    checkpoint_extras extras = {&(stored_buffer){"optimizer.m.", r.net->grads}, 1, &(safetensors_note){"step", "7"}, 1};
    assert_ok(model_save(path, &card, r.net, NULL, &extras, &err));

    model_file *file = model_file_open(path, &err);
    assert_ok(file && safetensors_verify(file->tensors, &err));
    assert_string_equal(safetensors_metadata(file->tensors, "step"), "7");
    assert_ok(model_file_read_buffer(file, other.net, (stored_buffer){"optimizer.m.", other.net->grads}, &err));
    assert_same_bits(r.be, all_of(r.net, r.net->grads), all_of(other.net, other.net->grads));
    assert_fails(model_file_read_buffer(file, other.net, (stored_buffer){"optimizer.v.", other.net->grads}, &err),
                 VIT22_ERROR_DAMAGED, "optimizer.v.");
    model_file_close(file);
    card_free(&card);
    rig_close(&r);
    rig_close(&other);
}

TEST(an_encoder_loads_under_a_new_classifier)
{
    const char *path = scratch_path("encoder.safetensors");
    save(path, "", NULL);
    rig saved = rig_open(small_arch(""), 1), fresh = rig_open(small_arch("classes=7"), 1);
    assert_ok(network_initialise(fresh.net, 0, 0, &err));
    model_file *file = model_file_open(path, &err);
    assert_ok(file && model_file_read_encoder(file, fresh.net, &err));
    for (int64_t i = 0; i < fresh.net->params.count; i++) {
        const param *p = &fresh.net->params.items[i];
        if (param_in_classifier(p))
            assert_near(op_sum_squares(fresh.be, param_view(p, fresh.net->weights)), 0, 0);
        else
            assert_same_bits(fresh.be, param_view(p, fresh.net->weights), param_view(p, saved.net->weights));
    }
    assert_fails(model_file_read_weights(file, fresh.net, &err), VIT22_ERROR_DAMAGED, "head.weight");
    model_file_close(file);
    rig_close(&saved);
    rig_close(&fresh);
}

/* Rewrites the header with `from` replaced by `to`. In both, a single quote stands for a quote inside the card. */
static void edit_header(const char *path, const char *from, const char *to)
{
    text_buffer parts[2] = {0}, edited = {0};
    for (int i = 0; i < 2; i++)
        for (const char *c = i ? to : from; *c; c++)
            buffer_append(&parts[i], *c == '\'' ? "\\\"" : c, *c == '\'' ? 2 : 1);
    size_t size = 0;
    char *bytes = read_file(path, &size);
    const char *at = parts[0].text ? strstr(bytes + 8, parts[0].text) : NULL;
    if (!at)
        fail_here(__FILE__, __LINE__, "the header has no %s", from);
    uint64_t length = 0;
    memcpy(&length, bytes, sizeof length);
    length += parts[1].length - parts[0].length;
    memcpy(bytes, &length, sizeof length);
    buffer_append(&edited, bytes, (size_t)(at - bytes));
    buffer_append(&edited, parts[1].text, parts[1].length);
    buffer_append(&edited, at + parts[0].length, size - (size_t)(at - bytes) - parts[0].length);
    write_file(path, edited.text, edited.length);
    buffer_free(&parts[0]);
    buffer_free(&parts[1]);
    buffer_free(&edited);
}

TEST(a_header_that_is_wrong_is_refused_with_the_file_and_the_cause)
{
    static const struct {
        const char *from, *to;
        vit22_status status;
        const char *words;
    } cases[] = {
        {"\"vit22\"", "\"other\"", VIT22_ERROR_DAMAGED, "not a vit22 model"},
        {"'format'", "format", VIT22_ERROR_DAMAGED, "model metadata"},
        {"'format': 1", "'format': 2", VIT22_ERROR_UNSUPPORTED, "format 2 is newer"},
        {"'format': 1", "'format': '1'", VIT22_ERROR_DAMAGED, "\"format\""},
        {"'width'", "'rope': true,'width'", VIT22_ERROR_UNSUPPORTED, "rope"},
        {"'architecture'", "'design'", VIT22_ERROR_DAMAGED, "architecture: expected an object"},
        {"'gelu': 'tanh',", " ", VIT22_ERROR_DAMAGED, "gelu is missing"},
        {"'heads': 2", "'heads': 3", VIT22_ERROR_DAMAGED, "3 heads"},
        {"'heads': 2", "'heads': 0", VIT22_ERROR_DAMAGED, "heads"},
        {"'depth': 2", "'depth': 3", VIT22_ERROR_DAMAGED, "blocks.2."},
        {"'depth': 2", "'depth': 1", VIT22_ERROR_DAMAGED, "no part of the architecture"},
        {"'width': 8", "'width': 65536", VIT22_ERROR_DAMAGED, "[65536, 3, 2, 2]"},
        {"'image_size': 5", "'image_size': 4", VIT22_ERROR_DAMAGED, "the architecture takes 4"},
        {"'std': [", "'std': [1,", VIT22_ERROR_DAMAGED, "std must list"},
        {"'preprocess'", "'recipe'", VIT22_ERROR_DAMAGED, "preprocess"},
        {"'class 2'", "2", VIT22_ERROR_DAMAGED, "class 2 is not a string"},
        {", 'class 2'", " ", VIT22_ERROR_DAMAGED, "head.weight"},
        {"'classes'", "'names'", VIT22_ERROR_DAMAGED, "\"classes\""},
        {"'temperature': ", "'temperature': -", VIT22_ERROR_DAMAGED, "temperature"},
        {"\"pos_embed\"", "\"positions\"", VIT22_ERROR_DAMAGED, "pos_embed"},
    };
    const char *path = scratch_path("edited.safetensors");
    save(path, "", NULL);
    size_t size = 0;
    const char *good = read_file(path, &size);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file(path, good, size);
        edit_header(path, cases[i].from, cases[i].to);
        assert_fails(model_file_open(path, &err), cases[i].status, cases[i].words);
        assert_contains(err.message, path);
    }
}

TEST(a_file_that_is_cut_short_or_holds_a_nan_is_refused)
{
    const char *path = scratch_path("cut.safetensors");
    save(path, "", NULL);
    size_t size = 0;
    char *bytes = read_file(path, &size);
    for (size_t kept = 0; kept < size; kept += 211) {
        write_file(path, bytes, kept);
        assert_fails(load(path), VIT22_ERROR_DAMAGED, path);
    }
    memset(bytes + size - 4, 0xff, 4);
    write_file(path, bytes, size);
    assert_fails(load(path), VIT22_ERROR_DAMAGED, "head.bias holds a value that is not finite");
}

TEST(a_model_past_the_memory_limit_is_refused)
{
    const char *path = scratch_path("large.safetensors");
    save(path, "", NULL);
    model_file *file = model_file_open(path, &err);
    assert_ok(file);
    assert_fails(model_load(file, (load_options){.max_memory = 1000}, &err), VIT22_ERROR_MEMORY,
                 "loading this model needs");
    model_file_close(file);
}

TEST(a_save_that_fails_leaves_the_earlier_file_and_nothing_else)
{
    const char *path = scratch_path("kept/model.safetensors");
    rig r = rig_open(small_arch("depth=1 pool=avg"), 1);
    model_card card = card_for(&r.net->arch);
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        write_text(path, "earlier");
        int64_t nth = 1;
        for (fault_arm(kind, nth); !model_save(path, &card, r.net, NULL, NULL, &err); fault_arm(kind, ++nth)) {
            assert_int_equal(err.status, kind == FAULT_WRITE ? VIT22_ERROR_IO : VIT22_ERROR_MEMORY);
            assert_string_equal(read_file(path, NULL), "earlier");
        }
        assert_true(nth > 1 && fault_pending(kind));
        fault_arm(kind, 0);
    }
    write_text(path, "earlier");
    op_upload(r.be, &(float){INFINITY}, tensor_cols(r.net->pool.norm.gain, 3, 1));
    assert_fails(model_save(path, &card, r.net, NULL, NULL, &err), VIT22_ERROR_DIVERGED, "fc_norm.weight");
    assert_string_equal(read_file(path, NULL), "earlier");

    text_list names = {0};
    assert_ok(folder_list(scratch_path("kept"), &names, &err));
    assert_int_equal(names.count, 1);
    text_list_free(&names);
    card_free(&card);
    rig_close(&r);
}

static const char *save_checkpoint(const char *run, int64_t step)
{
    const char *path = scratch_path("%s/checkpoints/step-%08lld.safetensors", run, (long long)step);
    char *located = locate_checkpoint(scratch_path("%s", run), step, &err);
    assert_string_equal(located, path);
    mem_free(located);
    write_text(path, "");
    save(path, "", &(checkpoint_extras){0});
    return path;
}

TEST(each_failed_allocation_in_a_load_is_reported)
{
    save_checkpoint("faults", 1);
    const char *run = scratch_path("faults");
    model *m = NULL;
    int64_t nth = 1;
    for (; !m; nth++) {
        fault_arm(FAULT_ALLOCATION, nth);
        m = load(run);
        assert_true(m ? fault_pending(FAULT_ALLOCATION) : err.status == VIT22_ERROR_MEMORY);
    }
    assert_true(nth > 10);
    fault_arm(FAULT_ALLOCATION, 0);
    model_free(m);
}

static void count_warning(void *count, const char *message)
{
    assert_contains(message, "trying the checkpoint before it");
    ++*(int *)count;
}

static void assert_located(const char *run, const char *want, int want_warnings)
{
    int warnings = 0;
    vit22_observer observer = {.size = sizeof observer, .user = &warnings, .warning = count_warning};
    model_file *file = locate_model(run, &observer, &err);
    assert_ok(file);
    assert_string_equal(safetensors_path(file->tensors), want);
    assert_int_equal(warnings, want_warnings);
    model_file_close(file);
}

TEST(a_run_folder_means_its_final_model_or_else_its_newest_sound_checkpoint)
{
    const char *run = scratch_path("run"), *final = scratch_path("run/model.safetensors");
    assert_fails(locate_model(run, NULL, &err), VIT22_ERROR_IO, run);
    write_text(scratch_path("run/checkpoints/step-best.safetensors"), "not a checkpoint's name");
    assert_fails(locate_model(run, NULL, &err), VIT22_ERROR_IO, "no model.safetensors and no checkpoint");

    const char *older = save_checkpoint("run", 99999999), *newer = save_checkpoint("run", 100000000);
    assert_located(run, newer, 0);
    size_t size = 0;
    char *bytes = read_file(newer, &size);
    bytes[size - 4] ^= 1;
    write_file(newer, bytes, size);
    assert_located(run, older, 1);
    write_text(older, "");
    assert_fails(locate_model(run, NULL, &err), VIT22_ERROR_DAMAGED, older);

    save(final, "", NULL);
    assert_located(run, final, 0);
    save_checkpoint("run", 5);
    write_text(final, "");
    assert_fails(locate_model(run, NULL, &err), VIT22_ERROR_DAMAGED, final);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_comes_back_whole_and_gives_the_same_logits),
        cmocka_unit_test(a_checkpoint_keeps_its_buffers_and_notes_under_a_checksum),
        cmocka_unit_test(an_encoder_loads_under_a_new_classifier),
        cmocka_unit_test(a_header_that_is_wrong_is_refused_with_the_file_and_the_cause),
        cmocka_unit_test(a_file_that_is_cut_short_or_holds_a_nan_is_refused),
        cmocka_unit_test(a_model_past_the_memory_limit_is_refused),
        cmocka_unit_test(a_save_that_fails_leaves_the_earlier_file_and_nothing_else),
        cmocka_unit_test(each_failed_allocation_in_a_load_is_reported),
        cmocka_unit_test(a_run_folder_means_its_final_model_or_else_its_newest_sound_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
