#include "import/hub_files.h"

#include <stdio.h>

#include "import/shards.h"

#define HUB_INDEX "model.safetensors.index.json"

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

static bool check_shard_names(const text_list *names, vit22_error *err)
{
    for (size_t i = 0; i < names->count; i++)
        if (!hub_is_plain_name(names->items[i]) || !text_ends_with(names->items[i], ".safetensors"))
            return FAIL(err, VIT22_ERROR_DAMAGED,
                        HUB_INDEX ": the shard \"%.80s\" must be a .safetensors file beside the index",
                        names->items[i]);
    return true;
}

static bool gather_shards(const hub_repo *repo, const gathering *g, vit22_error *err)
{
    text_list names = {0};
    bool ok = shards_read_index(hub_file_path(repo, HUB_INDEX).text, &names, err) && check_shard_names(&names, err);
    for (size_t i = 0; ok && i < names.count && !g->missing[0]; i++)
        ok = need(g, names.items[i], err);
    text_list_free(&names);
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
