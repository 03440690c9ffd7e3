#include "import/hub_settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define FIRST_SET(...) first_set((const char *[]){__VA_ARGS__, NULL})

enum { TOKEN_FILE_LIMIT = 1 << 16 };

/* An empty variable counts as unset. */
static const char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            return value;
    }
    return NULL;
}

static bool is_true(const char *value)
{
    static const char *const words[] = {"1", "on", "yes", "true"};
    for (size_t i = 0; value && i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

static double timeout(const char *value)
{
    double seconds;
    return value && text_to_real(value, &seconds) && seconds > 0 ? seconds : 10;
}

/* `given`, or else `name` in the client's home. A "~" at the start is expanded, as that client does. */
static char *find_path(const char *given, const char *name, vit22_error *err)
{
    const char *start = given, *middle = "", *home = "";
    if (!start)
        start = FIRST_SET("HF_HOME");
    if (!start) {
        start = FIRST_SET("XDG_CACHE_HOME");
        start = start ? start : "~/.cache";
        middle = "/huggingface";
    }
    if (start[0] == '~' && (start[1] == '/' || !start[1])) {
        home = FIRST_SET("HOME");
        start++;
    }
    if (home)
        return text_format(err, "%s%s%s%s%s", home, start, middle, given ? "" : "/", given ? "" : name);
    error_set(err, VIT22_ERROR_USAGE, "HOME is not set; set HF_HOME to a folder for downloaded models");
    return NULL;
}

static bool take_token(hub_settings *settings, const char *text, const char *source, vit22_error *err)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    if (text[length + strspn(text + length, blanks)])
        return FAIL(err, VIT22_ERROR_USAGE, "%s must hold an access token alone, as one word", source);
    return length == 0 || (settings->token = text_format(err, "%.*s", (int)length, text));
}

static bool read_token(hub_settings *settings, vit22_error *err)
{
    const char *given = FIRST_SET("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (given)
        return take_token(settings, given, "HF_TOKEN", err);
    char *path = find_path(FIRST_SET("HF_TOKEN_PATH"), "token", err);
    file_content content = {0};
    /* With no home, no such file or another user's, public models are still within reach. */
    bool found = path && file_read(path, TOKEN_FILE_LIMIT, &content, err);
    bool ok = found ? take_token(settings, (const char *)content.bytes, path, err) : err->status != VIT22_ERROR_MEMORY;
    mem_free(content.bytes);
    mem_free(path);
    return ok;
}

static bool read_endpoint(hub_settings *settings, vit22_error *err)
{
    const char *given = FIRST_SET("HF_ENDPOINT");
    settings->endpoint = text_copy(given ? given : "https://huggingface.co", err);
    while (settings->endpoint && text_ends_with(settings->endpoint, "/"))
        *strrchr(settings->endpoint, '/') = '\0';
    return settings->endpoint != NULL;
}

bool hub_settings_read(hub_settings *settings, vit22_error *err)
{
    *settings = (hub_settings){
        .cache = find_path(FIRST_SET("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub", err),
        .offline = is_true(FIRST_SET("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")),
        .ca_file = FIRST_SET("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
        .ca_folder = FIRST_SET("SSL_CERT_DIR"),
        .answer_timeout = timeout(FIRST_SET("HF_HUB_ETAG_TIMEOUT")),
        .data_timeout = timeout(FIRST_SET("HF_HUB_DOWNLOAD_TIMEOUT")),
        .attempts = 5,
        .first_wait = 0.5,
        .longest_wait = 60,
    };
    return settings->cache && read_endpoint(settings, err) && (settings->offline || read_token(settings, err));
}

void hub_settings_free(hub_settings *settings)
{
    mem_free(settings->cache);
    mem_free(settings->endpoint);
    mem_free(settings->token);
}
