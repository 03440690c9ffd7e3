/* Setting and reading options by name, and what they come to. */
#include "train/options.h"

#include <string.h>

#include "base/machine.h"
#include "base/memory.h"

enum { CONFIG_SIZE_LIMIT = 1 << 20 };

void options_init(options *o)
{
    *o = (options){
        .recipe = recipe_default(),
        .job = {.arch = "micro",
                .val_seed = AUTOMATIC,
                .test_fraction = 0.1,
                .seeds = 1,
                .frames = AUTOMATIC,
                .views = 1,
                .precision = AUTOMATIC,
                .bins = 15,
                .log_every = 10,
                .checkpoint_every = "10m",
                .keep_checkpoints = 2},
    };
}

static void *record_in(options *o, option_info info)
{
    return (char *)o + info.record;
}

static const void *record_of(const options *o, option_info info)
{
    return (const char *)o + info.record;
}

static option_source source_of(const options *o, const char *name)
{
    int index = name ? option_index(name) : -1;
    return index < 0 ? SOURCE_DEFAULT : o->sources[index];
}

bool options_given(const options *o, const char *name)
{
    return source_of(o, name) != SOURCE_DEFAULT;
}

/* The option that makes the same choice another way, or NULL. */
static const char *rival_of(const char *name)
{
    static const char *const pairs[] = {"steps", "epochs", "arch", "model"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcmp(name, pairs[i]) == 0)
            return pairs[i ^ 1];
    return NULL;
}

static void copy_option(options *to, const options *from, int index, option_source source)
{
    option_info info = option_at(index);
    field_copy(info.field, record_in(to, info), record_of(from, info));
    to->sources[index] = source;
}

static void drop_rival(options *o, const char *name)
{
    if (!rival_of(name))
        return;
    options defaults;
    options_init(&defaults);
    copy_option(o, &defaults, option_index(rival_of(name)), SOURCE_DEFAULT);
}

static bool read_interval(const char *text, interval *every)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    *every = (interval){0};
    if (text_to_int(text, &every->steps))
        return every->steps >= 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        short_text number = {{0}};
        if (!text_ends_with(text, units[i].suffix) || strlen(text) >= sizeof number.text)
            continue;
        memcpy(number.text, text, strlen(text) - strlen(units[i].suffix));
        double count;
        if (!text_to_real(number.text, &count))
            return false;
        *every = (interval){.seconds = count * units[i].seconds};
        return count > 0;
    }
    return false;
}

/* What the field's own type and range cannot say. */
static bool check_value(const options *o, const field *f, const char *value, vit22_error *err)
{
    const char *rival = rival_of(f->name);
    architecture preset;
    interval every;
    mesh_shape mesh;
    if (source_of(o, rival) == SOURCE_SET)
        return FAIL(err, VIT22_ERROR_USAGE, "--%s and --%s cannot both be given", rival, f->name);
    if (f->type == FIELD_TEXT && value[0] == '\0')
        return FAIL(err, VIT22_ERROR_USAGE, "--%s cannot be empty", f->name);
    if (strcmp(f->name, "arch") == 0)
        return arch_preset(value, &preset, err);
    if (strcmp(f->name, "mesh") == 0)
        return mesh_from_text(value, &mesh, err);
    if (strcmp(f->name, "checkpoint-every") == 0 && !read_interval(value, &every))
        return FAIL(err, VIT22_ERROR_USAGE,
                    "--%s must be a count of steps or a time such as 30s, 10m or 2h, not '%.80s'", f->name, value);
    return true;
}

static bool set_directly(options *o, const char *name, const char *value, vit22_error *err)
{
    int index = option_find(name, err);
    if (index < 0)
        return false;
    option_info info = option_at(index);
    if (!check_value(o, info.field, value, err) || !field_set(info.field, record_in(o, info), value, err))
        return false;
    o->sources[index] = SOURCE_SET;
    drop_rival(o, info.field->name);
    return true;
}

