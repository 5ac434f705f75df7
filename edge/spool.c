#include "edge/spool.h"

#include "common/base/files.h"
#include "common/base/threads.h"
#include "common/base/version.h"
#include "edge/spool_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Deleting from SQLite takes room first, so a spool that had filled the disk could never empty. This much is
 * held back in a file of its own: twice the log that may be waiting to be written back. */
enum { RESERVE_BYTES = 8 << 20 };

/* Kept in a second file, which is overwritten in place. So the counts outlast a full disk, and show what a
 * damaged spool has lost. */
typedef struct {
    int64_t version;
    SpoolCounts filed;   /* as the spool's file last gave them */
    SpoolCounts unfiled; /* what that file knows nothing of */
} Books;

struct Spool {
    GMutex lock; /* one connection serves all threads */
    char *path;
    char *reserve_path;
    int64_t quota_bytes;
    SpoolFile *file; /* NULL while it cannot be opened */
    int version;
    bool has_reserve;
    bool was_salvaged; /* and has not been opened since */
    int books_file;
    Books books;
};

static void entry_clear(void *entry) {
    g_bytes_unref(((SpoolEntry *)entry)->chunk);
}

GArray *spool_entries_new(void) {
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(SpoolEntry));
    g_array_set_clear_func(entries, entry_clear);
    return entries;
}

static void read_books(Spool *spool, const char *path) {
    Books kept;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, &kept, sizeof kept) == sizeof kept && kept.version == SPOOL_VERSION)
        spool->books = kept;
    if (file >= 0)
        close(file);
}

static void write_books(const Spool *spool) {
    (void)!pwrite(spool->books_file, &spool->books, sizeof spool->books, 0);
}

/* A file that has lost its end gives an earlier state: its newest records are missing. */
static void count_losses(Spool *spool, const SpoolCounts *found) {
    const SpoolCounts *filed = &spool->books.filed;
    SpoolCounts *unfiled = &spool->books.unfiled;
    const int64_t missing = MAX(filed->spooled - found->spooled, 0);
    const int64_t lost =
        spool->was_salvaged ? MAX(filed->waiting - found->waiting, 0) : MIN(missing, filed->waiting);
    if (lost > 0)
        g_warning("%" PRId64 " records are missing from the spool, and are counted as dropped", lost);
    unfiled->spooled += missing;
    unfiled->dropped += lost + MAX(filed->dropped - found->dropped, 0);
    unfiled->set_aside += MAX(filed->set_aside - found->set_aside, 0);
    spool->books.filed = *found;
    spool->was_salvaged = false;
}

static bool claim_reserve(Spool *spool) {
    int file =
        spool->has_reserve ? -1 : open(spool->reserve_path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_PRIVATE);
    if (file >= 0) {
        spool->has_reserve = posix_fallocate(file, 0, RESERVE_BYTES) == 0;
        close(file);
    }
    return spool->has_reserve;
}

static bool spend_reserve(Spool *spool) {
    spool->has_reserve = false;
    return unlink(spool->reserve_path) == 0;
}

/* After a failure, which `error` is set to. True if another try may succeed. */
static bool mend(Spool *spool, bool may_spend, GError **error) {
    Trouble trouble = spool_file_trouble(spool->file, error);
    g_prefix_error(error, "%s: ", spool->path);
    if (trouble != TROUBLE_DAMAGE)
        return trouble == TROUBLE_NO_ROOM && may_spend && spend_reserve(spool);
    g_clear_pointer(&spool->file, spool_file_close);
    return spool->was_salvaged = spool_file_salvage(spool->path, spool->books.filed.waiting_chunks);
}

static bool open_file(Spool *spool) {
    SpoolCounts found;
    if (!spool_file_open(spool->path, &spool->file, &spool->version) ||
        !spool_file_counts(spool->file, &found))
        return false;
    count_losses(spool, &found);
    return true;
}

typedef struct {
    enum { APPEND, PEEK, ACKNOWLEDGE } kind;
    const GArray *given;
    const bool *refused;
    GArray *found;
    size_t most_entries;
    size_t most_bytes;
} Task;

static bool try_task(Spool *spool, const Task *task) {
    if (task->kind == APPEND)
        return spool_file_append(spool->file, task->given, spool->quota_bytes);
    if (task->kind == PEEK)
        return spool_file_peek(spool->file, task->most_entries, task->most_bytes, task->found);
    return spool_file_acknowledge(spool->file, task->given, task->refused);
}

