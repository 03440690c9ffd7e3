/* Doing a job again and again, with its first allocation or write failing, then its second, and so on. */
#ifndef VIT22_TESTS_FAULTS_TURNS_H
#define VIT22_TESTS_FAULTS_TURNS_H

#include "support/test.h"

/* What one attempt at a job is given, and what it found. */
typedef struct {
    const char *input;
    const vit22_options *options;
    const vit22_observer *observer;
    double answers[64];
    size_t answer_count;
    int warnings;
} attempt;

void answer(attempt *a, double value);

typedef struct {
    /* True if it succeeded; otherwise it has filled `err`. It writes only in the output folder. */
    bool (*work)(attempt *a);
    const char *input;
    const char *settings; /* options, as "name=value name=value" */
    bool resumes;         /* it makes run folders, and goes on from what a failure left when given "resume" */
} job;

/* A path in the output folder, which is named "out" in the scratch folder. */
const char *output(const char *name);
/* On one thread, with those settings. The caller frees them. */
vit22_options *options_of(const char *settings);

/* Every attempt starts with what is in the output folder now, and the folder is left empty. One that succeeds must give
 * the answers and files of an undisturbed one, but may do without a page or a cache if it warns. One that fails must
 * say why, and leave each file as it was or as it should become. None may leave a file open or a temporary file. */
void fail_each_allocation(job j);
void fail_each_write(job j);

#endif
