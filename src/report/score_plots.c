#include "base/memory.h"
#include "report/html.h"
#include "report/plot.h"
#include "report/score_page.h"

/* The bins that hold images, as columns. */
typedef struct {
    int64_t count;
    double confidence[MOST_BINS], accuracy[MOST_BINS], low[MOST_BINS], high[MOST_BINS], images[MOST_BINS];
} bin_columns;

static const plot_axis confidence_axis = {"confidence (%)", .from_zero = true, .reach = 100};

static void fill_columns(const reliability_bin *bins, int64_t count, bin_columns *c)
{
    for (const reliability_bin *bin = bins; bin < bins + count; bin++) {
        if (bin->count == 0)
            continue;
        c->confidence[c->count] = 100 * bin->confidence;
        c->accuracy[c->count] = 100 * (double)bin->right / (double)bin->count;
        c->low[c->count] = 100 * bin->accuracy.low;
        c->high[c->count] = 100 * bin->accuracy.high;
        c->images[c->count++] = (double)bin->count;
    }
}

/* At a temperature of 1, before and after are one line. */
static void draw_reliability(text_buffer *page, const bin_columns *after, const bin_columns *before, bool calibrated)
{
    static const double diagonal[] = {0, 100};
    const char *name = calibrated ? "after temperature" : "the model";
    const plot_series accuracies[] = {
        {"ideal", 2, diagonal, diagonal, .aside = true},
        {name, after->count, after->confidence, after->accuracy, after->low, after->high},
        {"before temperature", before->count, before->confidence, before->accuracy},
    };
    const plot_series counts[] = {
        {name, after->count, after->confidence, after->images},
        {"before temperature", before->count, before->confidence, before->images},
    };
    plot_draw(page, &(plot){"Reliability",
                            "A point for each bin, with its 95% interval. Below the diagonal, the model is too sure.",
                            confidence_axis, (plot_axis){"accuracy (%)", .from_zero = true, .reach = 100}, accuracies,
                            2 + calibrated});
    plot_draw(page, &(plot){"Images in each bin", "The weight of each point of the reliability diagram in the ECE.",
                            confidence_axis, (plot_axis){"images", .from_zero = true, .whole = true}, counts,
                            1 + calibrated});
}

static void draw_coverage(text_buffer *page, const findings *found)
{
    double coverage[MOST_COVERAGE_POINTS], accuracy[MOST_COVERAGE_POINTS];
    for (int64_t i = 0; i < found->curve_count; i++) {
        coverage[i] = 100 * found->curve[i].coverage;
        accuracy[i] = 100 * found->curve[i].accuracy;
    }
    plot_draw(page, &(plot){"Accuracy against coverage",
                            "If the model answers only for the images that it is surest of, and declines the rest.",
                            (plot_axis){"images answered (%)", .from_zero = true, .reach = 100},
                            (plot_axis){"accuracy on those (%)", .reach = 100},
                            &(plot_series){NULL, found->curve_count, coverage, accuracy}, 1});
}

bool score_plots_draw(text_buffer *page, const score_page *scored, vit22_error *err)
{
    const findings *found = scored->found;
    bin_columns *columns = mem_alloc(2, sizeof *columns, err);
    if (!columns)
        return false;
    fill_columns(found->bins, found->bin_count, &columns[0]);
    fill_columns(found->uncalibrated_bins, found->bin_count, &columns[1]);
    page_grid_begin(page);
    draw_reliability(page, &columns[0], &columns[1], scored->temperature != 1);
    draw_coverage(page, found);
    page_grid_end(page);
    mem_free(columns);
    return true;
}
