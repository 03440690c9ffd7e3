/* Random manifests and shards read back as they were written, and damaged ones give their rows or a clean error. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/manifest.h"
#include "data/shard.h"
#include "fixtures/shards.h"
#include "support/test.h"

enum { ROUNDS = 300, DAMAGES = 8, MOST_ROWS = 6 };

static random_stream stream;

static int64_t draw(int64_t limit)
{
    return random_below(&stream, limit);
}

#define PICK(...) ((const char *[]){__VA_ARGS__})[draw(COUNT_OF(((const char *[]){__VA_ARGS__})))]

typedef struct {
    char text[160];
} word;

/* With no padding. */
static word draw_word(const char *ending)
{
    word w;
    snprintf(w.text, sizeof w.text, "%s%s%s%s", PICK("a", "=", "-", "'", "\"", "é", "#", "<", "'="),
             PICK("", " ", ",", ";", "\t", "\n", "\"", "|", "'"), PICK("b", "猫", "\"", "7", "😀"), ending);
    return w;
}

/* As predict --csv does. */
static void write_cell(text_buffer *out, const char *text, const char *after)
{
    const char *first = text + strspn(text, "'");
    first += strspn(first, " ");
    bool formula = *first && strchr("=+-@\t\n", *first), quoted = formula || strpbrk(text, ",;|\"\t\n") || draw(2);
    buffer_format(out, "%s%s%s", PICK("", " "), quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++)
        buffer_format(out, *text == '"' ? "\"%c" : "%c", *text);
    buffer_format(out, "%s%s%s", quoted ? "\"" : "", PICK("", " "), after);
}

static bool note_row(void *rows, const manifest_row *row, vit22_error *unused)
{
    (void)unused;
    assert_true(*row->path.text && row->split <= SPLIT_COUNT && row->line >= 1);
    buffer_format(rows, "[%s][%s][%s]%d", row->path.text, row->label, row->group, row->split);
    return true;
}

static void draw_manifest(text_buffer *text, text_buffer *rows)
{
    static const char *const names[] = {"path", "label", "split", "group", "note"};
    const char *separator = PICK(",", ";", "\t");
    int64_t shift = draw(5), step = 1 + draw(4), count = 1 + draw(MOST_ROWS);
    buffer_format(text, "%s", PICK("", "\n", "My data\n", "Made by me, today; at noon\n\n"));
    for (int64_t row = -1; row < count; row++) {
        split_kind split = (split_kind)draw(SPLIT_COUNT);
        word path = draw_word(PICK(".jpg", "")), label = draw_word(""), group = draw_word(""), note = draw_word("");
        const char *cells[] = {path.text, label.text, split_name(split), group.text, note.text};
        for (int64_t i = 0; i < 5; i++)
            write_cell(text, (row < 0 ? names : cells)[(shift + i * step) % 5], i < 4 ? separator : PICK("\n", "\n\n"));
        if (row >= 0)
            note_row(rows, &(manifest_row){1, {path.text}, label.text, group.text, split}, &err);
    }
}

TEST(manifests)
{
    for (int round = 0; round < ROUNDS; round++) {
        text_buffer text = {0}, want = {0}, got = {0}, guess = {0};
        stream = random_start(8, RANDOM_SYNTHETIC, (uint64_t)round, 0);
        draw_manifest(&text, &want);
        assert_ok(manifest_parse(text.text, note_row, &got, &guess, &err));
        assert_string_equal(got.text, want.text);
        for (int i = 0; i < DAMAGES; i++) {
            text.text[draw((int64_t)text.length)] = (char)(draw(2) ? draw(256) : *PICK("\"", ",", "\n", "'"));
            if (!manifest_parse(text.text, note_row, &got, &guess, &err))
                assert_fails(false, VIT22_ERROR_DAMAGED, "line ");
        }
        buffer_free(&text);
        buffer_free(&want);
        buffer_free(&got);
        buffer_free(&guess);
    }
}

typedef struct {
    const char *bytes;
    size_t size;
    int64_t samples, orphans;
    bool damaged;
} shard_tally;

/* Each image starts with its label. */
static bool note_entry(void *context, const shard_entry *entry, vit22_error *unused)
{
    (void)unused;
    shard_tally *tally = context;
    assert_true(!entry->label != !entry->trouble);
    assert_true(entry->offset >= 0 && entry->size >= 0 && entry->offset + entry->size <= (int64_t)tally->size);
    if (entry->label && !tally->damaged)
        assert_string_equal(tally->bytes + entry->offset, entry->label);
    *(entry->label ? &tally->samples : &tally->orphans) += 1;
    return true;
}

/* Returns the number of whole samples. Member 2i is the image of sample i, and 2i + 1 its label. */
static int64_t draw_shard(tar_draft *tar, int64_t *orphans)
{
    int64_t order[2 * MOST_ROWS] = {0}, count = 2 * (1 + draw(MOST_ROWS)), kept = count - draw(2);
    int digits = 1 + (uint8_t)draw(120);
    for (int64_t i = 0; i < kept; i++) {
        int64_t other = draw(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (int64_t i = 0; i < kept; i++) {
        int sample = (int)order[i] / 2;
        const char *ending = order[i] % 2 ? PICK("cls", "json", "txt") : PICK("jpg", "png", "left.jpeg");
        char name[320], bytes[1100] = "";
        snprintf(name, sizeof name, "v1.%d/%0*d.%s", sample % 2, digits, sample / 2, ending);
        int size = snprintf(bytes, sizeof bytes, strcmp(ending, "json") == 0 ? "{\"cls\": \"c%d\"}" : "c%d", sample);
        tar_add(tar, name, bytes, (size_t)(order[i] % 2 ? size : size + 1 + draw(1050)));
    }
    *orphans = kept % 2;
    return kept / 2;
}

TEST(shards)
{
    const char *path = scratch_path("a.tar");
    for (int round = 0; round < ROUNDS / 3; round++) {
        stream = random_start(8, RANDOM_SYNTHETIC, (uint64_t)round, 1);
        tar_draft tar = {draw(2)};
        int64_t orphans, samples = draw_shard(&tar, &orphans);
        size_t size, members_size = tar.size;
        char *bytes = read_file(tar_save(&tar, path), &size);
        shard_tally tally = {bytes, size};
        assert_ok(shard_read(path, note_entry, &tally, &err));
        assert_true(tally.samples == samples && tally.orphans == orphans);

        tally.damaged = true;
        write_file(path, bytes,
                   (size_t)(draw(2) ? draw((int64_t)members_size) : 512 * draw((int64_t)members_size / 512)));
        assert_fails(shard_read(path, note_entry, &tally, &err), VIT22_ERROR_DAMAGED, "a.tar: the tar file is cut off");
        for (int i = 0; i < DAMAGES; i++) {
            bytes[512 * draw((int64_t)size / 512) + draw(draw(2) ? 16 : 512)] = (char)draw(256);
            write_file(path, bytes, size);
            if (!shard_read(path, note_entry, &tally, &err))
                assert_fails(false, VIT22_ERROR_DAMAGED, "a.tar: ");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(manifests),
        cmocka_unit_test(shards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
