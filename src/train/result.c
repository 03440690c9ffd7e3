#include "train/result.h"

#include <math.h>

enum { RESULT_SIZE_LIMIT = 1 << 20 };

static bool put_stability(json_t *object, const run_result *result, vit22_error *err)
{
    return json_put(object, "diverged", json_boolean(result->diverged), err) &&
           json_put(object, "verdict", json_string(verdict_name(result->verdict)), err) &&
           json_put(object, "first_warning", result->first_warning ? json_integer(result->first_warning) : json_null(),
                    err) &&
           json_put(object, "initial_loss", json_of_real(result->initial_loss), err) &&
           json_put(object, "largest_logit", json_of_real(result->largest_logit), err) &&
           json_put(object, "final_logit", json_of_real(result->final_logit), err) &&
           json_put(object, "final_entropy", json_of_real(result->final_entropy), err);
}

bool result_save(const char *path, const run_result *result, const run_identity *identity, vit22_error *err)
{
    json_t *object = json_object();
    bool ok = json_put(object, "steps", json_integer(result->steps), err) &&
              json_put(object, "loss", json_of_real(result->loss), err) &&
              json_put(object, "split", result->split ? json_string(result->split) : json_null(), err) &&
              json_put(object, "count", json_integer(result->count), err) &&
              json_put(object, "accuracy", json_of_real(result->accuracy), err) && put_stability(object, result, err) &&
              identity_put(object, identity, err) && json_save(path, object, err);
    json_decref(object);
    return ok;
}

static double real_named(const json_t *object, const char *key)
{
    return json_to_real(json_object_get(object, key));
}

static bool read_verdict(const json_t *object, verdict_kind *verdict, vit22_error *err)
{
    const char *name = json_string_value(json_object_get(object, "verdict"));
    return (name && verdict_from_name(name, verdict)) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "the verdict is missing or unknown");
}

bool result_read(const char *path, run_result *result, run_identity *identity, vit22_error *err)
{
    json_t *object = json_read(path, RESULT_SIZE_LIMIT, err);
    if (!object)
        return false;
    const char *split = json_string_value(json_object_get(object, "split"));
    split_kind kind;
    *result = (run_result){
        .steps = json_integer_value(json_object_get(object, "steps")),
        .loss = real_named(object, "loss"),
        .split = split && split_from_name(split, &kind) ? split_name(kind) : NULL,
        .count = json_integer_value(json_object_get(object, "count")),
        .accuracy = real_named(object, "accuracy"),
        .images_per_s = NAN,
        .mfu = NAN,
        .diverged = json_is_true(json_object_get(object, "diverged")),
        .initial_loss = real_named(object, "initial_loss"),
        .first_warning = json_integer_value(json_object_get(object, "first_warning")),
        .largest_logit = real_named(object, "largest_logit"),
        .final_logit = real_named(object, "final_logit"),
        .final_entropy = real_named(object, "final_entropy"),
    };
    bool ok = (identity_read(object, identity, err) && read_verdict(object, &result->verdict, err)) ||
              FAIL_WITHIN(err, "%s", path);
    json_decref(object);
    return ok;
}
