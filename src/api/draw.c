#include <string.h>

#include "api/boundary.h"
#include "api/predictor.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "media/encode.h"
#include "model/model_save.h"

static bool make_parent(const char *path, vit22_error *err)
{
    int length = (int)(path_name(path) - path);
    char *folder = length > 0 ? text_format(err, "%.*s", length, path) : text_copy(".", err);
    bool ok = folder && folder_make(folder, err);
    mem_free(folder);
    return ok;
}

/* Leaves the image in the predictor's last batch, at `row`. A receiver's file is there already. */
static bool run_image(vit22_predictor *p, const char *path, size_t *row, vit22_error *err)
{
    bool received = p->received_path && strcmp(p->received_path, path) == 0;
    *row = received ? p->received_row : 0;
    if (!received) {
        if (!api_check_idle(p, err))
            return false;
        predictor_embed_files(p->runs, &path, 1, p->features, p->outcomes);
    }
    if (p->outcomes[*row].status == VIT22_OK)
        return true;
    *err = p->outcomes[*row];
    return false;
}

static bool draw(vit22_predictor *p, const char *path, const char *output, bool force, vit22_error *err)
{
    size_t row;
    image drawn = {0};
    text_buffer png = {0};
    bool ok = make_parent(output, err) && model_save_check(output, force, err) && run_image(p, path, &row, err) &&
              predictor_draw_attention(p->runs, (int64_t)row, &drawn, err) && encode_png(&drawn, &png, err) &&
              file_save(output, png.text, png.length, err);
    image_free(&drawn);
    buffer_free(&png);
    return ok;
}

vit22_status vit22_draw_attention(vit22_predictor *the_predictor, const char *path, const char *output,
                                  const vit22_options *given_options, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = NEED(the_predictor) && NEED(path) && NEED(output) &&
              draw(the_predictor, path, output, api_options(given_options).job.force, err);
    return api_status(ok, err);
}
