/* Manifests, shards and stdin on several ranks. */
#include "fixtures/shards.h"
#include "mesh/runs.h"

static const fixture_set set = {3, 8, .train = 33, .test = 12};

TEST(ranks_read_manifests_and_shards_as_they_do_folders)
{
    skip_without_mpi();
    const char *folders = fixture_folder_set(scratch_path("folders"), set), *run = scratch_path("from-folders");
    const char *sources[] = {fixture_manifest_of(folders, set),
                             fixture_shards_of(folders, set, scratch_path("shards"))};
    assert_status(MPIRUN(2, "train", folders, "-o", run, MESH_RUN, "--steps=6"), 0);
    const char *scores = assert_status(VIT22("eval", "-m", run, folders, "--json"), 0).out;
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "from-shards" : "from-manifest";
        assert_status(MPIRUN(2, "train", sources[i], "-o", scratch_path("%s", name), MESH_RUN, "--steps=6"), 0);
        assert_same_run(name, "from-folders", 6);
        assert_string_equal(assert_status(MPIRUN(2, "eval", "-m", run, sources[i], "--json"), 0).out, scores);
    }
}

TEST(stdin_is_refused)
{
    assert_refused(MPIRUN(2, "embed", "-m", "model", "-", "-o", scratch_path("x.npy")), 2, "only rank 0 has stdin");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_read_manifests_and_shards_as_they_do_folders),
        cmocka_unit_test(stdin_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
