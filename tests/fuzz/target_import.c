/* Other projects' configs, their tensors' names and shapes, and their index of shards. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "import/checkpoints.h"
#include "inputs.h"

#define SIZES "'hidden_size': 4, 'num_hidden_layers': 1, 'num_attention_heads': 2, 'image_size': 6, 'patch_size': 2, "

/* A folder, and the one file of it that is the input. */
typedef struct {
    const char *folder, *path;
} scene;

static tensor_list list;
static scene vit, dinov2, timm, parallel, processor, sharded, shapes;

static scene scene_of(const char *folder, const char *name)
{
    return (scene){folder, inside(folder, name)};
}

static bool parse_in(scene s, fuzz_input input)
{
    input_as_file(input, s.path);
    return use_model(s.folder);
}

static void seed_transformers(void)
{
    list_vit(&list);
    vit = scene_of(save_transformers(&list, "", ""), "config.json");
    list_registers(&list);
    dinov2 = scene_of(save_transformers(&list, "", "'size': 6, 'crop_size': 6"), "config.json");
    seed_json("{'model_type': 'vit', " SIZES "'intermediate_size': 6, 'architectures': ['ViTForImageClassification'], "
              "'id2label': {'0': 'a', '1': 7, '2': 'c'}, 'hidden_act': 'gelu_new', 'layer_norm_eps': 1e-12, "
              "'qkv_bias': true, 'num_channels': 3, 'pruned_heads': {}, 'position_embedding_type': 'absolute'}");
    seed_json("{'model_type': 'dinov2_with_registers', 'vision_config': {" SIZES "'mlp_ratio': 1.5, "
              "'num_register_tokens': 2, 'use_swiglu_ffn': false, 'vision_use_head': false, 'rope_theta': null}}");
}

static bool parse_transformers(fuzz_input input)
{
    return parse_in(strstr(input.text, "mlp_ratio") ? dinov2 : vit, input);
}

static void seed_processors(void)
{
    list_vit(&list);
    processor = scene_of(save_transformers(&list, "", ""), "preprocessor_config.json");
    seed_json("{'image_processor_type': 'BitImageProcessor', 'size': {'shortest_edge': 9}, 'do_center_crop': true, "
              "'crop_size': {'height': 8, 'width': 8}, 'resample': 3, 'do_rescale': true, 'rescale_factor': 0.004, "
              "'do_normalize': true, 'image_mean': [0.4, 0.5, 0.6], 'image_std': [0.2], 'do_pad': false}");
    seed_json("{'image_processor': {'feature_extractor_type': 'ViTFeatureExtractor', 'size': [4, 4], "
              "'do_resize': true, 'use_square_size': false}}");
}

static bool parse_processor(fuzz_input input)
{
    return parse_in(processor, input);
}

static void seed_timm(void)
{
    list_timm(&list);
    timm = scene_of(save_timm(&list, ""), "config.json");
    list_parallel(&list);
    parallel = scene_of(save_timm(&list, "'architecture': 'vit_pwee_patch16_reg1_gap_256', 'global_pool': 'avg'"),
                        "config.json");
    seed_file(parallel.path);
    seed_json("{'architecture': 'vit_base_patch16_224.x', 'num_classes': 3, 'label_names': ['a', 'b', 'c'], "
              "'model_args': {'embed_dim': 4, 'depth': 2, 'num_heads': 2, 'reg_tokens': 0, 'act_layer': 'gelu_tanh', "
              "'norm_layer': 'layernorm', 'final_norm': true, 'pool_include_prefix': false, 'img_size': 8, "
              "'global_pool': 'token'}, 'pretrained_cfg': {'mean': 0.5, 'std': [1, 2, 3], 'crop_pct': 0.9, "
              "'crop_mode': 'border', 'interpolation': 'bilinear'}}");
}

static bool parse_timm(fuzz_input input)
{
    return parse_in(strstr(input.text, "pwee") ? parallel : timm, input);
}

static void seed_indices(void)
{
    list_vit(&list);
    sharded = scene_of(save_transformers(&list, "", ""), "model.safetensors.index.json");
    assert_int_equal(remove(inside(sharded.folder, "model.safetensors")), 0);
    save_tensors(inside(sharded.folder, "a"), list.items, 7, SAFETENSORS_F16);
    save_tensors(inside(sharded.folder, "b"), list.items + 7, list.count - 7, SAFETENSORS_BF16);
    seed_json("{'metadata': {'total_size': 1}, 'weight_map': {'x': 'a', 'y': 'b', 'z': 'a'}}");
}

static bool parse_index(fuzz_input input)
{
    return parse_in(sharded, input);
}

/* timm's architecture is measured from its tensors. The input has a line for each: its name, and then its sizes. */
static void seed_shapes(void)
{
    list_timm(&list);
    shapes = scene_of(save_timm(&list, ""), "model.safetensors");
    text_buffer text = {0};
    for (const safetensors_tensor *t = list.items; t < list.items + list.count; t++) {
        buffer_format(&text, "%s", t->name);
        for (int axis = 0; axis < t->rank; axis++)
            buffer_format(&text, " %d", (int)t->shape[axis]);
        buffer_format(&text, "\n");
    }
    seed_text(text.text);
    buffer_free(&text);
}

/* A tensor that would be large gets a last size of 0, which leaves the others as they are. */
static void write_entry(text_buffer *header, const char *line, int64_t *offset)
{
    const char *sizes = line + strcspn(line, " \n");
    buffer_format(header, "\"%.*s\":{\"dtype\":\"F16\",\"shape\":[", (int)(sizes - line), line);
    int64_t bytes = 2;
    for (const char *comma = ""; *sizes == ' ' && sizes[1] >= '0' && sizes[1] <= '9'; comma = ",") {
        int64_t size = strtoll(sizes + 1, (char **)&sizes, 10);
        buffer_format(header, "%s%lld", comma, (long long)size);
        bytes = size_mul(bytes, size);
    }
    buffer_format(header, "%s],\"data_offsets\":[%lld,", bytes > MOST_VALUES ? ",0" : "", (long long)*offset);
    *offset += bytes > MOST_VALUES ? 0 : bytes;
    buffer_format(header, "%lld]},", (long long)*offset);
}

static bool parse_shapes(fuzz_input input)
{
    text_buffer file = {0};
    int64_t data_bytes = 0;
    buffer_format(&file, "%8s{", "");
    for (const char *line = input.text; strchr(line, '\n'); line = strchr(line, '\n') + 1)
        write_entry(&file, line, &data_bytes);
    buffer_format(&file, "\"__metadata__\":{}}");
    memcpy(file.text, &(uint64_t){file.length - 8}, 8);
    buffer_format(&file, "%*s", (int)data_bytes, "");
    write_file(shapes.path, file.text, file.length);
    buffer_free(&file);
    return use_model(shapes.folder);
}

const fuzz_parser fuzz_parsers[] = {
    {"transformers config", seed_transformers, parse_transformers},
    {"processor config", seed_processors, parse_processor},
    {"timm config", seed_timm, parse_timm},
    {"index of shards", seed_indices, parse_index},
    {"timm tensors", seed_shapes, parse_shapes},
    {NULL},
};
