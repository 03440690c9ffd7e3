/* Results by class, and which classes are taken for which. Only the pairs that occur take memory. */
#ifndef VIT22_EVAL_CONFUSION_H
#define VIT22_EVAL_CONFUSION_H

#include "eval/tally.h"

/* `count` images of the class `label` were taken for `guess`. */
typedef struct {
    int64_t label, guess, count;
} confusion;

typedef struct {
    int64_t index;
    int64_t count, right; /* of its own images */
    int64_t guessed;      /* images of any class that were taken for it */
    double recall, f1;
    double precision;      /* NaN if it was never guessed */
    confusion most_common; /* all 0 if it has none */
} class_result;

typedef struct {
    class_result *classes; /* those that have images, in the model's order */
    int64_t class_count;
    confusion *pairs; /* the most common first, and then in the model's order */
    int64_t pair_count;
} confusion_table;

/* Free the table even after a failure. */
bool confusion_table_make(const answer *answers, int64_t count, int64_t classes, confusion_table *table,
                          vit22_error *err);
void confusion_table_free(confusion_table *table);

#endif
