#include "console.h"
#include "inputs.h"
#include "results.h"

static int receive(void *user, size_t index, const float *features, const vit22_error *failure)
{
    (void)features;
    inputs *list = user;
    if (failure)
        inputs_fail(list, index, failure);
    return inputs_advance(list, index + 1);
}

static void print_summary(const invocation *call, const inputs *list, const int64_t shape[static 3])
{
    results out = results_begin(call->json);
    result_count(&out, "count", (int64_t)(list->count - list->failed - list->skipped));
    result_count(&out, "failed", (int64_t)list->failed);
    result_count(&out, "skipped", (int64_t)list->skipped);
    if (shape[0] > 1) {
        result_count(&out, "rows", shape[0]);
        result_count(&out, "columns", shape[1]);
    }
    result_count(&out, "width", shape[2]);
    results_end(&out);
}

static int embed_all(const invocation *call, inputs *list)
{
    vit22_error err;
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    int64_t shape[3];
    if (!vit22_model_open_with(call->model, call->options, &console_observer, &model, &err) &&
        inputs_suit_model(call, model, list) == EXIT_DONE &&
        !vit22_predictor_new(model, call->options, &predictor, &err) && inputs_advance(list, 0) == EXIT_DONE)
        vit22_embed_files(predictor, (const char *const *)list->paths, list->count, call->output, call->options,
                          receive, list, &err);
    vit22_feature_count(predictor, shape);
    vit22_predictor_free(predictor);
    vit22_model_close(model);

    int status = inputs_finish(list, &err);
    if (status == EXIT_DONE || status == EXIT_INPUT_FAILED)
        print_summary(call, list, shape);
    return status;
}

/* With nothing to embed, no model is fetched and no file is written. */
static int refuse_folders(inputs *list)
{
    for (size_t i = 0; i < list->count; i++)
        inputs_fail(list, i, NULL);
    return EXIT_FAILED;
}

static int run_embed(const invocation *call)
{
    int status = check_output_is_new(call, call->output);
    if (status != EXIT_DONE)
        return status;
    inputs list;
    status = inputs_list(call, "embedding", &list);
    if (status == EXIT_DONE)
        status = list.files ? embed_all(call, &list) : refuse_folders(&list);
    inputs_free(&list);
    return status;
}

const command embed_command = {
    .name = "embed",
    .bit = VIT22_EMBED,
    .usage = "-m MODEL INPUT... -o X.npy",
    .summary = "Write the features of images and videos, named or in folders",
    .example = "vit22 embed -m hf:facebook/dinov2-small photos/ -o features.npy",
    .operand = "INPUT",
    .output = "-o X.npy",
    .many_operands = true,
    .needs_model = true,
    .takes_ranks = true,
    .run = run_embed,
};
