/* Pairing a shard's members. All are listed first, since a label may lie far from its image. */
#include "data/shard.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/listing.h"
#include "data/name_table.h"
#include "data/names.h"
#include "data/shard_label.h"

/* Labels in order of preference. */
typedef enum { PART_IMAGE, PART_CLS, PART_JSON, PART_TXT, PART_COUNT } sample_part;

typedef struct {
    int64_t offset, size;
} extent;

/* Each is a member's index plus 1, or 0. A rival has as good a claim to be that part. */
typedef struct {
    int64_t members[PART_COUNT], rivals[PART_COUNT];
} member_set;

typedef struct {
    const file_reader *file;
    entry_taker *take;
    void *context;
    name_table names, keys;
    extent *extents;  /* [names] */
    member_set *sets; /* [keys] */
    size_t extent_capacity, set_capacity;
} shard_index;

/* ---- Listing ---- */

static const char *without_root(const char *name)
{
    while (*name == '/' || text_starts_with(name, "./"))
        name++;
    return name;
}

static bool is_junk(const char *name)
{
    while (*(name += strspn(name, "/"))) {
        size_t length = strcspn(name, "/");
        char part[32] = ""; /* longer than any name of junk */
        memcpy(part, name, (size_t)size_min((int64_t)length, sizeof part - 1));
        if (listing_is_junk(part) && strcmp(part, ".") != 0 && strcmp(part, "..") != 0)
            return true;
        name += length;
    }
    return false;
}

static sample_part part_of(const char *name)
{
    static const char *const labels[PART_COUNT][2] = {{NULL}, {"cls"}, {"json"}, {"txt"}};
    sample_part part = PART_IMAGE;
    if (!name_is_of_image(name))
        while (part < PART_COUNT && !path_has_extension(name, labels[part]))
            part++;
    return part;
}

/* As "1.jpg" has, and "1.mask.png" has not. */
static bool has_one_dot(const char *name)
{
    return strchr(path_name(name), '.') == strrchr(name, '.');
}

static void claim_part(const shard_index *index, member_set *set, sample_part part, int64_t member)
{
    char *const *names = index->names.names.items;
    int64_t holder = set->members[part];
    int lead = holder ? has_one_dot(names[member - 1]) - has_one_dot(names[holder - 1]) : 1;
    if (lead > 0) {
        set->members[part] = member;
        set->rivals[part] = 0;
    } else if (lead == 0) {
        set->rivals[part] = member;
    }
}

static bool join_set(shard_index *index, const char *name, sample_part part, int64_t member, vit22_error *err)
{
    const char *last = path_name(name);
    char *key = text_format(err, "%.*s", (int)(last - name + (int64_t)strcspn(last, ".")), name);
    int64_t known = (int64_t)index->keys.names.count, place;
    bool ok = key && mem_grow(&index->sets, &index->set_capacity, (size_t)known + 1, sizeof *index->sets, err) &&
              name_table_add(&index->keys, key, &place, err);
    mem_free(key);
    if (!ok)
        return false;
    if (place == known)
        index->sets[place] = (member_set){0};
    claim_part(index, &index->sets[place], part, member + 1);
    return true;
}

/* As when a tar file is unpacked, a later member replaces an earlier one of the same name. */
static bool take_member(void *context, tar_member member, vit22_error *err)
{
    shard_index *index = context;
    const char *name = without_root(member.name);
    extent bytes = {member.offset, member.size};
    if (member.same_as) {
        int64_t target = name_table_find(&index->names, without_root(member.same_as));
        bytes = target >= 0 ? index->extents[target] : bytes;
    }
    int64_t known = (int64_t)index->names.names.count, place;
    if (!mem_grow(&index->extents, &index->extent_capacity, (size_t)known + 1, sizeof bytes, err) ||
        !name_table_add(&index->names, name, &place, err))
        return false;
    bool replaces = place < known && index->extents[place].offset != bytes.offset;
    index->extents[place] = bytes;
    sample_part part = part_of(name);
    if (part == PART_COUNT || is_junk(name))
        return true;
    if (replaces && part == PART_IMAGE)
        return index->take(index->context,
                           &(shard_entry){name, .trouble = "a later member has the same name", .replaced = true}, err);
    return place < known || join_set(index, name, part, place, err);
}

/* ---- Pairing ---- */

static tar_member member_at(const shard_index *index, int64_t member)
{
    extent bytes = index->extents[member - 1];
    return (tar_member){index->names.names.items[member - 1], NULL, bytes.offset, bytes.size};
}

static bool check_no_rival(const shard_index *index, const member_set *set, sample_part part, vit22_error *err)
{
    return !set->rivals[part] || FAIL(err, VIT22_ERROR_DAMAGED,
                                      "both %s and %s could be the %s of one sample, as names pair up to their first "
                                      "dot; rename or remove one",
                                      member_at(index, set->members[part]).name,
                                      member_at(index, set->rivals[part]).name, part == PART_IMAGE ? "image" : "label");
}

/* If `*label` is left NULL, `trouble` says why. A label that is broken is not made up for by a caption. */
static bool find_label(const shard_index *index, const member_set *set, char **label, vit22_error *trouble,
                       vit22_error *err)
{
    error_set(trouble, VIT22_ERROR_DAMAGED, "it has no label in a .cls, .json or short .txt member");
    for (sample_part part = PART_CLS; !*label && part < PART_COUNT; part++) {
        if (!set->members[part])
            continue;
        if (!check_no_rival(index, set, part, err))
            return false;
        tar_member member = member_at(index, set->members[part]);
        if (!shard_read_label(index->file, member, part == PART_JSON, label, trouble)) {
            if (trouble->status != VIT22_ERROR_DAMAGED)
                *err = *trouble;
            return trouble->status == VIT22_ERROR_DAMAGED;
        }
        if (part == PART_CLS && !*label) {
            error_set(trouble, VIT22_ERROR_DAMAGED, "%s is not one short line of text", member.name);
            break;
        }
    }
    return true;
}

static bool offer_set(const shard_index *index, const member_set *set, vit22_error *err)
{
    sample_part first = PART_IMAGE;
    while (first < PART_TXT && !set->members[first])
        first++;
    tar_member member = member_at(index, set->members[first]);
    if (first != PART_IMAGE)
        return index->take(index->context, &(shard_entry){member.name, .trouble = "it has no image"}, err);
    char *label = NULL;
    vit22_error trouble;
    bool ok =
        check_no_rival(index, set, PART_IMAGE, err) && find_label(index, set, &label, &trouble, err) &&
        index->take(
            index->context,
            &(shard_entry){member.name, true, member.offset, member.size, label, label ? NULL : trouble.message}, err);
    mem_free(label);
    return ok;
}

bool shard_read(const char *path, entry_taker *take, void *context, vit22_error *err)
{
    file_reader *file = file_open(path, err);
    if (!file)
        return false;
    shard_index index = {file, take, context};
    bool ok = tar_list(file, take_member, &index, err);
    for (size_t i = 0; ok && i < index.keys.names.count; i++)
        ok = offer_set(&index, &index.sets[i], err);
    name_table_free(&index.names);
    name_table_free(&index.keys);
    mem_free(index.extents);
    mem_free(index.sets);
    file_close(file);
    return ok || FAIL_WITHIN(err, "%s", path);
}
