#include "model/sketch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* At 48 bits, a million other images have one chance in 70,000 of meeting a key by accident. */
enum { KEY_BITS = 48, DIGIT_BITS = 6, KEY_DIGITS = KEY_BITS / DIGIT_BITS };

static const char *const part_names[FITTED_PARTS] = {"weights", "temperature"};
static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static uint64_t key_of(uint64_t hash)
{
    return hash >> (64 - KEY_BITS);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* ---- Building ---- */

/* Keeps the key if it is among the smallest. There is room for SKETCH_HASHES. */
static void offer(sketch *s, uint64_t key)
{
    int64_t low = 0, high = s->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (s->keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == SKETCH_HASHES || (low < s->count && s->keys[low] == key))
        return;
    s->count = size_min(s->count + 1, SKETCH_HASHES);
    memmove(s->keys + low + 1, s->keys + low, (size_t)(s->count - low - 1) * sizeof key);
    s->keys[low] = key;
}

static bool sketch_start(sketch *s, fitted_part part, vit22_error *err)
{
    *s = (sketch){part, mem_alloc(SKETCH_HASHES, sizeof *s->keys, err)};
    return s->keys != NULL;
}

static bool list_has(const sketch_list *list, const sketch *s)
{
    for (const sketch *old = list->items; old < list->items + list->count; old++)
        if (old->part == s->part && old->count == s->count &&
            memcmp(old->keys, s->keys, (size_t)s->count * sizeof *s->keys) == 0)
            return true;
    return false;
}

_Static_assert((int)SKETCH_LIMIT > (int)FITTED_PARTS, "a full list must have two sketches of one part");

/* The smallest keys of two sketches are the sketch of their union. */
static void merge_oldest_pair(sketch_list *list)
{
    sketch *first_of_part[FITTED_PARTS] = {0}, *later = list->items;
    for (; !first_of_part[later->part]; later++)
        first_of_part[later->part] = later;
    for (int64_t i = 0; i < later->count; i++)
        offer(first_of_part[later->part], later->keys[i]);
    mem_free(later->keys);
    list->count--;
    memmove(later, later + 1, (size_t)(list->items + list->count - later) * sizeof *later);
}

bool sketches_add(sketch_list *list, fitted_part part, const uint64_t *hashes, int64_t count, vit22_error *err)
{
    sketch s;
    if (!sketch_start(&s, part, err))
        return false;
    for (int64_t i = 0; i < count; i++)
        offer(&s, key_of(hashes[i]));
    if (s.count == 0 || list_has(list, &s)) {
        mem_free(s.keys);
        return true;
    }
    if (list->count == SKETCH_LIMIT)
        merge_oldest_pair(list);
    list->items[list->count++] = s;
    return true;
}

void sketches_forget(sketch_list *list, fitted_part part)
{
    int kept = 0;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].part == part)
            mem_free(list->items[i].keys);
        else
            list->items[kept++] = list->items[i];
    list->count = kept;
}

bool sketches_copy(const sketch_list *from, sketch_list *to, vit22_error *err)
{
    *to = (sketch_list){0};
    for (const sketch *s = from->items; s < from->items + from->count; s++) {
        sketch *copy = &to->items[to->count++];
        if (!sketch_start(copy, s->part, err)) {
            sketches_free(to);
            return false;
        }
        copy->count = s->count;
        memcpy(copy->keys, s->keys, (size_t)s->count * sizeof *s->keys);
    }
    return true;
}

void sketches_free(sketch_list *list)
{
    for (int i = 0; i < list->count; i++)
        mem_free(list->items[i].keys);
    *list = (sketch_list){0};
}

/* ---- Comparing ---- */

/* A full sketch can speak only for the keys up to its last, which are a fair sample of the others. */
static sketch_overlap overlap_of(const sketch *s, const uint64_t *hashes, int64_t count)
{
    uint64_t last = s->count == SKETCH_HASHES ? s->keys[s->count - 1] : UINT64_MAX;
    int64_t sampled = 0, found = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = key_of(hashes[i]);
        sampled += key <= last;
        found += key <= last && bsearch(&key, s->keys, (size_t)s->count, sizeof key, compare_keys) != NULL;
    }
    if (found == 0)
        return (sketch_overlap){0};
    return (sketch_overlap){(double)found / (double)sampled, 100 * found >= sampled || 2 * found >= s->count};
}

sketch_overlap sketches_overlap(const sketch_list *list, fitted_part part, const uint64_t *hashes, int64_t count)
{
    sketch_overlap most = {0};
    for (const sketch *s = list->items; s < list->items + list->count; s++) {
        sketch_overlap own = s->part == part ? overlap_of(s, hashes, count) : (sketch_overlap){0};
        most = (sketch_overlap){own.share > most.share ? own.share : most.share, own.notable || most.notable};
    }
    return most;
}

/* ---- As JSON: [{"part": "weights", "hashes": the keys, big-endian, in base64}, ...] ---- */

static bool write_sketch(const sketch *s, json_t *array, vit22_error *err)
{
    char *text = mem_alloc((size_t)s->count * KEY_DIGITS + 1, 1, err), *next = text;
    if (!text)
        return false;
    for (int64_t i = 0; i < s->count; i++)
        for (int shift = KEY_BITS - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS)
            *next++ = base64[(s->keys[i] >> shift) % 64];
    json_t *object = json_object();
    bool ok = json_push(array, object, err) && json_put(object, "part", json_string(part_names[s->part]), err) &&
              json_put(object, "hashes", json_string(text), err);
    mem_free(text);
    return ok;
}

bool sketches_write(const sketch_list *list, json_t *array, vit22_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < list->count; i++)
        ok = write_sketch(&list->items[i], array, err);
    return ok;
}

static bool read_sketch(const json_t *object, sketch *s, vit22_error *err)
{
    const char *name = json_string_value(json_object_get(object, "part"));
    const char *text = json_string_value(json_object_get(object, "hashes"));
    fitted_part part = 0;
    while (name && part < FITTED_PARTS && strcmp(name, part_names[part]) != 0)
        part++;
    if (!name || part == FITTED_PARTS)
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"part\" must be \"weights\" or \"temperature\"");
    size_t length = text ? strspn(text, base64) : 0;
    if (length == 0 || text[length] != '\0' || length % KEY_DIGITS != 0 || length / KEY_DIGITS > SKETCH_HASHES)
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"hashes\" must be 1 to %d six-byte hashes in base64", SKETCH_HASHES);
    if (!sketch_start(s, part, err))
        return false;
    while (*text) {
        uint64_t key = 0;
        for (int digit = 0; digit < KEY_DIGITS; digit++)
            key = key << DIGIT_BITS | (uint64_t)(strchr(base64, *text++) - base64);
        offer(s, key);
    }
    return true;
}

bool sketches_read(const json_t *array, sketch_list *list, vit22_error *err)
{
    *list = (sketch_list){0};
    if (array && (!json_is_array(array) || json_array_size(array) > SKETCH_LIMIT))
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected a list of at most %d sets of images", SKETCH_LIMIT);
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!read_sketch(json_array_get(array, i), &list->items[list->count++], err))
            return false;
    return true;
}
