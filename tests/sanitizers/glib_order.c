/* GLib synchronises with futexes and atomics of its own, which ThreadSanitizer cannot see. The linker puts
 * these wrappers around our calls, to tell it what happens before what. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* sanitize.cmake finds the names by this macro. */
#define WRAP(result, name, ...)                                                                              \
    result __real_##name(__VA_ARGS__);                                                                       \
    result __wrap_##name(__VA_ARGS__);                                                                       \
    result __wrap_##name(__VA_ARGS__)

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names */

/* Told as locks, they are also checked for a wrong order. */
WRAP(void, g_mutex_lock, GMutex *mutex) {
    __tsan_mutex_pre_lock(mutex, 0);
    __real_g_mutex_lock(mutex);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

WRAP(gboolean, g_mutex_trylock, GMutex *mutex) {
    __tsan_mutex_pre_lock(mutex, __tsan_mutex_try_lock);
    gboolean locked = __real_g_mutex_trylock(mutex);
    __tsan_mutex_post_lock(mutex, __tsan_mutex_try_lock | (locked ? 0 : __tsan_mutex_try_lock_failed), 0);
    return locked;
}

static void note_unlock(GMutex *mutex) {
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

WRAP(void, g_mutex_unlock, GMutex *mutex) {
    note_unlock(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex) {
    note_unlock(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

/* What is handed over orders only its giver and its taker, so that other races stay visible. */
WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item) {
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue) {
    void *item = __real_g_async_queue_try_pop(queue);
    if (item)
        __tsan_acquire(item);
    return item;
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue) {
    void *item = __real_g_async_queue_pop(queue);
    __tsan_acquire(item);
    return item;
}

typedef struct {
    GFunc work;
    void *context;
} Worker;

static void run_job(void *item, void *context) {
    __tsan_acquire(item);
    const Worker *worker = context;
    worker->work(item, worker->context);
    __tsan_release(context);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc work, void *context, int threads, gboolean exclusive,
     GError **error) {
    return __real_g_thread_pool_new(run_job, g_memdup2(&(Worker){work, context}, sizeof(Worker)), threads,
                                    exclusive, error);
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *item, GError **error) {
    __tsan_release(item);
    return __real_g_thread_pool_push(pool, item, error);
}

WRAP(void, g_thread_pool_free, GThreadPool *pool, gboolean immediate, gboolean wait) {
    Worker *worker = pool->user_data;
    __real_g_thread_pool_free(pool, immediate, wait);
    if (wait)
        __tsan_acquire(worker);
}

static thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box) {
    __tsan_acquire(box);
    clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear) {
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, acquire_and_clear);
}

/* NOLINTEND(clang-diagnostic-reserved-identifier) */
