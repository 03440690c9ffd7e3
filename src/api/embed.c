#include "api/boundary.h"
#include "api/predictor.h"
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

typedef struct {
    vit22_predictor *p;
    const char *const *paths;
    size_t count;
    vit22_feature_receiver receive; /* or NULL */
    void *user;
    embedding_file *file; /* or NULL */
} delivery;

static bool deliver(void *context, size_t index, size_t row, const vit22_error *failure, vit22_error *err)
{
    const delivery *to = context;
    /* With no receiver to tell, a row must not go missing for want of memory. */
    if (failure && failure->status == VIT22_ERROR_MEMORY && !to->receive) {
        *err = *failure;
        return false;
    }
    const float *features = failure ? NULL : to->p->features + row * vit22_feature_count(to->p, NULL);
    if (features && to->file && !embedding_file_add(to->file, to->paths[index], features, err))
        return false;
    return !to->receive || !to->receive(to->user, index, features, failure) || api_stopped(index, to->count, err);
}

static bool deliver_all(delivery *to, vit22_error *err)
{
    return api_run_files(to->p, &(file_job){to->paths, to->count, .embeds = true, .take = deliver, .context = to}, err);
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

vit22_status vit22_embed_files(vit22_predictor *the_predictor, const char *const *paths, size_t count,
                               const char *output, const vit22_options *given_options, vit22_feature_receiver receive,
                               void *user, vit22_error *err)
{
    err = OR_SPARE(err);
    delivery to = {the_predictor, paths, count, receive, user};
    bool ok =
        NEED(the_predictor) && api_check_idle(the_predictor, err) && api_check_paths(paths, count, err) &&
        (output ? deliver_and_save(&to, output, api_options(given_options).job.force, err) : deliver_all(&to, err));
    return api_status(ok, err);
}
