#include "train/sweep_plots.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "report/html.h"
#include "report/plot.h"

/* With more combinations than this, curves are split into groups that differ in one option. */
enum { OVERLAY_LIMIT = 6 };

typedef enum { FIGURE_LOSS, FIGURE_ACCURACY, FIGURE_LOGIT, FIGURE_ENTROPY, FIGURE_COUNT } figure;

static const plot_mark logit_limit = {LOGIT_LIMIT, "warning"}, entropy_limit = {ENTROPY_LIMIT, "collapse"};

static plot plot_of(figure kind)
{
    static const plot plots[FIGURE_COUNT] = {
        [FIGURE_LOSS] = {.title = "Loss", .y = {.label = "training loss"}},
        [FIGURE_ACCURACY] = {.title = "Accuracy", .y = {.label = "validation accuracy (%)"}},
        [FIGURE_LOGIT] = {.title = "Attention logit",
                          .y = {.label = "largest logit", .log = true},
                          .thresholds = &logit_limit,
                          .threshold_count = 1},
        [FIGURE_ENTROPY] = {.title = "Attention entropy",
                            .y = {.label = "lowest layer's entropy (nats)", .from_zero = true},
                            .thresholds = &entropy_limit,
                            .threshold_count = 1},
    };
    return plots[kind];
}

/* Room for any one plot of a sweep. */
typedef struct {
    plot_series series[GRID_RUN_LIMIT];
    grid_text names[GRID_RUN_LIMIT];
    struct ranked {
        double number;
        int64_t position;
    } order[GRID_RUN_LIMIT];
    double x[GRID_RUN_LIMIT], y[GRID_RUN_LIMIT], low[GRID_RUN_LIMIT], high[GRID_RUN_LIMIT];
} canvas;

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    if (first->number != second->number)
        return first->number < second->number ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

/* Puts an axis's positions in order: rising if its values are numbers, which it returns, and else as given. */
static bool rank_values(canvas *c, const grid_axis *axis)
{
    bool numbers = true;
    for (size_t i = 0; i < axis->values.count; i++) {
        c->order[i] = (struct ranked){0, (int64_t)i};
        numbers = numbers && text_to_real(axis->values.items[i], &c->order[i].number);
    }
    if (numbers)
        qsort(c->order, axis->values.count, sizeof *c->order, compare_ranked);
    return numbers;
}

/* ---- Against the rate ---- */

static estimate final_figure(seed_summary s, figure kind)
{
    const estimate figures[FIGURE_COUNT] = {
        [FIGURE_LOSS] = s.capped_loss,
        [FIGURE_ACCURACY] = {100 * s.accuracy.mean, 100 * s.accuracy.spread},
        [FIGURE_LOGIT] = {s.logit.mean, NAN}, /* a deviation can reach below zero, where a log axis cannot */
        [FIGURE_ENTROPY] = s.entropy,
    };
    return figures[kind];
}

static void draw_against_rate(text_buffer *page, const sweep_results *results, int lr, figure kind, canvas *c)
{
    const grid *g = &results->grid;
    int64_t rates = (int64_t)g->axes[lr].values.count;
    plot p = plot_of(kind);
    p.x = (plot_axis){.label = "peak learning rate", .log = true};
    p.series = c->series;
    for (int64_t run = 0; run < g->runs; run += g->seeds) {
        if (grid_position(g, lr, run) > 0)
            continue;
        int64_t line = p.series_count++, start = line * rates;
        for (int64_t i = 0; i < rates; i++) {
            estimate e = final_figure(sweep_summarise(results, grid_neighbour(g, lr, run, c->order[i].position)), kind);
            c->x[i] = c->order[i].number;
            c->y[start + i] = e.mean;
            c->low[start + i] = e.mean - e.spread;
            c->high[start + i] = e.mean + e.spread;
        }
        c->names[line] = grid_label(g, run, lr);
        c->series[line] = (plot_series){.name = g->key_count > 1 ? c->names[line].text : "mean of the seeds",
                                        .count = rates,
                                        .x = c->x,
                                        .y = c->y + start,
                                        .low = c->low + start,
                                        .high = c->high + start};
    }
    plot_draw(page, &p);
}

bool sweep_plot_rates(text_buffer *page, const sweep_results *results, int lr, vit22_error *err)
{
    canvas *c = mem_alloc(1, sizeof *c, err);
    if (!c)
        return false;
    rank_values(c, &results->grid.axes[lr]);
    page_grid_begin(page);
    for (figure kind = 0; kind < FIGURE_COUNT; kind++)
        draw_against_rate(page, results, lr, kind, c);
    page_grid_end(page);
    mem_free(c);
    return true;
}

