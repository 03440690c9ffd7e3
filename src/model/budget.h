/* Refusing a job that cannot fit in memory, before it starts. */
#ifndef VIT22_MODEL_BUDGET_H
#define VIT22_MODEL_BUDGET_H

#include "base/error.h"

typedef struct {
    const char *name;       /* starts the message: "training this model" */
    const char *batch_flag; /* the option that sets `images`: "--micro-batch". NULL if there is none */
    int64_t images;         /* at a time */
    /* All that the job would allocate for that many images at a time. It must not shrink as they grow. */
    int64_t (*bytes)(const void *context, int64_t images);
    const void *context;
} memory_job;

/* In each of these, `max_memory` is --max-memory, or 0 for what the machine has. */
int64_t budget_limit(int64_t max_memory);
/* The most images at a time, up to the job's own, that fit. 0 if not even one does. */
int64_t budget_largest_fit(const memory_job *job, int64_t max_memory);
/* For what no plan counts: the program, and each thread's stack and the images that it decodes. */
int64_t budget_reserve(int threads);
/* As the largest fit, for a batch that nobody asked for. It leaves that reserve, unless that would take it below 1. */
int64_t budget_comfortable_fit(const memory_job *job, int64_t max_memory, int threads);
/* Fails with VIT22_ERROR_MEMORY, saying what the job needs and what would make it fit. */
bool budget_check(const memory_job *job, int64_t max_memory, vit22_error *err);

#endif
