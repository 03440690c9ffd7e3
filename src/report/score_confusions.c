/* With many classes, the matrix keeps those of the most common confusions, and sums all other guesses in a column. */
#include <inttypes.h>

#include "base/memory.h"
#include "report/html.h"
#include "report/matrix.h"
#include "report/score_page.h"

enum { MOST_CLASSES = 26, MOST_PAIRS = 12 };

/* Classes with images come first, since they are also the rows. */
typedef struct {
    int64_t indices[MOST_CLASSES];
    int64_t count, rows;
    bool partial; /* some class with images was left out */
} selection;

/* `s->count` if it is not there. */
static int64_t place_of(const selection *s, int64_t index)
{
    int64_t place = 0;
    while (place < s->count && s->indices[place] != index)
        place++;
    return place;
}

static void select_class(selection *s, int64_t index)
{
    if (s->count < MOST_CLASSES && place_of(s, index) == s->count)
        s->indices[s->count++] = index;
}

/* In a part of the matrix, classes that are confused stay neighbours. The whole is in the model's order. */
static selection select_classes(const confusion_table *t)
{
    selection wanted = {.partial = t->class_count > MOST_CLASSES};
    for (int64_t i = 0; !wanted.partial && i < t->class_count; i++)
        select_class(&wanted, t->classes[i].index);
    for (int64_t i = 0; i < t->pair_count; i++) {
        select_class(&wanted, t->pairs[i].label);
        select_class(&wanted, t->pairs[i].guess);
    }
    for (int64_t i = 0; i < t->class_count; i++)
        select_class(&wanted, t->classes[i].index);

    bool has_images[MOST_CLASSES + 1] = {0};
    for (int64_t i = 0; i < t->class_count; i++)
        has_images[place_of(&wanted, t->classes[i].index)] = true;
    selection s = {.partial = wanted.partial};
    for (int64_t i = 0; i < wanted.count; i++)
        if (has_images[i])
            select_class(&s, wanted.indices[i]);
    s.rows = s.count;
    for (int64_t i = 0; i < wanted.count; i++)
        select_class(&s, wanted.indices[i]);
    return s;
}

static bool needs_rest(const confusion_table *t, const selection *s)
{
    for (const confusion *pair = t->pairs; pair < t->pairs + t->pair_count; pair++)
        if (place_of(s, pair->label) < s->rows && place_of(s, pair->guess) == s->count)
            return true;
    return false;
}

static void fill_counts(const confusion_table *t, const selection *s, int64_t columns, int64_t *counts)
{
    for (const class_result *c = t->classes; c < t->classes + t->class_count; c++) {
        int64_t row = place_of(s, c->index);
        if (row < s->rows)
            counts[row * columns + row] = c->right;
    }
    for (const confusion *pair = t->pairs; pair < t->pairs + t->pair_count; pair++) {
        int64_t row = place_of(s, pair->label);
        if (row < s->rows)
            counts[row * columns + place_of(s, pair->guess)] += pair->count;
    }
}

static void draw_matrix(text_buffer *page, const score_page *scored)
{
    const confusion_table *t = scored->confusions;
    selection s = select_classes(t);
    const char *names[MOST_CLASSES + 1];
    int64_t counts[MOST_CLASSES * (MOST_CLASSES + 1)] = {0}, columns = s.count + needs_rest(t, &s);
    for (int64_t i = 0; i < s.count; i++)
        names[i] = scored->names->items[s.indices[i]];
    names[s.count] = "(any other)";
    fill_counts(t, &s, columns, counts);
    matrix_draw(page, &(count_matrix){
                          .title = s.partial ? "Confusion matrix of the most confused classes" : "Confusion matrix",
                          .caption = "Images, shaded by their share of the row. Hover over a cell for its classes.",
                          .row_label = "true class",
                          .column_label = "predicted class",
                          .rows = s.rows,
                          .columns = columns,
                          .row_names = names,
                          .column_names = names,
                          .counts = counts,
                      });
}

static void draw_pairs(text_buffer *page, const score_page *scored)
{
    const confusion_table *t = scored->confusions;
    table_begin(page);
    table_headings(page, (const char *[]){"True class", "Taken for", "Images", NULL});
    for (const confusion *pair = t->pairs; pair < t->pairs + size_min(t->pair_count, MOST_PAIRS); pair++) {
        table_row(page);
        table_cell(page, CELL_NAME, scored->names->items[pair->label]);
        table_cell(page, CELL_NAME, scored->names->items[pair->guess]);
        table_number(page, "%" PRId64, pair->count);
    }
    table_end(page);
}

void score_confusions_draw(text_buffer *page, const score_page *scored)
{
    page_row_begin(page);
    draw_matrix(page, scored);
    if (scored->confusions->pair_count > 0)
        draw_pairs(page, scored);
    page_row_end(page);
}
