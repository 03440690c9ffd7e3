#include "report/score_page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "report/html.h"

enum { MOST_CLASS_ROWS = 1000, LINE_SIZE = 1024 };

/* Returned by value, as short_text is. */
typedef struct {
    char text[LINE_SIZE];
} line;

PRINTF_LIKE(1) static line line_of(const char *format, ...)
{
    line made;
    va_list arguments;
    va_start(arguments, format);
    text_print_line(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

static line percent(double share)
{
    return isfinite(share) ? line_of("%.2f%%", 100 * share) : line_of("-");
}

static line chance(double probability)
{
    return probability < 0.001 ? line_of("<0.1%%") : line_of("%.1f%%", 100 * probability);
}

static line figure(double value)
{
    return isfinite(value) ? line_of("%.4f", value) : line_of("-");
}

/* ---- The top ---- */

static void draw_notices(text_buffer *page, const score_page *scored)
{
    const evaluation *e = scored->summary;
    if (scored->seen)
        page_notice(page, TONE_WARNING, "Not a fair test:", scored->seen);
    if (e->scores.non_finite > 0)
        page_notice(page, TONE_BAD, "Logits that are not finite:",
                    line_of("%" PRId64 " images count as wrong, and are in no plot.", e->scores.non_finite).text);
    if (e->unknown_images > 0)
        page_notice(page, TONE_WARNING, "Left out, as the model lacks their class:",
                    line_of("%" PRId64 " of the images.", e->unknown_images).text);
    if (scored->damaged > 0)
        page_notice(page, TONE_WARNING,
                    "Left out as damaged:", line_of("%" PRId64 " of the files.", scored->damaged).text);
}

static void draw_summary(text_buffer *page, const score_page *scored)
{
    const scores *s = &scored->summary->scores;
    page_paragraph(page, line_of("Model: %s", scored->model).text);
    draw_notices(page, scored);
    facts_begin(page);
    facts_add(page, "accuracy", percent(s->accuracy).text);
    facts_add(page, "95% interval", line_of("%.1f to %.1f%%", 100 * s->accuracy_low, 100 * s->accuracy_high).text);
    facts_add(page, "top-5 accuracy", percent(s->top5_accuracy).text);
    facts_add(page, "balanced accuracy", percent(s->balanced_accuracy).text);
    facts_add(page, "split", scored->split);
    facts_add(page, "images", line_of("%" PRId64, s->count).text);
    facts_add(page, "classes",
              line_of("%" PRId64 " of %zu", scored->confusions->class_count, scored->names->count).text);
    facts_add(page, "temperature", text_of_rounded(scored->temperature, 4).text);
    facts_end(page);
}

/* ---- Confidence ---- */

static void draw_score_row(text_buffer *page, const char *name, double before, double after)
{
    table_row(page);
    table_cell(page, CELL_TEXT, name);
    table_cell(page, CELL_NUMBER, figure(before).text);
    table_cell(page, CELL_NUMBER, figure(after).text);
}

static void draw_probability_scores(text_buffer *page, const score_page *scored)
{
    const scores *s = &scored->summary->scores;
    table_begin(page);
    table_headings(page, (const char *[]){"Lower is better", "Before temperature", "After temperature", NULL});
    draw_score_row(page, "Log loss (nats)", s->uncalibrated.nll, s->nll);
    draw_score_row(page, "Brier score", s->uncalibrated.brier, s->brier);
    draw_score_row(page, line_of("ECE, %" PRId64 " bins of equal %s", scored->found->bin_count, scored->binning).text,
                   s->uncalibrated.ece, s->ece);
    table_end(page);
}

static void draw_thresholds(text_buffer *page, const coverage_point points[static THRESHOLDS])
{
    table_begin(page);
    table_row(page);
    table_cell(page, CELL_HEADING, "predict --min-confidence");
    for (int i = 0; i < THRESHOLDS; i++)
        table_cell(page, CELL_HEADING, text_of_real(points[i].threshold).text);
    table_row(page);
    table_cell(page, CELL_TEXT, "Images answered");
    for (int i = 0; i < THRESHOLDS; i++)
        table_cell(page, CELL_NUMBER, percent(points[i].coverage).text);
    table_row(page);
    table_cell(page, CELL_TEXT, "Accuracy on those");
    for (int i = 0; i < THRESHOLDS; i++)
        table_cell(page, CELL_NUMBER, percent(points[i].accuracy).text);
    table_end(page);
}

static bool draw_confidence(text_buffer *page, const score_page *scored, vit22_error *err)
{
    page_heading(page, "Confidence");
    if (!score_plots_draw(page, scored, err))
        return false;
    page_row_begin(page);
    draw_probability_scores(page, scored);
    draw_thresholds(page, scored->found->thresholds);
    page_row_end(page);
    if (scored->temperature == 1)
        page_paragraph(page, "The temperature is 1, so before and after are the same. vit22 calibrate fits one.");
    return true;
}

/* ---- Mistakes ---- */

/* Within the data, or else within the folder that holds it, as for a manifest. */
static line place_of(const data_sample *sample, const char *data)
{
    if (sample->idx)
        return line_of("image %" PRId64 ", counting from 0", sample->item);
    size_t length = strlen(data);
    if (text_starts_with(sample->path, data) && sample->path[length] == '/')
        return line_of("%s", sample->path + length + 1);
    while (length > 0 && data[length - 1] != '/')
        length--;
    return line_of("%s", sample->path + (strncmp(sample->path, data, length) == 0 ? length : 0));
}

static void draw_mistakes(text_buffer *page, const score_page *scored)
{
    const findings *found = scored->found;
    page_heading(page, "Worst mistakes");
    if (found->mistake_count == 0) {
        page_paragraph(page, "No image was taken for another class.");
        return;
    }
    page_paragraph(page, "The images whose label the model found least likely. Wrong labels tend to show up here.");
    gallery_begin(page);
    for (const mistake *m = found->mistakes; m < found->mistakes + found->mistake_count; m++) {
        const answer *a = &m->answer;
        line truth = line_of("true: %s (%s)", scored->names->items[a->label], chance(exp(-a->loss)).text);
        line guess = line_of("predicted: %s (%s)", scored->names->items[a->guess], chance(a->confidence).text);
        line place = place_of(m->sample, scored->data);
        gallery_add(page, &m->thumbnail, (const char *[]){truth.text, guess.text, NULL}, place.text);
    }
    gallery_end(page);
}

/* ---- Classes ---- */

static int compare_results(const void *a, const void *b)
{
    const class_result *first = a, *second = b;
    if (first->recall != second->recall)
        return first->recall < second->recall ? -1 : 1;
    return (first->index > second->index) - (first->index < second->index);
}

static void draw_class(text_buffer *page, const class_result *c, const text_list *names)
{
    table_row(page);
    table_cell(page, CELL_NAME, names->items[c->index]);
    table_number(page, "%" PRId64, c->index);
    table_number(page, "%" PRId64, c->count);
    table_cell(page, CELL_NUMBER, percent(c->recall).text);
    table_cell(page, CELL_NUMBER, percent(c->precision).text);
    table_cell(page, CELL_NUMBER, percent(c->f1).text);
    table_cell(page, CELL_NAME, c->most_common.count > 0 ? names->items[c->most_common.guess] : "-");
    table_number(page, "%" PRId64, c->most_common.count);
}

static bool draw_classes(text_buffer *page, const score_page *scored, vit22_error *err)
{
    int64_t count = scored->confusions->class_count;
    class_result *sorted = mem_alloc((size_t)count, sizeof *sorted, err);
    if (!sorted)
        return false;
    memcpy(sorted, scored->confusions->classes, (size_t)count * sizeof *sorted);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_results);
    page_heading(page, "Classes, from the lowest recall");
    if (count > MOST_CLASS_ROWS)
        page_paragraph(page,
                       line_of("The first %d of %" PRId64 "; --json lists them all.", MOST_CLASS_ROWS, count).text);
    table_begin(page);
    table_headings(page, (const char *[]){"Class", "Index", "Images", "Recall", "Precision", "F1",
                                          "Most often taken for", "Times", NULL});
    for (int64_t i = 0; i < size_min(count, MOST_CLASS_ROWS); i++)
        draw_class(page, &sorted[i], scored->names);
    table_end(page);
    mem_free(sorted);
    return true;
}

bool score_page_save(const score_page *scored, const char *path, vit22_error *err)
{
    text_buffer page = {0};
    page_begin(&page, line_of("Scores on %s", scored->data).text, 0);
    draw_summary(&page, scored);
    bool ok = draw_confidence(&page, scored, err);
    page_heading(&page, "Confusions");
    score_confusions_draw(&page, scored);
    draw_mistakes(&page, scored);
    ok = ok && draw_classes(&page, scored, err) && page_save(&page, path, err);
    buffer_free(&page);
    return ok;
}
