#include "cloud/store/cluster.h"

#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* PostgreSQL and its clients reach the folder through an open descriptor. Its real path may be too long
 * for a socket, or lead through a home folder that the user postgres may not enter. */
#define FOLDER_DESCRIPTOR 3
#define FOLDER "/proc/self/fd/" G_STRINGIFY(FOLDER_DESCRIPTOR)

struct Cluster {
    char *folder;
    int descriptor;
    int log;
    uid_t user;
    gid_t group;
    GPid pid;
};

static int open_folder(const char *folder, GError **error) {
    if (!folder_make(folder, error))
        return -1;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        g_set_error(error, WELDLOOP_ERROR, ERROR_UNAVAILABLE, "%s: %s", folder, g_strerror(errno));
    return descriptor;
}

char *cluster_conninfo(const char *data_folder, GError **error) {
    g_autofree char *folder = g_build_filename(data_folder, "postgres", nullptr);
    int descriptor = open_folder(folder, error);
    return descriptor < 0 ? nullptr
                          : g_strdup_printf("host=/proc/%d/fd/%d port=5432 user=weldloop dbname=postgres",
                                            getpid(), descriptor);
}

char *cluster_program(const char *name, GError **error) {
    g_autofree char *path = g_build_filename(POSTGRES_BIN_DIR, name, nullptr);
    if (!g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        return FAIL_NULL(error, ERROR_NOT_FOUND, "%s is missing; install PostgreSQL, or give --database",
                         path);
    return g_steal_pointer(&path);
}

static void become_owner(void *context) {
    const Cluster *cluster = context;
    /* Its own group keeps a terminal's Ctrl-C from stopping it ahead of the server. */
    setpgid(0, 0);
    if (geteuid() == 0 &&
        (setgroups(0, nullptr) != 0 || setgid(cluster->group) != 0 || setuid(cluster->user) != 0))
        _exit(EXIT_FAILURE);
    prctl(PR_SET_PDEATHSIG, SIGINT);
}

static bool spawn(Cluster *cluster, const char **arguments, GError **error) {
    g_autofree char *program = cluster_program(arguments[0], error);
    arguments[0] = program;
    const char *environment[] = {"LC_ALL=C.UTF-8", "TZ=UTC", nullptr};
    return program && g_spawn_async_with_pipes_and_fds("/", arguments, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                                       become_owner, cluster, -1, cluster->log, cluster->log,
                                                       &cluster->descriptor, (int[]){FOLDER_DESCRIPTOR}, 1,
                                                       &cluster->pid, nullptr, nullptr, nullptr, error);
}

/* Under another name first, so that a kill never leaves half a cluster. */
static bool create(Cluster *cluster, GError **error) {
    if (faccessat(cluster->descriptor, "data", F_OK, 0) == 0)
        return true;
    g_autofree char *unfinished = g_build_filename(cluster->folder, "new", nullptr);
    folder_remove(unfinished);
    const char *arguments[] = {
        "initdb",     "--username=weldloop", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8",
        "--locale=C", "--data-checksums",    "--pgdata",           (FOLDER "/new"),      nullptr};
    int status = 0;
    if (!spawn(cluster, arguments, error))
        return false;
    waitpid(cluster->pid, &status, 0);
    cluster->pid = 0;
    if (status != 0 || renameat(cluster->descriptor, "new", cluster->descriptor, "data") != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "cannot create the database; see %s/log", cluster->folder);
    return true;
}

static bool launch(Cluster *cluster, GError **error) {
    const char *arguments[] = {"postgres",
                               "-D",
                               (FOLDER "/data"),
                               "-k",
                               (FOLDER),
                               "-p",
                               "5432",
                               "-c",
                               "listen_addresses=",
                               "-c",
                               "log_checkpoints=off",
                               "-c",
                               "wal_init_zero=off", /* filling a new log file holds up every commit */
                               "-c",
                               "log_min_error_statement=panic",
                               nullptr};
    return spawn(cluster, arguments, error);
}

static bool take_folder(Cluster *cluster, GError **error) {
    cluster->descriptor = open_folder(cluster->folder, error);
    if (cluster->descriptor < 0)
        return false;
    cluster->log = openat(cluster->descriptor, "log", O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
                          FILE_PRIVATE);
    const struct passwd *owner = geteuid() == 0 ? getpwnam("postgres") : nullptr;
    if (geteuid() == 0 && !owner)
        return FAIL(error, ERROR_NOT_FOUND, "PostgreSQL will not run as root, and there is no user postgres");
    cluster->user = owner ? owner->pw_uid : geteuid();
    cluster->group = owner ? owner->pw_gid : getegid();
    if (cluster->log < 0 || (owner && fchown(cluster->descriptor, cluster->user, cluster->group) != 0))
        return FAIL(error, ERROR_UNAVAILABLE, "%s: %s", cluster->folder, g_strerror(errno));
    return true;
}

Cluster *cluster_start(const char *data_folder, GError **error) {
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){g_build_filename(data_folder, "postgres", nullptr), .descriptor = -1, .log = -1};
    if (take_folder(cluster, error) && create(cluster, error) && launch(cluster, error))
        return cluster;
    cluster_stop(cluster);
    return nullptr;
}

void cluster_tend(Cluster *cluster) {
    if (cluster->pid && waitpid(cluster->pid, nullptr, WNOHANG) == 0)
        return;
    g_autoptr(GError) error = nullptr;
    cluster->pid = 0;
    g_warning("PostgreSQL is not running, and is being started again; see %s/log", cluster->folder);
    if (!launch(cluster, &error) && error)
        g_warning("%s", error->message);
}

void cluster_stop(Cluster *cluster) {
    if (cluster->pid) {
        kill(cluster->pid, SIGINT);
        waitpid(cluster->pid, nullptr, 0);
    }
    if (cluster->descriptor >= 0)
        close(cluster->descriptor);
    if (cluster->log >= 0)
        close(cluster->log);
    g_free(cluster->folder);
    g_free(cluster);
}
