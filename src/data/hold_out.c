#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/clusters.h"
#include "data/deal.h"

typedef struct {
    int64_t unseen, wanted;
} class_quota;

/* Each class gives its share, with rounding carried from one to the next so that the total is right, and keeps at
 * least one sample. Returns the total. */
static int64_t set_quotas(class_quota *quotas, size_t classes, double fraction)
{
    int64_t seen = 0, due = 0, total = 0;
    class_quota *largest = quotas;
    for (class_quota *quota = quotas; quota < quotas + classes; quota++) {
        seen += quota->unseen;
        int64_t share = llround((double)seen * fraction) - due;
        due += share;
        quota->wanted = size_min(share, size_max(quota->unseen - 1, 0));
        total += quota->wanted;
        if (quota->unseen > largest->unseen)
            largest = quota;
    }
    if (total == 0 && largest->unseen > 1)
        total = largest->wanted = 1;
    return total;
}

/* Selection sampling: every subset of a class is as likely as any other, and both splits keep their order. */
static void move_samples(data_split *from, data_split *to, class_quota *quotas, uint64_t seed)
{
    random_stream random = random_start(seed, RANDOM_SPLIT, 0, 0);
    int64_t kept = 0;
    for (int64_t i = 0; i < from->count; i++) {
        class_quota *quota = &quotas[from->samples[i].label];
        if (random_below(&random, quota->unseen--) < quota->wanted) {
            quota->wanted--;
            to->samples[to->count++] = from->samples[i];
        } else {
            from->samples[kept++] = from->samples[i];
        }
    }
    from->count = kept;
}

static bool hold_out_by_class(dataset *data, class_quota *quotas, double fraction, uint64_t seed, vit22_error *err)
{
    data_split *train = &data->splits[SPLIT_TRAIN], *validation = &data->splits[SPLIT_VALIDATION];
    for (int64_t i = 0; i < train->count; i++)
        quotas[train->samples[i].label].unseen++;
    int64_t total = set_quotas(quotas, data->classes.count, fraction);
    if (total == 0)
        return FAIL(err, VIT22_ERROR_USAGE, "%s: nothing can be held out, since no class has two training images",
                    data->path);
    validation->samples = mem_alloc((size_t)total, sizeof *validation->samples, err);
    if (!validation->samples)
        return false;
    move_samples(train, validation, quotas, seed);
    return true;
}

/* Joins the members of each group, and files that have the same bytes. */
static bool bundle_samples(const data_split *train, clusters *bundles, vit22_error *err)
{
    uint64_t *keys = mem_alloc((size_t)train->count, sizeof *keys, err);
    bool ok = keys && clusters_start(bundles, train->count, err);
    for (int64_t i = 0; ok && i < train->count; i++)
        keys[i] = train->samples[i].content;
    ok = ok && clusters_join_equal(*bundles, keys, err);
    for (int64_t i = 0; ok && i < train->count; i++) {
        const char *group = train->samples[i].group;
        keys[i] = group ? hash_bytes(0, group, strlen(group)) | 1 : 0;
    }
    ok = ok && clusters_join_equal(*bundles, keys, err);
    mem_free(keys);
    return ok;
}

static bool any_are_joined(clusters bundles)
{
    for (int64_t i = 0; i < bundles.count; i++)
        if (clusters_leader(bundles, i) != i)
            return true;
    return false;
}

static bool hold_out_by_bundle(dataset *data, clusters bundles, double fraction, uint64_t seed, vit22_error *err)
{
    data_split *train = &data->splits[SPLIT_TRAIN], *validation = &data->splits[SPLIT_VALIDATION];
    dealt_sample *dealt = mem_alloc((size_t)train->count, sizeof *dealt, err);
    for (int64_t i = 0; dealt && i < train->count; i++)
        dealt[i] = (dealt_sample){train->samples[i].label, clusters_leader(bundles, i), train->samples[i].identity};
    deal_options shares = {(int64_t)data->classes.count, fraction, .seed = seed};
    bool ok = dealt && (deal(dealt, train->count, shares, err) || FAIL_WITHIN(err, "%s", data->path)) &&
              (validation->samples = mem_alloc((size_t)train->count, sizeof *validation->samples, err));
    int64_t count = ok ? train->count : 0;
    train->count -= count;
    for (int64_t i = 0; i < count; i++) {
        data_split *to = &data->splits[dealt[i].split];
        to->samples[to->count++] = train->samples[i];
    }
    mem_free(dealt);
    return ok;
}

bool dataset_has_groups(const dataset *data)
{
    for (int64_t i = 0; i < data->splits[SPLIT_TRAIN].count; i++)
        if (data->splits[SPLIT_TRAIN].samples[i].group)
            return true;
    return false;
}

bool dataset_hold_out(dataset *data, double fraction, uint64_t seed, vit22_error *err)
{
    if (!(fraction > 0 && fraction < 1))
        return FAIL(err, VIT22_ERROR_USAGE, "val-fraction must be between 0 and 1, not %s",
                    text_of_real(fraction).text);
    if (data->splits[SPLIT_VALIDATION].count)
        return FAIL(err, VIT22_ERROR_USAGE, "%s has a validation split already, so leave out val-fraction", data->path);
    clusters bundles = {0};
    class_quota *quotas = mem_alloc(data->classes.count, sizeof *quotas, err);
    bool ok = quotas && bundle_samples(&data->splits[SPLIT_TRAIN], &bundles, err) &&
              (any_are_joined(bundles) ? hold_out_by_bundle(data, bundles, fraction, seed, err)
                                       : hold_out_by_class(data, quotas, fraction, seed, err));
    mem_free(bundles.parents);
    mem_free(quotas);
    return ok;
}
