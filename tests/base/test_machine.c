#include "support/test.h"

#include <string.h>
#include <sys/resource.h>

#include "base/cgroup.h"
#include "base/machine.h"

static const char version_2_mounts[] = "24 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                                       "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";

static const char *fake_root(const char *name, const char *groups, const char *mounts)
{
    write_text(scratch_path("%s/proc/self/cgroup", name), groups);
    write_text(scratch_path("%s/proc/self/mountinfo", name), mounts);
    return scratch_path("%s", name);
}

TEST(a_two_cpu_quota_gives_two_threads)
{
    const char *root = fake_root("container", "0::/\n", version_2_mounts);
    write_text(scratch_path("container/sys/fs/cgroup/cpu.max"), "200000 100000\n");
    write_text(scratch_path("container/sys/fs/cgroup/memory.max"), "4294967296\n");
    assert_int_equal(cgroup_cpus(root), 2);
    assert_int_equal(cgroup_memory(root), 4294967296);
}

TEST(part_of_a_cpu_is_still_a_thread)
{
    const char *root = fake_root("small", "0::/\n", version_2_mounts);
    write_text(scratch_path("small/sys/fs/cgroup/cpu.max"), "10000 100000\n");
    assert_int_equal(cgroup_cpus(root), 1);
}

TEST(the_tightest_of_nested_groups_counts)
{
    const char *root = fake_root("nested", "0::/jobs/job:7/step\n", version_2_mounts);
    write_text(scratch_path("nested/sys/fs/cgroup/jobs/cpu.max"), "800000 100000\n");
    write_text(scratch_path("nested/sys/fs/cgroup/jobs/job:7/cpu.max"), "150000 50000\n");
    write_text(scratch_path("nested/sys/fs/cgroup/jobs/job:7/step/cpu.max"), "max 100000\n");
    write_text(scratch_path("nested/sys/fs/cgroup/jobs/other/cpu.max"), "100000 100000\n");
    write_text(scratch_path("nested/sys/fs/cgroup/jobs/memory.max"), "1000\n");
    write_text(scratch_path("nested/sys/fs/cgroup/jobs/job:7/step/memory.max"), "2000\n");
    assert_int_equal(cgroup_cpus(root), 3);
    assert_int_equal(cgroup_memory(root), 1000);
}

TEST(version_1_is_read_where_only_part_of_the_tree_is_mounted)
{
    const char *root =
        fake_root("v1", "5:cpuset:/\n4:cpuacct,cpu:/docker/abc/inner\n3:memory:/docker/abc\n0::/\n",
                  "31 30 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
                  "32 30 0:28 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                  "33 30 0:29 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
                  "34 30 0:30 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
    write_text(scratch_path("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us"), "-1\n");
    write_text(scratch_path("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us"), "100000\n");
    write_text(scratch_path("v1/sys/fs/cgroup/cpu,cpuacct/inner/cpu.cfs_quota_us"), "200000\n");
    write_text(scratch_path("v1/sys/fs/cgroup/cpu,cpuacct/inner/cpu.cfs_period_us"), "100000\n");
    write_text(scratch_path("v1/sys/fs/cgroup/memory/memory.limit_in_bytes"), "536870912\n");
    assert_int_equal(cgroup_cpus(root), 2);
    assert_int_equal(cgroup_memory(root), 536870912);
}

TEST(missing_or_garbled_files_mean_no_limit)
{
    assert_int_equal(cgroup_cpus(scratch_path("absent")), INT64_MAX);
    assert_int_equal(cgroup_cpus(fake_root("garbled", "nonsense\n0::/\n", " - \n1 2 - cgroup2 a b\n")), INT64_MAX);
    const char *root = fake_root("odd", "0::/\n", version_2_mounts);
    write_text(scratch_path("odd/sys/fs/cgroup/cpu.max"), "200000\n");
    write_text(scratch_path("odd/sys/fs/cgroup/memory.max"), "");
    assert_int_equal(cgroup_cpus(root), INT64_MAX);
    assert_int_equal(cgroup_memory(root), INT64_MAX);
}

TEST(the_process_limit_bounds_memory)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_AS, &before), 0);
    int64_t half = machine_memory() / 2;
    if (setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)half, before.rlim_max}) != 0)
        skip();
    int64_t limited = machine_memory();
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(limited, half);
}

TEST(this_machine_has_a_name_a_thread_and_the_baseline)
{
    char name[64];
    machine_cpu_name(name);
    assert_true(strlen(name) > 0 && name[0] != ' ');
    assert_in_range(machine_threads(), 1, cgroup_cpus(""));
    assert_true(machine_has(CPU_BASELINE));
    assert_false(machine_has(CPU_NEON) && machine_has(CPU_AVX2_FMA));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_two_cpu_quota_gives_two_threads),
        cmocka_unit_test(part_of_a_cpu_is_still_a_thread),
        cmocka_unit_test(the_tightest_of_nested_groups_counts),
        cmocka_unit_test(version_1_is_read_where_only_part_of_the_tree_is_mounted),
        cmocka_unit_test(missing_or_garbled_files_mean_no_limit),
        cmocka_unit_test(the_process_limit_bounds_memory),
        cmocka_unit_test(this_machine_has_a_name_a_thread_and_the_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
