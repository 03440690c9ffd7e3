#include "train/run_plots.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "report/html.h"
#include "report/plot.h"

enum {
    SMOOTHING_WINDOWS = 40, /* the loss's running mean covers one part in this many of the log */
    SERIES_BESIDE_LAYERS = 2
};

typedef struct {
    text_buffer *html;
    const run_page *page;
    const run_log *log;
    plot_series *series; /* room for one plot's: [layers + SERIES_BESIDE_LAYERS] */
    short_text *names;   /* [layers] */
    double *x, *y;       /* room for one series that is not in the log as it stands: [lines] */
} canvas;

/* Every plot runs over the whole length of the run, and marks its first warning. */
static void draw(const canvas *c, plot p, int64_t series_count)
{
    plot_mark warning = {(double)stability_first_step(c->page->watch), "first warning"};
    double steps = (double)c->page->options->recipe.steps;
    p.x = (plot_axis){.label = "step", .from_zero = true, .whole = true, .reach = steps};
    p.series = c->series;
    p.series_count = series_count;
    p.events = &warning;
    p.event_count = warning.at > 0;
    plot_draw(c->html, &p);
}

static plot_series logged(const canvas *c, const char *name, const double *values, int64_t stride)
{
    return (plot_series){.name = name, .count = c->log->lines, .x = c->log->steps, .y = values, .stride = stride};
}

static void draw_one(const canvas *c, plot p, plot_series series)
{
    c->series[0] = series;
    draw(c, p, 1);
}

/* ---- Progress ---- */

/* Of the lines within `reach` of each, and fewer at the start, where the loss falls too fast for a lopsided mean. */
static void running_mean(const canvas *c, const double *values, int64_t reach)
{
    int64_t lines = c->log->lines, first = 0, end = 0, count = 0;
    double sum = 0;
    for (int64_t i = 0; i < lines; i++) {
        int64_t side = size_min(reach, i);
        for (; end <= i + side && end < lines; end++) {
            sum += isnan(values[end]) ? 0 : values[end];
            count += !isnan(values[end]);
        }
        for (; first < i - side; first++) {
            sum -= isnan(values[first]) ? 0 : values[first];
            count -= !isnan(values[first]);
        }
        c->y[i] = isnan(values[i]) ? NAN : sum / (double)count;
    }
}

/* On a linear axis, such a spike would flatten the rest. */
static bool loss_has_spiked(const run_log *log)
{
    for (int64_t i = 1; i < log->lines; i++)
        if (log->loss[i] > 5 * log->loss[0])
            return true;
    return false;
}

static void draw_loss(const canvas *c)
{
    plot p = {.title = "Training loss", .y = {.label = "loss", .log = loss_has_spiked(c->log)}};
    int64_t reach = c->log->lines / SMOOTHING_WINDOWS;
    if (reach == 0) {
        draw_one(c, p, logged(c, NULL, c->log->loss, 1));
        return;
    }
    running_mean(c, c->log->loss, reach);
    c->series[0] = logged(c, "each logged step", c->log->loss, 1);
    c->series[0].faint = true;
    c->series[1] = logged(c, "running mean", c->y, 1);
    draw(c, p, 2);
}

/* Of the lines that have the share. */
static plot_series percentages(const canvas *c, const double *shares)
{
    int64_t count = 0;
    for (int64_t i = 0; i < c->log->lines; i++) {
        c->x[count] = c->log->steps[i];
        c->y[count] = 100 * shares[i];
        count += !isnan(shares[i]);
    }
    return (plot_series){.count = count, .x = c->x, .y = c->y};
}

static void draw_progress(const canvas *c)
{
    const char *split = c->page->split;
    char label[64];
    snprintf(label, sizeof label, "%s accuracy (%%)", split ? split : "held-out");
    plot accuracy = {.title = "Held-out accuracy", .y = {.label = label}};
    if (!split)
        accuracy.caption = "Nothing is held out. --val-fraction sets a share of the data aside.";
    else if (c->page->options->job.eval_every == 0)
        accuracy.caption = "Scored at the end. --eval-every scores along the way.";

    draw_loss(c);
    draw_one(c, accuracy, percentages(c, c->log->accuracy));
    draw_one(c, (plot){.title = "Learning rate", .y = {.label = "rate", .from_zero = true}},
             logged(c, NULL, c->log->lr, 1));
}

