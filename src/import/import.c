#include "import/import.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "import/hub.h"
#include "import/origin.h"
#include "import/positions.h"
#include "model/locate.h"

/* ---- Another project's checkpoint ---- */

static bool read_checkpoint(checkpoint_folder from, const char *weights_name, model_file *file, vit22_error *err)
{
    bool timm = config_get(from.config, "architecture") != NULL;
    if (!(timm ? timm_check : transformers_check)(from.config, err))
        return FAIL_WITHIN(err, "%s", from.config_path);
    shards *tensors = shards_open(from.folder, weights_name, err);
    mapping names;
    from.tensors = tensors;
    if (tensors && (timm ? timm_read : transformers_read)(&from, &file->card, &names, err))
        return mapping_attach(file, tensors, names, err);
    shards_close(tensors);
    if (err->status == VIT22_ERROR_USAGE) /* a value that no option could have is the file's fault */
        err->status = VIT22_ERROR_DAMAGED;
    return false;
}

static model_file *open_checkpoint(checkpoint_folder from, const char *weights_name, vit22_error *err)
{
    model_file *file = mem_alloc(1, sizeof *file, err);
    bool ok = file && (file->path = text_copy(from.folder, err)) &&
              (from.config = config_read(from.config_path, err)) && read_checkpoint(from, weights_name, file, err);
    json_decref(from.config);
    if (!ok) {
        model_file_close(file);
        return NULL;
    }
    file->card.temperature = 1;
    return file;
}

/* ---- Whose it is. A config.json may also be a user's own, beside a vit22 model or in a run folder. ---- */

/* A file that is damaged is left for whoever opens it next to explain. */
static bool has_card(const char *path, bool *found, vit22_error *err)
{
    if (!path_is_file(path))
        return true;
    safetensors_reader *reader = safetensors_open(path, err);
    *found = reader && safetensors_metadata(reader, MODEL_CARD_KEY);
    bool ok = reader || err->status == VIT22_ERROR_DAMAGED;
    safetensors_close(reader);
    return ok;
}

static bool is_ours(const char *path, bool *ours, vit22_error *err)
{
    *ours = !path_is_folder(path) && !path_is_file(path); /* what is missing is reported by its own name */
    if (!path_is_folder(path))
        return has_card(path, ours, err);
    text_list checkpoints = {0};
    char *final = path_join(path, RUN_MODEL_NAME, err);
    bool ok = final && locate_checkpoints(path, &checkpoints, err);
    *ours = checkpoints.count > 0;
    ok = ok && (*ours || has_card(final, ours, err));
    text_list_free(&checkpoints);
    mem_free(final);
    return ok;
}

static char *folder_of(const char *path, vit22_error *err)
{
    int length = (int)(path_name(path) - path);
    if (path_is_folder(path))
        return text_copy(path, err);
    return length == 0 ? text_copy(".", err) : text_format(err, "%.*s", length > 1 ? length - 1 : 1, path);
}

/* OWNER/NAME, where there is no such folder as OWNER. */
static bool looks_like_hub_name(const char *path, const char *folder)
{
    return path_name(path) != path && path_name(path)[0] && !strchr(folder, '/') &&
           !text_ends_with(path, ".safetensors") && !path_is_folder(folder);
}

static model_file *open_path(const char *path, import_wishes wishes, const vit22_observer *observer, vit22_error *err)
{
    char *folder = folder_of(path, err), *config = folder ? path_join(folder, CONFIG_NAME, err) : NULL;
    bool ours = true, whole = path_is_folder(path) || strcmp(path_name(path), CONFIG_NAME) == 0;
    model_file *file = NULL;
    if (config && looks_like_hub_name(path, folder)) {
        error_set(err, VIT22_ERROR_IO, "%s: no such file or folder; a model on Hugging Face is written hf:%s", path,
                  path);
    } else if (config && (!path_is_file(config) || is_ours(path, &ours, err))) {
        checkpoint_folder from = {.folder = folder, .config_path = config, .wishes = wishes, .observer = observer};
        file = ours ? locate_model(path, observer, err) : open_checkpoint(from, whole ? NULL : path_name(path), err);
    }
    mem_free(config);
    mem_free(folder);
    return file;
}

/* ---- What the user asks of it ---- */

static bool check_wishes(const model_file *file, import_wishes wishes, vit22_error *err)
{
    static const char *const fixed[] = {"heads", "gelu", "norm-epsilon"};
    const architecture *arch = &file->card.arch;
    architecture wanted = *arch;
    wanted.heads = wishes.heads ? wishes.heads : arch->heads;
    wanted.gelu = wishes.has_gelu ? wishes.gelu : arch->gelu;
    wanted.norm_epsilon = wishes.norm_epsilon > 0 ? wishes.norm_epsilon : arch->norm_epsilon;
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        const field *f = field_find(arch_fields, fixed[i]);
        short_text asked, stated;
        if (!field_equal(f, &wanted, arch))
            return FAIL(err, VIT22_ERROR_USAGE, "%s: --%s is %s, but this model has %s; leave it out", file->path,
                        f->name, field_get(f, &wanted, &asked), field_get(f, arch, &stated));
    }
    return true;
}

static bool adapt_recipe(model_file *file, import_wishes wishes, vit22_error *err)
{
    preprocess *recipe = &file->card.preprocess;
    if (card_is_video(&file->card) && wishes.image_size && wishes.image_size != recipe->size)
        return FAIL(err, VIT22_ERROR_USAGE,
                    "%s: this video model learnt from frames of %lld pixels; leave out --image-size", file->path,
                    (long long)recipe->size);
    if (card_is_video(&file->card) && wishes.has_fit && wishes.fit != recipe->fit)
        return FAIL(err, VIT22_ERROR_USAGE, "%s: this video model learnt from frames with --fit %s; leave it out",
                    file->path, fit_mode_names[recipe->fit]);
    if (wishes.has_fit)
        *recipe = preprocess_with_fit(*recipe, wishes.fit);
    if (wishes.image_size)
        *recipe = preprocess_with_size(*recipe, wishes.image_size);
    return preprocess_check(recipe, err) || FAIL_WITHIN(err, "%s", file->path);
}

model_file *import_model(const char *name, import_wishes wishes, const vit22_observer *observer, vit22_error *err)
{
    char *path = hub_is_name(name) ? hub_snapshot(name, observer, err) : text_copy(name, err);
    model_file *file = path ? open_path(path, wishes, observer, err) : NULL;
    mem_free(path);
    if (!file || !check_wishes(file, wishes, err) || !adapt_recipe(file, wishes, err)) {
        model_file_close(file);
        return NULL;
    }
    file = positions_resize(file, file->card.preprocess.size, err);
    if (!file && err->status == VIT22_ERROR_USAGE && !wishes.image_size) /* the size was the config's own */
        err->status = VIT22_ERROR_DAMAGED;
    return file;
}
