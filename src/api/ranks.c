#include "api/boundary.h"
#include "comm/agree.h"

vit22_status vit22_ranks_start(int *rank, int *count, vit22_error *err)
{
    err = OR_SPARE(err);
    bool ok = comm_start(err);
    if (rank)
        *rank = comm_rank(comm_world());
    if (count)
        *count = comm_size(comm_world());
    return api_status(ok, err);
}

vit22_status vit22_ranks_agree(vit22_error *err)
{
    err = OR_SPARE(err);
    return api_status(comm_conclude(comm_world(), err->status == VIT22_OK, err), err);
}

void vit22_ranks_finish(void)
{
    comm_finish();
}
