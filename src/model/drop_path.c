#include "model/drop_path.h"

#include "base/random.h"
#include "model/block.h"

int64_t drop_path_branches(const architecture *arch)
{
    return arch->depth * block_branches(arch->block);
}

void drop_path_scales(const architecture *arch, drop_path_draw draw, int64_t images, float *scales)
{
    double rate_per_block = draw.rate / (double)size_max(arch->depth - 1, 1);
    for (int64_t i = 0; i < images; i++) {
        random_stream stream =
            random_start(draw.seed, RANDOM_DROP_PATH, (uint64_t)draw.step, (uint64_t)(draw.first + i));
        for (int64_t b = 0; b < drop_path_branches(arch); b++) {
            int64_t block = b / block_branches(arch->block);
            double kept = 1 - rate_per_block * (double)block;
            scales[b * images + i] = random_uniform(&stream) < kept ? (float)(1 / kept) : 0;
        }
    }
}
