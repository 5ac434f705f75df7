#include "edge/shelf.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/threads.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>

enum {
    VERSION = 1,
    KEPT_MODELS = 5,
    KEPT_VERDICTS = 64, /* on blocked and on proven models */
    /* A power cut or kill -9 looks like the kernel killing a model that ate all memory. Only the latter
     * keeps happening. */
    MOST_UNEXPLAINED_ENDS = 3,
};

struct Shelf {
    GMutex lock;
    char *folder;
    char *state_path;
    Trust trust;
    Assignment assignment;
    int64_t last_known_us;
    json_t *history;
    json_t *trials; /* unexplained ends, by hash */
    json_t *proven;
    json_t *blocked;
};

static char crash_path[PATH_MAX];

static void on_crash(int number) {
    close(open(crash_path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_PRIVATE));
    raise(number);
}

/* Whether the last run left word of a crash. */
static bool watch_for_crashes(const char *folder, bool catch) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    g_snprintf(crash_path, sizeof crash_path, "%s/crashed", folder);
    for (size_t i = 0; catch && i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_RESETHAND}, nullptr);
    return g_unlink(crash_path) == 0;
}

static bool save(Shelf *shelf, GError **error) {
    g_autoptr(json_t) state = json_pack(
        "{si sI ss so sI sO sO sO sO}", "version", VERSION, "generation", (json_int_t)shelf->trust.generation,
        "signing_key", shelf->trust.key.text, "assignment", assignment_to_json(&shelf->assignment),
        "last_known_us", (json_int_t)shelf->last_known_us, "history", shelf->history, "trials", shelf->trials,
        "proven", shelf->proven, "blocked", shelf->blocked);
    return json_write_file(shelf->state_path, state, error);
}

/* For changes that hold in memory even when the disk refuses them. */
static void save_or_warn(Shelf *shelf) {
    g_autoptr(GError) error = nullptr;
    if (!save(shelf, &error))
        g_warning("%s", error->message);
}

static void remember(json_t *verdicts, const char *hash, json_t *value) {
    json_object_set_new(verdicts, hash, value);
    if (json_object_size(verdicts) > KEPT_VERDICTS)
        json_object_del(verdicts, json_object_iter_key(json_object_iter(verdicts)));
}

static void block(Shelf *shelf, const char *hash, const char *reason) {
    g_autofree char *text = g_utf8_make_valid(reason, -1);
    g_warning("model %.12s is blocked: %s", hash, text);
    remember(shelf->blocked, hash, json_string(text));
}

static void judge_trials(Shelf *shelf, bool crashed) {
    const char *hash = nullptr;
    json_t *ends = nullptr;
    json_object_foreach (shelf->trials, hash, ends) {
        json_integer_set(ends, json_integer_value(ends) + 1);
        if ((crashed || json_integer_value(ends) >= MOST_UNEXPLAINED_ENDS) &&
            !json_object_get(shelf->blocked, hash))
            block(shelf, hash,
                  crashed ? "the agent crashed while it was on trial"
                          : "the agent kept dying while it was on trial");
    }
}

static void restore(Shelf *shelf, const json_t *state) {
    const json_t *assignment = json_object_get(state, "assignment");
    if (g_strcmp0(json_get_text(assignment, "agent"), shelf->assignment.agent.text) != 0)
        return;
    Assignment kept;
    if (assignment_from_json(assignment, &kept, nullptr))
        shelf->assignment = kept;
    if (hex_parse(json_get_text(state, "signing_key"), &shelf->trust.key))
        shelf->trust.generation = json_get_integer(state, "generation");
    shelf->last_known_us = json_get_integer(state, "last_known_us");
    json_array_extend(shelf->history, json_object_get(state, "history"));
    json_object_update(shelf->trials, json_object_get(state, "trials"));
    json_object_update(shelf->proven, json_object_get(state, "proven"));
    json_object_update(shelf->blocked, json_object_get(state, "blocked"));
}

Shelf *shelf_open(const char *folder, const Credentials *credentials, bool catch_crashes, GError **error) {
    g_autofree char *models = g_build_filename(folder, AGENT_MODELS_FOLDER, nullptr);
    g_autofree char *state_path = g_build_filename(folder, "models.json", nullptr);
    bool known = g_file_test(state_path, G_FILE_TEST_EXISTS);
    g_autoptr(json_t) state = known ? json_read_file(state_path, VERSION, error) : nullptr;
    if ((known && !state) || !folder_make(models, error))
        return nullptr;
    Shelf *shelf = g_new(Shelf, 1);
    *shelf = (Shelf){.folder = g_steal_pointer(&models),
                     .state_path = g_steal_pointer(&state_path),
                     .trust = credentials->trust,
                     .assignment.agent = digest_text(credentials->token.text),
                     .last_known_us = credentials->issued_us,
                     .history = json_array(),
                     .trials = json_object(),
                     .proven = json_object(),
                     .blocked = json_object()};
    g_mutex_init(&shelf->lock);
    restore(shelf, state);
    judge_trials(shelf, watch_for_crashes(folder, catch_crashes));
    save_or_warn(shelf);
    return shelf;
}

