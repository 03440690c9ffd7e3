/* A mesh computes what one process does. */
#include <sys/stat.h>

#include "mesh/runs.h"

#define TWENTY_STEPS MESH_RUN, "--steps=20", "--eval-every=10"
/* Trains alone and on 2x2. */
#define ASSERT_MESH_FOLLOWS(name, ...)                                                                                 \
    do {                                                                                                               \
        assert_status(VIT22(TRAIN_TO(name "-alone", __VA_ARGS__)), 0);                                                 \
        assert_status(MPIRUN(4, TRAIN_TO(name, __VA_ARGS__, "--mesh=2x2")), 0);                                        \
        assert_follows(name, name "-alone", 20);                                                                       \
    } while (0)

TEST(every_mesh_follows_one_process)
{
    const struct {
        int ranks;
        const char *mesh;
    } meshes[] = {{2, "2x1"}, {2, "1x2"}, {4, "2x2"}, {3, "3x1"}, {4, "1x4"}};
    skip_without_mpi();
    json_t *want = parse_result(VIT22(TRAIN_TO("alone", TWENTY_STEPS, "--json")));
    for (size_t i = 0; i < sizeof meshes / sizeof *meshes; i++) {
        const char *mesh = meshes[i].mesh;
        json_t *got = parse_result(MPIRUN(meshes[i].ranks, TRAIN_TO(mesh, TWENTY_STEPS, "--mesh", mesh, "--json")));
        assert_follows(mesh, "alone", 20);
        assert_near(number_in(got, "accuracy"), number_in(want, "accuracy"), 0);
    }
}

TEST(ranks_are_data_parallel_by_default_and_may_outnumber_the_batch)
{
    assert_status(VIT22(TRAIN_TO("few-alone", TWENTY_STEPS, "--batch=2")), 0);
    outcome result = assert_status(MPIRUN(3, TRAIN_TO("few", TWENTY_STEPS, "--batch=2")), 0);
    assert_contains(result.err, "as a 3x1 mesh");
    assert_int_equal(count_matches(result.err, "leaves some of the ranks without an image"), 1);
    assert_follows("few", "few-alone", 20);
}

/* Adam would turn the rounding noise in a key bias's gradient, which is truly zero, into whole steps. */
TEST(a_classic_vit_follows)
{
    ASSERT_MESH_FOLLOWS("classic", TWENTY_STEPS, "--block=sequential", "--norm=layer", "--norm-bias=on", "--pool=token",
                        "--qk-norm=off", "--qkv-bias=on", "--optimizer=sgd", "--lr=0.03");
}

TEST(qk_clip_and_recomputation_follow)
{
    ASSERT_MESH_FOLLOWS("clipped", TWENTY_STEPS, "--qk-norm=off", "--qk-clip=0.3", "--recompute=on", "--pool=avg");
    assert_status(VIT22(TRAIN_TO("unclipped", TWENTY_STEPS, "--qk-norm=off", "--pool=avg")), 0);
    assert_false(
        same_bytes(scratch_path("unclipped/model.safetensors"), scratch_path("clipped-alone/model.safetensors")));
}

TEST(fine_tuning_the_last_block_follows)
{
    assert_status(VIT22(TRAIN_TO("origin", TWENTY_STEPS, "--steps=3")), 0);
    ASSERT_MESH_FOLLOWS("tuned", "-m", scratch_path("origin"), "--steps=20", "--batch=13", "--log-every=1",
                        "--threads=1", "--train-blocks=1", "--layer-decay=0.7", "--image-size=12", "--augment=light");
}

TEST(a_benchmark_has_the_same_loss_on_any_mesh)
{
#define BENCH "bench", SMALL_MODEL, "--batch=8", "--steps=2", "--threads=1", "--json"
    double want = number_in(parse_result(VIT22(BENCH, "--micro-batch=2")), "loss");
    assert_near(number_in(parse_result(MPIRUN(2, BENCH, "--mesh=1x2")), "loss"), want, 1e-5);
}

TEST(what_a_mesh_cannot_do_is_refused_before_the_run)
{
    assert_refused(MPIRUN(2, TRAIN_TO("refused", TWENTY_STEPS, "--optimizer=muon")), 2, "muon");
    assert_refused(MPIRUN(3, TRAIN_TO("refused", TWENTY_STEPS, "--mesh=1x3")), 2, "heads");
    assert_refused(MPIRUN(2, TRAIN_TO("refused", TWENTY_STEPS, "--mesh=2x2")), 2, "mpirun -n 4");
    assert_refused(VIT22(TRAIN_TO("refused", TWENTY_STEPS, "--mesh=2x1")), 2, "mpirun -n 2");
    assert_false(exists(scratch_path("refused")));
}