/* ---- By layer ---- */

/* Fills the first series from the columns of `values`, whose rows are `stride` long, and counts them. */
static int64_t add_layers(const canvas *c, const double *values, int64_t stride)
{
    int64_t layers = c->log->lines > 0 ? c->log->layers : 0;
    for (int64_t layer = 0; layer < layers; layer++)
        c->series[layer] = logged(c, c->names[layer].text, values + layer, stride);
    return layers;
}

static plot_series aside(plot_series series)
{
    series.aside = true;
    return series;
}

static void draw_logits(const canvas *c)
{
    int64_t count = add_layers(c, c->log->layer_logit, c->log->layers);
    if (c->page->options->shape.pool == POOL_MAP)
        c->series[count++] = aside(logged(c, "pool", c->log->pool_logit, 1));
    plot p = {
        .title = "Largest attention logit",
        .y = {.label = c->page->options->shape.soft_cap > 0 ? "max |logit|, before the cap" : "max |logit|",
              .log = true},
        .ordered = true,
        .thresholds = &(plot_mark){stability_logit_limit(c->log->logit_limit), "warning"},
        .threshold_count = 1,
    };
    draw(c, p, count);
}

static void draw_attention(const canvas *c)
{
    const run_log *log = c->log;
    plot entropy = {
        .title = "Attention entropy",
        .y = {.label = "mean entropy (nats)", .from_zero = true},
        .ordered = true,
        .thresholds = &(plot_mark){ENTROPY_LIMIT, "warning"},
        .threshold_count = 1,
    };
    plot gradient = {
        .title = "Gradient of the query and key weights",
        .y = {.label = "norm, before clipping", .log = true},
        .ordered = true,
    };
    draw_logits(c);
    draw(c, entropy, add_layers(c, log->layer_entropy, log->layers));
    draw(c, gradient, add_layers(c, log->qk_grad_norm, log->layers));
}

static void draw_layer_gradients(const canvas *c)
{
    const double *norms = c->log->layer_grad_norm;
    int64_t stride = c->log->layers + 2, count = 0;
    if (c->log->lines > 0) {
        count = add_layers(c, norms + 1, stride);
        c->series[count++] = aside(logged(c, "pool and classifier", norms + stride - 1, stride));
        c->series[count++] = aside(logged(c, "stem", norms, stride));
    }
    plot p = {.title = "Gradient by layer", .y = {.label = "norm, before clipping", .log = true}, .ordered = true};
    draw(c, p, count);
}

static void draw_gradients_and_speed(const canvas *c)
{
    draw_layer_gradients(c);
    draw_one(c, (plot){.title = "Throughput", .y = {.label = "images per second", .from_zero = true}},
             logged(c, NULL, c->log->images_per_s, 1));
    draw_one(c, (plot){.title = "Model FLOPs utilisation", .y = {.label = "MFU (% of peak)", .from_zero = true}},
             percentages(c, c->log->mfu));
}

/* ---- All of them ---- */

static void draw_section(const canvas *c, const char *heading, void (*draw_plots)(const canvas *))
{
    page_heading(c->html, heading);
    page_grid_begin(c->html);
    draw_plots(c);
    page_grid_end(c->html);
}

bool run_plots_draw(text_buffer *html, const run_page *page, vit22_error *err)
{
    size_t layers = (size_t)page->log.layers, lines = (size_t)page->log.lines;
    canvas c = {.html = html, .page = page, .log = &page->log};
    c.series = mem_alloc(layers + SERIES_BESIDE_LAYERS, sizeof *c.series, err);
    c.names = c.series ? mem_alloc(layers, sizeof *c.names, err) : NULL;
    c.x = c.names ? mem_alloc(lines, sizeof *c.x, err) : NULL;
    c.y = c.x ? mem_alloc(lines, sizeof *c.y, err) : NULL;
    bool ok = c.y != NULL;
    if (ok) {
        for (size_t layer = 0; layer < layers; layer++)
            snprintf(c.names[layer].text, sizeof c.names[layer].text, "layer %zu", layer);
        draw_section(&c, "Progress", draw_progress);
        draw_section(&c, "Attention", draw_attention);
        draw_section(&c, "Gradients and speed", draw_gradients_and_speed);
    }
    mem_free(c.y);
    mem_free(c.x);
    mem_free(c.names);
    mem_free(c.series);
    return ok;
}
