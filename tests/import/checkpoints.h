/* Tiny checkpoints as other projects save them: width 4, 6 hidden units, patches of 2 and a grid of 3 by 3. Those of
 * transformers have one block, and those of timm two. */
#ifndef VIT22_TESTS_CHECKPOINTS_H
#define VIT22_TESTS_CHECKPOINTS_H

#include "import/import.h"
#include "support/test.h"

enum { WIDTH = 4, HIDDEN = 6, CLASSES = 3, MOST_VALUES = 4096 };

typedef struct {
    safetensors_tensor items[64];
    char names[64][96];
    int count;
} tensor_list;

#define add_tensor(list, name, ...) add_shaped(list, name, (const int64_t[]){__VA_ARGS__, 0})
/* It replaces one of that name. */
void add_shaped(tensor_list *list, const char *name, const int64_t *shape);
/* NAME.weight and NAME.bias. A norm has 0 inputs. */
void add_layer(tensor_list *list, const char *name, int64_t outputs, int64_t inputs);
/* Those whose names start so. */
void drop_tensors(tensor_list *list, const char *start);

/* These replace the list. */
void list_vit(tensor_list *list);       /* transformers' ViTForImageClassification */
void list_registers(tensor_list *list); /* its Dinov2WithRegistersModel, with two registers */
void list_timm(tensor_list *list);      /* timm's classic ViT */
void list_parallel(tensor_list *list);  /* its vit_pwee_patch16_reg1_gap_256 */

/* What a tensor of that name holds. Every type can store it exactly. */
float value_at(const char *name, int64_t index);
void save_tensors(const char *path, const safetensors_tensor *tensors, int count, safetensors_type type);

/* Each makes a new folder. The JSON has ' for ", and no outer braces. It is merged into a valid file, and null stands
 * for absent. */
const char *save_transformers(const tensor_list *list, const char *config, const char *processor);
const char *save_timm(const tensor_list *list, const char *config);
/* A path in that folder. */
const char *inside(const char *folder, const char *name);

model_file *try_import(const char *path);
model_card card_of(const char *path, import_wishes wishes); /* without its classes */
/* Reads a parameter in pieces that fit none of its rows. Returns its length. */
int64_t read_param(const model_file *file, const char *name, float values[MOST_VALUES]);

#endif
