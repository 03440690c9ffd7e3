#include "import/processor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "import/config.h"

#define ALONE_NAME "preprocessor_config.json"
#define NESTED_NAME "processor_config.json" /* with the same keys under "image_processor" */

enum { PILLOW_BILINEAR = 2, PILLOW_BICUBIC = 3, USUAL_CROP = 224 };

typedef struct {
    int64_t resample, resize;
    fit_mode fit;      /* of the default size */
    fit_mode bare_fit; /* of a size that is a bare number */
    bool crops;
    double mean[3], std[3];
} defaults;

static const defaults defaults_by_kind[] = {
    [PROCESSOR_VIT] = {PILLOW_BILINEAR, 224, FIT_SQUASH, FIT_SQUASH, false, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    [PROCESSOR_DEIT] = {PILLOW_BICUBIC, 256, FIT_SQUASH, FIT_SQUASH, true, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    [PROCESSOR_SIGLIP] = {PILLOW_BICUBIC, 224, FIT_SQUASH, FIT_CROP, false, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    [PROCESSOR_CLIP] = {PILLOW_BICUBIC,
                        224,
                        FIT_CROP,
                        FIT_CROP,
                        true,
                        {0.48145466, 0.4578275, 0.40821073},
                        {0.26862954, 0.26130258, 0.27577711}},
};

static bool read_kind(const json_t *config, processor_kind *kind, vit22_error *err)
{
    static const config_word makers[] = {{"ViT", PROCESSOR_VIT},
                                         {"DeiT", PROCESSOR_DEIT},
                                         {"Siglip", PROCESSOR_SIGLIP},
                                         {"CLIP", PROCESSOR_CLIP},
                                         {"Bit", PROCESSOR_CLIP}};
    static const char *const endings[] = {"ImageProcessor", "ImageProcessorFast", "ImageProcessorPil",
                                          "FeatureExtractor"};
    const char *name = NULL;
    if (!config_text(config, "feature_extractor_type", &name, err) ||
        !config_text(config, "image_processor_type", &name, err))
        return false;
    for (size_t m = 0; name && m < COUNT_OF(makers); m++) {
        for (size_t e = 0; text_starts_with(name, makers[m].word) && e < COUNT_OF(endings); e++) {
            if (strcmp(name + strlen(makers[m].word), endings[e]) == 0) {
                *kind = (processor_kind)makers[m].meaning;
                return true;
            }
        }
    }
    return !name || FAIL(err, VIT22_ERROR_UNSUPPORTED,
                         "%.80s is not supported, only the image processors of ViT, DeiT, Siglip, CLIP and Bit", name);
}

static bool read_resize(const json_t *config, const defaults *d, preprocess *recipe, vit22_error *err)
{
    const json_t *size = config_get(config, "size");
    recipe->resize = d->resize;
    recipe->fit = !size ? d->fit : json_is_number(size) ? d->bare_fit : FIT_SQUASH;
    if (config_get(size, "longest_edge") || config_get(size, "max_height"))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "a \"size\" that bounds the longer side is not supported");
    if (config_is_set(config_get(config, "use_square_size")))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                    "\"use_square_size\" is not supported; give \"size\" a height and a width");
    if (!config_get(size, "shortest_edge"))
        return config_side(config, "size", &recipe->resize, err);
    recipe->fit = FIT_CROP;
    return config_side(size, "shortest_edge", &recipe->resize, err);
}

/* `recipe` starts at the architecture's size. */
static bool read_geometry(const json_t *config, const defaults *d, const vit22_observer *observer, preprocess *recipe,
                          vit22_error *err)
{
    bool resizes = true, crops = d->crops, pads = false;
    if (!config_switch(config, "do_resize", &resizes, err) || !config_switch(config, "do_center_crop", &crops, err) ||
        !config_switch(config, "do_pad", &pads, err))
        return false;
    if (pads)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"do_pad\" is not supported; remove it, and use --fit pad");
    if (!resizes) /* the origin then takes images of the model's size, and we leave those as they are */
        return !crops ||
               FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"do_center_crop\" without \"do_resize\" is not supported");
    if (!read_resize(config, d, recipe, err))
        return false;
    if (!crops && recipe->fit == FIT_CROP)
        observe_warning(observer,
                        "this model's processor keeps each image's shape, but the centre square is used here");
    recipe->size = crops ? USUAL_CROP : recipe->resize;
    return !crops || config_side(config, "crop_size", &recipe->size, err);
}

