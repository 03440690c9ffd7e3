#include "train/metrics.h"

#include <math.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"

static bool put_real(json_t *line, const char *key, double value, vit22_error *err)
{
    return json_put(line, key, json_of_real(value), err);
}

static bool put_reals(json_t *line, const char *key, const double *values, int64_t count, vit22_error *err)
{
    json_t *list = json_array();
    bool ok = json_put(line, key, list, err);
    for (int64_t i = 0; ok && i < count; i++)
        ok = json_push(list, json_of_real(values[i]), err);
    return ok;
}

static double logit_of(head_record record)
{
    return record.logit_max;
}

static double entropy_of(head_record record)
{
    return record.entropy;
}

typedef double statistic(head_record record);

static bool put_by_layer(json_t *line, const char *key, const step_metrics *m, statistic *pick, vit22_error *err)
{
    json_t *layers = json_array();
    bool ok = json_put(line, key, layers, err);
    for (int64_t layer = 0; ok && layer < m->arch->depth; layer++)
        ok = json_push(layers, json_of_real(pick(monitor_layer(m->attention, layer))), err);
    return ok;
}

static bool put_by_head(json_t *line, const char *key, const step_metrics *m, statistic *pick, vit22_error *err)
{
    json_t *layers = json_array();
    bool ok = json_put(line, key, layers, err);
    for (int64_t layer = 0; ok && layer < m->arch->depth; layer++) {
        json_t *heads = json_array();
        ok = json_push(layers, heads, err);
        for (int64_t head = 0; ok && head < m->arch->heads; head++)
            ok = json_push(heads, json_of_real(pick(monitor_head(m->attention, layer, head))), err);
    }
    return ok;
}

static bool put_attention(json_t *line, const step_metrics *m, vit22_error *err)
{
    bool pool_attends = m->attention->layers > m->arch->depth;
    return put_by_layer(line, "attn_logit_max", m, logit_of, err) &&
           put_by_layer(line, "attn_entropy", m, entropy_of, err) &&
           put_by_head(line, "head_logit_max", m, logit_of, err) &&
           put_by_head(line, "head_entropy", m, entropy_of, err) &&
           put_real(line, "pool_logit_max", pool_attends ? monitor_layer(m->attention, m->arch->depth).logit_max : NAN,
                    err);
}

json_t *metrics_line(const step_metrics *metrics, vit22_error *err)
{
    const step_report *report = metrics->report;
    int64_t depth = metrics->arch->depth;
    json_t *line = json_object();
    if (json_put(line, "step", json_integer(metrics->step), err) && put_real(line, "loss", report->loss, err) &&
        put_real(line, "lr", report->lr, err) && put_real(line, "grad_norm", report->grad_norm, err) &&
        put_real(line, "images_per_s", metrics->images_per_s, err) && put_real(line, "mfu", metrics->mfu, err) &&
        put_attention(line, metrics, err) &&
        put_reals(line, "layer_grad_norm", report->layer_grad_norm, depth + 2, err) &&
        put_reals(line, "qk_grad_norm", report->qk_grad_norm, depth, err) &&
        json_put(line, "tokens", json_integer(arch_tokens(metrics->arch)), err) &&
        (metrics->watch->logit_limit == 0 || put_real(line, "logit_limit", metrics->watch->logit_limit, err)) &&
        stability_put_warnings(line, metrics->watch, metrics->step, err) &&
        (report->applied || json_put(line, "non_finite", json_string(report->trouble.text), err)))
        return line;
    json_decref(line);
    return NULL;
}

/* Moves `size` back to the end of the last whole line. */
static bool drop_partial_line(const char *path, int64_t *size, vit22_error *err)
{
    file_content content;
    if (!file_read(path, *size, &content, err))
        return false;
    size_t whole = content.size;
    while (whole > 0 && content.bytes[whole - 1] != '\n')
        whole--;
    *size = (int64_t)whole;
    mem_free(content.bytes);
    return true;
}

file_log *metrics_open(const char *path, int64_t keep, const vit22_observer *observer, vit22_error *err)
{
    path_facts facts;
    if (!path_examine(path, &facts, err))
        return NULL;
    int64_t size = facts.kind == PATH_FILE ? facts.size : 0;
    if (size < keep) {
        observe_warning(observer, "%s has lost lines since the checkpoint was saved, and will have a gap", path);
        keep = size;
        if (size > 0 && !drop_partial_line(path, &keep, err))
            return NULL;
    }
    return file_log_open(path, keep, err);
}

bool metrics_append(file_log *log, const json_t *line, vit22_error *err)
{
    text_buffer text = {0};
    json_write(&text, line, JSON_ONE_LINE);
    buffer_append(&text, "\n", 1);
    bool ok = buffer_check(&text, err) && file_log_append(log, text.text, text.length, err);
    buffer_free(&text);
    return ok;
}
