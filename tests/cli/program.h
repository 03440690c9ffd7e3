/* Running the built programs as a user does, and reading what they print. Strings and JSON last until the test ends. */
#ifndef VIT22_TESTS_CLI_PROGRAM_H
#define VIT22_TESTS_CLI_PROGRAM_H

#include <jansson.h>
#include <sys/types.h>

#include "fixtures/fixtures.h"
#include "support/test.h"

/* Flags for a model of a few thousand parameters, and for a way to train it that repeats. */
#define SMALL_MODEL                                                                                                    \
    "--width", "16", "--depth", "1", "--heads", "2", "--mlp-width", "32", "--patch", "4", "--image-size", "8"
#define SMALL_RUN SMALL_MODEL, "--batch", "16", "--lr", "0.01", "--threads", "1"

typedef struct {
    const char *program;  /* in the build folder, unless it is absolute; NULL is vit22 */
    const char *variable; /* optional, with its value */
    const char *value;
    int out, err; /* a descriptor for that stream; 0 captures it, and CLOSED_STREAM closes it */
    bool own_session;
} launch;

enum { CLOSED_STREAM = -1 };

typedef struct {
    pid_t pid;
    const char *out_path, *err_path;
} child;

typedef struct {
    int status; /* the exit status, or minus the signal that killed it */
    const char *out, *err;
} outcome;

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})
#define VIT22(...) finish(start((launch){0}, WORDS(__VA_ARGS__)))

/* One at a time. If a test fails first, the next start, or the program's end, kills the child. */
child start(launch how, const char *const *words);
bool has_ended(child c);
outcome finish(child c);
void pause_microseconds(long microseconds);

#define assert_status(result, status) check_status(result, status, __FILE__, __LINE__)
/* That status, nothing on stdout, and on stderr one line that holds `words`. */
#define assert_refused(result, status, words) check_refused(result, status, words, __FILE__, __LINE__)
outcome check_status(outcome result, int status, const char *file, int line);
outcome check_refused(outcome result, int status, const char *words, const char *file, int line);

size_t count_lines(const char *text);
/* An array with the JSON object on each line. */
json_t *parse_lines(const char *text);
/* The one object that a successful command printed. */
json_t *parse_result(outcome result);
/* Each fails the test unless the member is there, with that type. */
double number_in(const json_t *object, const char *key);
const char *text_in(const json_t *object, const char *key);

/* The whole lines in a run folder's log; and a wait until it has that many, or the child has ended. */
size_t logged_steps(const char *run);
void await_steps(child c, const char *run, size_t steps);

bool exists(const char *path);
bool same_bytes(const char *path, const char *other);
/* These two last until the next call of either. The second takes what a launch does. */
const char *source_path(const char *name);
const char *program_path(const char *name);

/* Made on first use: class folders of 3 classes, 96 + 12 + 24 images, and a run that has learnt them. */
const char *photos(void);
const char *trained_run(void);

#endif