/* ---- Against the step ---- */

/* The combinations that share a row of plots, each by its first run. */
typedef struct {
    int64_t count, first_runs[GRID_RUN_LIMIT];
    bool ordered;
} overlay;

static const double *curve_of(const run_curves *curves, figure kind)
{
    if (kind == FIGURE_LOSS)
        return curves->loss;
    return kind == FIGURE_LOGIT ? curves->logit : curves->entropy;
}

/* A blown-up loss would flatten every other line of a linear plot. */
static bool spans_decades(const plot *p)
{
    double least = INFINITY, most = 0;
    for (const plot_series *s = p->series; s < p->series + p->series_count; s++)
        for (int64_t i = 0; i < s->count; i++) {
            least = fmin(least, s->y[i]);
            most = fmax(most, s->y[i]);
        }
    return most > 20 * least;
}

static void draw_overlay(text_buffer *page, const sweep_results *results, const overlay *group, canvas *c)
{
    static const figure kinds[] = {FIGURE_LOSS, FIGURE_LOGIT, FIGURE_ENTROPY};
    page_grid_begin(page);
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        plot p = plot_of(kinds[k]);
        p.x = (plot_axis){.label = "step", .from_zero = true, .whole = true};
        p.series = c->series;
        p.ordered = group->ordered;
        for (int64_t i = 0; i < group->count; i++)
            for (int64_t seed = results->grid.seeds - 1; seed >= 0; seed--) {
                const run_curves *curves = &results->runs[group->first_runs[i] + seed].curves;
                c->series[p.series_count++] = (plot_series){.name = seed == 0 ? c->names[i].text : NULL,
                                                            .count = curves->count,
                                                            .x = curves->step,
                                                            .y = curve_of(curves, kinds[k]),
                                                            .faint = seed > 0};
            }
        p.y.log = p.y.log || (kinds[k] == FIGURE_LOSS && spans_decades(&p));
        plot_draw(page, &p);
    }
    page_grid_end(page);
}

static void draw_together(text_buffer *page, const sweep_results *results, canvas *c)
{
    const grid *g = &results->grid;
    overlay all = {.count = g->combinations};
    for (int64_t i = 0; i < all.count; i++) {
        all.first_runs[i] = i * g->seeds;
        c->names[i] = g->key_count > 0 ? grid_label(g, i * g->seeds, GRID_NO_KEY) : (grid_text){"first seed"};
    }
    draw_overlay(page, results, &all, c);
}

static void draw_in_groups(text_buffer *page, const sweep_results *results, int axis, canvas *c)
{
    const grid *g = &results->grid;
    overlay group = {.count = (int64_t)g->axes[axis].values.count, .ordered = rank_values(c, &g->axes[axis])};
    for (int64_t run = 0; run < g->runs; run += g->seeds) {
        if (grid_position(g, axis, run) > 0)
            continue;
        for (int64_t i = 0; i < group.count; i++) {
            group.first_runs[i] = grid_neighbour(g, axis, run, c->order[i].position);
            snprintf(c->names[i].text, sizeof c->names[i].text, "%s %s", g->axes[axis].key,
                     grid_value(g, axis, group.first_runs[i]));
        }
        if (g->key_count > 1)
            page_notice(page, TONE_PLAIN, grid_label(g, run, axis).text, "");
        draw_overlay(page, results, &group, c);
    }
}

/* The rate, or else the option with the most values. */
static int axis_within_groups(const grid *g)
{
    int axis = grid_find(g, "lr");
    if (axis != GRID_NO_KEY && g->axes[axis].values.count > 1)
        return axis;
    axis = 0;
    for (int other = 1; other < g->key_count; other++)
        axis = g->axes[other].values.count > g->axes[axis].values.count ? other : axis;
    return axis;
}

bool sweep_plot_curves(text_buffer *page, const sweep_results *results, vit22_error *err)
{
    canvas *c = mem_alloc(1, sizeof *c, err);
    if (!c)
        return false;
    page_heading(page, "Curves");
    if (results->grid.seeds > 1)
        page_paragraph(page, "The first seed is drawn in full colour, and the others faintly.");
    if (results->grid.combinations <= OVERLAY_LIMIT)
        draw_together(page, results, c);
    else
        draw_in_groups(page, results, axis_within_groups(&results->grid), c);
    mem_free(c);
    return true;
}
