#include <math.h>

#include "api/boundary.h"
#include "api/handles.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "model/budget.h"
#include "train/bench.h"
#include "train/fine_tuning.h"
#include "train/forecast.h"
#include "train/trainer.h"

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "GCC " __VERSION__
#endif

const char *vit22_version(void)
{
    return VIT22_VERSION;
}

/* For a model, it also settles the precision. */
static bool find_architecture(options *o, const vit22_observer *given, model_card *card, vit22_error *err)
{
    architecture *arch = &card->arch;
    if (!o->job.model[0])
        return options_architecture(o, (shape_hints){0}, arch, err);
    vit22_observer observer = api_observer(given);
    model_file *file = import_model(o->job.model, options_wishes(o), &observer, err);
    if (!file)
        return false;
    *card = (model_card){file->card.arch, .encoder = file->card.encoder, .frames = file->card.frames};
    o->job.precision = (int)options_precision(o, model_file_precision(file));
    model_file_close(file);
    return options_adjust_architecture(o, arch, err);
}

static int64_t inference_bytes(const architecture *arch, const options *o)
{
    predictor_options plan = api_predictor_options(o);
    int64_t weights = model_bytes(arch, options_precision(o, PRECISION_FP32));
    return size_add(weights, predictor_bytes(arch, plan.threads, size_max(plan.batch, 1)));
}

/* Chooses as training would. A model that cannot be trained here is described as on a machine with room for it. */
static void settle_memory(const architecture *arch, options *o, const vit22_observer *given)
{
    recipe *r = &o->recipe;
    vit22_error shortfall;
    if (trainer_fit(arch, (trainer_budget){.threads = options_threads(o), .max_memory = o->job.max_memory}, r,
                    &shortfall))
        return;
    vit22_observer observer = api_observer(given);
    if (o->job.max_memory > 0 || mesh_ranks(r->mesh) > 1)
        observe_warning(&observer, "%s", shortfall.message);
    r->micro_batch =
        r->micro_batch == AUTOMATIC ? trainer_usual_micro_batch(arch, r) : size_min(r->micro_batch, r->batch);
}

static const char *choice_name(const char *option, int value)
{
    return field_find(arch_fields, option)->choices[value];
}

static vit22_description describe(const architecture *arch, const options *o)
{
    return (vit22_description){
        .size = sizeof(vit22_description),
        .parameters = params_total(arch),
        .width = arch->width,
        .depth = arch->depth,
        .heads = arch->heads,
        .mlp_width = arch->mlp_width,
        .patch = arch->patch,
        .image_size = arch->image_size,
        .channels = arch->channels,
        .tokens = arch_tokens(arch),
        .classes = arch->classes,
        .block = choice_name("block", (int)arch->block),
        .norm = choice_name("norm", (int)arch->norm),
        .pool = choice_name("pool", (int)arch->pool),
        .qk_norm = arch->qk_norm,
        .qkv_bias = arch->qkv_bias,
        .norm_bias = arch->norm_bias,
        .mlp_bias = arch->mlp_bias,
        .soft_cap = arch->soft_cap,
        .registers = arch->registers,
        .features = arch_features(arch),
        .layer_scale = arch->layer_scale,
        .swiglu = arch->swiglu,
        .inference_flops = arch_inference_flops(arch),
        .training_flops = arch_training_flops(arch, recipe_frozen_layers(&o->recipe, arch->depth)),
        .inference_bytes = inference_bytes(arch, o),
        .training_bytes = trainer_bytes(arch, &o->recipe, o->recipe.micro_batch, options_threads(o)),
        .micro_batch = o->recipe.micro_batch,
        .recompute = o->recipe.recompute == RECOMPUTE_ON,
        .data_ranks = o->recipe.mesh.data,
        .model_ranks = o->recipe.mesh.model,
        .batch = o->recipe.batch,
        .state_bytes = trainer_state_bytes(arch, &o->recipe),
        .bytes_per_step = forecast_bytes_moved(arch, &o->recipe),
    };
}

static void add_encoder(const model_card *card, const options *o, vit22_description *whole)
{
    whole->frames = card->frames;
    if (!card_is_video(card))
        return;
    whole->encoder_parameters = params_total(&card->encoder);
    whole->parameters += whole->encoder_parameters;
    whole->inference_flops += (double)card->frames * arch_inference_flops(&card->encoder);
    whole->inference_bytes = size_add(whole->inference_bytes, inference_bytes(&card->encoder, o));
}

static bool predict_step(const architecture *arch, const options *o, vit22_description *whole, vit22_error *err)
{
    whole->rank_flops_per_s = whole->predicted_step_seconds = whole->predicted_mfu = NAN;
    if (o->job.link_speed == 0)
        return true;
    whole->rank_flops_per_s = o->job.rank_flops;
    if (o->job.rank_flops == 0) {
        backend *be = backend_open_cpu(NULL, options_threads(o), (backend_limits){1, 1, 1}, err);
        if (!be)
            return false;
        whole->rank_flops_per_s = bench_peak(be, 0.2);
        backend_close(be);
    }
    step_forecast step = forecast_step(arch, &o->recipe, whole->rank_flops_per_s, (double)o->job.link_speed);
    whole->predicted_step_seconds = step.seconds;
    whole->predicted_mfu = step.mfu;
    return true;
}

vit22_status vit22_describe(const vit22_options *given_options, const vit22_observer *observer,
                            vit22_description *description, vit22_error *err)
{
    err = OR_SPARE(err);
    options o = api_options(given_options);
    model_card card = {0};
    bool ok = NEED_SIZED(description) && SIZED_IF_GIVEN(observer) && find_architecture(&o, observer, &card, err) &&
              recipe_check_depth(&o.recipe, card.arch.depth, err) &&
              (!o.job.mesh[0] || mesh_from_text(o.job.mesh, &o.recipe.mesh, err)) &&
              trainer_check_mesh(&card.arch, &o.recipe, err);
    if (ok) {
        if (o.job.model[0])
            fine_tuning_defaults(&o, false);
        settle_memory(&card.arch, &o, observer);
        vit22_description whole = describe(&card.arch, &o);
        add_encoder(&card, &o, &whole);
        ok = predict_step(&card.arch, &o, &whole, err);
        api_copy(description, &whole);
    }
    return api_status(ok, err);
}

vit22_status vit22_describe_system(const vit22_options *given_options, vit22_system *system, vit22_error *err)
{
    err = OR_SPARE(err);
    options o = api_options(given_options);
    vit22_system whole = {.size = sizeof whole,
                          .compiler = COMPILER,
                          .threads = options_threads(&o),
                          .memory_bytes = budget_limit(o.job.max_memory)};
    machine_cpu_name(whole.cpu);
    bool ok = NEED_SIZED(system) && (whole.isa = backend_cpu_isa(NULL, err));
    if (ok)
        api_copy(system, &whole);
    return api_status(ok, err);
}
