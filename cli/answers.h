/* What predict prints for each file: a plain line, a line of JSON or a row of CSV. */
#ifndef VIT22_CLI_ANSWERS_H
#define VIT22_CLI_ANSWERS_H

#include "command.h"

typedef struct {
    const invocation *call;
    size_t classes, top;
    bool may_decline;
} answer_form;

typedef struct {
    const char *path;
    const char *error; /* if it is set, the members below are NULL */
    const vit22_guess *guesses;
    const float *logits;
    const char *heat_map; /* the file that was drawn, if any */
    double seconds;       /* of the frame, under --per-frame */
} answer;

/* Only CSV has one. */
void answers_print_header(const answer_form *form);
void answers_print(const answer_form *form, const answer *a);

#endif
