#include <math.h>

#include "console.h"
#include "results.h"

static int describe_system(const invocation *call)
{
    vit22_error err;
    vit22_system system = {.size = sizeof system};
    if (vit22_describe_system(call->options, &system, &err))
        return console_failure(&err);

    results out = results_begin(call->json);
    result_text(&out, "version", vit22_version());
    result_text(&out, "compiler", system.compiler);
    result_text(&out, "cpu", system.cpu);
    result_text(&out, "isa", system.isa);
    result_count(&out, "threads", system.threads);
    result_bytes(&out, "memory_bytes", system.memory_bytes);
    results_end(&out);
    return EXIT_DONE;
}

static void add_architecture(results *out, const vit22_description *model)
{
    result_count(out, "width", model->width);
    result_count(out, "depth", model->depth);
    result_count(out, "heads", model->heads);
    result_count(out, "mlp_width", model->mlp_width);
    result_count(out, "patch", model->patch);
    result_count(out, "image_size", model->image_size);
    result_count(out, "channels", model->channels);
    result_count(out, "frames", model->frames);
    result_count(out, "tokens", model->tokens);
    result_count(out, "registers", model->registers);
    result_count(out, "features", model->features);
    result_count(out, "classes", model->classes);
    result_text(out, "block", model->block);
    result_text(out, "norm", model->norm);
    result_text(out, "pool", model->pool);
    result_switch(out, "qk_norm", model->qk_norm);
    result_switch(out, "qkv_bias", model->qkv_bias);
    result_switch(out, "norm_bias", model->norm_bias);
    result_switch(out, "mlp_bias", model->mlp_bias);
    result_switch(out, "layer_scale", model->layer_scale);
    result_switch(out, "swiglu", model->swiglu);
    result_number(out, "soft_cap", model->soft_cap);
}

static void add_mesh(results *out, const vit22_description *model)
{
    result_mesh(out, model->data_ranks, model->model_ranks);
    result_count(out, "batch", model->batch);
    result_bytes(out, "bytes_per_step", (int64_t)fmin(model->bytes_per_step, 0x1p62));
    if (isnan(model->predicted_mfu))
        return;
    result_flops(out, "rank_flops_per_s", model->rank_flops_per_s);
    result_number(out, "predicted_step_seconds", model->predicted_step_seconds);
    result_share(out, "predicted_mfu", model->predicted_mfu);
}

static int describe_model(const invocation *call)
{
    vit22_error err;
    vit22_description model = {.size = sizeof model};
    if (vit22_describe(call->options, &console_observer, &model, &err))
        return console_failure(&err);

    results out = results_begin(call->json);
    result_count(&out, "parameters", model.parameters);
    if (model.encoder_parameters > 0)
        result_count(&out, "encoder_parameters", model.encoder_parameters);
    add_architecture(&out, &model);
    result_flops(&out, "inference_flops", model.inference_flops);
    result_flops(&out, "training_flops", model.training_flops);
    result_bytes(&out, "inference_bytes", model.inference_bytes);
    result_bytes(&out, "training_bytes", model.training_bytes);
    result_bytes(&out, "state_bytes", model.state_bytes);
    result_count(&out, "micro_batch", model.micro_batch);
    result_switch(&out, "recompute", model.recompute);
    if (model.data_ranks * model.model_ranks > 1 || !isnan(model.predicted_mfu))
        add_mesh(&out, &model);
    results_end(&out);
    return EXIT_DONE;
}

static int run_info(const invocation *call)
{
    return call->describes_model ? describe_model(call) : describe_system(call);
}

const command info_command = {
    .name = "info",
    .bit = VIT22_COMMAND_INFO,
    .usage = "[-m MODEL | --arch NAME]",
    .summary = "Give a model's sizes, FLOPs and memory; alone, describe the build and the CPU",
    .example = "vit22 info --arch 22b",
    .takes_ranks = true,
    .run = run_info,
};
