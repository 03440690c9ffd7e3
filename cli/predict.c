#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arguments.h"
#include "console.h"
#include "escape.h"
#include "progress.h"
#include "results.h"
#include "signals.h"

typedef struct {
    const invocation *call;
    vit22_predictor *predictor;
    size_t classes, top;
    bool strict;
    bool shows_progress; /* results on a terminal are progress enough */

    /* The files under way: a folder's, or neighbours on the command line, which share batches. */
    const char *const *paths;
    size_t count;
    bool named;

    size_t failed, skipped; /* files that were named, and that were found in folders */
    int stop_status;        /* why the receiver ended the work */
} prediction;

/* ---- A line for each file ---- */

static void print_json_guess(const vit22_guess *guess)
{
    printf("\"label\": ");
    write_json_string(stdout, guess->label);
    printf(", \"probability\": ");
    print_json_number(guess->probability);
}

static void print_logits(const prediction *job, const char *separator)
{
    const float *logits = vit22_predictor_logits(job->predictor);
    for (size_t i = 0; i < job->classes; i++) {
        fputs(i ? separator : "", stdout);
        printf(job->call->json && !isfinite(logits[i]) ? "null" : "%.9g", logits[i]);
    }
}

static void start_json_line(const char *path)
{
    printf("{\"path\": ");
    write_json_string(stdout, path);
    printf(", ");
}

static void print_json_line(const prediction *job, const char *path, const vit22_guess *guesses)
{
    start_json_line(path);
    print_json_guess(&guesses[0]);
    printf(", \"top\": [");
    for (size_t i = 0; i < job->top; i++) {
        printf("%s{\"index\": %zu, ", i ? ", " : "", guesses[i].index);
        print_json_guess(&guesses[i]);
        putchar('}');
    }
    if (job->call->logits) {
        printf("], \"logits\": [");
        print_logits(job, ", ");
    }
    puts("]}");
}

static void print_plain_line(const prediction *job, const char *path, const vit22_guess *guesses)
{
    write_printable(stdout, path);
    for (size_t i = 0; i < job->top; i++) {
        putchar('\t');
        write_printable(stdout, guesses[i].label);
        printf("\t%.4f", guesses[i].probability);
    }
    if (job->call->logits) {
        putchar('\t');
        print_logits(job, " ");
    }
    putchar('\n');
}

static void print_json_failure(const char *path, const char *message)
{
    start_json_line(path);
    printf("\"error\": ");
    write_json_string(stdout, message);
    puts("}");
}

/* ---- Going through the inputs ---- */

/* Within a folder only damage may be skipped: a missing decoder or an I/O error would make the results depend on the
 * machine. */
static void take_failure(prediction *job, const char *path, const vit22_error *failure)
{
    if (job->call->json)
        print_json_failure(path, failure->message);
    if (job->named) {
        console_error("%s", failure->message);
        job->failed++;
    } else if (failure->status == VIT22_ERROR_DAMAGED && !job->strict) {
        console_warning("%s", failure->message);
        job->skipped++;
    } else {
        job->stop_status = console_failure(failure);
    }
}

static int receive(void *user, size_t index, const vit22_guess *guesses, const vit22_error *failure)
{
    prediction *job = user;
    if (failure)
        take_failure(job, job->paths[index], failure);
    else if (job->call->json)
        print_json_line(job, job->paths[index], guesses);
    else
        print_plain_line(job, job->paths[index], guesses);

    if (job->shows_progress)
        console_observer.progress(NULL,
                                  &(vit22_progress){"predicting", (int64_t)index + 1, (int64_t)job->count, NAN, NAN});
    if (!console_flush()) {
        job->stop_status = EXIT_FAILED;
    } else if (signals_received()) {
        console_error("interrupted");
        job->stop_status = EXIT_SIGNAL + signals_received();
    }
    return job->stop_status;
}

static int predict_files(prediction *job, char **paths, size_t count, bool named)
{
    vit22_error err;
    job->paths = (const char *const *)paths;
    job->count = count;
    job->named = named;
    if (!vit22_predict_files(job->predictor, job->paths, count, job->top, receive, job, &err))
        return EXIT_DONE;
    return job->stop_status ? job->stop_status : console_failure(&err);
}

static int predict_folder(prediction *job, const char *folder)
{
    vit22_error err;
    char **paths;
    size_t count;
    if (vit22_find_images(folder, &paths, &count, &err))
        return console_failure(&err);
    if (count == 0) {
        snprintf(err.message, sizeof err.message, "%s: this folder holds no images", folder);
        job->named = true;
        take_failure(job, folder, &err);
    }
    int status = predict_files(job, paths, count, false);
    vit22_paths_free(paths, count);
    return status;
}

static size_t count_leading_files(char **inputs, size_t count)
{
    struct stat facts;
    size_t files = 0;
    while (files < count && !(stat(inputs[files], &facts) == 0 && S_ISDIR(facts.st_mode)))
        files++;
    return files;
}

static int predict_inputs(prediction *job, char **inputs, size_t count)
{
    int status = EXIT_DONE;
    for (size_t at = 0; at < count && status == EXIT_DONE;) {
        size_t files = count_leading_files(inputs + at, count - at);
        status = files ? predict_files(job, inputs + at, files, true) : predict_folder(job, inputs[at]);
        at += files ? files : 1;
    }
    progress_erase();
    if (job->skipped && status == EXIT_DONE)
        console_warning("skipped %zu damaged file%s", job->skipped, job->skipped == 1 ? "" : "s");
    return job->failed && status == EXIT_DONE ? EXIT_INPUT_FAILED : status;
}

/* A batch takes memory whether or not it is filled. A folder's images are not counted until their turn. */
static vit22_status limit_batch(const invocation *call, vit22_error *err)
{
    char batch[32];
    size_t count = call->operand_count;
    if (vit22_options_get(call->options, "batch", batch, sizeof batch, err))
        return err->status;
    if (count_leading_files(call->operands, count) < count || strtoull(batch, NULL, 10) <= count)
        return VIT22_OK;
    snprintf(batch, sizeof batch, "%zu", count);
    return vit22_options_set(call->options, "batch", batch, err);
}

static int run_predict(const invocation *call)
{
    vit22_error err;
    vit22_model *model = NULL;
    prediction job = {call, .strict = arguments_switch(call, "strict"), .shows_progress = !isatty(STDOUT_FILENO)};
    bool failed = limit_batch(call, &err) ||
                  vit22_model_open_with(call->model, call->options, &console_observer, &model, &err) ||
                  vit22_predictor_new(model, call->options, &job.predictor, &err);
    job.classes = vit22_model_class_count(model);
    job.top = call->top < job.classes ? call->top : job.classes;
    int status = failed ? console_failure(&err) : predict_inputs(&job, call->operands, call->operand_count);
    vit22_predictor_free(job.predictor);
    vit22_model_close(model);
    return status;
}

const command predict_command = {
    .name = "predict",
    .bit = VIT22_PREDICT,
    .usage = "-m MODEL INPUT...",
    .summary = "Classify image files, and the images in folders",
    .example = "vit22 predict -m run --top 3 cat.jpg new/",
    .operand = "INPUT",
    .many_operands = true,
    .needs_model = true,
    .run = run_predict,
};
