#include "eval/embedding_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/model_save.h"

struct embedding_file {
    npy_writer array;
    file_saver *list;
};

static char *list_path_of(const char *path, vit22_error *err)
{
    size_t stem = strlen(path) - (text_ends_with(path, ".npy") ? strlen(".npy") : 0);
    return text_format(err, "%.*s.paths.txt", (int)stem, path);
}

embedding_file *embedding_file_begin(const char *path, const int64_t *row_shape, int row_rank, bool force,
                                     vit22_error *err)
{
    embedding_file *file = mem_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    file->array.row_rank = row_rank;
    memcpy(file->array.row_shape, row_shape, (size_t)row_rank * sizeof *row_shape);
    char *list_path = list_path_of(path, err);
    bool ok = list_path && model_save_check(path, force, err) && model_save_check(list_path, force, err) &&
              (file->array.saver = file_save_begin(path, err)) && (file->list = file_save_begin(list_path, err)) &&
              npy_begin(&file->array, err);
    mem_free(list_path);
    if (ok)
        return file;
    embedding_file_abandon(file);
    return NULL;
}

typedef struct {
    unsigned code;
    size_t bytes; /* 0 if there is none */
} line_break;

/* The character at `text`, if some reader of lines takes it for the end of one. */
static line_break line_break_at(const char *text)
{
    static const struct {
        const char *utf8;
        unsigned code;
    } wide[] = {{"\xC2\x85", 0x85}, {"\xE2\x80\xA8", 0x2028}, {"\xE2\x80\xA9", 0x2029}};
    if ((unsigned char)*text < ' ')
        return (line_break){(unsigned char)*text, 1};
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (text_starts_with(text, wide[i].utf8))
            return (line_break){wide[i].code, strlen(wide[i].utf8)};
    return (line_break){0};
}

static bool needs_quotes(const char *path)
{
    for (const char *at = path; *at; at++)
        if (line_break_at(at).bytes)
            return true;
    return *path == '"';
}

/* As a JSON string, but bytes that are not UTF-8 stay, so that it still names the file. */
static void append_quoted(text_buffer *line, const char *path)
{
    buffer_append(line, "\"", 1);
    while (*path) {
        line_break found = line_break_at(path);
        if (found.bytes)
            buffer_format(line, "\\u%04x", found.code);
        else
            buffer_format(line, "%s%c", *path == '"' || *path == '\\' ? "\\" : "", *path);
        path += found.bytes ? found.bytes : 1;
    }
    buffer_append(line, "\"", 1);
}

bool embedding_file_add(embedding_file *file, const char *image_path, const float *features, vit22_error *err)
{
    text_buffer line = {0};
    if (needs_quotes(image_path))
        append_quoted(&line, image_path);
    else
        buffer_append(&line, image_path, strlen(image_path));
    buffer_append(&line, "\n", 1);
    bool ok = buffer_check(&line, err) && file_save_write(file->list, line.text, line.length, err) &&
              npy_add_row(&file->array, features, err);
    buffer_free(&line);
    return ok;
}

bool embedding_file_commit(embedding_file *file, vit22_error *err)
{
    if (!npy_finish(&file->array, err)) {
        embedding_file_abandon(file);
        return false;
    }
    bool ok = file_save_commit_pair(file->array.saver, file->list, err);
    mem_free(file);
    return ok;
}

void embedding_file_abandon(embedding_file *file)
{
    if (!file)
        return;
    file_save_abandon(file->array.saver);
    file_save_abandon(file->list);
    mem_free(file);
}
