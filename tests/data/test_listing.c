#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/listing.h"
#include "fixtures/fixtures.h"
#include "support/test.h"

static void add_image(const char *name)
{
    fixture_png(scratch_path("%s", name), (uint8_t[]){0}, 1, 1, 1);
}

static void add_link(const char *name, const char *target)
{
    assert_int_equal(symlink(target, scratch_path("%s", name)), 0);
}

/* `want` has each path below the folder, after a space. */
static void assert_lists(const char *name, const char *want)
{
    const char *folder = scratch_path("%s", name);
    text_list paths = {0};
    text_buffer got = {0};
    assert_ok(listing_add_files(folder, MEDIA_IMAGES, &paths, &err));
    for (size_t i = 0; i < paths.count; i++)
        buffer_format(&got, " %s", paths.items[i] + strlen(folder) + 1);
    assert_string_equal(got.text, want);
    buffer_free(&got);
    text_list_free(&paths);
}

TEST(images_come_in_natural_order_from_any_depth)
{
    add_image("order/10.png");
    add_image("order/2.JPG");
    add_image("order/3/deep/1.png");
    assert_lists("order", " 2.JPG 3/deep/1.png 10.png");
}

TEST(a_path_through_a_subfolder_leaves_nothing_out)
{
    add_image("back/a/1.png");
    add_image("back/b/2.png");
    assert_lists("back/a/..", " a/1.png b/2.png");
}

TEST(junk_is_never_listed)
{
    static const char *const names[] = {"junk/._photo.jpg",     "junk/.DS_Store", "junk/__MACOSX/a.png",
                                        "junk/Thumbs.db",       "junk/photo.jpg", "junk/.ipynb_checkpoints/a.png",
                                        "junk/@eaDir/small.jpg"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_image(names[i]);
    assert_lists("junk", " photo.jpg");
}

TEST(a_file_is_an_image_by_its_extension_or_else_by_its_content)
{
    add_image("mixed/bare");
    add_image("mixed/photo.png?w=300");
    write_text(scratch_path("mixed/empty.jpg"), "");
    write_text(scratch_path("mixed/notes.txt"), "notes");
    write_file(scratch_path("mixed/clip.mp4"), "\0\0\0\030ftypisom", 12);
    write_file(scratch_path("mixed/camera.nef"), "MM\0*\0\0\0\x08", 8);
    fixture_jpeg(scratch_path("mixed/clip.mjpeg"), (uint8_t[]){0}, 1, 1, 1);
    assert_int_equal(mkfifo(scratch_path("mixed/pipe.png"), 0600), 0);
    assert_lists("mixed", " bare empty.jpg photo.png?w=300");
}

TEST(every_format_is_listed_by_its_extension_or_by_its_content)
{
    static const char *const extensions[] = {"avif", "BMP", "gif", "HEIC", "heif", "hif", "pbm",
                                             "pgm",  "pnm", "ppm", "tif",  "tiff", "webp"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        write_text(scratch_path("named/%zu.%s", i, extensions[i]), "");
    assert_lists("named", " 0.avif 1.BMP 2.gif 3.HEIC 4.heif 5.hif 6.pbm 7.pgm 8.pnm 9.ppm 10.tif 11.tiff 12.webp");
    write_text(scratch_path("bare/1.dat"), "RIFF....WEBP");
    write_text(scratch_path("bare/2.dat"), "P6\n1 1\n255\n...");
    write_file(scratch_path("bare/3"), "II*\0", 4);
    write_text(scratch_path("bare/4.txt"), "P1 bugs to fix");
    assert_lists("bare", " 1.dat 2.dat 3");
}

TEST(links_are_followed_and_loops_end)
{
    add_image("links/a/1.png");
    add_image("links/b/other.png");
    add_image("elsewhere/2.png");
    add_link("links/a/3.png", "1.png");
    add_link("links/a/more", "../../elsewhere");
    add_link("links/a/here", ".");
    add_link("links/a/up", "..");
    add_link("links/a/knot", "knot");
    add_link("elsewhere/back", "../links/a");
    assert_lists("links/a", " 1.png 3.png more/2.png");
}

TEST(a_linked_folder_does_not_lead_back_to_its_neighbours)
{
    add_image("set/b/other.png");
    add_image("store/a/1.png");
    add_link("set/a", "../store/a");
    add_link("store/a/set", "../../set");
    assert_lists("set/a", " 1.png");
}

TEST(a_folder_is_entered_once_among_many)
{
    for (int i = 0; i < 100; i++)
        write_text(scratch_path("many/%d/a.png", i), "");
    add_link("many/again", "7");
    text_list paths = {0};
    assert_ok(listing_add_files(scratch_path("many"), MEDIA_IMAGES, &paths, &err));
    assert_int_equal(paths.count, 100);
    assert_fails(listing_add_files(scratch_path("absent"), MEDIA_IMAGES, &paths, &err), VIT22_ERROR_IO, "absent");
    text_list_free(&paths);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_come_in_natural_order_from_any_depth),
        cmocka_unit_test(a_path_through_a_subfolder_leaves_nothing_out),
        cmocka_unit_test(junk_is_never_listed),
        cmocka_unit_test(a_file_is_an_image_by_its_extension_or_else_by_its_content),
        cmocka_unit_test(every_format_is_listed_by_its_extension_or_by_its_content),
        cmocka_unit_test(links_are_followed_and_loops_end),
        cmocka_unit_test(a_linked_folder_does_not_lead_back_to_its_neighbours),
        cmocka_unit_test(a_folder_is_entered_once_among_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
