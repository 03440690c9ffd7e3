#include "api/boundary.h"
#include "api/predictor.h"
#include "api/together.h"
#include "base/memory.h"
#include "base/random.h"
#include "comm/rounds.h"
#include "eval/embedding_file.h"

size_t vit22_feature_count(const vit22_predictor *p, int64_t shape[3])
{
    int64_t count = p ? predictor_feature_count(p->runs) : 0;
    int64_t side = p && p->kind == FEATURES_TOKENS ? p->card->arch.image_size / p->card->arch.patch : 1;
    if (shape) {
        shape[0] = shape[1] = side;
        shape[2] = count / (side * side);
    }
    return (size_t)count;
}

static bool begin(const vit22_predictor *p, size_t capacity, vit22_error *err)
{
    size_t count = vit22_feature_count(p, NULL);
    return api_check_idle(p, err) &&
           (capacity >= count ||
            FAIL(err, VIT22_ERROR_USAGE, "the features need room for %zu floats, not %zu", count, capacity));
}

vit22_status vit22_embed_file(vit22_predictor *the_predictor, const char *path, float *features, size_t capacity,
                              vit22_error *err)
{
    err = OR_SPARE(err);
    if (NEED(the_predictor) && NEED(path) && NEED(features) && begin(the_predictor, capacity, err))
        predictor_embed_files(the_predictor->runs, &path, 1, features, err);
    return err->status;
}

vit22_status vit22_embed_pixels(vit22_predictor *the_predictor, const vit22_pixels *pixels, float *features,
                                size_t capacity, vit22_error *err)
{
    err = OR_SPARE(err);
    pixel_buffer buffer;
    bool ok = NEED(the_predictor) && NEED_SIZED(pixels) && NEED(features) && begin(the_predictor, capacity, err) &&
              api_pixels(pixels, &buffer, err) &&
              predictor_embed_pixels(the_predictor->runs, &buffer, 1, features, err);
    return api_status(ok, err);
}

vit22_status vit22_embed_clip(vit22_predictor *the_predictor, const vit22_pixels *frames, size_t count, float *features,
                              size_t capacity, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = NEED(the_predictor) && NEED_SIZED(frames) && NEED(features) && begin(the_predictor, capacity, err) &&
              api_run_clip(the_predictor, frames, count, true, features, err);
    return api_status(ok, err);
}

/* ---- Many files ---- */

typedef struct {
    vit22_predictor *p;
    const char *const *paths;
    size_t count;
    vit22_feature_receiver receive; /* or NULL */
    void *user;
    const comm *ranks;
    embedding_file *file;  /* or NULL */
    float *features;       /* the batch that is being delivered: the predictor's, or with ranks a copy of any one's */
    vit22_error *outcomes; /* of that copy */
} delivery;

static bool deliver(void *context, size_t index, size_t row, const vit22_error *failure, vit22_error *err)
{
    const delivery *to = context;
    /* With no receiver to tell, a row must not go missing for want of memory. */
    if (failure && failure->status == VIT22_ERROR_MEMORY && !to->receive) {
        *err = *failure;
        return false;
    }
    const float *features = failure ? NULL : to->features + row * vit22_feature_count(to->p, NULL);
    if (features && to->file && !embedding_file_add(to->file, to->paths[index], features, err))
        return false;
    return !to->receive || !to->receive(to->user, index, features, failure) || api_stopped(index, to->count, err);
}

static bool deliver_alone(delivery *to, vit22_error *err)
{
    to->features = to->p->features;
    return api_run_files(to->p, &(file_job){to->paths, to->count, .embeds = true, .take = deliver, .context = to}, err);
}

/* The predictor's last batch is not the one that is delivered, so a receiver must not draw from it. */
static bool deliver_part(delivery *to, list_part part, vit22_error *err)
{
    bool ok = true;
    to->p->received_path = "(a file of any rank)";
    for (size_t row = 0, index = (size_t)part.first; ok && row < (size_t)part.count; row++, index++)
        ok = deliver(to, index, row, to->outcomes[row].status == VIT22_OK ? NULL : &to->outcomes[row], err);
    to->p->received_path = NULL;
    return ok;
}

