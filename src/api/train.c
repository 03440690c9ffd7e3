#include "api/boundary.h"
#include "api/handles.h"
#include "train/run.h"

vit22_status vit22_train(const char *data, const char *run, const vit22_options *given_options,
                         const vit22_observer *observer, vit22_train_result *result, vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(data) && NEED(run) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    run_result r;
    if (!run_train(&o, data, run, &watcher, &r, err))
        return err->status;
    api_copy(result, &(vit22_train_result){
                         .size = sizeof *result,
                         .steps = r.steps,
                         .loss = r.loss,
                         .split = r.split,
                         .count = r.count,
                         .skipped = r.skipped,
                         .accuracy = r.accuracy,
                         .seconds = r.seconds,
                         .images_per_s = r.images_per_s,
                         .mfu = r.mfu,
                         .verdict = verdict_name(r.verdict),
                     });
    return api_status(true, err);
}
