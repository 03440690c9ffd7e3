#include "api/together.h"

#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/random.h"
#include "model/agree_on_model.h"

bool api_agree_on_model(const comm *world, const vit22_model *m, vit22_error *err)
{
    return agree_on_model(world, m->source, err) && comm_agree_on(world, "--precision", m->loaded->net->precision, err);
}

bool api_agree_on_options(const comm *world, const options *o, const char *const *names, vit22_error *err)
{
    for (; world && *names; names++) {
        short_text space, flag;
        const char *value = options_get(o, *names, &space, err);
        snprintf(flag.text, sizeof flag.text, "--%s", *names);
        if (!value || !comm_agree_on(world, flag.text, hash_bytes(0, value, strlen(value)), err))
            return false;
    }
    return true;
}

/* A file that cannot be examined fails in its turn. */
bool api_agree_on_files(const comm *world, const char *const *paths, size_t count, vit22_error *err)
{
    uint64_t hash = 0;
    for (size_t i = 0; world && i < count; i++) {
        path_facts facts;
        vit22_error ignored;
        int64_t size = path_examine(paths[i], &facts, &ignored) && facts.kind == PATH_FILE ? facts.size : -1;
        hash = hash_bytes(hash_bytes(hash, paths[i], strlen(paths[i]) + 1), &size, sizeof size);
    }
    return comm_agree_on(world, "the input files", hash, err);
}
