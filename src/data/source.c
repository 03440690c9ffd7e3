/* What the readers of data sets share. */
#include "data/source.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/names.h"

enum { MOST_NAMED = 10 };

const char *source_keep_path(dataset *data, const char *path, vit22_error *err)
{
    text_list *paths = &data->store->paths;
    return text_list_add(paths, path, err) ? paths->items[paths->count - 1] : NULL;
}

uint64_t source_identity(const char *name, int64_t size)
{
    return hash_bytes(hash_bytes(0, name, strlen(name)), &size, sizeof size);
}

bool source_add_sample(dataset *data, split_kind kind, data_sample sample, vit22_error *err)
{
    data_split *split = &data->splits[kind];
    if (!mem_grow(&split->samples, &data->store->capacity[kind], (size_t)split->count + 1, sizeof sample, err))
        return false;
    split->samples[split->count++] = sample;
    return true;
}

void source_forget_samples(dataset *data)
{
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
        mem_free(data->splits[kind].samples);
        data->splits[kind] = (data_split){0};
        data->store->capacity[kind] = 0;
    }
    text_list_free(&data->store->paths);
    text_list_free(&data->classes);
}

static bool add_classes(dataset *data, const text_list *names, vit22_error *err)
{
    text_list sorted = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = text_list_add(&sorted, names->items[i], err);
    text_list_sort_natural(&sorted);
    for (size_t i = 0; ok && i < sorted.count; i++)
        if (i == 0 || strcmp(sorted.items[i - 1], sorted.items[i]) != 0)
            ok = text_list_add(&data->classes, sorted.items[i], err);
    text_list_free(&sorted);
    return ok;
}

bool source_number_classes(dataset *data, const text_list *names, vit22_error *err)
{
    int64_t *labels = mem_alloc(names->count, sizeof *labels, err);
    bool ok = labels && add_classes(data, names, err);
    for (size_t i = 0; ok && i < names->count; i++)
        labels[i] = name_find_sorted(&data->classes, names->items[i]);
    for (split_kind kind = 0; ok && kind < SPLIT_COUNT; kind++)
        for (int64_t i = 0; i < data->splits[kind].count; i++)
            data->splits[kind].samples[i].label = labels[data->splits[kind].samples[i].label];
    mem_free(labels);
    return ok;
}

static bool add_remark(dataset *data, vit22_error *err, const char *format, va_list arguments)
{
    char line[sizeof err->message];
    text_print_line(line, sizeof line, format, arguments);
    return text_list_add(&data->remarks, line, err);
}

bool source_remark(dataset *data, vit22_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool ok = add_remark(data, err, format, arguments);
    va_end(arguments);
    return ok;
}

bool source_leave_out(dataset *data, vit22_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool ok = data->left_out++ >= MOST_NAMED || add_remark(data, err, format, arguments);
    va_end(arguments);
    return ok;
}
