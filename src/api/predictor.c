#include "api/predictor.h"

#include "api/boundary.h"
#include "base/memory.h"
#include "data/listing.h"

static bool allocate_results(vit22_predictor *p, vit22_error *err)
{
    size_t batch = (size_t)predictor_batch(p->runs), classes = p->card->classes.count;
    return (p->logits = mem_alloc(batch, classes * sizeof *p->logits, err)) &&
           (p->features = mem_alloc(batch, (size_t)predictor_feature_count(p->runs) * sizeof *p->features, err)) &&
           (p->outcomes = mem_alloc(batch, sizeof *p->outcomes, err)) &&
           (p->ranked = mem_alloc(classes, sizeof *p->ranked, err)) &&
           (p->guesses = mem_alloc(classes, sizeof *p->guesses, err));
}

static vit22_predictor *new_handle(const vit22_model *m, const vit22_options *given, vit22_error *err)
{
    options o = api_options(given);
    predictor_options asked = api_predictor_options(&o);
    asked.features = (feature_kind)o.job.features;
    vit22_predictor *p = mem_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (vit22_predictor){m, &m->loaded->card, .kind = asked.features, .min_confidence = o.job.min_confidence};
    if ((p->runs = predictor_new(m->loaded, asked, err)) && allocate_results(p, err))
        return p;
    vit22_predictor_free(p);
    return NULL;
}

vit22_status vit22_predictor_new(const vit22_model *the_model, const vit22_options *given_options,
                                 vit22_predictor **new_predictor, vit22_error *err)
{
    err = OR_SPARE(err);
    if (new_predictor)
        *new_predictor = NULL;
    bool ok = NEED(the_model) && NEED(new_predictor) && (*new_predictor = new_handle(the_model, given_options, err));
    return api_status(ok, err);
}

void vit22_predictor_free(vit22_predictor *p)
{
    if (!p)
        return;
    predictor_free(p->runs);
    mem_free(p->logits);
    mem_free(p->features);
    mem_free(p->outcomes);
    mem_free(p->ranked);
    mem_free(p->guesses);
    mem_free(p);
}

bool api_check_idle(const vit22_predictor *p, vit22_error *err)
{
    return !p->received_path ||
           FAIL(err, VIT22_ERROR_USAGE, "a receiver cannot run its own predictor on another image; make a second one");
}

bool api_pixels(const vit22_pixels *given, pixel_buffer *buffer, vit22_error *err)
{
    static const pixel_layout layouts[] = {[VIT22_LAYOUT_GREY] = PIXELS_GREY,
                                           [VIT22_LAYOUT_RGB] = PIXELS_RGB,
                                           [VIT22_LAYOUT_BGR] = PIXELS_BGR,
                                           [VIT22_LAYOUT_RGBA] = PIXELS_RGBA};
    vit22_pixels pixels = {.size = sizeof pixels};
    api_copy(&pixels, given);
    if (!pixels.bytes)
        return FAIL(err, VIT22_ERROR_USAGE, "the pixels' bytes are NULL");
    if ((size_t)pixels.layout >= COUNT_OF(layouts))
        return FAIL(err, VIT22_ERROR_USAGE, "there is no pixel layout %d", (int)pixels.layout);
    *buffer = (pixel_buffer){pixels.bytes, pixels.width, pixels.height, pixels.stride, layouts[pixels.layout]};
    return true;
}

bool api_check_paths(const char *const *paths, size_t count, vit22_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!paths || !paths[i])
            return FAIL(err, VIT22_ERROR_USAGE, "path %zu of %zu is NULL", i, count);
    return true;
}

/* Returns how many files it took. */
static size_t run_batch(vit22_predictor *p, const file_job *job, size_t first)
{
    int64_t files = predictor_next_batch(p->runs, job->paths + first, (int64_t)(job->count - first));
    if (job->embeds)
        predictor_embed_files(p->runs, job->paths + first, files, p->features, p->outcomes);
    else
        predictor_run_files(p->runs, job->paths + first, files, p->logits, p->outcomes);
    return (size_t)files;
}

bool api_run_files(vit22_predictor *p, const file_job *job, vit22_error *err)
{
    bool ok = true;
    for (size_t i = 0, row = 0, rows = 0; ok && i < job->count; i++, row++) {
        if (row == rows) {
            rows = run_batch(p, job, i);
            row = 0;
        }
        p->received_path = job->paths[i];
        p->received_row = row;
        ok = job->take(job->context, i, row, p->outcomes[row].status == VIT22_OK ? NULL : &p->outcomes[row], err);
    }
    p->received_path = NULL;
    return ok;
}

/* The caller's structs lie as far apart as the first one's size says. */
bool api_run_clip(vit22_predictor *p, const vit22_pixels *frames, size_t count, bool embeds, float *result,
                  vit22_error *err)
{
    if (count == 0)
        return FAIL(err, VIT22_ERROR_USAGE, "a clip needs at least one frame");
    pixel_buffer *buffers = mem_alloc(count, sizeof *buffers, err);
    bool ok = buffers != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const vit22_pixels *frame = (const void *)((const char *)frames + i * frames->size);
        ok = frame->size == frames->size ? api_pixels(frame, &buffers[i], err)
                                         : FAIL(err, VIT22_ERROR_USAGE, "set its size to the struct's sizeof");
        if (!ok)
            error_add_context(err, "frame %zu", i);
    }
    ok = ok && predictor_run_clip(p->runs, buffers, (int64_t)count, embeds, result, err);
    mem_free(buffers);
    return ok;
}

bool api_stopped(size_t index, size_t count, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_CANCELLED, "stopped after %zu of %zu files", index + 1, count);
}

static bool find_files(const char *folder, media_kind kind, char ***paths, size_t *count, vit22_error *err)
{
    text_list found = {0};
    bool ok = NEED(folder) && listing_add_files(folder, kind, &found, err);
    if (!ok)
        text_list_free(&found);
    *paths = found.items;
    *count = found.count;
    return ok;
}

vit22_status vit22_find_images(const char *folder, char ***paths, size_t *count, vit22_error *err)
{
    err = OR_SPARE(err);
    return api_status(NEED(paths) && NEED(count) && find_files(folder, MEDIA_IMAGES, paths, count, err), err);
}

vit22_status vit22_find_videos(const char *folder, char ***paths, size_t *count, vit22_error *err)
{
    err = OR_SPARE(err);
    return api_status(NEED(paths) && NEED(count) && find_files(folder, MEDIA_VIDEOS, paths, count, err), err);
}

void vit22_paths_free(char **paths, size_t count)
{
    if (paths)
        text_list_free(&(text_list){paths, count, count});
}
