#include "import/hub_fetch.h"

bool hub_fetch(hub_repo *repo, const hub_settings *settings, bool has_fallback, const vit22_observer *observer,
               vit22_error *err)
{
    (void)repo, (void)settings, (void)has_fallback, (void)observer;
    return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                "this build cannot download; install libcurl and Nettle (on Debian, libcurl4-openssl-dev and "
                "nettle-dev) and build again");
}
