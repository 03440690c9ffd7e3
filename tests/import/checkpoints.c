#include "checkpoints.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/random.h"
#include "format/json.h"

/* ---- Lists ---- */

void add_shaped(tensor_list *list, const char *name, const int64_t *shape)
{
    drop_tensors(list, name);
    safetensors_tensor *t = &list->items[list->count];
    snprintf(list->names[list->count], sizeof list->names[0], "%s", name);
    *t = (safetensors_tensor){.name = list->names[list->count++]};
    for (; shape[t->rank]; t->rank++)
        t->shape[t->rank] = shape[t->rank];
}

void add_layer(tensor_list *list, const char *name, int64_t outputs, int64_t inputs)
{
    char whole[sizeof list->names[0]];
    snprintf(whole, sizeof whole, "%s.weight", name);
    add_tensor(list, whole, outputs, inputs);
    snprintf(whole, sizeof whole, "%s.bias", name);
    add_tensor(list, whole, outputs);
}

void drop_tensors(tensor_list *list, const char *start)
{
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        if (text_starts_with(list->names[i], start))
            continue;
        memmove(list->names[kept], list->names[i], sizeof list->names[0]);
        list->items[kept] = list->items[i];
        list->items[kept].name = list->names[kept];
        kept++;
    }
    list->count = kept;
}

#define VIT_BLOCK "vit.encoder.layer.0."
#define DINO_BLOCK "encoder.layer.0."

void list_vit(tensor_list *list)
{
    list->count = 0;
    add_tensor(list, "vit.embeddings.cls_token", 1, 1, WIDTH);
    add_tensor(list, "vit.embeddings.position_embeddings", 1, 10, WIDTH);
    add_tensor(list, "vit.embeddings.patch_embeddings.projection.weight", WIDTH, 3, 2, 2);
    add_tensor(list, "vit.embeddings.patch_embeddings.projection.bias", WIDTH);
    add_layer(list, VIT_BLOCK "layernorm_before", WIDTH, 0);
    add_layer(list, VIT_BLOCK "attention.attention.query", WIDTH, WIDTH);
    add_layer(list, VIT_BLOCK "attention.attention.key", WIDTH, WIDTH);
    add_layer(list, VIT_BLOCK "attention.attention.value", WIDTH, WIDTH);
    add_layer(list, VIT_BLOCK "attention.output.dense", WIDTH, WIDTH);
    add_layer(list, VIT_BLOCK "layernorm_after", WIDTH, 0);
    add_layer(list, VIT_BLOCK "intermediate.dense", HIDDEN, WIDTH);
    add_layer(list, VIT_BLOCK "output.dense", WIDTH, HIDDEN);
    add_layer(list, "vit.layernorm", WIDTH, 0);
    add_layer(list, "classifier", CLASSES, WIDTH);
}

void list_registers(tensor_list *list)
{
    list->count = 0;
    add_tensor(list, "embeddings.cls_token", 1, 1, WIDTH);
    add_tensor(list, "embeddings.mask_token", 1, WIDTH);
    add_tensor(list, "embeddings.register_tokens", 1, 2, WIDTH);
    add_tensor(list, "embeddings.position_embeddings", 1, 10, WIDTH);
    add_tensor(list, "embeddings.patch_embeddings.projection.weight", WIDTH, 3, 2, 2);
    add_tensor(list, "embeddings.patch_embeddings.projection.bias", WIDTH);
    add_layer(list, DINO_BLOCK "norm1", WIDTH, 0);
    add_layer(list, DINO_BLOCK "attention.attention.query", WIDTH, WIDTH);
    add_layer(list, DINO_BLOCK "attention.attention.key", WIDTH, WIDTH);
    add_layer(list, DINO_BLOCK "attention.attention.value", WIDTH, WIDTH);
    add_layer(list, DINO_BLOCK "attention.output.dense", WIDTH, WIDTH);
    add_tensor(list, DINO_BLOCK "layer_scale1.lambda1", WIDTH);
    add_layer(list, DINO_BLOCK "norm2", WIDTH, 0);
    add_layer(list, DINO_BLOCK "mlp.fc1", HIDDEN, WIDTH);
    add_layer(list, DINO_BLOCK "mlp.fc2", WIDTH, HIDDEN);
    add_tensor(list, DINO_BLOCK "layer_scale2.lambda1", WIDTH);
    add_layer(list, "layernorm", WIDTH, 0);
}

static void list_timm_ends(tensor_list *list, const char *token, int64_t positions, const char *norm)
{
    list->count = 0;
    add_tensor(list, token, 1, 1, WIDTH);
    add_tensor(list, "pos_embed", 1, positions, WIDTH);
    add_tensor(list, "patch_embed.proj.weight", WIDTH, 3, 2, 2);
    add_tensor(list, "patch_embed.proj.bias", WIDTH);
    add_layer(list, norm, WIDTH, 0);
    add_layer(list, "head", CLASSES, WIDTH);
}

static void repeat_block(tensor_list *list)
{
    for (int i = 0, count = list->count; i < count; i++) {
        char name[sizeof list->names[0]];
        memcpy(name, list->names[i], sizeof name);
        name[strlen("blocks.")] = '1';
        if (text_starts_with(name, "blocks."))
            add_shaped(list, name, list->items[i].shape);
    }
}

