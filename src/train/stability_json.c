/* Sightings in the log and in checkpoints. */
#include <math.h>
#include <string.h>

#include "train/stability.h"

static bool push_sighting(json_t *list, const char *kind, sighting seen, vit22_error *err)
{
    json_t *object = json_object();
    return json_push(list, object, err) && json_put(object, "kind", json_string(kind), err) &&
           json_put(object, "step", json_integer(seen.step), err) &&
           json_put(object, "layer", seen.layer < 0 ? json_null() : json_integer(seen.layer), err) &&
           json_put(object, "head", seen.head < 0 ? json_null() : json_integer(seen.head), err) &&
           json_put(object, "logit", json_of_real(seen.logit), err) &&
           json_put(object, "entropy", json_of_real(seen.entropy), err);
}

/* -1 for anything but a count. */
static int64_t count_named(const json_t *object, const char *key)
{
    double value = json_to_real(json_object_get(object, key));
    return value >= 0 && value <= 0x1p53 ? (int64_t)value : -1;
}

/* Fills `seen`, if it is empty, from the list's entry of that kind. */
static bool find_sighting(const json_t *list, const char *kind, sighting *seen, vit22_error *err)
{
    for (size_t i = 0; seen->step == 0 && i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(object, "kind"));
        if (!name || count_named(object, "step") < 1)
            return FAIL(err, VIT22_ERROR_DAMAGED, "a warning lacks its \"kind\" or its \"step\"");
        if (strcmp(name, kind) == 0)
            *seen = (sighting){count_named(object, "step"), count_named(object, "layer"), count_named(object, "head"),
                               json_to_real(json_object_get(object, "logit")),
                               json_to_real(json_object_get(object, "entropy"))};
    }
    return true;
}

static bool find_symptoms(const json_t *list, sighting first[SYMPTOM_COUNT], vit22_error *err)
{
    if (!json_is_array(list))
        return FAIL(err, VIT22_ERROR_DAMAGED, "the warnings are not a list");
    for (symptom kind = 0; kind < SYMPTOM_COUNT; kind++)
        if (!find_sighting(list, symptom_name(kind), &first[kind], err))
            return false;
    return true;
}

bool stability_put_warnings(json_t *line, const stability_watch *watch, int64_t step, vit22_error *err)
{
    json_t *list = json_array();
    bool ok = true;
    for (symptom kind = 0; ok && kind < SYMPTOM_COUNT; kind++)
        ok = watch->first[kind].step != step || push_sighting(list, symptom_name(kind), watch->first[kind], err);
    if (ok && json_array_size(list) > 0)
        return json_put(line, "warnings", list, err);
    json_decref(list);
    return ok;
}

bool stability_read_warnings(const json_t *line, sighting first[SYMPTOM_COUNT], vit22_error *err)
{
    const json_t *list = json_object_get(line, "warnings");
    return !list || find_symptoms(list, first, err);
}

static bool push_if_seen(json_t *list, const char *kind, sighting seen, vit22_error *err)
{
    return seen.step == 0 || push_sighting(list, kind, seen, err);
}

json_t *stability_to_json(const stability_watch *watch, vit22_error *err)
{
    json_t *list = json_array();
    bool ok = push_if_seen(list, "largest-logit", watch->largest_logit, err) &&
              push_if_seen(list, "lowest-entropy", watch->lowest_entropy, err) &&
              push_if_seen(list, "final-logit", watch->final_logit, err) &&
              push_if_seen(list, "final-entropy", watch->final_entropy, err);
    for (symptom kind = 0; ok && kind < SYMPTOM_COUNT; kind++)
        ok = push_if_seen(list, symptom_name(kind), watch->first[kind], err);
    if (ok)
        return list;
    json_decref(list);
    return NULL;
}

bool stability_from_json(const json_t *list, stability_watch *watch, vit22_error *err)
{
    *watch = (stability_watch){0};
    return find_symptoms(list, watch->first, err) && find_sighting(list, "largest-logit", &watch->largest_logit, err) &&
           find_sighting(list, "lowest-entropy", &watch->lowest_entropy, err) &&
           find_sighting(list, "final-logit", &watch->final_logit, err) &&
           find_sighting(list, "final-entropy", &watch->final_entropy, err);
}
