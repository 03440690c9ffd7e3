#include "train/sweep_page.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "report/html.h"
#include "train/sweep_plots.h"

enum { RELOAD_SECONDS = 30 };

/* ---- Cells ---- */

static short_text count_of(int64_t part, int64_t whole)
{
    short_text words;
    snprintf(words.text, sizeof words.text, "%d of %d", (int)part, (int)whole);
    return words;
}

/* Large figures are written out in whole numbers, as far as that stays short. */
static short_text rounded(double value, int digits)
{
    return value >= pow(10, digits - 1) && value < 1e9 ? text_of_rounded(round(value), 10)
                                                       : text_of_rounded(value, digits);
}

static void estimate_cell(text_buffer *page, cell_kind kind, estimate e)
{
    char text[2 * sizeof(short_text) + sizeof " ± "] = "–";
    if (isfinite(e.spread))
        snprintf(text, sizeof text, "%s ± %s", rounded(e.mean, 4).text, rounded(e.spread, 2).text);
    else if (isfinite(e.mean))
        snprintf(text, sizeof text, "%s", rounded(e.mean, 4).text);
    table_cell(page, kind, text);
}

static void number_cell(text_buffer *page, double value)
{
    estimate_cell(page, CELL_NUMBER, (estimate){value, NAN});
}

/* A heading for each key but `except`, and then the others, which end with NULL. */
static void heading_row(text_buffer *page, const grid *g, int except, const char *const *others)
{
    table_row(page);
    for (int axis = 0; axis < g->key_count; axis++)
        if (axis != except)
            table_cell(page, CELL_HEADING, g->axes[axis].key);
    for (; *others; others++)
        table_cell(page, CELL_HEADING, *others);
}

static void start_row(text_buffer *page, const grid *g, int except, int64_t run)
{
    table_row(page);
    for (int axis = 0; axis < g->key_count; axis++)
        if (axis != except)
            table_cell(page, CELL_TEXT, grid_value(g, axis, run));
}

static cell_kind kind_of(verdict_kind verdict)
{
    return verdict == VERDICT_HEALTHY ? CELL_TEXT : CELL_BAD;
}

/* ---- Sections ---- */

static void write_facts(text_buffer *page, const sweep_results *results, const options *base, const char *data_path)
{
    const grid *g = &results->grid;
    int64_t ended = 0, diverged = 0;
    for (int64_t run = 0; run < g->runs; run++) {
        ended += results->runs[run].ended;
        diverged += results->runs[run].result.diverged;
    }
    short_text held_out;
    snprintf(held_out.text, sizeof held_out.text, "%" PRId64, results->held_out);
    facts_begin(page);
    facts_add(page, "runs ended", count_of(ended, g->runs).text);
    facts_add(page, "diverged", count_of(diverged, ended).text);
    facts_add(page, "data", data_path);
    facts_add(page, "validation images", held_out.text);
    for (int i = 0; i < option_count(); i++) {
        const char *key = option_at(i).field->name;
        short_text space;
        vit22_error unknown;
        if (grid_shares(g, base, i))
            facts_add(page, key, options_get(base, key, &space, &unknown));
    }
    facts_end(page);
}

