#include "data/name_table.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/names.h"

static size_t *slot_for(const name_table *table, const char *name)
{
    size_t i = hash_bytes(0, name, strlen(name)) % table->capacity;
    while (table->slots[i] && strcmp(table->names.items[table->slots[i] - 1], name) != 0)
        i = (i + 1) % table->capacity;
    return &table->slots[i];
}

int64_t name_table_find(const name_table *table, const char *name)
{
    return table->capacity ? (int64_t)*slot_for(table, name) - 1 : -1;
}

static bool make_room(name_table *table, vit22_error *err)
{
    if (2 * table->names.count < table->capacity)
        return true;
    size_t capacity = 2 * table->capacity + 32, *slots = mem_alloc(capacity, sizeof *slots, err);
    if (!slots)
        return false;
    mem_free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
    for (size_t i = 0; i < table->names.count; i++)
        *slot_for(table, table->names.items[i]) = i + 1;
    return true;
}

bool name_table_add(name_table *table, const char *name, int64_t *index, vit22_error *err)
{
    if (!make_room(table, err))
        return false;
    size_t *slot = slot_for(table, name);
    if (!*slot) {
        if (!text_list_add(&table->names, name, err))
            return false;
        *slot = table->names.count;
    }
    *index = (int64_t)*slot - 1;
    return true;
}

bool name_table_add_normalised(name_table *table, const char *name, int64_t *index, vit22_error *err)
{
    char *normal = name_normalise(name, err);
    bool ok = normal && name_table_add(table, normal, index, err);
    mem_free(normal);
    return ok;
}

text_list name_table_take_names(name_table *table)
{
    text_list names = table->names;
    mem_free(table->slots);
    *table = (name_table){0};
    return names;
}

void name_table_free(name_table *table)
{
    text_list names = name_table_take_names(table);
    text_list_free(&names);
}
