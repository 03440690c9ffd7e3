#include "import/hub_files.h"

#include <stdio.h>

#include "format/json.h"

#define HUB_INDEX "model.safetensors.index.json"

enum { INDEX_LIMIT = 32000000 };

typedef struct {
    hub_provider provide;
    void *user;
    char *missing;
} gathering;

static bool need(const gathering *g, const char *file, vit22_error *err)
{
    bool found;
    if (!g->provide(g->user, file, &found, err))
        return false;
    if (!found)
        snprintf(g->missing, HUB_NAME_SIZE, "%s", file);
    return true;
}

static bool check_shard_names(json_t *map, vit22_error *err)
{
    if (json_object_size(map) == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, HUB_INDEX ": expected a \"weight_map\" of tensors and their files");
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at)) {
        const char *shard = json_string_value(json_object_iter_value(at));
        if (!shard || !hub_is_plain_name(shard) || !text_ends_with(shard, ".safetensors"))
            return FAIL(err, VIT22_ERROR_DAMAGED,
                        HUB_INDEX ": the shard of tensor \"%s\" must be a .safetensors file beside the index",
                        json_object_iter_key(at));
    }
    return true;
}

/* A shard is asked for once for each of its tensors, and after the first it is simply there. */
static bool gather_shards(const hub_repo *repo, const gathering *g, vit22_error *err)
{
    json_t *index = json_read(hub_file_path(repo, HUB_INDEX).text, INDEX_LIMIT, err);
    json_t *map = json_object_get(index, "weight_map");
    bool ok = index && check_shard_names(map, err);
    for (void *at = json_object_iter(map); ok && at && !g->missing[0]; at = json_object_iter_next(map, at))
        ok = need(g, json_string_value(json_object_iter_value(at)), err);
    json_decref(index);
    return ok;
}

/* Sets `found` to the first of the two that there is, or to NULL. */
static bool either(const gathering *g, const char *first, const char *second, const char **found, vit22_error *err)
{
    bool has_first, has_second = false;
    if (!g->provide(g->user, first, &has_first, err) || (!has_first && !g->provide(g->user, second, &has_second, err)))
        return false;
    *found = has_first ? first : has_second ? second : NULL;
    return true;
}

bool hub_files_gather(const hub_repo *repo, hub_provider provide, void *user, char missing[static HUB_NAME_SIZE],
                      vit22_error *err)
{
    static const char index[] = HUB_INDEX;
    gathering g = {provide, user, missing};
    missing[0] = '\0';
    if (!need(&g, HUB_CONFIG, err))
        return false;
    if (missing[0])
        return true;
    const char *recipe, *weights;
    if (!either(&g, "preprocessor_config.json", "processor_config.json", &recipe, err) ||
        !either(&g, HUB_WEIGHTS, index, &weights, err))
        return false;
    if (!weights)
        snprintf(missing, HUB_NAME_SIZE, HUB_WEIGHTS);
    return weights != index || gather_shards(repo, &g, err);
}