void shelf_close(Shelf *shelf) {
    json_object_clear(shelf->trials);
    save_or_warn(shelf);
    json_t *parts[] = {shelf->history, shelf->trials, shelf->proven, shelf->blocked};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_decref(parts[i]);
    g_mutex_clear(&shelf->lock);
    g_free(shelf->folder);
    g_free(shelf->state_path);
    g_free(shelf);
}

Trust shelf_trust(Shelf *shelf) {
    LOCKED(&shelf->lock);
    return shelf->trust;
}

Assignment shelf_assignment(Shelf *shelf) {
    LOCKED(&shelf->lock);
    return shelf->assignment;
}

bool shelf_take_orders(Shelf *shelf, const Trust *trust, const Assignment *assignment, GError **error) {
    LOCKED(&shelf->lock);
    shelf->trust = *trust;
    shelf->assignment = *assignment;
    return save(shelf, error);
}

int64_t shelf_last_known_time_us(Shelf *shelf) {
    LOCKED(&shelf->lock);
    return shelf->last_known_us;
}

void shelf_note_time(Shelf *shelf, int64_t server_time_us) {
    LOCKED(&shelf->lock);
    if (llabs(server_time_us - shelf->last_known_us) < 3600 * US_PER_S)
        return;
    shelf->last_known_us = server_time_us;
    save_or_warn(shelf);
}

bool shelf_has(Shelf *shelf, const Hex *hash) {
    g_autofree char *path = g_build_filename(shelf->folder, hash->text, nullptr);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

bool shelf_put(Shelf *shelf, const Hex *hash, GBytes *file, GError **error) {
    LOCKED(&shelf->lock);
    g_autofree char *path = g_build_filename(shelf->folder, hash->text, nullptr);
    return file_write(path, file, FILE_PRIVATE, error);
}

Bundle *shelf_get(Shelf *shelf, const Hex *hash, GError **error) {
    g_autofree char *path = g_build_filename(shelf->folder, hash->text, nullptr);
    g_autoptr(Bundle) bundle = bundle_read_file(path, nullptr);
    if (bundle && hex_equal(&bundle->hash, hash))
        return g_steal_pointer(&bundle);
    g_unlink(path);
    return FAIL_NULL(error, ERROR_NOT_FOUND, "model %.12s is missing from the disk, or damaged", hash->text);
}

bool shelf_history(Shelf *shelf, size_t index, Hex *hash) {
    LOCKED(&shelf->lock);
    return hex_parse(json_string_value(json_array_get(shelf->history, index)), hash);
}

static int find_in_history(const Shelf *shelf, const char *hash) {
    for (size_t i = 0; i < json_array_size(shelf->history); i++)
        if (g_strcmp0(json_string_value(json_array_get(shelf->history, i)), hash) == 0)
            return (int)i;
    return -1;
}

void shelf_note_running(Shelf *shelf, const Hex *hash) {
    LOCKED(&shelf->lock);
    int place = find_in_history(shelf, hash->text);
    if (place == 0)
        return;
    json_array_remove(shelf->history, place > 0 ? place : KEPT_MODELS - 1);
    json_array_insert_new(shelf->history, 0, json_string(hash->text));
    save_or_warn(shelf);
    g_autoptr(GPtrArray) paths = folder_list(shelf->folder, nullptr);
    for (size_t i = 0; paths && i < paths->len; i++) {
        const char *name = strrchr(paths->pdata[i], '/') + 1;
        if (find_in_history(shelf, name) < 0 && !g_str_equal(name, shelf->assignment.active.text) &&
            !g_str_equal(name, shelf->assignment.shadow.text))
            g_unlink(paths->pdata[i]);
    }
}

void shelf_start_trial(Shelf *shelf, const Hex *hash) {
    LOCKED(&shelf->lock);
    /* Only the newest model is blamed for a crash, and only if there is an older one to go back to. */
    int place = find_in_history(shelf, hash->text);
    size_t others = json_array_size(shelf->history) - (place >= 0);
    if (others == 0 || place > 0 || json_object_get(shelf->proven, hash->text) ||
        json_object_get(shelf->trials, hash->text))
        return;
    json_object_clear(shelf->trials);
    json_object_set_new(shelf->trials, hash->text, json_integer(0));
    save_or_warn(shelf);
}

void shelf_pass_trial(Shelf *shelf, const Hex *hash) {
    LOCKED(&shelf->lock);
    if (json_object_del(shelf->trials, hash->text) != 0)
        return;
    remember(shelf->proven, hash->text, json_true());
    save_or_warn(shelf);
}

void shelf_block(Shelf *shelf, const Hex *hash, const char *reason) {
    LOCKED(&shelf->lock);
    block(shelf, hash->text, reason);
    json_object_del(shelf->trials, hash->text);
    save_or_warn(shelf);
}

bool shelf_is_blocked(Shelf *shelf, const Hex *hash) {
    LOCKED(&shelf->lock);
    return json_object_get(shelf->blocked, hash->text) != nullptr;
}

json_t *shelf_blocked(Shelf *shelf) {
    LOCKED(&shelf->lock);
    return json_deep_copy(shelf->blocked);
}