static bool read_filter(const json_t *config, const defaults *d, preprocess *recipe, vit22_error *err)
{
    int64_t resample = d->resample;
    if (!config_count(config, "resample", &resample, err))
        return false;
    recipe->filter = resample == PILLOW_BILINEAR ? FILTER_BILINEAR : FILTER_BICUBIC;
    return resample == PILLOW_BILINEAR || resample == PILLOW_BICUBIC ||
           FAIL(err, VIT22_ERROR_UNSUPPORTED,
                "\"resample\" is %" PRId64 ", but only 2 (bilinear) and 3 (bicubic) are supported", resample);
}

/* The origin takes (pixel · factor - mean) / std, and a recipe (pixel / 255 - mean) / std. */
static bool read_scaling(const json_t *config, const defaults *d, preprocess *recipe, vit22_error *err)
{
    bool rescales = true, normalises = true;
    double factor = 1 / 255.0;
    memcpy(recipe->mean, d->mean, sizeof d->mean);
    memcpy(recipe->std, d->std, sizeof d->std);
    if (!config_switch(config, "do_rescale", &rescales, err) ||
        !config_positive(config, "rescale_factor", &factor, err) ||
        !config_switch(config, "do_normalize", &normalises, err))
        return false;
    if (normalises && (!config_channels(config, "image_mean", recipe->channels, recipe->mean, err) ||
                       !config_channels(config, "image_std", recipe->channels, recipe->std, err)))
        return false;
    double range = rescales ? 255 * factor : 255;
    if (fabs(range - 1) < 1e-9)
        range = 1;
    for (int64_t c = 0; c < recipe->channels; c++) {
        recipe->mean[c] = (normalises ? recipe->mean[c] : 0) / range;
        recipe->std[c] = (normalises ? recipe->std[c] : 1) / range;
    }
    return true;
}

static bool read_recipe(const json_t *config, processor_kind kind, const vit22_observer *observer, preprocess *recipe,
                        vit22_error *err)
{
    if (!config)
        return FAIL(err, VIT22_ERROR_DAMAGED, "has no \"image_processor\"; download the model's " ALONE_NAME);
    if (!read_kind(config, &kind, err))
        return false;
    const defaults *d = &defaults_by_kind[kind];
    recipe->rounding = ROUNDING_DOWN;
    return read_geometry(config, d, observer, recipe, err) && read_filter(config, d, recipe, err) &&
           read_scaling(config, d, recipe, err) && preprocess_check(recipe, err);
}

static char *find_file(const char *folder, vit22_error *err)
{
    static const char *const names[] = {ALONE_NAME, NESTED_NAME};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = path_join(folder, names[i], err);
        if (!path || path_is_file(path))
            return path;
        mem_free(path);
    }
    error_set(err, VIT22_ERROR_IO,
              "%s: has no " ALONE_NAME
              ", which says how images are resized and scaled; download it, or copy the one of "
              "the model that this was trained from",
              folder);
    return NULL;
}

bool processor_read(const char *folder, processor_kind usual, const architecture *arch, const vit22_observer *observer,
                    preprocess *recipe, vit22_error *err)
{
    char *path = find_file(folder, err);
    json_t *root = path ? config_read(path, err) : NULL;
    bool ok = root != NULL;
    if (ok) {
        json_t *config = strcmp(path_name(path), ALONE_NAME) == 0 ? root : NULL;
        *recipe = preprocess_default(arch->image_size, arch->channels);
        ok = (config_object(root, "image_processor", &config, err) &&
              read_recipe(config, usual, observer, recipe, err)) ||
             FAIL_WITHIN(err, "%s", path);
    }
    json_decref(root);
    mem_free(path);
    return ok;
}
