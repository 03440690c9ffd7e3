#include "model/params.h"

#include <string.h>

#include "base/memory.h"
#include "model/layout.h"

const char *const precision_names[] = {"fp32", "int8", NULL};

int64_t params_total(const architecture *arch)
{
    return params_total_from(arch, 0);
}

int64_t params_bytes(const architecture *arch)
{
    return params_bytes_from(arch, MESH_ALONE, 0);
}

bool params_build(const architecture *arch, param_table *table, vit22_error *err)
{
    return params_build_from(arch, (mesh_place){MESH_ALONE}, 0, table, err);
}

int64_t params_total_from(const architecture *arch, int64_t layer)
{
    return layout_list(arch, layer, NULL).elements;
}

int64_t params_bytes_from(const architecture *arch, mesh_shape shape, int64_t layer)
{
    return layout_list_part(arch, (mesh_place){shape}, layer, NULL).floats * (int64_t)sizeof(float);
}

bool params_build_from(const architecture *arch, mesh_place place, int64_t layer, param_table *table, vit22_error *err)
{
    layout_size size = layout_list_part(arch, place, layer, NULL);
    param *items = mem_alloc((size_t)size.tensors, sizeof *items, err);
    if (!items)
        return false;
    layout_list_part(arch, place, layer, items);
    *table = (param_table){.items = items, .count = size.tensors, .floats = size.floats};
    return true;
}

void params_free(param_table *table)
{
    mem_free(table->items);
    *table = (param_table){0};
}

const param *params_find(const param_table *table, const char *name)
{
    for (int64_t i = 0; i < table->count; i++)
        if (strcmp(table->items[i].name, name) == 0)
            return &table->items[i];
    return NULL;
}
