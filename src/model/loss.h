/* Cross-entropy and its gradient, on the host and in double precision. */
#ifndef VIT22_MODEL_LOSS_H
#define VIT22_MODEL_LOSS_H

#include <stdint.h>

typedef enum {
    LOSS_SOFTMAX,
    LOSS_SIGMOID /* each class on its own, summed over classes */
} loss_kind;

typedef struct {
    loss_kind kind;
    int64_t classes;
    double smoothing; /* the share of the target that is spread evenly over all classes */
    double scale;     /* 1 / the images in the step's whole batch */
} loss_function;

/* `weight` of `label` and the rest of `other`. An unmixed image is {label, label, 1}. */
typedef struct {
    int64_t label, other;
    double weight;
} loss_target;

/* Returns `scale` times the sum of the images' losses, and sets d_logits to the gradient of that. Both arrays are
 * [images, classes], and may be the same. */
double loss_evaluate(const loss_function *loss, const float *logits, const loss_target *targets, int64_t images,
                     float *d_logits);

/* Where the classifier's bias starts: 0 for softmax, and -ln(classes) for sigmoid. */
float loss_initial_bias(loss_kind kind, int64_t classes);

#endif
