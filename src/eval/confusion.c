#include "eval/confusion.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

static int compare_counts(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_pairs(const void *a, const void *b)
{
    const confusion *first = a, *second = b;
    if (first->count != second->count)
        return compare_counts(second->count, first->count);
    if (first->label != second->label)
        return compare_counts(first->label, second->label);
    return compare_counts(first->guess, second->guess);
}

static bool is_confusion(const answer *a)
{
    return a->guess >= 0 && a->guess != a->label;
}

/* Each mistake starts as a pair of its own. Sorting brings the equal ones together. */
static bool gather_pairs(const answer *answers, int64_t count, confusion_table *table, vit22_error *err)
{
    size_t mistakes = 0;
    for (int64_t i = 0; i < count; i++)
        mistakes += is_confusion(&answers[i]);
    confusion *pairs = table->pairs = mem_alloc(mistakes, sizeof *pairs, err);
    if (!pairs)
        return false;
    for (int64_t i = 0, next = 0; i < count; i++)
        if (is_confusion(&answers[i]))
            pairs[next++] = (confusion){answers[i].label, answers[i].guess, 1};
    qsort(pairs, mistakes, sizeof *pairs, compare_pairs);
    for (size_t i = 0; i < mistakes; i++) {
        confusion *last = table->pair_count > 0 ? &pairs[table->pair_count - 1] : NULL;
        if (last && last->label == pairs[i].label && last->guess == pairs[i].guess)
            last->count++;
        else
            pairs[table->pair_count++] = pairs[i];
    }
    qsort(pairs, (size_t)table->pair_count, sizeof *pairs, compare_pairs);
    return true;
}

static class_result with_shares(class_result c, int64_t index)
{
    c.index = index;
    c.recall = (double)c.right / (double)c.count;
    c.precision = c.guessed > 0 ? (double)c.right / (double)c.guessed : NAN;
    c.f1 = 2 * (double)c.right / (double)(c.count + c.guessed);
    return c;
}

bool confusion_table_make(const answer *answers, int64_t count, int64_t classes, confusion_table *table,
                          vit22_error *err)
{
    class_result *all = mem_alloc((size_t)classes, sizeof *all, err);
    *table = (confusion_table){all};
    if (!all || !gather_pairs(answers, count, table, err))
        return false;
    for (const answer *a = answers; a < answers + count; a++) {
        all[a->label].count++;
        all[a->label].right += a->guess == a->label;
        if (a->guess >= 0)
            all[a->guess].guessed++;
    }
    for (int64_t i = table->pair_count - 1; i >= 0; i--)
        all[table->pairs[i].label].most_common = table->pairs[i];
    for (int64_t i = 0; i < classes; i++)
        if (all[i].count > 0)
            all[table->class_count++] = with_shares(all[i], i);
    return true;
}

void confusion_table_free(confusion_table *table)
{
    mem_free(table->pairs);
    mem_free(table->classes);
    *table = (confusion_table){0};
}
