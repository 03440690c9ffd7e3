#include "model/mesh.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comm/comm.h"

int64_t mesh_piece_floats(int64_t part_floats, int pieces)
{
    return round_up(ceil_div(part_floats, pieces), 16);
}

short_text mesh_to_text(mesh_shape shape)
{
    short_text word;
    snprintf(word.text, sizeof word.text, "%dx%d", shape.data, shape.model);
    return word;
}

static int take_count(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    int count = digits > 0 && digits < 6 ? (int)strtol(*text, NULL, 10) : 0;
    *text += digits;
    return count;
}

bool mesh_from_text(const char *text, mesh_shape *shape, vit22_error *err)
{
    const char *at = text;
    *shape = (mesh_shape){take_count(&at)};
    if (*at == 'x' || *at == 'X') {
        at++;
        shape->model = take_count(&at);
    }
    int64_t ranks = (int64_t)shape->data * shape->model;
    return (*at == '\0' && ranks >= 1 && ranks <= COMM_MOST_RANKS) ||
           FAIL(err, VIT22_ERROR_USAGE, "--mesh must be DATAxMODEL, such as 4x2, of at most %d ranks, not '%.80s'",
                COMM_MOST_RANKS, text);
}

bool mesh_check(mesh_shape shape, const architecture *arch, vit22_error *err)
{
    const struct {
        const char *name;
        int64_t count;
    } divided[] = {{"heads", arch->heads}, {"MLP units", arch->mlp_width}, {"features", arch_features(arch)}};
    for (size_t i = 0; i < COUNT_OF(divided); i++)
        if (divided[i].count % shape.model != 0)
            return FAIL(
                err, VIT22_ERROR_USAGE, "--mesh %s cannot share %lld %s equally among %d model ranks; %dx1 works",
                mesh_to_text(shape).text, (long long)divided[i].count, divided[i].name, shape.model, mesh_ranks(shape));
    return true;
}
