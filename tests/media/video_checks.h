/* What the video tests share: frames that show their own number, and a record of what was sampled. */
#ifndef VIT22_TESTS_VIDEO_CHECKS_H
#define VIT22_TESTS_VIDEO_CHECKS_H

#include "fixtures/clips.h"
#include "media/video.h"
#include "support/test.h"

enum { MOST_SAMPLES = 256, THREADED_SIDE = 256 }; /* frames of that side are decoded on several threads */

/* Up to 256 frames, whose numbers survive lossy coding. The lower half drifts, under noise if `noisy`. */
const char *numbered_clip(const char *name, int count, int side, bool noisy, int frames_per_s, const char *options);

typedef struct {
    int visits;
    int64_t count;
    struct {
        int number;
        double seconds;
        int64_t width, height;
        uint64_t hash;
    } samples[MOST_SAMPLES];
} sampling;

/* What the last of these calls saw. */
extern sampling seen;
extern image last_picture;

/* Fails the test unless the visits cover the samples in order, each with a later frame. */
bool sample_clip(const char *path, int64_t samples, int threads);
/* On one thread and on several, sample i must be frame `first` + floor((i + 0.5) * frames / samples). */
void assert_evenly_sampled(const char *path, int samples, int first, int frames, int frames_per_s);
/* The largest difference between two pictures of one shape. */
int worst_difference(const image *a, const image *b);

/* Where these bytes first occur. */
uint8_t *find_tag(const void *bytes, size_t size, const char *tag);
void put_big_endian(uint8_t *at, uint32_t value);
uint32_t get_big_endian(const uint8_t *at);

#endif
