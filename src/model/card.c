#include "model/card.h"

#include <string.h>

#include "base/memory.h"
#include "format/json.h"
#include "model/layout.h"

/* The list of names gives the number of classes, so the stored architecture leaves it out. */
static const char classes_key[] = "classes";
static const char fitted_key[] = "fitted";
static const char temporal_key[] = "temporal";

static const field frames_field = {"frames", FIELD_INT, offsetof(model_card, frames), 1, MOST_FRAMES};

/* ---- Writing. Each part is put in its parent while still empty, so that freeing the root frees all. ---- */

static json_t *put_part(json_t *parent, const char *key, json_t *part, vit22_error *err)
{
    return json_put(parent, key, part, err) ? part : NULL;
}

/* Leaving out the parts that a model does not use lets earlier releases read it. */
static bool is_left_out(const field *table, const field *f, const void *record)
{
    return table == arch_fields && (strcmp(f->name, classes_key) == 0 ||
                                    (arch_field_is_optional(f) && field_equal(f, record, &(architecture){0})));
}

static bool put_fields(json_t *object, const field *table, const void *record, vit22_error *err)
{
    bool ok = object != NULL;
    for (const field *f = table; ok && f->name; f++)
        ok = is_left_out(table, f, record) || json_put_field(object, f, record, err);
    return ok;
}

static bool put_reals(json_t *object, const char *key, const double *values, int64_t count, vit22_error *err)
{
    json_t *list = put_part(object, key, json_array(), err);
    bool ok = list != NULL;
    for (int64_t i = 0; ok && i < count; i++)
        ok = json_push(list, json_of_real(values[i]), err);
    return ok;
}

static bool put_preprocess(json_t *root, const preprocess *recipe, vit22_error *err)
{
    json_t *object = put_part(root, "preprocess", json_object(), err);
    return put_fields(object, preprocess_fields, recipe, err) &&
           put_reals(object, "mean", recipe->mean, recipe->channels, err) &&
           put_reals(object, "std", recipe->std, recipe->channels, err);
}

static bool put_classes(json_t *root, const text_list *classes, vit22_error *err)
{
    json_t *list = put_part(root, classes_key, json_array(), err);
    bool ok = list != NULL;
    for (size_t i = 0; ok && i < classes->count; i++)
        ok = json_push(list, json_of_text(classes->items[i]), err);
    return ok;
}

static bool put_fitted(json_t *root, const sketch_list *fitted, vit22_error *err)
{
    if (fitted->count == 0)
        return true;
    json_t *list = put_part(root, fitted_key, json_array(), err);
    return list && sketches_write(fitted, list, err);
}

static bool put_video(json_t *root, const model_card *card, vit22_error *err)
{
    return (card->frames == 0 || json_put_field(root, &frames_field, card, err)) &&
           (!card_is_video(card) ||
            put_fields(put_part(root, temporal_key, json_object(), err), arch_fields, &card->arch, err));
}

bool card_write(const model_card *card, text_buffer *text, vit22_error *err)
{
    json_t *root = json_object();
    bool ok = json_put(root, "format", json_integer(MODEL_FORMAT), err) &&
              put_fields(put_part(root, "architecture", json_object(), err), arch_fields, card_image_arch(card), err) &&
              put_video(root, card, err) && put_preprocess(root, &card->preprocess, err) &&
              put_classes(root, &card->classes, err) &&
              json_put(root, "temperature", json_of_real(card->temperature), err) &&
              put_fitted(root, &card->fitted, err);
    if (ok)
        json_write(text, root, JSON_ONE_LINE);
    json_decref(root);
    return ok && buffer_check(text, err);
}

/* ---- Reading ---- */

static bool read_format(const json_t *root, vit22_error *err)
{
    long long format = json_integer_value(json_object_get(root, "format"));
    if (format < 1)
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"format\" must be a whole number from 1");
    if (format > MODEL_FORMAT)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "format %lld is newer than this release's %d; upgrade vit22", format,
                    MODEL_FORMAT);
    return true;
}

static bool names_field(json_t *object, const field *table, const field *f)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (field_find(table, json_object_iter_key(at)) == f)
            return true;
    return false;
}

static bool may_be_absent(const field *table, const field *f)
{
    if (table == arch_fields)
        return strcmp(f->name, classes_key) == 0 || arch_field_is_optional(f);
    return strcmp(f->name, "rounding") == 0;
}

/* Every other field must be there: a default would be a guess at what the weights were trained with. */
static bool read_fields(json_t *object, const field *table, void *record, vit22_error *err)
{
    if (!json_is_object(object))
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected an object");
    if (!json_to_fields(object, table, record, err))
        return false;
    for (const field *f = table; f->name; f++)
        if (!may_be_absent(table, f) && !names_field(object, table, f))
            return FAIL(err, VIT22_ERROR_DAMAGED, "%s is missing", f->name);
    return true;
}

static bool read_classes(const json_t *root, text_list *classes, vit22_error *err)
{
    const json_t *list = json_object_get(root, classes_key);
    bool ok = json_is_array(list) || FAIL(err, VIT22_ERROR_DAMAGED, "\"classes\" must be a list of names");
    if (json_array_size(list) > CLASS_LIMIT)
        return FAIL(err, VIT22_ERROR_DAMAGED, "its %zu classes are past the limit of %d", json_array_size(list),
                    CLASS_LIMIT);
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_string(item))
            return FAIL(err, VIT22_ERROR_DAMAGED, "the name of class %zu is not a string", i);
        char *name = json_to_text(item, err);
        ok = name && text_list_add(classes, name, err);
        mem_free(name);
    }
    return ok;
}

