/* A very small data set and model, made through the public header on first use. */
#ifndef VIT22_TESTS_API_SMALL_RUN_H
#define VIT22_TESTS_API_SMALL_RUN_H

#include "fixtures/fixtures.h"
#include "support/test.h"

enum { CLASSES = 3, SIDE = 8, TEST_IMAGES = 12 };

/* For public functions, which return a status. Pass `&err`. */
#define assert_done(call) assert_ok((call) == VIT22_OK)
#define assert_status(call, want, words) assert_fails((call) != (want), want, words)

/* The caller frees them. */
vit22_options *small_options(void);
const char *small_data(void);
/* Its label is index % CLASSES. */
const char *test_image(int index);
/* The caller closes it. */
vit22_model *small_model(void);

#endif
