/* Which of a model's classes each image of a split belongs to. */
#ifndef VIT22_EVAL_MATCHING_H
#define VIT22_EVAL_MATCHING_H

#include "data/dataset.h"

typedef struct {
    int64_t *model_class; /* for each of the data's classes: the model's, or -1 */
    /* The split's classes that the model does not have, and their images. */
    int64_t unknown_classes, unknown_images;
} matching;

/* Classes are matched by name. If the model repeats a name, a class may also be named by its index; and if nothing
 * matches but the numbers of classes agree, they are paired in order. Each doubt is a warning, and a split that shares
 * no class with the model is VIT22_ERROR_CONFLICT. Free the result even after a failure. */
bool matching_make(const text_list *model_classes, const dataset *data, split_kind split,
                   const vit22_observer *observer, matching *m, vit22_error *err);
void matching_free(matching *m);

#endif
