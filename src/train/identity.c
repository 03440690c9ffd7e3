#include "train/identity.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

bool identity_put(json_t *object, const run_identity *identity, vit22_error *err)
{
    fingerprint_text train = fingerprint_to_text(identity->train), held_out = fingerprint_to_text(identity->held_out);
    return json_put(object, "data", json_pack("{ssss}", "train", train.text, "held_out", held_out.text), err) &&
           json_put(object, "options", options_to_json(&identity->options, err), err);
}

static bool read_fingerprint(const json_t *object, const char *key, data_fingerprint *print)
{
    const char *text = json_string_value(json_object_get(json_object_get(object, "data"), key));
    return text && fingerprint_from_text(text, print);
}

bool identity_read(const json_t *object, run_identity *identity, vit22_error *err)
{
    if (!read_fingerprint(object, "train", &identity->train) ||
        !read_fingerprint(object, "held_out", &identity->held_out))
        return FAIL(err, VIT22_ERROR_DAMAGED, "the run's options or its data's fingerprints are missing");
    return options_from_record(object, &identity->options, err);
}

static bool is_fixed(option_info info, continuation how)
{
    const char *name = info.field->name;
    if (strcmp(name, "arch") == 0 || strcmp(name, "model") == 0 || strcmp(name, "frames") == 0 ||
        text_starts_with(name, "val-"))
        return true;
    if (how == BRANCH)
        return strcmp(name, "optimizer") == 0 || strcmp(name, "batch") == 0 || strcmp(name, "train-blocks") == 0;
    if (strcmp(name, "epochs") == 0)
        return false; /* compared as steps, by identity_check */
    if (strcmp(name, "recompute") == 0)
        return false; /* it changes no bit, and may let the run go on in less memory */
    return (info.uses & IN_TRAIN) && (info.record != offsetof(options, job) || strcmp(name, "from") == 0 ||
                                      strcmp(name, "fit") == 0 || strcmp(name, "views") == 0);
}

bool identity_inherit_options(options *o, const run_identity *earlier, continuation how, vit22_error *err)
{
    o->recipe.micro_batch = size_min(o->recipe.micro_batch, earlier->options.recipe.batch);
    for (int i = 0; i < option_count(); i++) {
        option_info info = option_at(i);
        bool same_split =
            strcmp(info.field->name, "val-seed") == 0 && options_val_seed(o) == options_val_seed(&earlier->options);
        if (o->sources[i] != SOURCE_DEFAULT && is_fixed(info, how) && !same_split &&
            !options_check_unchanged(o, &earlier->options, info.field->name, "run", err))
            return false;
    }
    /* These two describe the machine, which may be another. */
    int64_t threads = o->job.threads, max_memory = o->job.max_memory;
    options_fill(o, &earlier->options, SOURCE_DEFAULT);
    o->job.threads = threads;
    o->job.max_memory = max_memory;
    /* A new seed must not move the held-out images. */
    if (o->recipe.val_fraction > 0 && options_val_seed(o) != options_val_seed(&earlier->options))
        o->job.val_seed = (int64_t)options_val_seed(&earlier->options);
    return true;
}

bool identity_check(const run_identity *now, const run_identity *earlier, continuation how, vit22_error *err)
{
    if (!fingerprint_check(earlier->train, now->train, err))
        return FAIL_WITHIN(err, "the training split");
    if (how == BRANCH)
        return true;
    if (!fingerprint_check(earlier->held_out, now->held_out, err))
        return FAIL_WITHIN(err, "the held-out split");
    return identity_check_length(&now->options.recipe, earlier->options.recipe.steps, err);
}

bool identity_check_length(const recipe *now, int64_t earlier_steps, vit22_error *err)
{
    return now->steps == earlier_steps ||
           FAIL(err, VIT22_ERROR_CONFLICT, "the run was started with %" PRId64 " steps, but --epochs %s is %" PRId64,
                earlier_steps, text_of_real(now->epochs).text, now->steps);
}
