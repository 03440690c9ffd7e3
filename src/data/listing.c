#include "data/listing.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/random.h"
#include "data/names.h"
#include "media/decode.h"
#include "media/video.h"

bool listing_is_junk(const char *name)
{
    static const char *const junk[] = {"__macosx", "thumbs.db",   "desktop.ini", "$recycle.bin",
                                       "@eadir",   "__pycache__", "lost+found",  "system volume information",
                                       NULL};
    return name[0] == '.' || text_is_among(name, junk);
}

/* ---- Which files are wanted ---- */

static bool holds_image(const char *path, bool has_extension, bool *holds, vit22_error *err)
{
    file_reader *reader = file_open(path, err);
    if (!reader)
        return false;
    uint8_t start[IMAGE_SIGNATURE_BYTES];
    size_t size = (size_t)size_min(file_size(reader), sizeof start);
    bool ok = file_read_at(reader, 0, start, size, err);
    file_close(reader);
    const char *format = ok ? decode_format_name(start, size) : NULL;
    /* Under another extension, a TIFF is a camera's raw file. */
    *holds = format && !(has_extension && strcmp(format, "TIFF") == 0);
    return ok;
}

static bool is_image(const char *path, path_kind kind, bool *is, vit22_error *err)
{
    static const char *const videos_of_jpegs[] = {"mjpg", "mjpeg", NULL};
    const char *dot = strrchr(path_name(path), '.');
    const char *extension = dot ? dot + 1 : "";
    *is = kind != PATH_OTHER && name_is_of_image(path);
    if (*is || kind != PATH_FILE || text_is_among(extension, videos_of_jpegs))
        return true;
    return holds_image(path, dot != NULL, is, err);
}

static bool is_wanted(const char *path, path_kind kind, media_kind wanted, bool *is, vit22_error *err)
{
    *is = false;
    if (wanted == MEDIA_IMAGES)
        return is_image(path, kind, is, err);
    return kind == PATH_OTHER || video_belongs_in_listing(path, is, err);
}

/* ---- Folders that must not be entered again ---- */

/* A hash set, in which a free slot is PATH_MISSING. It starts as {0}. */
typedef struct {
    path_facts *slots;
    size_t count, capacity;
} folder_set;

static path_facts *slot_for(const folder_set *set, path_facts folder)
{
    size_t i = hash_bytes(folder.device, &folder.inode, sizeof folder.inode) % set->capacity;
    while (set->slots[i].kind == PATH_FOLDER &&
           (set->slots[i].device != folder.device || set->slots[i].inode != folder.inode))
        i = (i + 1) % set->capacity;
    return &set->slots[i];
}

static bool set_has(const folder_set *set, path_facts folder)
{
    return set->count && slot_for(set, folder)->kind == PATH_FOLDER;
}

static bool set_add(folder_set *set, path_facts folder, vit22_error *err)
{
    if (2 * set->count >= set->capacity) {
        folder_set larger = {NULL, set->count, 2 * set->capacity + 32};
        larger.slots = mem_alloc(larger.capacity, sizeof *larger.slots, err);
        if (!larger.slots)
            return false;
        for (size_t i = 0; i < set->capacity; i++)
            if (set->slots[i].kind == PATH_FOLDER)
                *slot_for(&larger, set->slots[i]) = set->slots[i];
        mem_free(set->slots);
        *set = larger;
    }
    set->count += !set_has(set, folder);
    *slot_for(set, folder) = folder;
    return true;
}

/* Climbs through ".." until it meets a folder of the set, or one that cannot be examined. */
static bool add_with_parents(folder_set *set, const char *folder, size_t length, vit22_error *err)
{
    text_buffer path = {0};
    buffer_append(&path, folder, length);
    path_facts facts;
    vit22_error ignored;
    bool ok = buffer_check(&path, err);
    while (ok && path_examine(path.text, &facts, &ignored) && facts.kind == PATH_FOLDER && !set_has(set, facts)) {
        buffer_append(&path, "/..", 3);
        ok = buffer_check(&path, err) && set_add(set, facts, err);
    }
    buffer_free(&path);
    return ok;
}

/* The folder and all above it, on the disk or, since it may be a link, in its path. A link to one of these would
 * bring every other class into a class. */
static bool add_lineage(folder_set *set, const char *folder, vit22_error *err)
{
    for (size_t length = strlen(folder); length > 0; length--) {
        if (folder[length] != '/' && folder[length] != '\0')
            continue;
        if (!add_with_parents(set, folder, length, err))
            return false;
        if (length >= 3 && strncmp(folder + length - 3, "/..", 3) == 0)
            break; /* what precedes it may lie below the folder */
    }
    return true;
}

/* ---- Walking ---- */

typedef struct walk walk;
struct walk {
    bool (*take)(walk *w, const char *path, path_facts facts, vit22_error *err);
    folder_set entered;
    media_kind kind;
    file_visitor visit;
    void *context;
};

/* Offers each entry that is neither junk nor a folder entered before. */
static bool walk_folder(walk *w, const char *folder, vit22_error *err)
{
    text_list names = {0};
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (listing_is_junk(names.items[i]))
            continue;
        char *path = path_join(folder, names.items[i], err);
        path_facts facts;
        ok = path && path_examine(path, &facts, err);
        if (ok && !(facts.kind == PATH_FOLDER && set_has(&w->entered, facts)))
            ok = w->take(w, path, facts, err);
        mem_free(path);
    }
    text_list_free(&names);
    return ok;
}

static bool walk_from(walk w, const char *folder, vit22_error *err)
{
    bool ok = add_lineage(&w.entered, folder, err) && walk_folder(&w, folder, err);
    mem_free(w.entered.slots);
    return ok;
}

static bool take_files(walk *w, const char *path, path_facts facts, vit22_error *err)
{
    if (facts.kind == PATH_FOLDER)
        return set_add(&w->entered, facts, err) && walk_folder(w, path, err);
    bool wanted;
    return is_wanted(path, facts.kind, w->kind, &wanted, err) &&
           (!wanted || w->visit(w->context, path, facts.size, err));
}

static bool take_folder_name(walk *w, const char *path, path_facts facts, vit22_error *err)
{
    return facts.kind != PATH_FOLDER || text_list_add(w->context, path_name(path), err);
}

static bool count_file(walk *w, const char *path, path_facts facts, vit22_error *err)
{
    bool wanted = false;
    bool ok = facts.kind == PATH_FOLDER || is_wanted(path, facts.kind, w->kind, &wanted, err);
    *(int64_t *)w->context += wanted;
    return ok;
}

static bool add_path(void *paths, const char *path, int64_t size, vit22_error *err)
{
    (void)size;
    return text_list_add(paths, path, err);
}

bool listing_visit_files(const char *folder, media_kind kind, file_visitor visit, void *context, vit22_error *err)
{
    return walk_from((walk){.take = take_files, .kind = kind, .visit = visit, .context = context}, folder, err);
}

bool listing_add_files(const char *folder, media_kind kind, text_list *paths, vit22_error *err)
{
    return listing_visit_files(folder, kind, add_path, paths, err);
}

bool listing_count_own_files(const char *folder, media_kind kind, int64_t *count, vit22_error *err)
{
    return walk_from((walk){.take = count_file, .kind = kind, .context = count}, folder, err);
}

bool listing_add_folders(const char *folder, text_list *names, vit22_error *err)
{
    return walk_from((walk){.take = take_folder_name, .context = names}, folder, err);
}
