#include "train/result.h"

#include <math.h>

enum { RESULT_SIZE_LIMIT = 1 << 20 };

bool result_save(const char *path, const run_result *result, const run_identity *identity, vit22_error *err)
{
    json_t *object = json_object();
    bool ok = json_put(object, "steps", json_integer(result->steps), err) &&
              json_put(object, "loss", json_of_real(result->loss), err) &&
              json_put(object, "split", result->split ? json_string(result->split) : json_null(), err) &&
              json_put(object, "count", json_integer(result->count), err) &&
              json_put(object, "accuracy", json_of_real(result->accuracy), err) &&
              identity_put(object, identity, err) && json_save(path, object, err);
    json_decref(object);
    return ok;
}

static double real_named(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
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
    };
    bool ok = identity_read(object, identity, err) || FAIL_WITHIN(err, "%s", path);
    json_decref(object);
    return ok;
}
