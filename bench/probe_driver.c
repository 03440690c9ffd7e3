/* Runs the probe's solvers on features from files, for bench/probe.py and the comparisons with scikit-learn.
 *
 *     probe_driver FOLDER logistic|ridge ROWS TEST_ROWS WIDTH CLASSES L2 BALANCED THREADS
 *
 * FOLDER holds `features` (float32, with the test rows last) and `labels` (int64), and gets `head`. With an L2 it times
 * one fit from nothing, standardising included. With 0 it times all that `probe` does once it has the features. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/machine.h"
#include "base/path.h"
#include "eval/probe/fit.h"
#include "eval/probe/logistic.h"
#include "eval/probe/ridge.h"

typedef struct {
    const char *folder;
    bool ridge;
    int64_t rows, test_rows, width, classes, balanced, threads;
    double l2;
} request;

static vit22_error err;

static void need(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "probe_driver: %s\n", err.message);
    exit(1);
}

static void *allocate(int64_t count, size_t size)
{
    void *block = mem_alloc((size_t)count, size, &err);
    need(block);
    return block;
}

static void *load(const request *r, const char *name, size_t row_bytes)
{
    size_t size = (size_t)(r->rows + r->test_rows) * row_bytes;
    char *path = path_join(r->folder, name, &err);
    file_content content = {0};
    need(path && file_read(path, (int64_t)size, &content, &err));
    need(content.size == size || FAIL(&err, VIT22_ERROR_DAMAGED, "%s is too short", path));
    mem_free(path);
    return content.bytes;
}

static float *fit_once(const request *r, const examples *all)
{
    examples e = examples_part(all, (row_range){0, r->rows});
    feature_scale *scales = allocate(r->width, sizeof *scales);
    float *head = allocate(head_floats(r->classes, r->width), sizeof *head);
    need(examples_standardise(&e, r->rows, scales, &err));
    if (r->ridge) {
        ridge *solver = ridge_new(&e, &err);
        need(solver);
        ridge_fit(solver, (row_range){0}, r->l2, head);
        ridge_free(solver);
    } else {
        logistic *solver = logistic_new(&e, NULL, &err);
        need(solver && logistic_fit(solver, (row_range){0}, r->l2, false, head, &err));
        logistic_free(solver);
    }
    head_fold(&e, scales, head);
    mem_free(scales);
    return head;
}

static float *fit_tuned(request *r, examples all, const float *features)
{
    int64_t count = all.features.rows;
    probe_image *images = allocate(count, sizeof *images);
    for (int64_t i = 0; i < count; i++)
        images[i] = (probe_image){(uint64_t)i, all.labels[i], i < r->rows ? SPLIT_TRAIN : SPLIT_TEST};
    probe_roles roles;
    need(roles_assign(images, count, (role_options){r->classes}, &roles, &err));
    need(roles.classes == r->classes || FAIL(&err, VIT22_ERROR_DAMAGED, "a class has no training row"));
    for (int64_t row = 0; row < roles.rows; row++)
        op_upload(all.be, features + roles.images[row] * r->width, tensor_rows(all.features, row, 1));
    all.labels = roles.labels;
    fitted_head fit;
    need(fit_head(&all, &roles, (fit_options){r->ridge}, &fit, &err));
    r->l2 = fit.l2;
    roles_free(&roles);
    mem_free(images);
    return fit.head;
}

static bool parse(char **words, request *r)
{
    *r = (request){words[1], strcmp(words[2], "ridge") == 0};
    return text_to_int(words[3], &r->rows) && text_to_int(words[4], &r->test_rows) &&
           text_to_int(words[5], &r->width) && text_to_int(words[6], &r->classes) && text_to_real(words[7], &r->l2) &&
           text_to_int(words[8], &r->balanced) && text_to_int(words[9], &r->threads);
}

int main(int argc, char **argv)
{
    request r;
    need((argc == 10 && parse(argv, &r)) || FAIL(&err, VIT22_ERROR_USAGE, "bench/probe.py runs this program"));
    float *features = load(&r, "features", (size_t)r.width * sizeof(float));
    int64_t *labels = load(&r, "labels", sizeof *labels), count = r.rows + r.test_rows;
    backend *be = backend_open_cpu(NULL, (int)r.threads, (backend_limits){1, 1, 1}, &err);
    need(be);

    double start = machine_seconds();
    examples all = {be, tensor_of(be->allocate(be, count * r.width, &err), count, r.width), labels, r.classes,
                    r.balanced != 0};
    need(all.features.data);
    op_upload(be, features, all.features);
    float *head = r.l2 > 0 ? fit_once(&r, &all) : fit_tuned(&r, all, features);
    printf("{\"seconds\": %.6f, \"l2\": %.17g}\n", machine_seconds() - start, r.l2);

    char *path = path_join(r.folder, "head", &err);
    need(path && file_save(path, head, (size_t)head_floats(r.classes, r.width) * sizeof *head, &err));
    mem_free(path);
    mem_free(head);
    be->release(be, all.features.data);
    backend_close(be);
    mem_free(labels);
    mem_free(features);
    return 0;
}