/* Opens the file if need be, and tries once more if the trouble could be mended. */
static bool carry_out(Spool *spool, const Task *task, GError **error) {
    for (bool last_try = false;; last_try = true) {
        const bool opened = spool->file || open_file(spool);
        if (opened && try_task(spool, task)) {
            spool_file_counts(spool->file, &spool->books.filed);
            write_books(spool);
            return true;
        }
        g_autoptr(GError) problem = nullptr;
        bool mended = spool->version > SPOOL_VERSION
                          ? version_check(spool->path, spool->version, SPOOL_VERSION, &problem)
                          : mend(spool, task->kind != APPEND, &problem);
        if (!opened)
            g_clear_pointer(&spool->file, spool_file_close);
        if (!mended || last_try) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
    }
}

/* Damage and a full disk are left to the first call, on a thread that prediction does not wait for. */
static bool check_file(Spool *spool, GError **error) {
    if (open_file(spool))
        return true;
    g_autoptr(GError) problem = nullptr;
    Trouble trouble = spool_file_trouble(spool->file, &problem);
    g_clear_pointer(&spool->file, spool_file_close);
    if (spool->version > SPOOL_VERSION)
        return version_check(spool->path, spool->version, SPOOL_VERSION, error);
    return trouble != TROUBLE_OTHER ||
           FAIL(error, ERROR_UNAVAILABLE, "%s: %s", spool->path, problem->message);
}

Spool *spool_open(const char *folder, uint64_t quota_bytes, GError **error) {
    g_autoptr(Spool) spool = g_new(Spool, 1);
    g_autofree char *books_path = g_build_filename(folder, "spool.counts", nullptr);
    *spool = (Spool){.path = g_build_filename(folder, "spool.sqlite", nullptr),
                     g_build_filename(folder, "spool.reserve", nullptr),
                     (int64_t)quota_bytes,
                     .books_file = -1,
                     .books.version = SPOOL_VERSION};
    g_mutex_init(&spool->lock);
    read_books(spool, books_path);
    if (!check_file(spool, error))
        return nullptr;
    spool->books_file = open(books_path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_PRIVATE);
    write_books(spool);
    claim_reserve(spool);
    return g_steal_pointer(&spool);
}

void spool_close(Spool *spool) {
    if (!spool)
        return;
    spool_file_close(spool->file);
    if (spool->books_file >= 0)
        close(spool->books_file);
    g_mutex_clear(&spool->lock);
    g_free(spool->path);
    g_free(spool->reserve_path);
    g_free(spool);
}

bool spool_append(Spool *spool, const GArray *entries, GError **error) {
    LOCKED(&spool->lock);
    if (entries->len == 0 ||
        ((claim_reserve(spool) || FAIL(error, ERROR_UNAVAILABLE, "%s: the disk is full", spool->path)) &&
         carry_out(spool, &(Task){APPEND, entries}, error)))
        return true;
    for (size_t i = 0; i < entries->len; i++)
        spool->books.unfiled.dropped += g_array_index(entries, SpoolEntry, i).records;
    write_books(spool);
    return false;
}

GArray *spool_peek(Spool *spool, size_t most_entries, size_t most_bytes, GError **error) {
    LOCKED(&spool->lock);
    g_autoptr(GArray) entries = spool_entries_new();
    return carry_out(spool, &(Task){PEEK, .found = entries, most_entries, most_bytes}, error)
               ? g_steal_pointer(&entries)
               : nullptr;
}

bool spool_acknowledge(Spool *spool, const GArray *entries, const bool *refused, GError **error) {
    LOCKED(&spool->lock);
    if (!carry_out(spool, &(Task){ACKNOWLEDGE, entries, refused}, error))
        return false;
    if (!spool->has_reserve)
        spool_file_shrink(spool->file);
    return true;
}

void spool_count_dropped(Spool *spool, int64_t records) {
    LOCKED(&spool->lock);
    spool->books.unfiled.dropped += records;
    if (records > 0)
        write_books(spool);
}

SpoolCounts spool_counts(Spool *spool) {
    LOCKED(&spool->lock);
    SpoolCounts counts = spool->books.filed;
    counts.spooled += spool->books.unfiled.spooled;
    counts.dropped += spool->books.unfiled.dropped;
    counts.set_aside += spool->books.unfiled.set_aside;
    return counts;
}
