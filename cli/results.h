/* A command's results on stdout: a line for each figure, or one JSON object. */
#ifndef VIT22_CLI_RESULTS_H
#define VIT22_CLI_RESULTS_H

#include "command.h"

typedef struct {
    bool json;
    int count;
} results;

results results_begin(bool json);
void results_end(const results *out);

/* In JSON a figure that is not finite, or a NULL text, is null; the lines leave it out. The kinds of figure differ
 * only in how the lines write them. */
void result_text(results *out, const char *key, const char *text);
/* As "mesh": "2x4". */
void result_mesh(results *out, int64_t data_ranks, int64_t model_ranks);
void result_switch(results *out, const char *key, bool on);
void result_count(results *out, const char *key, int64_t count); /* 22,209,448,936 */
void result_bytes(results *out, const char *key, int64_t bytes); /* 355 GB */
void result_number(results *out, const char *key, double value); /* 0.3125 */
void result_share(results *out, const char *key, double share);  /* 88.80% */
void result_flops(results *out, const char *key, double flops);  /* 35.1 G */
/* "accuracy" with its 95% interval, which in JSON is "accuracy_low" and "accuracy_high". */
void result_accuracy(results *out, double accuracy, double low, double high);

/* Starts a result whose value the caller writes. */
void result_key(results *out, const char *key);
/* The shortest JSON that reads back as the same double. */
void print_json_number(double value);

#endif
