// The limits of cgroups of version 1, which the virtual machine of the end-to-end tests lacks.
#include "units.h"

#include "base/clock.h"
#include "process/cgroup.h"

#include <glib/gstdio.h>

UNIT_TEST(limits_of_version_1_hold_from_above) {
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    static const char *const entries[][2] = {
        {"cpu,cpuacct"},
        {"cpu,cpuacct/pod"},
        {"cpu,cpuacct/pod/own"},
        {"cpu,cpuacct/pod/own/cpu.cfs_quota_us", "-1\n"},
        {"cpu,cpuacct/pod/cpu.cfs_quota_us", "50000\n"},
        {"cpu,cpuacct/pod/cpu.cfs_period_us", "100000\n"},
        {"cpu,cpuacct/pod/cpu.stat", "nr_periods 9\nnr_throttled 7\nthrottled_time 123456\n"},
        // A container sees its own cgroup as the root.
        {"memory"},
        {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
        {"memory/memory.stat", "cache 0\nhierarchical_memory_limit 5000000\n"},
    };
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        g_ptr_array_insert(made, 0, g_build_filename(root, entries[i][0], NULL));
        CU_ASSERT(entries[i][1] ? g_file_set_contents(made->pdata[0], entries[i][1], -1, NULL)
                                : g_mkdir(made->pdata[0], 0700) == 0);
    }
    const char *membership = "5:cpuset:/\n4:memory:/pod/own\n2:cpu,cpuacct:/pod/own\n0::/pod/own\n";
    g_autoptr(GArray) cpu = cgroup_levels(membership, root, "cpu");
    CpuQuota quota = cgroup_cpu_quota(cpu);
    CU_ASSERT(quota.quota == 50 * MILLISECOND && quota.period == 100 * MILLISECOND);
    CU_ASSERT(quota.throttled_periods == 7 && quota.throttled_time == 123456 && cpu->len == 1);
    g_autoptr(GArray) memory = cgroup_levels(membership, root, "memory");
    uint64_t limit = UINT64_MAX;
    FOR_EACH_ELEMENT (const CgroupLevel, level, memory)
        limit = MIN(limit, cgroup_memory_limit(level));
    CU_ASSERT_EQUAL(limit, 5000000);
    FOR_EACH (const char *, path, made)
        g_remove(path);
    g_remove(root);
}