static bool read_architecture(const json_t *root, model_card *card, vit22_error *err)
{
    bool ok = read_fields(json_object_get(root, "architecture"), arch_fields, &card->arch, err);
    card->arch.classes = (int64_t)card->classes.count;
    return (ok && arch_check(&card->arch, err)) || FAIL_WITHIN(err, "architecture");
}

static bool read_frames(const json_t *root, model_card *card, vit22_error *err)
{
    const json_t *frames = json_object_get(root, frames_field.name);
    card->frames = json_integer_value(frames);
    return (!frames && !json_object_get(root, temporal_key)) || (card->frames >= 1 && card->frames <= MOST_FRAMES) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "\"frames\" must be a whole number from 1 to %d", MOST_FRAMES);
}

/* With that key, the architecture that was read is the encoder's. */
static bool read_temporal(const json_t *root, model_card *card, vit22_error *err)
{
    json_t *object = json_object_get(root, temporal_key);
    if (!object)
        return true;
    card->encoder = card->arch;
    card->encoder.classes = 0;
    card->arch = (architecture){.frames = card->frames, .frame_features = arch_features(&card->encoder)};
    bool ok = read_fields(object, arch_fields, &card->arch, err);
    card->arch.classes = (int64_t)card->classes.count;
    card->arch.patch = card->encoder.patch;
    card->arch.image_size = card->encoder.image_size;
    card->arch.channels = card->encoder.channels;
    return (ok && arch_check(&card->arch, err)) || FAIL_WITHIN(err, temporal_key);
}

/* Removes the list from the object, which leaves only plain fields there. */
static bool take_reals(json_t *object, const char *key, double *values, int64_t count, vit22_error *err)
{
    const json_t *list = json_object_get(object, key);
    bool ok = json_array_size(list) == (size_t)count;
    for (size_t i = 0; ok && i < (size_t)count; i++) {
        ok = json_is_number(json_array_get(list, i));
        values[i] = json_number_value(json_array_get(list, i));
    }
    json_object_del(object, key);
    return ok ||
           FAIL(err, VIT22_ERROR_DAMAGED, "%s must list one number for each of %lld channels", key, (long long)count);
}

static bool read_preprocess(const json_t *root, model_card *card, vit22_error *err)
{
    const architecture *arch = &card->arch;
    preprocess *recipe = &card->preprocess;
    json_t *object = json_object_get(root, "preprocess");
    *recipe = preprocess_default(arch->image_size, arch->channels);
    if (!take_reals(object, "mean", recipe->mean, arch->channels, err) ||
        !take_reals(object, "std", recipe->std, arch->channels, err) ||
        !read_fields(object, preprocess_fields, recipe, err) || !preprocess_check(recipe, err))
        return FAIL_WITHIN(err, "preprocess");
    if (recipe->size != arch->image_size || recipe->channels != arch->channels)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "preprocess makes %lld-pixel images of %lld channels, but the architecture takes %lld and %lld",
                    (long long)recipe->size, (long long)recipe->channels, (long long)arch->image_size,
                    (long long)arch->channels);
    return true;
}

static bool read_temperature(const json_t *root, double *temperature, vit22_error *err)
{
    *temperature = json_number_value(json_object_get(root, "temperature"));
    return (*temperature >= 1e-6 && *temperature <= 1e6) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "\"temperature\" must be a number from 1e-6 to 1e6");
}

static bool read_fitted(const json_t *root, sketch_list *fitted, vit22_error *err)
{
    return sketches_read(json_object_get(root, fitted_key), fitted, err) || FAIL_WITHIN(err, "\"%s\"", fitted_key);
}

bool card_read(const char *json, model_card *card, vit22_error *err)
{
    *card = (model_card){0};
    json_t *root = json_parse(json, strlen(json), err);
    bool ok = root && read_format(root, err) && read_classes(root, &card->classes, err) &&
              read_architecture(root, card, err) && read_frames(root, card, err) && read_temporal(root, card, err) &&
              read_preprocess(root, card, err) && read_temperature(root, &card->temperature, err) &&
              read_fitted(root, &card->fitted, err);
    json_decref(root);
    if (ok)
        return true;
    card_free(card);
    if (err->status == VIT22_ERROR_USAGE) /* a value that no option could have is the file's fault */
        err->status = VIT22_ERROR_DAMAGED;
    return false;
}

/* ---- The rest ---- */

model_card card_of_encoder(const model_card *card)
{
    model_card encoder = {*card_image_arch(card), card->preprocess, .temperature = 1};
    encoder.arch.classes = 0;
    return encoder;
}

bool card_params(const model_card *card, param_table *table, vit22_error *err)
{
    int64_t before = card_is_video(card) ? layout_list(&card->encoder, 0, NULL).tensors : 0;
    *table = (param_table){.count = before + layout_list(&card->arch, 0, NULL).tensors};
    if (!(table->items = mem_alloc((size_t)table->count, sizeof *table->items, err)))
        return false;
    if (card_is_video(card))
        layout_list(&card->encoder, 0, table->items);
    layout_list(&card->arch, 0, table->items + before);
    return true;
}

bool card_copy(const model_card *from, model_card *to, vit22_error *err)
{
    *to = *from;
    to->classes = (text_list){0};
    bool ok = sketches_copy(&from->fitted, &to->fitted, err);
    for (size_t i = 0; ok && i < from->classes.count; i++)
        ok = text_list_add(&to->classes, from->classes.items[i], err);
    if (!ok)
        card_free(to);
    return ok;
}

void card_free(model_card *card)
{
    text_list_free(&card->classes);
    sketches_free(&card->fitted);
    *card = (model_card){0};
}
