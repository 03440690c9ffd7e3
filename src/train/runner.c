#include "train/runner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "comm/agree.h"
#include "train/bench.h"
#include "train/metrics.h"
#include "train/start.h"

pace pace_add(pace a, pace b)
{
    return (pace){a.images + b.images, a.seconds + b.seconds};
}

double pace_images_per_s(pace p)
{
    return p.images > 0 ? (double)p.images / p.seconds : NAN;
}

const options *runner_options(const runner *run)
{
    return &run->plan->identity.options;
}

bool runner_leads(const runner *run)
{
    return comm_rank(run->plan->world) == 0;
}

bool runner_at_end(const runner *run)
{
    return run->state.step == run->trainer->recipe.steps;
}

bool runner_at_multiple(const runner *run, int64_t period)
{
    return period > 0 && run->state.step % period == 0;
}

double runner_mfu(const runner *run, pace p)
{
    return pace_images_per_s(p) * trainer_flops(run->trainer) / run->peak;
}

/* ---- Opening and closing ---- */

static bool allocate(runner *run, vit22_error *err)
{
    const run_plan *plan = run->plan;
    const recipe *r = &plan->identity.options.recipe;
    int threads = (int)plan->identity.options.job.threads;
    loader_options loading = {plan->card.preprocess, threads, r->batch, (uint64_t)r->seed, r->augment};
    run->be = backend_open_cpu(NULL, threads, arch_backend_limits(&plan->card.arch), err);
    if (run->be && plan->world)
        run->be->poll = comm_poll;
    run->trainer = run->be ? trainer_new(run->be, &plan->card.arch, r, err) : NULL;
    run->loader = run->trainer ? loader_open(plan->data, SPLIT_TRAIN, &loading, err) : NULL;
    run->targets = run->loader ? mem_alloc((size_t)r->micro_batch, sizeof *run->targets, err) : NULL;
    return run->targets != NULL;
}

static bool start_at_step_zero(runner *run, vit22_error *err)
{
    const run_plan *plan = run->plan;
    const recipe *r = &run->trainer->recipe;
    network *net = run->trainer->net;
    if (!state_start(&run->state, &net->arch, err))
        return false;
    if (plan->keeps_classifier)
        return model_file_read_weights(plan->model, net, err);
    float head_bias = loss_initial_bias(r->loss, net->arch.classes);
    if (plan->model && !plan->adds_temporal)
        return network_initialise_classifier(net, head_bias, err) && model_file_read_encoder(plan->model, net, err);
    return network_initialise(net, (uint64_t)r->seed, head_bias, err);
}

static bool start_at_checkpoint(runner *run, vit22_error *err)
{
    checkpoint *c = run->plan->checkpoint;
    run->state = c->state;
    c->state = (run_state){0};
    run->saved = run->plan->start == START_RESUME;
    if (run->plan->start == START_BRANCH) { /* the log, the score and the warnings were the other run's */
        json_decref(run->state.line);
        run->state.line = NULL;
        run->state.log_bytes = run->state.scored = 0;
        run->state.watch = (stability_watch){.logit_limit = run->state.watch.logit_limit};
        monitor_reset(run->state.monitor);
    }
    run->checkpoint_path = text_copy(c->file->path, err);
    return run->checkpoint_path && checkpoint_restore(c, run->trainer, err);
}

static bool start_files(runner *run, vit22_error *err)
{
    const options *o = &run->plan->identity.options;
    run_folder *folder = &run->plan->folder;
    json_t *resolved = options_to_json(o, err);
    bool ok = resolved && run_folder_claim(folder, o->job.force && !o->job.resume, err) &&
              json_save(folder->files[RUN_OPTIONS], resolved, err);
    json_decref(resolved);
    run->log = ok ? metrics_open(folder->files[RUN_METRICS], run->state.log_bytes, run->observer, err) : NULL;
    if (!run->log)
        return false;
    run->state.log_bytes = file_log_size(run->log);
    run->page = (run_page){
        .path = folder->files[RUN_REPORT],
        .log_path = folder->files[RUN_METRICS],
        .folder = folder->path,
        .options = o,
        .watch = &run->state.watch,
        .split = run->plan->identity.held_out.count > 0 ? split_name(run->plan->held_out) : NULL,
    };
    return true;
}

/* No file is touched until every rank is ready. */
static bool start_together(runner *run, vit22_error *err)
{
    const run_plan *plan = run->plan;
    if (!comm_agree(plan->world, "being ready", true, err) ||
        !comm_agree(plan->world, "the run's files", !runner_leads(run) || start_files(run, err), err))
        return false;
    bool shared = path_is_file(plan->folder.files[RUN_OPTIONS]) ||
                  FAIL(err, VIT22_ERROR_IO, "%s: rank 0's files are not here; the ranks must share the run's folder",
                       plan->folder.path);
    return comm_agree(plan->world, "the run's folder", shared, err);
}