void list_timm(tensor_list *list)
{
    list_timm_ends(list, "cls_token", 10, "norm");
    add_layer(list, "blocks.0.norm1", WIDTH, 0);
    add_layer(list, "blocks.0.attn.qkv", 3 * WIDTH, WIDTH);
    add_layer(list, "blocks.0.attn.proj", WIDTH, WIDTH);
    add_layer(list, "blocks.0.norm2", WIDTH, 0);
    add_layer(list, "blocks.0.mlp.fc1", HIDDEN, WIDTH);
    add_layer(list, "blocks.0.mlp.fc2", WIDTH, HIDDEN);
    repeat_block(list);
}

void list_parallel(tensor_list *list)
{
    list_timm_ends(list, "reg_token", 9, "fc_norm");
    add_layer(list, "blocks.0.in_norm", WIDTH, 0);
    add_layer(list, "blocks.0.in_proj", HIDDEN + 3 * WIDTH, WIDTH);
    add_layer(list, "blocks.0.attn_out_proj", WIDTH, WIDTH);
    add_layer(list, "blocks.0.mlp_out_proj", WIDTH, HIDDEN);
    add_tensor(list, "blocks.0.ls.gamma", WIDTH);
    repeat_block(list);
}

/* ---- Saving ---- */

float value_at(const char *name, int64_t index)
{
    uint64_t bits = hash_bytes(hash_bytes(0, name, strlen(name)), &index, sizeof index);
    return (float)(bits % 255) / 128 - 1;
}

void save_tensors(const char *path, const safetensors_tensor *tensors, int count, safetensors_type type)
{
    safetensors_contents contents = {.tensors = tensors, .tensor_count = count, .type = type};
    safetensors_saver *saver = safetensors_save_begin(path, &contents, &err);
    assert_ok(saver);
    for (const safetensors_tensor *t = tensors; t < tensors + count; t++)
        for (int64_t i = 0; i < safetensors_elements(t); i++)
            assert_ok(safetensors_save_write(saver, &(float){value_at(t->name, i)}, 1, &err));
    assert_ok(safetensors_save_commit(saver, &err));
}

static json_t *parse(const char *members)
{
    char text[1024];
    snprintf(text, sizeof text, "{%s}", members);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    json_t *object = json_parse(text, strlen(text), &err);
    assert_ok(object);
    return object;
}

static void save_json(const char *path, const char *valid, const char *changes)
{
    json_t *object = parse(valid), *more = parse(changes);
    assert_int_equal(json_object_update_recursive(object, more), 0);
    assert_ok(json_save(path, object, &err));
    json_decref(more);
    json_decref(object);
}

const char *inside(const char *folder, const char *name)
{
    return scratch_path("%s/%s", path_name(folder), name);
}

static const char *new_folder(const tensor_list *list)
{
    static int made;
    const char *folder = scratch_path("checkpoint%d", made++);
    assert_ok(folder_make(folder, &err));
    save_tensors(inside(folder, "model.safetensors"), list->items, list->count, SAFETENSORS_F32);
    return folder;
}

const char *save_transformers(const tensor_list *list, const char *config, const char *processor)
{
    const char *folder = new_folder(list);
    save_json(inside(folder, "config.json"),
              "'model_type': 'vit', 'hidden_size': 4, 'num_hidden_layers': 1, 'num_attention_heads': 2, "
              "'intermediate_size': 6, 'image_size': 6, 'patch_size': 2",
              config);
    save_json(inside(folder, "preprocessor_config.json"), "'size': 6", processor);
    return folder;
}

const char *save_timm(const tensor_list *list, const char *config)
{
    const char *folder = new_folder(list);
    save_json(
        inside(folder, "config.json"),
        "'architecture': 'vit_xsmall_patch16_clip_224', 'num_classes': 3, 'model_args': {'embed_dim': 4, 'depth': 2}, "
        "'pretrained_cfg': {'input_size': [3, 6, 6], 'mean': [0.1, 0.2, 0.3], 'std': [0.4, 0.5, 0.6]}",
        config);
    return folder;
}

/* ---- Reading ---- */

model_file *try_import(const char *path)
{
    return import_model(path, (import_wishes){0}, NULL, &err);
}

model_card card_of(const char *path, import_wishes wishes)
{
    model_file *file = import_model(path, wishes, NULL, &err);
    assert_ok(file);
    model_card card = {.arch = file->card.arch, .preprocess = file->card.preprocess};
    model_file_close(file);
    return card;
}

int64_t read_param(const model_file *file, const char *name, float values[MOST_VALUES])
{
    enum { PIECE = 7 };
    param_table params;
    assert_ok(params_build(&file->card.arch, &params, &err));
    const param *p = params_find(&params, name);
    assert_non_null(p);
    int64_t count = param_elements(p);
    assert_true(count <= MOST_VALUES);
    for (int64_t first = 0; first < count; first += PIECE)
        assert_ok(model_file_read(file, p, first, size_min(PIECE, count - first), values + first, &err));
    params_free(&params);
    return count;
}
