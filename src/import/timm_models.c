#include "import/timm_models.h"

#include <stdio.h>
#include <string.h>

/* The pool, and departures from the erf form of GELU and an epsilon of 1e-6. */
enum { TOKEN = 0, AVG = 1, MAP = 2, TANH = 4, QUICK = 8, SWIGLU = 16, EPSILON_5 = 32, NO_LAST_NORM = 64 };

typedef struct {
    const char *stem;
    int width, depth, heads, registers;
    unsigned traits;
    int sizes[5]; /* each ends one name, as in "_224"; with none, the stem is the name */
} timm_model;

static const timm_model models[] = {
    {"vit_tiny_patch16", 192, 12, 3, 0, TOKEN, {224, 384}},
    {"vit_small_patch32", 384, 12, 6, 0, TOKEN, {224, 384}},
    {"vit_small_patch16", 384, 12, 6, 0, TOKEN, {224, 384}},
    {"vit_small_patch8", 384, 12, 6, 0, TOKEN, {224}},
    {"vit_base_patch32", 768, 12, 12, 0, TOKEN, {224, 384}},
    {"vit_base_patch16", 768, 12, 12, 0, TOKEN, {224, 384}},
    {"vit_base_patch8", 768, 12, 12, 0, TOKEN, {224}},
    {"vit_large_patch32", 1024, 24, 16, 0, TOKEN, {224, 384}},
    {"vit_large_patch16", 1024, 24, 16, 0, TOKEN, {224, 384}},
    {"vit_large_patch14", 1024, 24, 16, 0, TOKEN, {224}},
    {"vit_huge_patch14", 1280, 32, 16, 0, TOKEN, {224}},
    {"vit_giant_patch14", 1408, 40, 16, 0, TOKEN, {224}},
    {"vit_gigantic_patch14", 1664, 48, 16, 0, TOKEN, {224}},
    {"vit_base_patch16_224_miil", 768, 12, 12, 0, TOKEN},
    {"vit_medium_patch16_gap", 512, 12, 8, 0, AVG, {240, 256, 384}},
    {"vit_betwixt_patch16_gap", 640, 12, 10, 0, AVG, {256}},
    {"vit_base_patch16_gap", 768, 12, 16, 0, AVG, {224}},
    {"vit_huge_patch14_gap", 1280, 32, 16, 0, AVG, {224}},
    {"vit_huge_patch16_gap", 1280, 32, 16, 0, AVG, {448}},
    {"vit_giant_patch16_gap", 1408, 40, 16, 0, AVG, {224}},
    {"vit_xsmall_patch16_clip", 256, 10, 4, 0, TOKEN | EPSILON_5, {224}},
    {"vit_medium_patch32_clip", 512, 12, 8, 0, TOKEN | EPSILON_5, {224}},
    {"vit_medium_patch16_clip", 512, 12, 8, 0, TOKEN | EPSILON_5, {224}},
    {"vit_betwixt_patch32_clip", 640, 12, 10, 0, TOKEN | EPSILON_5, {224}},
    {"vit_base_patch32_clip", 768, 12, 12, 0, TOKEN | EPSILON_5, {224, 256, 384, 448}},
    {"vit_base_patch16_clip", 768, 12, 12, 0, TOKEN | EPSILON_5, {224, 384}},
    {"vit_base_patch16_plus_clip", 896, 12, 14, 0, TOKEN | EPSILON_5, {240}},
    {"vit_large_patch14_clip", 1024, 24, 16, 0, TOKEN | EPSILON_5, {224, 336}},
    {"vit_huge_patch14_clip", 1280, 32, 16, 0, TOKEN | EPSILON_5, {224, 336, 378}},
    {"vit_giant_patch14_clip", 1408, 40, 16, 0, TOKEN | EPSILON_5, {224}},
    {"vit_gigantic_patch14_clip", 1664, 48, 16, 0, TOKEN | EPSILON_5, {224, 378}},
    {"vit_base_patch32_clip_quickgelu", 768, 12, 12, 0, TOKEN | EPSILON_5 | QUICK, {224}},
    {"vit_base_patch16_clip_quickgelu", 768, 12, 12, 0, TOKEN | EPSILON_5 | QUICK, {224}},
    {"vit_large_patch14_clip_quickgelu", 1024, 24, 16, 0, TOKEN | EPSILON_5 | QUICK, {224, 336}},
    {"vit_huge_patch14_clip_quickgelu", 1280, 32, 16, 0, TOKEN | EPSILON_5 | QUICK, {224, 378}},
    {"vit_gigantic_patch14_clip_quickgelu", 1664, 48, 16, 0, TOKEN | EPSILON_5 | QUICK, {224}},
    {"vit_base_patch32_plus", 896, 12, 14, 0, TOKEN, {256}},
    {"vit_base_patch16_plus", 896, 12, 14, 0, TOKEN, {240}},
    {"vit_small_patch16_36x1", 384, 36, 6, 0, TOKEN, {224}},
    {"eva_large_patch14", 1024, 24, 16, 0, AVG, {196, 336}},
    {"flexivit_small", 384, 12, 6, 0, TOKEN},
    {"flexivit_base", 768, 12, 12, 0, TOKEN},
    {"flexivit_large", 1024, 24, 16, 0, TOKEN},
    {"vit_base_patch16_xp", 768, 12, 12, 0, TOKEN, {224}},
    {"vit_large_patch14_xp", 1024, 24, 16, 0, TOKEN, {224}},
    {"vit_huge_patch14_xp", 1280, 32, 16, 0, TOKEN, {224}},
    {"vit_small_patch14_dinov2", 384, 12, 6, 0, TOKEN},
    {"vit_base_patch14_dinov2", 768, 12, 12, 0, TOKEN},
    {"vit_large_patch14_dinov2", 1024, 24, 16, 0, TOKEN},
    {"vit_giant_patch14_dinov2", 1536, 40, 24, 0, TOKEN | SWIGLU},
    {"vit_small_patch14_reg4_dinov2", 384, 12, 6, 4, TOKEN},
    {"vit_base_patch14_reg4_dinov2", 768, 12, 12, 4, TOKEN},
    {"vit_large_patch14_reg4_dinov2", 1024, 24, 16, 4, TOKEN},
    {"vit_giant_patch14_reg4_dinov2", 1536, 40, 24, 4, TOKEN | SWIGLU},
    {"vit_base_patch32_siglip", 768, 12, 12, 0, MAP | TANH, {256}},
    {"vit_base_patch16_siglip", 768, 12, 12, 0, MAP, {224, 256, 384, 512}},
    {"vit_large_patch16_siglip", 1024, 24, 16, 0, MAP, {256, 384}},
    {"vit_large_patch16_siglip", 1024, 24, 16, 0, MAP | TANH, {512}},
    {"vit_so400m_patch14_siglip", 1152, 27, 16, 0, MAP, {224, 378, 384}},
    {"vit_so400m_patch16_siglip", 1152, 27, 16, 0, MAP | TANH, {256, 384, 512}},
    {"vit_giantopt_patch16_siglip", 1536, 40, 16, 0, MAP | TANH, {256, 384}},
    {"vit_base_patch32_siglip_gap", 768, 12, 12, 0, AVG | TANH, {256}},
    {"vit_base_patch16_siglip_gap", 768, 12, 12, 0, AVG, {224, 256, 384, 512}},
    {"vit_large_patch16_siglip_gap", 1024, 24, 16, 0, AVG, {256, 384}},
    {"vit_large_patch16_siglip_gap", 1024, 24, 16, 0, AVG | TANH, {512}},
    {"vit_so400m_patch14_siglip_gap", 1152, 27, 16, 0, AVG, {224, 378, 384, 448, 896}},
    {"vit_so400m_patch16_siglip_gap", 1152, 27, 16, 0, AVG | TANH, {256, 384, 512}},
    {"vit_giantopt_patch16_siglip_gap", 1536, 40, 16, 0, AVG | TANH, {256, 384}},
    {"vit_wee_patch16_reg1_gap", 256, 14, 4, 1, AVG, {256}},
    {"vit_pwee_patch16_reg1_gap", 256, 16, 4, 1, AVG, {256}},
    {"vit_little_patch16_reg1_gap", 320, 14, 5, 1, AVG, {256}},
    {"vit_little_patch16_reg4_gap", 320, 14, 5, 4, AVG, {256}},
    {"vit_medium_patch16_reg1_gap", 512, 12, 8, 1, AVG, {256}},
    {"vit_medium_patch16_reg4_gap", 512, 12, 8, 4, AVG, {256}},
    {"vit_mediumd_patch16_reg4_gap", 512, 20, 8, 4, AVG, {256, 384}},
    {"vit_betwixt_patch16_reg1_gap", 640, 12, 10, 1, AVG, {256}},
    {"vit_betwixt_patch16_reg4_gap", 640, 12, 10, 4, AVG, {256, 384}},
    {"vit_base_patch16_reg4_gap", 768, 12, 12, 4, AVG, {256}},
    {"vit_so150m_patch16_reg4_map", 896, 18, 14, 4, MAP, {256}},
    {"vit_so150m_patch16_reg4_gap", 896, 18, 14, 4, AVG, {256, 384}},
    {"vit_so150m2_patch16_reg1_gap", 832, 21, 13, 1, AVG, {256, 384, 448}},
    {"vit_intern300m_patch14", 1024, 24, 16, 0, TOKEN | NO_LAST_NORM, {448}},
    {"deit_tiny_patch16", 192, 12, 3, 0, TOKEN, {224}},
    {"deit_small_patch16", 384, 12, 6, 0, TOKEN, {224}},
    {"deit_base_patch16", 768, 12, 12, 0, TOKEN, {224, 384}},
    {"deit3_small_patch16", 384, 12, 6, 0, TOKEN, {224, 384}},
    {"deit3_medium_patch16", 512, 12, 8, 0, TOKEN, {224}},
    {"deit3_base_patch16", 768, 12, 12, 0, TOKEN, {224, 384}},
    {"deit3_large_patch16", 1024, 24, 16, 0, TOKEN, {224, 384}},
    {"deit3_huge_patch14", 1280, 32, 16, 0, TOKEN, {224}},
};

