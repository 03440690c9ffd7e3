/* What a survey shows to be wrong with a data set. */
#ifndef VIT22_DATA_PROBLEMS_H
#define VIT22_DATA_PROBLEMS_H

#include "data/survey.h"

typedef struct {
    int64_t in[SPLIT_COUNT], total;
} class_size;

/* Of the readable samples, as [classes]. Free it with mem_free. */
class_size *problems_count_classes(const survey *s, vit22_error *err);
/* The largest class over the smallest that has any. */
double problems_imbalance(const survey *s, const class_size *sizes);

typedef enum {
    PROBLEM_UNREADABLE,
    PROBLEM_LEAK,
    PROBLEM_GROUP_LEAK,
    PROBLEM_CONFLICT,
    PROBLEM_DUPLICATE,
    PROBLEM_LEFT_OUT,
    PROBLEM_UNTRAINED,
    PROBLEM_ONE_CLASS,
    PROBLEM_IMBALANCE,
    PROBLEM_KIND_COUNT
} problem_kind;

extern const char *const problem_names[PROBLEM_KIND_COUNT];

typedef struct {
    problem_kind kind;
    const data_sample *sample, *other; /* either may be NULL */
    const char *class_name;
    const char *reason; /* it lasts only for the call */
} problem;

typedef void (*problem_visitor)(void *context, const problem *found);

/* In the order of the kinds. Of several copies, each but the first is one problem, of the first kind that applies. */
void problems_visit(const survey *s, const class_size *sizes, problem_visitor visit, void *context);

#endif
