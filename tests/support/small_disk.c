#include "tests/support/small_disk.h"

#include "common/base/files.h"
#include "tests/support/testing.h"

#include <errno.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define HAS_OWN_MOUNTS "WELDLOOP_TEST_HAS_OWN_MOUNTS"

static GSList *mounted;

bool small_disks_are_enabled(void) {
    return g_getenv(HAS_OWN_MOUNTS) != nullptr;
}

void small_disks_enable(char **argv) {
    if (small_disks_are_enabled())
        return;
    /* Only root may mount outside a user namespace, and root cannot start PostgreSQL inside one. */
    const char *unshare =
        geteuid() == 0 ? "unshare --mount" : "unshare --mount --map-current-user --keep-caps";
    if (run_program("sh", "-c", format("%s mount -t tmpfs probe \"$0\"", unshare), g_get_tmp_dir()).status !=
        0)
        return;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sh", "-c", format("exec %s \"$@\"", unshare), "sh", nullptr);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_setenv(HAS_OWN_MOUNTS, "1", TRUE);
    execvp(command[0], command);
    g_error("cannot run sh: %s", g_strerror(errno));
}

void small_disk_mount(const char *folder, int size_mb) {
    assert_true(small_disks_are_enabled());
    const char *before = format("%s.before", folder);
    assert_succeeds(folder_make(folder, &error) && rename(folder, before) == 0 &&
                    folder_make(folder, &error));
    assert_int_equal(mount("small-disk", folder, "tmpfs", 0, format("size=%dm", size_mb)), 0);
    run_successfully("cp", "--archive", "--no-target-directory", before, folder);
    folder_remove(before);
    mounted = g_slist_prepend(mounted, g_strdup(folder));
}

void small_disks_unmount(void) {
    for (const GSList *each = mounted; each; each = each->next)
        assert_int_equal(umount2(each->data, MNT_DETACH), 0);
    g_slist_free_full(g_steal_pointer(&mounted), g_free);
}

static struct statvfs status_of(const char *folder) {
    struct statvfs status;
    assert_int_equal(statvfs(folder, &status), 0);
    return status;
}

void small_disk_fill(const char *folder) {
    /* It fails if something has been written meanwhile. */
    for (int failed = 1; failed;) {
        struct statvfs status = status_of(folder);
        failed = mount(nullptr, folder, nullptr, MS_REMOUNT,
                       format("nr_blocks=%ju", (uintmax_t)(status.f_blocks - status.f_bfree)));
        assert_true(!failed || errno == EINVAL);
    }
}

void small_disk_resize(const char *folder, int size_mb) {
    assert_int_equal(mount(nullptr, folder, nullptr, MS_REMOUNT, format("size=%dm", size_mb)), 0);
}

double small_disk_free_mb(const char *folder) {
    struct statvfs status = status_of(folder);
    return (double)(status.f_bavail * status.f_frsize) / (1 << 20);
}