static bool is_named(const timm_model *m, const char *name)
{
    if (!text_starts_with(name, m->stem))
        return false;
    const char *ending = name + strlen(m->stem);
    for (size_t i = 0; i < COUNT_OF(m->sizes) && m->sizes[i]; i++) {
        short_text size;
        snprintf(size.text, sizeof size.text, "_%d", m->sizes[i]);
        if (strcmp(ending, size.text) == 0)
            return true;
    }
    return !m->sizes[0] && !ending[0];
}

bool timm_look_up(const char *name, architecture *arch)
{
    for (const timm_model *m = models; m < models + COUNT_OF(models); m++) {
        if (!is_named(m, name))
            continue;
        arch->width = m->width;
        arch->depth = m->depth;
        arch->heads = m->heads;
        arch->registers = m->registers;
        arch->pool = m->traits & AVG ? POOL_AVG : m->traits & MAP ? POOL_MAP : POOL_TOKEN;
        arch->gelu = m->traits & TANH ? GELU_TANH : m->traits & QUICK ? GELU_SIGMOID : GELU_ERF;
        arch->norm_epsilon = m->traits & EPSILON_5 ? 1e-5 : 1e-6;
        arch->swiglu = m->traits & SWIGLU;
        arch->last_norm = m->traits & NO_LAST_NORM ? LAST_NORM_NONE : LAST_NORM_AUTO;
        return true;
    }
    return false;
}