/* A rank that has failed delivers no more, but sees the round's broadcasts through. */
static bool deliver_round(delivery *to, list_part round, vit22_error *err)
{
    vit22_predictor *p = to->p;
    size_t row_bytes = vit22_feature_count(p, NULL) * sizeof(float);
    list_part mine = rounds_part(to->ranks, round, comm_rank(to->ranks));
    predictor_embed_files(p->runs, to->paths + mine.first, mine.count, p->features, p->outcomes);
    bool ok = true;
    for (int from = 0; from < comm_size(to->ranks); from++) {
        list_part part = rounds_part(to->ranks, round, from);
        rounds_tell(to->ranks, from, p->features, to->features, (size_t)part.count * row_bytes);
        rounds_tell(to->ranks, from, p->outcomes, to->outcomes, (size_t)part.count * sizeof *p->outcomes);
        ok = ok && deliver_part(to, part, err);
    }
    return comm_agree(to->ranks, "the files that were embedded", ok, err);
}

static bool deliver_together(delivery *to, vit22_error *err)
{
    int64_t batch = predictor_batch(to->p->runs), total = (int64_t)to->count;
    bool ok = (to->features = mem_alloc((size_t)batch, vit22_feature_count(to->p, NULL) * sizeof(float), err)) &&
              (to->outcomes = mem_alloc((size_t)batch, sizeof *to->outcomes, err));
    ok = rounds_start(to->ranks, "the size of a batch", ok, &batch, err) && ok;
    for (list_part round = {0}; ok && (round = rounds_at(to->ranks, round.first + round.count, total, batch)).count;)
        ok = deliver_round(to, round, err);
    mem_free(to->outcomes);
    mem_free(to->features);
    return ok;
}

static bool deliver_all(delivery *to, vit22_error *err)
{
    return to->ranks ? deliver_together(to, err) : deliver_alone(to, err);
}

static bool deliver_and_save(delivery *to, const char *output, bool force, vit22_error *err)
{
    int64_t shape[3];
    vit22_feature_count(to->p, shape);
    int rank = to->p->kind == FEATURES_TOKENS ? 3 : 1;
    to->file = embedding_file_begin(output, shape + 3 - rank, rank, force, err);
    if (to->file && deliver_all(to, err))
        return embedding_file_commit(to->file, err);
    embedding_file_abandon(to->file);
    return false;
}

static bool agree_on_job(const delivery *to, vit22_error *err)
{
    clip_shape shape = predictor_frames(to->p->runs)->shape;
    return api_agree_on_model(to->ranks, to->p->model, err) &&
           comm_agree_on(to->ranks, "--features", to->p->kind, err) &&
           comm_agree_on(to->ranks, "the frames of a clip", hash_bytes(0, &shape, sizeof shape), err) &&
           api_agree_on_files(to->ranks, to->paths, to->count, err);
}

vit22_status vit22_embed_files(vit22_predictor *the_predictor, const char *const *paths, size_t count,
                               const char *output, const vit22_options *given_options, vit22_feature_receiver receive,
                               void *user, vit22_error *err)
{
    err = OR_SPARE(err);
    /* A call from a receiver comes between the broadcasts of another, where the ranks cannot agree on anything. */
    if (the_predictor && !api_check_idle(the_predictor, err))
        return err->status;
    delivery to = {the_predictor, paths, count, receive, user, comm_world()};
    bool saves = output && comm_rank(to.ranks) == 0;
    bool ok =
        NEED(the_predictor) && api_check_paths(paths, count, err) && agree_on_job(&to, err) &&
        (saves ? deliver_and_save(&to, output, api_options(given_options).job.force, err) : deliver_all(&to, err));
    return api_status(comm_conclude(to.ranks, ok, err), err);
}