TEST(a_configs_mesh_that_does_not_fit_gives_way_with_a_warning)
{
    const char *config = scratch_path("mesh.json");
    write_text(config, "{\"mesh\": \"2x2\"}");
    outcome result = assert_status(VIT22(TRAIN_TO("unfit", TWENTY_STEPS, "-q", "--config", config)), 0);
    assert_contains(result.err, "the saved mesh 2x2 does not fit 1 rank, so this is 1x1");

    assert_status(VIT22(TRAIN_TO("saved", TWENTY_STEPS, "-q", "--checkpoint-every=5")), 0);
    result = assert_status(VIT22(TRAIN_TO("replayed", "-q", "--from", scratch_path("saved"), "--config", config)), 0);
    assert_contains(result.err, "the saved mesh 2x2 does not fit 1 rank, so this is 1x1");
}

TEST(trouble_on_one_rank_is_one_message)
{
    const char *const *usual = WORDS(TRAIN_TO("troubled", TWENTY_STEPS, "-q"));
    const char *config = scratch_path("broken.json");
    write_text(config, "{\"lr\": ");
    assert_refused(MPIRUN_GROUPS({1, usual}, {1, WORDS(TRAIN_TO("troubled", TWENTY_STEPS, "-q", "--lr=0.5"))}), 1,
                   "ranks 0 and 1 differ on --lr");
    assert_refused(MPIRUN_GROUPS({1, usual}, {1, WORDS(TRAIN_TO("troubled", TWENTY_STEPS, "-q", "--lr=fast"))}), 2,
                   "rank 1: ");
    outcome result = MPIRUN_GROUPS({1, usual}, {1, WORDS(TRAIN_TO("troubled", TWENTY_STEPS, "--config", config))});
    assert_int_not_equal(result.status, 0);
    assert_contains(assert_refused(result, result.status, "rank 1: ").err, "broken.json");
    assert_refused(MPIRUN_GROUPS({1, usual}, {1, WORDS("train", scratch_path("absent"), "-o", scratch_path("troubled"),
                                                       TWENTY_STEPS, "-q")}),
                   1, "absent");
    assert_false(exists(scratch_path("troubled")));
}

TEST(ranks_that_open_different_models_stop)
{
    const char *hosts[] = {scratch_path("first"), scratch_path("second")};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(mkdir(hosts[i], 0700), 0);
        const char *model = scratch_path("%s/model", i ? "second" : "first");
        assert_status(VIT22("convert", "--arch=micro", SMALL_MODEL, "--seed", i ? "1" : "0", "-o", model), 0);
    }
    const char *const *words = WORDS(TRAIN_TO("spliced", "-m", "model", "--steps=1", "-q"));
    assert_refused(MPIRUN_GROUPS({1, words, hosts[0]}, {1, words, hosts[1]}), 1, "differ on the model");
}

TEST(the_rank_with_least_memory_sets_the_micro_batch)
{
#define UNEQUAL TRAIN_TO("unequal", "--image-size=28", "--batch=100", "--steps=1", "--threads=1", "--recompute=off")
    assert_status(MPIRUN_GROUPS({1, WORDS(UNEQUAL)}, {1, WORDS(UNEQUAL, "--max-memory=25M")}), 0);
    assert_contains(read_file(scratch_path("unequal/run.json"), NULL), "\"micro_batch\": 1,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mesh_follows_one_process),
        cmocka_unit_test(ranks_are_data_parallel_by_default_and_may_outnumber_the_batch),
        cmocka_unit_test(a_classic_vit_follows),
        cmocka_unit_test(qk_clip_and_recomputation_follow),
        cmocka_unit_test(fine_tuning_the_last_block_follows),
        cmocka_unit_test(a_benchmark_has_the_same_loss_on_any_mesh),
        cmocka_unit_test(what_a_mesh_cannot_do_is_refused_before_the_run),
        cmocka_unit_test(a_configs_mesh_that_does_not_fit_gives_way_with_a_warning),
        cmocka_unit_test(trouble_on_one_rank_is_one_message),
        cmocka_unit_test(ranks_that_open_different_models_stop),
        cmocka_unit_test(the_rank_with_least_memory_sets_the_micro_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
