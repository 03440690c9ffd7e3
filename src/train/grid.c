#include "train/grid.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum { VALUE_ROOM = 24, NAME_ROOM = 200 }; /* in a folder's name */

static const char seed_key[] = "seed";

static bool is_among(const char *key, const char *const *keys)
{
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}

/* These only say how the work is carried out. */
static bool is_housekeeping(const char *key)
{
    static const char *const keys[] = {"resume",           "force",      "config",    "seeds",      "strict",
                                       "threads",          "max-memory", "log-every", "eval-every", "checkpoint-every",
                                       "keep-checkpoints", NULL};
    return is_among(key, keys);
}

/* ---- Reading KEY=A,B ---- */

static bool check_key(option_info info, vit22_error *err)
{
    const char *key = info.field->name;
    if (!(info.uses & IN_TRAIN))
        return FAIL(err, VIT22_ERROR_USAGE, "%s is not an option of train", key);
    if (is_among(key, (const char *const[]){"val-fraction", "val-seed", NULL}))
        return FAIL(err, VIT22_ERROR_USAGE, "%s cannot vary, since every run is scored on the same images", key);
    if (is_housekeeping(key) && strcmp(key, "threads") != 0) /* which shows in the speed */
        return FAIL(err, VIT22_ERROR_USAGE, "%s cannot vary, since it is no part of how a model is trained", key);
    return true;
}

static bool refuse_size(vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_USAGE, "a sweep can have at most %d runs, counting every combination and seed",
                GRID_RUN_LIMIT);
}

static bool add_value(grid_axis *axis, const char *text, vit22_error *err)
{
    options trial;
    short_text space;
    options_init(&trial);
    if (axis->values.count == GRID_RUN_LIMIT)
        return refuse_size(err);
    if (text[0] == '\0')
        return FAIL(err, VIT22_ERROR_USAGE, "one of the values is empty");
    const char *value = options_set(&trial, axis->key, text, err) ? options_get(&trial, axis->key, &space, err) : NULL;
    if (!value)
        return false;
    for (size_t i = 0; i < axis->values.count; i++)
        if (strcmp(axis->values.items[i], value) == 0)
            return FAIL(err, VIT22_ERROR_USAGE, "the value %s is there twice", value);
    return text_list_add(&axis->values, value, err);
}

/* Cuts `text` up in place. */
static bool read_axis(grid_axis *axis, char *text, vit22_error *err)
{
    char *values = strchr(text, '=');
    if (!values || values == text)
        return FAIL(err, VIT22_ERROR_USAGE, "expected an option and its values, such as lr=0.001,0.01");
    *values++ = '\0';
    int index = option_find(text, err);
    if (index < 0 || !check_key(option_at(index), err))
        return false;
    axis->key = option_at(index).field->name;
    for (char *comma; (comma = strchr(values, ',')); values = comma + 1) {
        *comma = '\0';
        if (!add_value(axis, values, err))
            return false;
    }
    return add_value(axis, values, err);
}

/* Takes over the axis if it succeeds. */
static bool place_axis(grid *g, grid_axis *seeds, grid_axis axis, vit22_error *err)
{
    bool is_seed = strcmp(axis.key, seed_key) == 0;
    if (is_seed ? seeds->values.count > 0 : grid_find(g, axis.key) != GRID_NO_KEY)
        return FAIL(err, VIT22_ERROR_USAGE, "%s is varied twice; list all its values at once", axis.key);
    if (!is_seed && g->key_count == GRID_KEY_LIMIT)
        return FAIL(err, VIT22_ERROR_USAGE, "a sweep can vary at most %d options", GRID_KEY_LIMIT);
    *(is_seed ? seeds : &g->axes[g->key_count++]) = axis;
    return true;
}

static bool add_axis(grid *g, grid_axis *seeds, const char *vary, vit22_error *err)
{
    grid_axis axis = {0};
    char *text = text_copy(vary, err);
    bool ok = text && read_axis(&axis, text, err) && place_axis(g, seeds, axis, err);
    mem_free(text);
    if (!ok)
        text_list_free(&axis.values);
    return ok || FAIL_WITHIN(err, "--vary %.80s", vary);
}

static bool count_seeds(grid_axis *seeds, const options *base, vit22_error *err)
{
    if (seeds->values.count > 0)
        return base->job.seeds == 1 || FAIL(err, VIT22_ERROR_USAGE, "--seeds and --vary seed cannot both be given");
    for (int64_t i = 0; i < base->job.seeds; i++) {
        short_text seed;
        snprintf(seed.text, sizeof seed.text, "%" PRId64, base->recipe.seed + i);
        if (!add_value(seeds, seed.text, err))
            return false;
    }
    return true;
}