bool options_from_json(json_t *object, options *o, vit22_error *err)
{
    options_init(o);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(key, "config") == 0)
            return FAIL(err, VIT22_ERROR_USAGE, "a configuration file cannot name another");
        if (options_given(o, key))
            return FAIL(err, VIT22_ERROR_USAGE, "'%s' is given twice", key);
        char *value = option_find(key, err) < 0 ? NULL : json_setting_text(key, json_object_iter_value(at), err);
        bool ok = value && set_directly(o, key, value, err);
        mem_free(value);
        if (!ok)
            return false;
    }
    return true;
}

bool options_from_record(const json_t *record, options *o, vit22_error *err)
{
    json_t *stored = json_object_get(record, "options");
    if (!json_is_object(stored))
        return FAIL(err, VIT22_ERROR_DAMAGED, "the options are missing");
    if (options_from_json(stored, o, err))
        return true;
    if (err->status == VIT22_ERROR_USAGE)
        err->status = VIT22_ERROR_DAMAGED;
    return false;
}

bool options_read(const char *path, options *o, vit22_error *err)
{
    json_t *object = json_read(path, CONFIG_SIZE_LIMIT, err);
    bool ok = object && (options_from_json(object, o, err) || FAIL_WITHIN(err, "%s", path));
    json_decref(object);
    return ok;
}

void options_fill(options *o, const options *other, option_source up_to)
{
    for (int i = 0; i < option_count(); i++) {
        const char *name = option_at(i).field->name;
        if (other->sources[i] == SOURCE_DEFAULT || o->sources[i] > up_to || source_of(o, rival_of(name)) > up_to)
            continue;
        copy_option(o, other, i, SOURCE_CONFIG);
        drop_rival(o, name);
    }
}

bool options_set(options *o, const char *name, const char *value, vit22_error *err)
{
    if (strcmp(name, "config") != 0 || value[0] == '\0')
        return set_directly(o, name, value, err);
    options file;
    if (!options_read(value, &file, err) || !set_directly(o, name, value, err))
        return false;
    options_fill(o, &file, SOURCE_CONFIG);
    return true;
}

/* A default below its field's range stands for a value that is yet to be worked out. */
static bool has_value(const options *o, int index)
{
    option_info info = option_at(index);
    const field *f = info.field;
    if (o->sources[index] != SOURCE_DEFAULT)
        return true;
    if (info.record == offsetof(options, shape) || options_given(o, rival_of(f->name)))
        return false;
    const void *value = (const char *)record_of(o, info) + f->offset;
    switch (f->type) {
    case FIELD_INT:
    case FIELD_BYTES:
        return (double)*(const int64_t *)value >= f->min;
    case FIELD_REAL:
        return *(const double *)value >= f->min;
    case FIELD_CHOICE:
        return *(const int *)value >= 0;
    case FIELD_TEXT:
        return *(const char *)value != '\0';
    default:
        return true;
    }
}

const char *options_get(const options *o, const char *name, short_text *space, vit22_error *err)
{
    int index = option_find(name, err);
    if (index < 0)
        return NULL;
    option_info info = option_at(index);
    return has_value(o, index) ? field_get(info.field, record_of(o, info), space) : "";
}

bool options_check_unchanged(const options *o, const options *earlier, const char *name, const char *work,
                             vit22_error *err)
{
    short_text space, earlier_space;
    const char *now = options_get(o, name, &space, err), *before = options_get(earlier, name, &earlier_space, err);
    if (!now || !before)
        return false;
    if (strcmp(now, before) == 0)
        return true;
    if (before[0] == '\0')
        return FAIL(err, VIT22_ERROR_CONFLICT, "the %s was started without --%s, which is now %s", work, name, now);
    return FAIL(err, VIT22_ERROR_CONFLICT, "the %s was started with --%s %s, not %s", work, name, before, now);
}

