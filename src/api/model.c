#include "api/boundary.h"
#include "api/handles.h"
#include "base/memory.h"

static bool load(vit22_model *m, const options *o, const vit22_observer *observer, vit22_error *err)
{
    predictor_options running = api_predictor_options(o);
    running.features = (feature_kind)o->job.features;
    precision_kind in = options_precision(o, model_file_precision(m->source));
    m->loaded = predictor_load_model(m->source, in, running, observer, err);
    return m->loaded != NULL;
}

static vit22_model *open_model(const char *path, const vit22_options *given_options, const vit22_observer *given,
                               vit22_error *err)
{
    vit22_observer observer = api_observer(given);
    options o = api_options(given_options);
    vit22_model *m = mem_alloc(1, sizeof *m, err);
    bool ok = m && (m->source = import_model(path, options_wishes(&o), &observer, err)) && load(m, &o, &observer, err);
    if (!ok)
        vit22_model_close(m);
    return ok ? m : NULL;
}

vit22_status vit22_model_open(const char *path, vit22_model **new_model, vit22_error *err)
{
    return vit22_model_open_with(path, NULL, NULL, new_model, err);
}

vit22_status vit22_model_open_with(const char *path, const vit22_options *given_options, const vit22_observer *observer,
                                   vit22_model **new_model, vit22_error *err)
{
    err = OR_SPARE(err);
    if (new_model)
        *new_model = NULL;
    bool ok = NEED(path) && NEED(new_model) && SIZED_IF_GIVEN(observer) &&
              (*new_model = open_model(path, given_options, observer, err));
    return api_status(ok, err);
}

void vit22_model_close(vit22_model *m)
{
    if (!m)
        return;
    model_free(m->loaded);
    model_file_close(m->source);
    mem_free(m);
}

size_t vit22_model_class_count(const vit22_model *m)
{
    return m ? m->loaded->card.classes.count : 0;
}

size_t vit22_model_frames(const vit22_model *m)
{
    return m ? (size_t)m->loaded->card.frames : 0;
}

const char *vit22_model_class_name(const vit22_model *m, size_t index)
{
    return index < vit22_model_class_count(m) ? m->loaded->card.classes.items[index] : NULL;
}
