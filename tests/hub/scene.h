/* The setting of a hub test: a small model on the server, an empty cache, and an observer that listens. */
#ifndef VIT22_TESTS_HUB_SCENE_H
#define VIT22_TESTS_HUB_SCENE_H

#include "base/error.h"
#include "hub/server.h"
#include "support/test.h"

#define MODEL "hf:owner/model"
#define WEIGHTS "model.safetensors"
#define COMMIT "1111111111111111111111111111111111111111"
#define NEXT_COMMIT "2222222222222222222222222222222222222222"
#define HUB_TEST(name) cmocka_unit_test_setup(name, scene_reset)

enum { WEIGHTS_BYTES = 1100000 };

extern server *hub;

typedef struct {
    char notes[4096], warnings[4096];
    int64_t downloaded, total; /* as last reported */
    /* It cancels once that many bytes are there, or once a note or a warning holds those words. */
    int64_t cancel_at;
    const char *cancel_on;
    double longest_wait; /* between attempts; 0 unless the test sets it */
} watcher;

extern watcher seen;

/* Serves config.json, preprocessor_config.json and WEIGHTS. Of the variables that matter, it leaves only HF_ENDPOINT, a
 * new HF_HOME and long timeouts. */
int scene_reset(void **state);

/* Each replaces any file of that name. */
served_file *serve_text(const char *name, const char *text);
served_file *serve_large(const char *name, size_t size, int variant);
served_file *served(const char *name);
void serve_no(const char *name);
void add_fault(server_fault fault);
/* Those for a file, or with NULL for any. A redirect to the store is not counted twice. */
int count_requests(const char *method, const char *file);
const logged_request *last_request(void);

/* The snapshot's folder, which lasts until the next call; or NULL, with `err` set. */
const char *fetch(const char *name);

/* Within the repository's folder in the cache. */
const char *cached(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *partial_weights(void);
/* The folder's file has what the server's has. */
void assert_has(const char *folder, const char *name);
void assert_fetches_whole(void);
/* No blob, link or ref says that the weights are there, and going offline finds no model. */
void assert_nothing_looks_complete(void);

#endif