static bool describes_run(const options *o, int index)
{
    static const char *const left_out[] = {"epochs", "resume", "force", "config"};
    option_info info = option_at(index);
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (strcmp(info.field->name, left_out[i]) == 0)
            return false;
    if (!(info.uses & IN_TRAIN))
        return false;
    /* No number stands for training the stem too. Everything else outside the job has been resolved. */
    bool may_be_unset = info.record == offsetof(options, job) || strcmp(info.field->name, "train-blocks") == 0;
    return !may_be_unset || has_value(o, index);
}

json_t *options_to_json(const options *o, vit22_error *err)
{
    json_t *object = json_object();
    for (int i = 0; i < option_count(); i++) {
        option_info info = option_at(i);
        if (describes_run(o, i) && !json_put_field(object, info.field, record_of(o, info), err)) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

bool options_architecture(const options *o, shape_hints hints, architecture *arch, vit22_error *err)
{
    if (!arch_preset(o->job.arch, arch, err))
        return false;
    if (hints.image_size)
        arch->image_size = hints.image_size;
    if (hints.channels)
        arch->channels = hints.channels;
    for (const field *f = arch_fields; f->name; f++)
        if (options_given(o, f->name))
            field_copy(f, arch, &o->shape);
    if (hints.classes)
        arch->classes = hints.classes;
    return arch_check(arch, err);
}

bool options_temporal(const options *o, const architecture *encoder, int64_t classes, architecture *arch,
                      vit22_error *err)
{
    *arch = arch_temporal(encoder, o->job.frames);
    for (const field *f = arch_fields; f->name; f++) {
        bool is_encoders = strcmp(f->name, "patch") == 0 || strcmp(f->name, "channels") == 0;
        if (options_given(o, f->name) && !is_encoders)
            field_copy(f, arch, &o->shape);
    }
    arch->classes = classes;
    options asked = *o;
    asked.shape.classes = classes;
    return options_adjust_architecture(&asked, arch, err);
}

bool options_adjust_architecture(const options *o, architecture *arch, vit22_error *err)
{
    if (options_given(o, "soft-cap"))
        arch->soft_cap = o->shape.soft_cap;
    for (const field *f = arch_fields; f->name; f++) {
        short_text has, wanted;
        if (options_given(o, f->name) && !field_equal(f, arch, &o->shape))
            return FAIL(err, VIT22_ERROR_USAGE, "the model has --%s %s, which cannot be changed to %s", f->name,
                        field_get(f, arch, &has), field_get(f, &o->shape, &wanted));
    }
    return arch_check(arch, err);
}

import_wishes options_wishes(const options *o)
{
    return (import_wishes){
        .image_size = options_given(o, "image-size") ? o->shape.image_size : 0,
        .has_fit = options_given(o, "fit"),
        .fit = (fit_mode)o->job.fit,
        .heads = options_given(o, "heads") ? o->shape.heads : 0,
        .norm_epsilon = options_given(o, "norm-epsilon") ? o->shape.norm_epsilon : 0,
        .has_gelu = options_given(o, "gelu"),
        .gelu = o->shape.gelu,
    };
}

int64_t options_frames(const options *o, const model_card *card)
{
    return o->job.frames == AUTOMATIC || (o->job.frames == 0 && card_is_video(card)) ? card->frames : o->job.frames;
}

precision_kind options_precision(const options *o, precision_kind stored)
{
    return o->job.precision == AUTOMATIC ? stored : (precision_kind)o->job.precision;
}

int options_threads(const options *o)
{
    return o->job.threads ? (int)o->job.threads : machine_threads();
}

uint64_t options_val_seed(const options *o)
{
    return (uint64_t)(o->job.val_seed == AUTOMATIC ? o->recipe.seed : o->job.val_seed);
}

interval options_checkpoint_interval(const options *o)
{
    interval every;
    return read_interval(o->job.checkpoint_every, &every) ? every : (interval){0};
}
