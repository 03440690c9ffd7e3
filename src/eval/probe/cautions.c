#include "eval/probe/cautions.h"

#include <inttypes.h>

#include "base/observer.h"

static const char *class_name(const catalogue *c, const probe_roles *roles, int64_t index)
{
    return c->data->classes.items[roles->class_labels[index]];
}

/* How many classes have fewer training images than that. */
static int64_t count_small(const probe_roles *roles, int64_t size, int64_t *first)
{
    int64_t count = 0;
    for (int64_t k = roles->classes; k-- > 0;)
        if (roles->class_sizes[k] < size) {
            count++;
            *first = k;
        }
    return count;
}

static void caution_about_classes(const catalogue *c, const probe_roles *roles, int64_t shots)
{
    const vit22_observer *observer = c->options.observer;
    int64_t named = (int64_t)c->data->classes.count, first = 0;
    while (first < roles->classes && roles->class_labels[first] == first)
        first++;
    if (roles->classes < named)
        observe_warning(observer,
                        "%s: the model and its scores leave out %" PRId64 " of the %" PRId64
                        " classes, which have no training image; the first is '%s'",
                        c->data->path, named - roles->classes, named, c->data->classes.items[first]);
    int64_t small = count_small(roles, shots ? shots : 3, &first);
    if (small > 0)
        observe_warning(observer,
                        "%s: fewer than %" PRId64 " images fit %" PRId64 " of the %" PRId64
                        " classes; the first is '%s', with %" PRId64 "; add images of them",
                        c->data->path, shots ? shots : 3, small, roles->classes, class_name(c, roles, first),
                        roles->class_sizes[first]);
}

void caution_about_roles(const catalogue *c, const probe_roles *roles, int64_t shots)
{
    const vit22_observer *observer = c->options.observer;
    const char *path = c->data->path;
    if (c->skipped > 0)
        observe_warning(observer, "%s: skipped %" PRId64 " of %" PRId64 " images as damaged", path, c->skipped,
                        c->count);
    caution_about_classes(c, roles, shots);
    if (roles->ambiguous > 0)
        observe_warning(observer, "%s: %" PRId64 " images have an identical copy in another class; one is %s", path,
                        roles->ambiguous, catalogue_sample(c, roles->an_ambiguous_image)->path);
    if (roles->leaked > 0)
        observe_warning(observer,
                        "%s: the scores flatter the model, since identical copies of %" PRId64 " of the %" PRId64
                        " scored images fit it",
                        path, roles->leaked, roles->reported.count);
    if (dataset_has_groups(c->data) && c->data->splits[SPLIT_TEST].count + c->data->splits[SPLIT_VALIDATION].count == 0)
        observe_warning(observer,
                        "%s: the scores may flatter the model, since the images that it holds out are not whole "
                        "groups; 'vit22 split' makes splits that are",
                        path);
    if (roles->fold_count == 0)
        observe_warning(observer, "%s: the probabilities are not calibrated, since no class has an image to spare",
                        path);
    if (roles->reported.count == 0)
        observe_warning(observer, "%s: there are no scores, since no class has an image to spare for them", path);
}
