#include "train/log_read.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"

typedef enum { ONE_VALUE, BY_LAYER, BY_PART, BY_HEAD } column_shape;

typedef struct {
    const char *key; /* NULL if it is worked out */
    size_t member;
    column_shape shape;
    bool required;
} column;

#define AT(member) offsetof(run_log, member)

static const column columns[] = {
    {"step", AT(steps), ONE_VALUE, true},
    {"loss", AT(loss), ONE_VALUE, true},
    {"lr", AT(lr), ONE_VALUE},
    {"grad_norm", AT(grad_norm), ONE_VALUE},
    {"images_per_s", AT(images_per_s), ONE_VALUE},
    {"mfu", AT(mfu), ONE_VALUE},
    {"accuracy", AT(accuracy), ONE_VALUE},
    {"pool_logit_max", AT(pool_logit), ONE_VALUE},
    {NULL, AT(non_finite), ONE_VALUE},
    {"attn_logit_max", AT(layer_logit), BY_LAYER, true},
    {"attn_entropy", AT(layer_entropy), BY_LAYER, true},
    {"qk_grad_norm", AT(qk_grad_norm), BY_LAYER},
    {"layer_grad_norm", AT(layer_grad_norm), BY_PART},
    {"head_logit_max", AT(head_logit), BY_HEAD, true},
    {"head_entropy", AT(head_entropy), BY_HEAD, true},
};

static double **array_of(run_log *log, const column *c)
{
    return (double **)((char *)log + c->member);
}

static int64_t width_of(const run_log *log, const column *c)
{
    const int64_t widths[] = {
        [ONE_VALUE] = 1, [BY_LAYER] = log->layers, [BY_PART] = log->layers + 2, [BY_HEAD] = log->layers * log->heads};
    return widths[c->shape];
}

void log_free(run_log *log)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        mem_free(*array_of(log, &columns[i]));
    *log = (run_log){0};
}

/* ---- One line ---- */

static bool read_number(const json_t *value, double *into)
{
    *into = json_to_real(value);
    return json_is_number(value) || json_is_null(value);
}

/* With no `into`, these two only check the list's shape. */
static bool read_list(const json_t *list, int64_t count, double *into)
{
    double unused;
    bool ok = json_is_array(list) && (int64_t)json_array_size(list) == count;
    for (int64_t i = 0; ok && i < count; i++)
        ok = read_number(json_array_get(list, (size_t)i), into ? into + i : &unused);
    return ok;
}

static bool read_table(const json_t *table, int64_t rows, int64_t cols, double *into)
{
    bool ok = (int64_t)json_array_size(table) == rows;
    for (int64_t row = 0; ok && row < rows; row++)
        ok = read_list(json_array_get(table, (size_t)row), cols, into ? into + row * cols : NULL);
    return ok;
}

/* The first line settles the shape. Its figures by head are counted, so that memory follows what is really there. */
static bool read_shape(run_log *log, const json_t *line, vit22_error *err)
{
    const json_t *by_head = json_object_get(line, "head_logit_max");
    log->layers = (int64_t)json_array_size(json_object_get(line, "attn_logit_max"));
    log->heads = (int64_t)json_array_size(json_array_get(by_head, 0));
    log->tokens = json_integer_value(json_object_get(line, "tokens"));
    log->logit_limit = json_number_value(json_object_get(line, "logit_limit"));
    log->capacity = 0;
    if (log->layers == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"attn_logit_max\" is missing, or is not a list of numbers");
    return log->heads == 0 || read_table(by_head, log->layers, log->heads, NULL) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "\"head_logit_max\" is not a table of numbers by layer and head");
}

static bool make_room(run_log *log, vit22_error *err)
{
    size_t grown = log->capacity;
    for (size_t i = 0; (size_t)log->lines == log->capacity && i < COUNT_OF(columns); i++) {
        size_t row_size = (size_t)size_max(1, width_of(log, &columns[i])) * sizeof(double);
        grown = log->capacity;
        if (!mem_grow(array_of(log, &columns[i]), &grown, (size_t)log->lines + 1, row_size, err))
            return false;
    }
    log->capacity = grown;
    return true;
}

