/* A small loaded model for the tests of this layer. */
#ifndef VIT22_TESTS_EVAL_MODELS_H
#define VIT22_TESTS_EVAL_MODELS_H

#include "model/model.h"

enum { IMAGE_SIZE = 12, CLASSES = 3 };

/* Every weight is random, up to `reach` from zero, but for the classifier's bias. The classes are "class2", "class0"
 * and "class1", an order that no data set gives, and the temperature is 2. */
model *small_model(float reach, const float head_bias[static CLASSES]);

#endif
