/* Commits the named fault in a child whose end and output nobody looks at, as with an agent that a test
 * kills. run.sh must notice all the same. */
#include <glib.h>
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

static GMutex lock;
static volatile int shared = INT_MAX - 2;
static char *volatile block;

static void *count(void *locks) {
    if (locks)
        g_mutex_lock(&lock);
    shared++;
    if (locks)
        g_mutex_unlock(&lock);
    return nullptr;
}

static void commit(const char *fault) {
    GThread *other = g_thread_new("other", count, &lock);
    g_usleep(10000);
    count(g_str_equal(fault, "race") ? nullptr : &lock);
    g_thread_join(other);
    if (g_str_equal(fault, "undefined"))
        shared++;
    for (size_t i = 0; i < 8; i++) {
        block = g_malloc(1);
        block[g_str_equal(fault, "overflow")] = 0;
        if (!g_str_equal(fault, "leak"))
            g_free(block);
    }
}

int main(int argc, char **argv) {
    if (argc == 2 && fork() == 0) {
        close(STDERR_FILENO);
        commit(argv[1]);
        return 0;
    }
    wait(nullptr);
    return 0;
}