static bool read_column(run_log *log, const column *c, const json_t *line, vit22_error *err)
{
    int64_t width = width_of(log, c);
    double *row = *array_of(log, c) + log->lines * width;
    const json_t *value = c->key ? json_object_get(line, c->key) : NULL;
    if (!value || width == 0) {
        for (int64_t i = 0; i < width; i++)
            row[i] = NAN;
        return !c->required || width == 0 || FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" is missing", c->key);
    }
    if (c->shape == ONE_VALUE)
        return read_number(value, row) || FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" is not a number", c->key);
    if (c->shape == BY_HEAD)
        return read_table(value, log->layers, log->heads, row) ||
               FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" is not a table of %" PRId64 " by %" PRId64 " numbers", c->key,
                    log->layers, log->heads);
    return read_list(value, width, row) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "\"%s\" is not a list of %" PRId64 " numbers", c->key, width);
}

static bool check_step(const run_log *log, vit22_error *err)
{
    double step = log->steps[log->lines];
    if (!(step >= 1 && step <= 0x1p53 && step == floor(step)))
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"step\" is not a whole number from 1");
    return log->lines == 0 || step > log->steps[log->lines - 1] ||
           FAIL(err, VIT22_ERROR_DAMAGED, "step %" PRId64 " follows step %" PRId64 ", but steps must rise",
                (int64_t)step, (int64_t)log->steps[log->lines - 1]);
}

static bool add_line(run_log *log, const json_t *line, vit22_error *err)
{
    if ((log->lines == 0 && !read_shape(log, line, err)) || !make_room(log, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (!read_column(log, &columns[i], line, err))
            return false;
    if (!check_step(log, err) || !stability_read_warnings(line, log->warnings, err))
        return false;
    log->non_finite[log->lines] = json_is_string(json_object_get(line, "non_finite")) ||
                                  json_is_null(json_object_get(line, "grad_norm")) || isnan(log->loss[log->lines]);
    log->lines++;
    return true;
}

/* The parser was given a single line, so its own line number would mislead. */
static void drop_line_number(vit22_error *err)
{
    static const char start[] = "line 1, ";
    if (text_starts_with(err->message, start))
        memmove(err->message, err->message + strlen(start), strlen(err->message) - strlen(start) + 1);
}

static line_outcome take_line(void *context, text_line text, vit22_error *err)
{
    run_log *log = context;
    vit22_error fault;
    json_t *line = json_parse(text.text, text.length, &fault);
    if (!line && !text.ended && fault.status == VIT22_ERROR_DAMAGED) {
        log->cut_line = text.number;
        return LINE_LEFT;
    }
    if (!line) {
        *err = fault;
        drop_line_number(err);
        return LINE_FAILED;
    }
    bool ok = add_line(log, line, err);
    json_decref(line);
    return ok ? LINE_TAKEN : LINE_FAILED;
}

/* ---- The file ---- */

bool log_read_more(run_log *log, const char *path, vit22_error *err)
{
    path_facts facts;
    if (!path_examine(path, &facts, err))
        return false;
    if (facts.kind == PATH_FILE && facts.size < log->cursor.offset)
        log_free(log);
    log->cut_line = 0;
    return text_lines_read(path, &log->cursor, take_line, log, err);
}

bool log_read(run_log *log, const char *path, const vit22_observer *observer, vit22_error *err)
{
    if (!log_read_more(log, path, err))
        return false;
    if (log->lines == 0 && log->cut_line > 0)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "%s: line %" PRId64 " is cut off or is not JSON, and there is no whole line before it", path,
                    log->cut_line);
    if (log->lines == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: the log is empty: no step has been recorded", path);
    if (log->cut_line > 0)
        observe_warning(observer, "%s: line %" PRId64 " is cut off; using the lines before it, up to step %" PRId64,
                        path, log->cut_line, (int64_t)log->steps[log->lines - 1]);
    return true;
}