static void write_combinations(text_buffer *page, const sweep_results *results)
{
    const grid *g = &results->grid;
    double best_loss = INFINITY, best_accuracy = 0;
    for (int64_t run = 0; run < g->runs; run += g->seeds) {
        seed_summary s = sweep_summarise(results, run);
        best_loss = fmin(best_loss, s.loss.mean);
        best_accuracy = fmax(best_accuracy, s.accuracy.mean);
    }
    page_heading(page, "Results");
    page_paragraph(page, "The mean ± the standard deviation over the seeds that finished. Loss is the training loss of "
                         "the last 50 steps. Logit and entropy are the worst layer's at the end.");
    table_begin(page);
    heading_row(page, g, GRID_NO_KEY,
                (const char *const[]){"finished", "loss", "validation accuracy (%)", "logit", "entropy", "images/s",
                                      "worst verdict", NULL});
    for (int64_t run = 0; run < g->runs; run += g->seeds) {
        seed_summary s = sweep_summarise(results, run);
        start_row(page, g, GRID_NO_KEY, run);
        table_cell(page, s.diverged ? CELL_BAD : CELL_NUMBER, count_of(s.ended - s.diverged, g->seeds).text);
        estimate_cell(page, s.loss.mean == best_loss ? CELL_BEST : CELL_NUMBER, s.loss);
        estimate_cell(page, s.accuracy.mean == best_accuracy ? CELL_BEST : CELL_NUMBER,
                      (estimate){100 * s.accuracy.mean, 100 * s.accuracy.spread});
        estimate_cell(page, CELL_NUMBER, s.logit);
        estimate_cell(page, CELL_NUMBER, s.entropy);
        number_cell(page, s.images_per_s.mean);
        table_cell(page, kind_of(s.verdict), s.ended ? verdict_name(s.verdict) : "pending");
    }
    table_end(page);
}

static bool write_rates(text_buffer *page, const sweep_results *results, vit22_error *err)
{
    const grid *g = &results->grid;
    int lr = grid_find(g, "lr");
    if (lr == GRID_NO_KEY || g->axes[lr].values.count < 2)
        return true;
    page_heading(page, "Learning-rate sensitivity");
    page_paragraph(page, "The mean loss over the rates, less that of the best rate: lower is more forgiving. A run "
                         "that diverged, or ended above its initial loss, counts as its initial loss.");
    table_begin(page);
    heading_row(page, g, lr, (const char *const[]){"sensitivity", NULL});
    for (int64_t run = 0; run < g->runs; run += g->seeds) {
        if (grid_position(g, lr, run) > 0)
            continue;
        start_row(page, g, lr, run);
        number_cell(page, sweep_sensitivity(results, run));
    }
    table_end(page);
    return sweep_plot_rates(page, results, lr, err);
}

static void write_run(text_buffer *page, const sweep_results *results, int64_t run)
{
    const grid *g = &results->grid;
    const run_result *r = &results->runs[run].result;
    char link[sizeof(grid_text) + sizeof "/report.html"];
    snprintf(link, sizeof link, "%s/report.html", grid_name(g, run).text);
    start_row(page, g, GRID_NO_KEY, run);
    table_cell(page, CELL_NUMBER, grid_value(g, g->key_count, run));
    number_cell(page, r->diverged ? NAN : r->loss);
    number_cell(page, 100 * r->accuracy);
    number_cell(page, r->final_logit);
    number_cell(page, r->final_entropy);
    table_cell(page, kind_of(r->verdict), verdict_name(r->verdict));
    table_link(page, CELL_TEXT, r->diverged ? "diverged" : "finished", link);
}

static void write_runs(text_buffer *page, const sweep_results *results)
{
    page_heading(page, "Runs");
    table_begin(page);
    heading_row(
        page, &results->grid, GRID_NO_KEY,
        (const char *const[]){"seed", "loss", "validation accuracy (%)", "logit", "entropy", "verdict", "page", NULL});
    for (int64_t run = 0; run < results->grid.runs; run++)
        if (results->runs[run].ended)
            write_run(page, results, run);
    table_end(page);
}

bool sweep_page_save(const char *path, const sweep_results *results, const options *base, const char *data_path,
                     bool running, vit22_error *err)
{
    text_buffer page = {0};
    page_begin(&page, "Sweep", running ? RELOAD_SECONDS : 0);
    write_facts(&page, results, base, data_path);
    write_combinations(&page, results);
    if (!write_rates(&page, results, err) || !sweep_plot_curves(&page, results, err)) {
        buffer_free(&page);
        return false;
    }
    write_runs(&page, results);
    return page_save(&page, path, err);
}
