/* Reading every sample of every split, to learn which cannot be read, which are copies and which form groups. */
#ifndef VIT22_DATA_SURVEY_H
#define VIT22_DATA_SURVEY_H

#include "data/clusters.h"
#include "data/dataset.h"

typedef struct {
    const data_sample *sample;
    split_kind split;
    vit22_status status; /* of reading it */
    char *trouble;       /* the message, unless that is VIT22_OK */
    char *group;         /* NULL if it is in none */
} surveyed;

typedef struct {
    const dataset *data;
    int64_t count;
    surveyed *items;   /* the splits in order */
    uint64_t *digests; /* of the upright pixels, or of a clip's bytes; 0 if it cannot be read */
    clusters copies, groups;
} survey;

typedef struct {
    int threads;
    bool similar;        /* pictures that look alike are copies too */
    const char *pattern; /* "" or a regular expression for the group's name in a path; else the manifest names it */
    const vit22_observer *observer;
} survey_options;

/* No file's trouble is the survey's. Free it after a failure too. */
bool survey_take(const dataset *data, survey_options options, survey *s, vit22_error *err);
void survey_free(survey *s);

static inline bool survey_is_readable(const survey *s, int64_t index)
{
    return s->items[index].status == VIT22_OK;
}

#endif
