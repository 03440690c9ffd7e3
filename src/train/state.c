#include "train/state.h"

#include <math.h>

#include "base/memory.h"

static const field state_fields[] = {
    {"step", FIELD_INT, offsetof(run_state, step), 0, 0x1p53, NULL, NULL},
    {"log-bytes", FIELD_INT, offsetof(run_state, log_bytes), 0, 0x1p53, NULL, NULL},
    {"scored", FIELD_INT, offsetof(run_state, scored), 0, 0x1p53, NULL, NULL},
    {"accuracy", FIELD_REAL, offsetof(run_state, accuracy), 0, 1, NULL, NULL},
    {0},
};

bool state_start(run_state *state, const architecture *arch, vit22_error *err)
{
    *state = (run_state){.monitor = monitor_new(arch, err)};
    return state->monitor != NULL;
}

void state_free(run_state *state)
{
    monitor_free(state->monitor);
    json_decref(state->line);
    *state = (run_state){0};
}

void state_add_step(run_state *state, double loss, const attention_monitor *attention)
{
    if (state->step == 0)
        state->initial_loss = loss;
    state->losses[state->step++ % RECENT_LOSSES] = loss;
    state->scored = 0;
    monitor_merge(state->monitor, attention);
}

double state_recent_loss(const run_state *state)
{
    int64_t count = size_min(state->step, RECENT_LOSSES);
    double sum = 0;
    for (int64_t step = state->step - count; step < state->step; step++)
        sum += state->losses[step % RECENT_LOSSES];
    return count > 0 ? sum / (double)count : NAN;
}

/* ---- As JSON. A number that is not finite goes as null and comes back as NaN, which is logged the same. ---- */

static int64_t records_in_use(const attention_monitor *monitor)
{
    return monitor->images > 0 ? monitor->layers * monitor->heads : 0;
}

static bool put_losses(json_t *object, const run_state *state, vit22_error *err)
{
    json_t *list = json_array();
    bool ok = json_put(object, "losses", list, err);
    for (int i = 0; ok && i < RECENT_LOSSES; i++)
        ok = json_push(list, json_of_real(state->losses[i]), err);
    return ok;
}

static bool put_monitor(json_t *object, const attention_monitor *monitor, vit22_error *err)
{
    json_t *list = json_array();
    bool ok = json_put(object, "attention", list, err) &&
              json_put(object, "attention_images", json_integer(monitor->images), err);
    for (int64_t i = 0; ok && i < records_in_use(monitor); i++) {
        head_record head = monitor->records[i];
        ok = json_push(list, json_of_real(head.logit_max), err) &&
             json_push(list, json_of_real(head.signed_logit_max), err) &&
             json_push(list, json_of_real(head.entropy), err);
    }
    return ok;
}

json_t *state_to_json(const run_state *state, vit22_error *err)
{
    json_t *object = json_object();
    if (json_put(object, "position", json_of_fields(state_fields, state, err), err) && put_losses(object, state, err) &&
        put_monitor(object, state->monitor, err) &&
        json_put(object, "initial_loss", json_of_real(state->initial_loss), err) &&
        json_put(object, "logit_limit", json_of_real(state->watch.logit_limit), err) &&
        json_put(object, "stability", stability_to_json(&state->watch, err), err) &&
        (!state->line || json_put(object, "line", json_incref(state->line), err)))
        return object;
    json_decref(object);
    return NULL;
}

static double real_at(const json_t *list, int64_t index)
{
    return json_to_real(json_array_get(list, (size_t)index));
}

bool state_from_json(const json_t *object, const architecture *arch, run_state *state, vit22_error *err)
{
    const json_t *position = json_object_get(object, "position");
    const json_t *losses = json_object_get(object, "losses"), *attention = json_object_get(object, "attention");
    json_t *line = json_object_get(object, "line");
    if (!state_start(state, arch, err))
        return false;
    attention_monitor *monitor = state->monitor;
    monitor->images = json_integer_value(json_object_get(object, "attention_images"));
    if (json_object_size(position) != COUNT_OF(state_fields) - 1 || json_array_size(losses) != RECENT_LOSSES ||
        monitor->images < 0 || (int64_t)json_array_size(attention) != 3 * records_in_use(monitor) ||
        (line && !json_is_object(line)))
        return FAIL(err, VIT22_ERROR_DAMAGED, "the run's state is incomplete");

    for (int i = 0; i < RECENT_LOSSES; i++)
        state->losses[i] = real_at(losses, i);
    for (int64_t i = 0; i < records_in_use(monitor); i++)
        monitor->records[i] =
            (head_record){real_at(attention, 3 * i), real_at(attention, 3 * i + 1), real_at(attention, 3 * i + 2)};
    state->line = json_incref(line);
    state->initial_loss = json_to_real(json_object_get(object, "initial_loss"));
    bool ok = json_to_fields(position, state_fields, state, err) &&
              stability_from_json(json_object_get(object, "stability"), &state->watch, err);
    state->watch.logit_limit = json_number_value(json_object_get(object, "logit_limit"));
    return ok;
}
