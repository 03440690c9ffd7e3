/* Options in a job of several ranks. */
#include "train/options.h"

#include <stdio.h>
#include <string.h>

#include "base/observer.h"
#include "base/random.h"
#include "comm/agree.h"

bool options_settle_mesh(options *o, int ranks, const vit22_observer *observer, vit22_error *err)
{
    int index = option_find("mesh", err);
    mesh_shape *mesh = &o->recipe.mesh;
    if (!o->job.mesh[0] || !mesh_from_text(o->job.mesh, mesh, err) || mesh_ranks(*mesh) != ranks) {
        if (o->sources[index] == SOURCE_SET)
            return FAIL(err, VIT22_ERROR_USAGE,
                        "--mesh %s needs %d rank%s, but the job has %d; start it with mpirun -n %d", o->job.mesh,
                        mesh_ranks(*mesh), mesh_ranks(*mesh) == 1 ? "" : "s", ranks, mesh_ranks(*mesh));
        if (o->job.mesh[0])
            observe_warning(observer, "the saved mesh %s does not fit %d rank%s, so this is %dx1", o->job.mesh, ranks,
                            ranks == 1 ? "" : "s", ranks);
        *mesh = (mesh_shape){ranks, 1};
    }
    snprintf(o->job.mesh, sizeof o->job.mesh, "%s", ranks > 1 ? mesh_to_text(*mesh).text : "");
    o->sources[index] = ranks > 1 ? SOURCE_CONFIG : SOURCE_DEFAULT;
    return true;
}

bool options_agree(const options *o, const comm *world, vit22_error *err)
{
    for (int i = 0; world && i < option_count(); i++) {
        const char *name = option_at(i).field->name;
        if (strcmp(name, "threads") == 0 || strcmp(name, "max-memory") == 0)
            continue;
        short_text space, flag;
        const char *value = options_get(o, name, &space, err);
        snprintf(flag.text, sizeof flag.text, "--%s", name);
        if (!comm_agree_on(world, flag.text, hash_bytes(0, value, strlen(value)), err))
            return false;
    }
    return true;
}