static void announce_origin(const runner *run)
{
    const run_plan *plan = run->plan;
    if (plan->adds_temporal) {
        observe_note(run->observer, "the frames are embedded by %s, which stays as it is", plan->model->path);
        return;
    }
    if (plan->model)
        observe_note(run->observer, "starting from %s, with %s classifier", plan->model->path,
                     plan->keeps_classifier ? "its own" : "a new");
    const model_file *origin = start_origin(plan);
    if (origin && plan->card.arch.qk_norm != origin->card.arch.qk_norm)
        observe_note(run->observer, "adding QK norm, with its gains at one");
    if (!plan->checkpoint)
        return;
    observe_note(run->observer, "continuing after step %" PRId64 ", from %s", run->state.step, run->checkpoint_path);
    if (plan->start == START_BRANCH && run->state.step == run->trainer->recipe.steps)
        observe_warning(run->observer,
                        "that is the run's last step, so nothing will be trained; raise --steps, or use -m");
    if (strcmp(plan->checkpoint->isa.text, run->be->name) != 0)
        observe_warning(run->observer,
                        "the checkpoint was made with the %s kernels and these are %s: the bits will differ",
                        plan->checkpoint->isa.text, run->be->name);
    const char *mesh = runner_options(run)->job.mesh, *earlier_mesh = plan->earlier.options.job.mesh;
    if (strcmp(mesh, earlier_mesh) != 0)
        observe_warning(run->observer, "the checkpoint was made on the mesh %s and this is %s: the bits will differ",
                        *earlier_mesh ? earlier_mesh : "1x1", *mesh ? mesh : "1x1");
    if (plan->earlier.options.job.threads != plan->identity.options.job.threads)
        observe_note(run->observer, "the thread count was %" PRId64 ", which makes no difference to the bits",
                     plan->earlier.options.job.threads);
}

static void announce(const runner *run)
{
    const architecture *arch = &run->plan->card.arch;
    const recipe *r = &run->trainer->recipe;
    observe_note(run->observer,
                 "training %" PRId64 " parameters on %" PRId64 " %ss of %" PRId64 " classes: %" PRId64
                 " steps of %" PRId64 ", %s kernels, %d thread%s",
                 params_total_from(arch, run->trainer->net->frozen), run->plan->identity.train.count,
                 dataset_noun(run->plan->data), arch->classes, r->steps, r->batch, run->be->name, run->be->threads,
                 run->be->threads == 1 ? "" : "s");
    if (run->plan->world)
        observe_note(run->observer, "on each of %d ranks, as a %s mesh", mesh_ranks(r->mesh),
                     mesh_to_text(r->mesh).text);
    if (r->batch < mesh_ranks(r->mesh))
        observe_warning(run->observer, "--batch %" PRId64 " leaves some of the ranks without an image", r->batch);
    if (r->recompute == RECOMPUTE_ON)
        observe_note(run->observer, "recomputing activations to save memory, in micro-batches of %" PRId64,
                     r->micro_batch);
    else if (r->micro_batch < trainer_usual_micro_batch(arch, r))
        observe_note(run->observer, "keeping all activations, in micro-batches of %" PRId64, r->micro_batch);
    announce_origin(run);
    if (r->warmup > r->steps && r->steps > 0)
        observe_warning(run->observer,
                        "--warmup %" PRId64 " is longer than the run's %" PRId64
                        " steps, so the rate never reaches --lr",
                        r->warmup, r->steps);
    bool from_scratch = !start_origin(run->plan) || run->plan->adds_temporal;
    if (from_scratch && run->trainer->net->frozen > 0)
        observe_warning(run->observer,
                        "--train-blocks leaves the other layers at their random first weights; it is meant for -m");
    if (from_scratch && !arch->frames && arch->image_size % arch->patch != 0)
        observe_warning(run->observer,
                        "--patch %" PRId64 " does not divide the image size, %" PRId64 ": the last %" PRId64
                        " rows and columns are unused",
                        arch->patch, arch->image_size, arch->image_size % arch->patch);
}

/* A tenth of a second, or less before work that is itself so brief. */
static double peak_seconds(const runner *run)
{
    const recipe *r = &run->trainer->recipe;
    double images = (double)(r->steps - run->state.step) * (double)r->batch;
    return fmax(0.001, fmin(0.1, images * trainer_flops(run->trainer) / 1e12));
}

bool runner_open(runner *run, vit22_error *err)
{
    if (!allocate(run, err) ||
        !(run->plan->checkpoint ? start_at_checkpoint(run, err) : start_at_step_zero(run, err)) ||
        !start_together(run, err))
        return false;
    announce(run);
    run->peak = comm_sum(run->plan->world, bench_peak(run->be, peak_seconds(run)));
    run->saved_at = machine_seconds();
    return true;
}

void runner_close(runner *run)
{
    mem_free(run->checkpoint_path);
    state_free(&run->state);
    run_page_close(&run->page);
    json_decref(run->last_line.content);
    file_log_close(run->log);
    mem_free(run->targets);
    loader_close(run->loader);
    trainer_free(run->trainer);
    backend_close(run->be);
}

/* ---- Batches ---- */

static bool load_piece(void *context, const micro_batch *piece, vit22_error *err)
{
    const runner *run = context;
    const int64_t *labels = run->plan->labels;
    if (!loader_fill(run->loader, piece->step - 1, piece->first, piece->count, piece->pixels, run->targets, err))
        return false;
    for (int64_t i = 0; i < piece->count; i++) {
        data_target target = run->targets[i];
        piece->targets[i] = (loss_target){labels[target.label], labels[target.other_label], 1 - (double)target.mix};
    }
    return true;
}

batch_source runner_batch(runner *run)
{
    return (batch_source){loader_batch_size(run->loader, run->state.step), load_piece, run};
}
