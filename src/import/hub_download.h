/* Bringing one file into the cache: under a lock, from where the last attempt ended, and checked before it is named. */
#ifndef VIT22_IMPORT_HUB_DOWNLOAD_H
#define VIT22_IMPORT_HUB_DOWNLOAD_H

#include "import/hub_remote.h"

/* Afterwards the snapshot has the file. Content that is not what the hub promised is VIT22_ERROR_DAMAGED. */
bool hub_download(const hub_remote *remote, const hub_file *file, vit22_error *err);

#endif
