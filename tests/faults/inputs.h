/* The smallest data and models that still take every path, made on first use. */
#ifndef VIT22_TESTS_FAULTS_INPUTS_H
#define VIT22_TESTS_FAULTS_INPUTS_H

#include "turns.h"

#define TINY_RUN "width=4 depth=1 heads=1 mlp-width=4 patch=2 image-size=4 pool=avg qk-norm=off batch=4 log-every=1 "

/* Two classes: 8 PNGs to train on, and 4 each to validate and to test. */
const char *photos(void);
const char *photo(int index); /* of the test split */
/* Two classes in gzipped IDX files. */
const char *digits(void);

const char *trained_run(void);
/* That run's model, converted with these settings. */
const char *converted(const char *name, const char *settings);
const char *transformers_folder(void);
const char *timm_folder(void);
/* A file of tests/compat. */
const char *stored(const char *name);

/* As snprintf, into text that lasts until the next call. */
const char *settings_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