bool grid_make(grid *g, const options *base, const char *const *vary, size_t count, vit22_error *err)
{
    grid_axis seeds = {.key = seed_key};
    bool ok = count > 0 || options_given(base, "seeds") ||
              FAIL(err, VIT22_ERROR_USAGE, "a sweep needs --vary KEY=A,B or --seeds N");
    for (size_t i = 0; ok && i < count; i++)
        ok = add_axis(g, &seeds, vary[i], err);
    ok = ok && count_seeds(&seeds, base, err);
    g->axes[g->key_count] = seeds;
    g->seeds = (int64_t)seeds.values.count;
    g->combinations = 1;
    for (int axis = 0; axis < g->key_count; axis++)
        g->combinations = size_mul(g->combinations, (int64_t)g->axes[axis].values.count);
    g->runs = size_mul(g->combinations, g->seeds);
    return ok && (g->runs <= GRID_RUN_LIMIT || refuse_size(err));
}

void grid_free(grid *g)
{
    for (int axis = 0; axis <= g->key_count; axis++)
        text_list_free(&g->axes[axis].values);
    *g = (grid){0};
}

/* ---- A run's values ---- */

int grid_find(const grid *g, const char *key)
{
    for (int axis = 0; axis <= g->key_count; axis++)
        if (g->axes[axis].key && strcmp(g->axes[axis].key, key) == 0)
            return axis;
    return GRID_NO_KEY;
}

/* Runs from one of an axis's values to the next. */
static int64_t stride_of(const grid *g, int axis)
{
    int64_t stride = 1;
    for (int later = axis + 1; later <= g->key_count; later++)
        stride *= (int64_t)g->axes[later].values.count;
    return stride;
}

int64_t grid_position(const grid *g, int axis, int64_t run)
{
    return run / stride_of(g, axis) % (int64_t)g->axes[axis].values.count;
}

const char *grid_value(const grid *g, int axis, int64_t run)
{
    return g->axes[axis].values.items[grid_position(g, axis, run)];
}

int64_t grid_neighbour(const grid *g, int axis, int64_t run, int64_t position)
{
    return run + (position - grid_position(g, axis, run)) * stride_of(g, axis);
}

bool grid_apply(const grid *g, int64_t run, options *o, vit22_error *err)
{
    for (int axis = 0; axis <= g->key_count; axis++)
        if (!options_set(o, g->axes[axis].key, grid_value(g, axis, run), err))
            return false;
    return true;
}

bool grid_shares(const grid *g, const options *base, int index)
{
    option_info info = option_at(index);
    int axis = grid_find(g, info.field->name);
    return base->sources[index] != SOURCE_DEFAULT && (info.uses & IN_TRAIN) && !is_housekeeping(info.field->name) &&
           (axis == GRID_NO_KEY || axis == g->key_count);
}

/* ---- Names ---- */

static void append(grid_text *to, const char *text)
{
    size_t used = strlen(to->text);
    snprintf(to->text + used, sizeof to->text - used, "%s", text);
}

static void append_hash(grid_text *to, uint64_t hash)
{
    short_text digits;
    snprintf(digits.text, sizeof digits.text, "-%08" PRIx32, (uint32_t)hash);
    append(to, digits.text);
}

/* The end of a path says most about it. */
static const char *last_part(const char *text, size_t room)
{
    size_t length = strlen(text);
    return length > room ? text + length - room : text;
}

/* A value that cannot stand as it is on every file system gets a hash, to keep it apart from its look-alikes. */
static void append_value(grid_text *name, const char *value)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyz0123456789.+-";
    const char *kept = last_part(value, VALUE_ROOM);
    for (const char *at = kept; *at; at++) {
        char lower = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        append(name, (char[]){strchr(plain, lower) ? lower : '-', '\0'});
    }
    if (kept != value || value[strspn(value, plain)] != '\0')
        append_hash(name, hash_bytes(0, value, strlen(value)));
}

grid_text grid_name(const grid *g, int64_t run)
{
    grid_text name = {{0}};
    uint64_t hash = 0;
    for (int axis = 0; axis <= g->key_count; axis++) {
        const char *value = grid_value(g, axis, run);
        if (axis == g->key_count && strlen(name.text) > NAME_ROOM) {
            name.text[NAME_ROOM] = '\0';
            append_hash(&name, hash);
        }
        append(&name, axis > 0 ? "_" : "");
        append(&name, g->axes[axis].key);
        append(&name, "=");
        append_value(&name, value);
        hash = hash_bytes(hash, value, strlen(value) + 1);
    }
    return name;
}

bool grid_is_name(const char *name)
{
    const char *separator = strrchr(name, '_'), *last = separator ? separator + 1 : name;
    int64_t seed;
    return text_starts_with(last, "seed=") && text_to_int(last + strlen("seed="), &seed);
}

grid_text grid_label(const grid *g, int64_t run, int except)
{
    grid_text label = {{0}};
    for (int axis = 0; axis < g->key_count; axis++) {
        if (axis == except)
            continue;
        const char *value = grid_value(g, axis, run), *kept = last_part(value, (size_t)2 * VALUE_ROOM);
        append(&label, label.text[0] ? ", " : "");
        append(&label, g->axes[axis].key);
        append(&label, kept == value ? " " : " ...");
        append(&label, kept);
    }
    return label;
}
