#include "api/boundary.h"

#include <string.h>

vit22_status api_status(bool ok, vit22_error *err)
{
    if (ok) {
        err->status = VIT22_OK;
        err->message[0] = '\0';
    }
    return err->status;
}

void api_copy(void *to, const void *from)
{
    if (!to || !from)
        return;
    size_t to_size = *(const size_t *)to, from_size = *(const size_t *)from;
    memcpy(to, from, to_size < from_size ? to_size : from_size);
    *(size_t *)to = to_size;
}

vit22_observer api_observer(const vit22_observer *given)
{
    vit22_observer whole = {.size = sizeof whole};
    api_copy(&whole, given);
    return whole;
}
