#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "answers.h"
#include "console.h"
#include "inputs.h"

enum { MOST_STEM_BYTES = 200 }; /* a file's name may have 255 */

typedef struct {
    const invocation *call;
    vit22_predictor *predictor;
    answer_form form;
    inputs list;
    size_t current; /* the file whose frames are being answered */
} prediction;

/* ---- Heat maps ---- */

typedef struct {
    char text[VIT22_VALUE_SIZE + 256];
} file_path;

/* The bytes of a file's name to keep: not its extension, and no part of a character. */
static int stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    size_t length = dot ? (size_t)(dot - name) : strlen(name);
    if (length > MOST_STEM_BYTES)
        for (length = MOST_STEM_BYTES; length > 0 && ((unsigned char)name[length] & 0xC0) == 0x80;)
            length--;
    return (int)length;
}

/* DIR/0007-cat.png for the seventh input. The number keeps equal names apart, on any file system. */
static file_path heat_map_path(const prediction *job, size_t index)
{
    const char *folder = job->call->heat_map, *input = job->list.paths[index], *slash = strrchr(input, '/');
    const char *name = slash ? slash + 1 : input;
    file_path path;
    snprintf(path.text, sizeof path.text, "%s%s%04zu-%.*s.png", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
             index + 1, stem_length(name), name);
    return path;
}

static int check_heat_maps_are_new(const prediction *job)
{
    int status = EXIT_DONE;
    for (size_t i = 0; job->call->heat_map && i < job->list.count && status == EXIT_DONE; i++)
        status = check_output_is_new(job->call, heat_map_path(job, i).text);
    return status;
}

/* ---- Answering ---- */

static void answer_with(prediction *job, size_t index, const vit22_guess *guesses)
{
    vit22_error err;
    file_path drawn;
    answer a = {job->list.paths[index], .guesses = guesses, .logits = vit22_predictor_logits(job->predictor)};
    if (job->call->heat_map) {
        drawn = heat_map_path(job, index);
        a.heat_map = drawn.text;
    }
    if (a.heat_map && vit22_draw_attention(job->predictor, a.path, a.heat_map, job->call->options, &err))
        job->list.stop_status = console_failure(&err);
    else
        answers_print(&job->form, &a);
}

static int receive(void *user, size_t index, const vit22_guess *guesses, const vit22_error *failure)
{
    prediction *job = user;
    if (index == 0)
        answers_print_header(&job->form);
    if (failure) {
        vit22_error told = inputs_fail(&job->list, index, failure);
        answers_print(&job->form, &(answer){job->list.paths[index], told.message});
    } else {
        answer_with(job, index, guesses);
    }
    return inputs_advance(&job->list, index + 1);
}

static int receive_frame(void *user, double seconds, const vit22_guess *guesses)
{
    prediction *job = user;
    answers_print(&job->form, &(answer){job->list.paths[job->current], .guesses = guesses,
                                        .logits = vit22_predictor_logits(job->predictor), .seconds = seconds});
    return inputs_advance(&job->list, job->current);
}

/* Leaves in `err` only what is no one file's fault. */
static void predict_each_frame(prediction *job, vit22_error *err)
{
    inputs *list = &job->list;
    answers_print_header(&job->form);
    for (; job->current < list->count && inputs_advance(list, job->current) == EXIT_DONE; job->current++) {
        const char *path = list->paths[job->current];
        vit22_status status = vit22_predict_each_frame(job->predictor, path, job->form.top, receive_frame, job, err);
        if (status == VIT22_ERROR_USAGE || status == VIT22_ERROR_CANCELLED)
            return;
        if (status != VIT22_OK) {
            vit22_error told = inputs_fail(list, job->current, err);
            answers_print(&job->form, &(answer){path, told.message});
        }
        err->status = VIT22_OK;
    }
    inputs_advance(list, job->current);
}

static answer_form form_for(const invocation *call, const vit22_model *model)
{
    char least[64] = "";
    vit22_options_get(call->options, "min-confidence", least, sizeof least, NULL);
    size_t classes = vit22_model_class_count(model);
    return (answer_form){call, classes, call->top < classes ? call->top : classes, strtod(least, NULL) > 0};
}

static int predict_all(prediction *job)
{
    const invocation *call = job->call;
    vit22_error err;
    vit22_model *model = NULL;
    bool ready = !vit22_model_open_with(call->model, call->options, &console_observer, &model, &err) &&
                 inputs_suit_model(call, model, &job->list) == EXIT_DONE &&
                 !vit22_predictor_new(model, call->options, &job->predictor, &err);
    job->form = form_for(call, model);
    if (ready && call->per_frame)
        predict_each_frame(job, &err);
    else if (ready && inputs_advance(&job->list, 0) == EXIT_DONE)
        vit22_predict_files(job->predictor, (const char *const *)job->list.paths, job->list.count, job->form.top,
                            receive, job, &err);
    vit22_predictor_free(job->predictor);
    vit22_model_close(model);
    return inputs_finish(&job->list, &err);
}

static int run_predict(const invocation *call)
{
    if (call->csv && call->json)
        return console_failure(&(vit22_error){VIT22_ERROR_USAGE, "give --csv or --json, not both"});
    if (call->heat_map && call->per_frame)
        return console_failure(&(vit22_error){VIT22_ERROR_USAGE, "give --heat-map or --per-frame, not both"});
    if (call->heat_map && strlen(call->heat_map) >= VIT22_VALUE_SIZE)
        return console_failure(&(vit22_error){VIT22_ERROR_USAGE, "the path of --heat-map is too long"});
    prediction job = {call};
    /* Results on a terminal are progress enough. */
    int status = inputs_list(call, isatty(STDOUT_FILENO) ? NULL : "predicting", &job.list);
    if (status == EXIT_DONE)
        status = check_heat_maps_are_new(&job);
    if (status == EXIT_DONE)
        status = predict_all(&job);
    inputs_free(&job.list);
    return status;
}

const command predict_command = {
    .name = "predict",
    .bit = VIT22_COMMAND_PREDICT,
    .usage = "-m MODEL INPUT...",
    .summary = "Classify images and videos, named or in folders",
    .example = "vit22 predict -m pets.safetensors --top 3 cat.jpg new/",
    .operand = "INPUT",
    .many_operands = true,
    .needs_model = true,
    .run = run_predict,
};
