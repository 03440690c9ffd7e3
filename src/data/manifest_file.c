#include "data/manifest_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "data/names.h"
#include "data/source.h"

/* With forward slashes, and no empty or "." parts. */
static char *tidy_path(const char *path, vit22_error *err)
{
    char *tidy = text_copy(path, err), *end = tidy;
    if (!tidy)
        return NULL;
    if (*path == '/' || *path == '\\')
        *end++ = '/';
    while (*(path += strspn(path, "/\\"))) {
        size_t length = strcspn(path, "/\\");
        if (length > 1 || *path != '.') {
            if (end > tidy && end[-1] != '/')
                *end++ = '/';
            end = (char *)memcpy(end, path, length) + length;
        }
        path += length;
    }
    *end = '\0';
    return tidy;
}

static char *beside_manifest(const char *manifest, const char *path, vit22_error *err)
{
    int folder_length = *path == '/' ? 0 : (int)(path_name(manifest) - manifest);
    return text_format(err, "%.*s%s", folder_length, manifest, path);
}

/* The same name with an extension added, or in place of its own. `*found` is left NULL if there is none. */
static bool find_namesake(const char *path, char **found, vit22_error *err)
{
    static const char *const extensions[] = {"jpg", "JPG", "jpeg", "JPEG", "png", "PNG", "tif", "webp", "mp4"};
    size_t stem = name_is_of_image(path) || name_is_of_video(path) ? (size_t)(strrchr(path, '.') - path) : strlen(path);
    for (size_t i = 0; !*found && i < COUNT_OF(extensions); i++) {
        char *namesake = text_format(err, "%.*s.%s", (int)stem, path, extensions[i]);
        if (!namesake)
            return false;
        if (path_is_file(namesake))
            *found = namesake;
        else
            mem_free(namesake);
    }
    return true;
}

static bool fail_as_missing(const char *manifest, const char *name, vit22_error *err)
{
    if (name[0] && text_starts_with(name + 1, ":/"))
        return FAIL(err, VIT22_ERROR_IO, "%s is on a Windows drive; write paths from the manifest's folder", name);
    char *path = beside_manifest(manifest, name, err), *namesake = NULL;
    path_facts facts;
    bool examined = path && path_examine(path, &facts, err) && find_namesake(path, &namesake, err);
    if (namesake)
        error_set(err, VIT22_ERROR_IO, "there is no file %s, but there is %s; write its name exactly", path,
                  path_name(namesake));
    else if (examined)
        error_set(err, VIT22_ERROR_IO, "%s %s; a path is relative to the manifest's folder, or absolute",
                  facts.kind == PATH_MISSING ? "there is no file" : "expected a regular file at", path);
    mem_free(namesake);
    mem_free(path);
    return false;
}

/* Leaves `*found` NULL if there is no file under this spelling. */
static bool try_spelling(const char *manifest, const char *name, char **found, int64_t *size, vit22_error *err)
{
    char *path = beside_manifest(manifest, name, err);
    if (!path)
        return false;
    path_facts facts;
    vit22_error told_if_all_fail;
    if (path_examine(path, &facts, &told_if_all_fail) && facts.kind == PATH_FILE) {
        *found = path;
        *size = facts.size;
    } else {
        mem_free(path);
    }
    return true;
}

/* On the disk a name may really hold backslashes, padding or bytes that are not UTF-8, or have its accents composed in
 * the other way. */
static char *try_spellings(const char *manifest, delimited_cell cell, const char *tidy, const char *composed,
                           int64_t *size, vit22_error *err)
{
    char *found = NULL;
    const char *spellings[] = {tidy, cell.text, cell.written, composed};
    bool ok = true;
    for (size_t i = 0; ok && !found && i < COUNT_OF(spellings); i++)
        ok = try_spelling(manifest, spellings[i], &found, size, err);
    if (!ok || found)
        return found;
    char *decomposed = name_decompose(tidy, err);
    if (decomposed && try_spelling(manifest, decomposed, &found, size, err) && !found)
        fail_as_missing(manifest, tidy, err);
    mem_free(decomposed);
    return found;
}

char *manifest_find_file(const char *manifest, delimited_cell cell, uint64_t *identity, vit22_error *err)
{
    int64_t size = 0;
    char *tidy = tidy_path(cell.text, err);
    char *composed = tidy ? name_normalise(tidy, err) : NULL;
    char *path = composed ? try_spellings(manifest, cell, tidy, composed, &size, err) : NULL;
    if (path)
        *identity = source_identity(composed, size);
    mem_free(composed);
    mem_free(tidy);
    return path;
}

char *manifest_expected_file(const char *manifest, delimited_cell cell, vit22_error *err)
{
    char *tidy = tidy_path(cell.text, err);
    char *path = tidy ? beside_manifest(manifest, tidy, err) : NULL;
    mem_free(tidy);
    return path;
}
