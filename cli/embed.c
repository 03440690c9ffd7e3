#include <stdio.h>

#include "console.h"
#include "inputs.h"
#include "ranks.h"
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
    result_text(&out, "output", call->output);
    results_end(&out);
}

static int prepare(const invocation *call, const vit22_model *model, inputs *list, vit22_predictor **predictor)
{
    vit22_error err;
    int status = inputs_suit_model(call, model, list);
    if (status != EXIT_DONE)
        return status;
    return vit22_predictor_new(model, call->options, predictor, &err) ? console_failure(&err) : inputs_advance(list, 0);
}

static int embed_all(const invocation *call, inputs *list)
{
    vit22_error err;
    vit22_model *model = NULL;
    vit22_predictor *predictor = NULL;
    int64_t shape[3];
    int status = ranks_open_model(call, &model);
    if (status == EXIT_DONE) {
        ranks_part();
        status = ranks_meet(prepare(call, model, list, &predictor));
    }
    if (status == EXIT_DONE) {
        vit22_embed_files(predictor, (const char *const *)list->paths, list->count, call->output, call->options,
                          receive, list, &err);
        status = inputs_finish(list, &err);
    }
    vit22_feature_count(predictor, shape);
    vit22_predictor_free(predictor);
    vit22_model_close(model);
    if (status == EXIT_DONE || status == EXIT_INPUT_FAILED)
        print_summary(call, list, shape);
    return status;
}

/* With nothing to embed, no model is fetched and no file is written. */
static int refuse_folders(inputs *list)
{
    for (size_t i = 0; i < list->count; i++)
        inputs_fail(list, i, NULL);
    return EXIT_INPUT_FAILED;
}

/* What the program acts on by itself. The library compares the rest. */
static int match_ranks(const invocation *call, const inputs *list)
{
    char files[32];
    snprintf(files, sizeof files, "%zu", list->files);
    int status = ranks_match("-o", call->output);
    if (status == EXIT_DONE)
        status = ranks_match("--strict", list->strict ? "on" : "off");
    return status == EXIT_DONE ? ranks_match("the number of files", files) : status;
}

static int run_embed(const invocation *call)
{
    inputs list = {0};
    ranks_part();
    int status = check_output_is_new(call, call->output);
    status = ranks_meet(status == EXIT_DONE ? inputs_list(call, "embedding", &list) : status);
    if (status == EXIT_DONE)
        status = match_ranks(call, &list);
    if (status == EXIT_DONE)
        status = list.files ? embed_all(call, &list) : refuse_folders(&list);
    inputs_free(&list);
    return status;
}

const command embed_command = {
    .name = "embed",
    .bit = VIT22_COMMAND_EMBED,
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
