#include "edge/keeper.h"

#include "common/base/clock.h"
#include "common/base/stop.h"
#include "edge/scheduling.h"

enum { TRIAL_FRAMES = 1000 };

struct Keeper {
    Shelf *shelf;
    Bundle *own_model;
    Loader loader;
    Health *health;
    const Bell *changed;
    Bell bell;
    GThread *thread;
    atomic_bool ending;

    /* The inference thread only ever tries this lock, and nobody holds it across slow work. */
    GMutex lock;
    Lineup *running;
    Lineup *offered;
    Lineup *retired;
    bool urgent;
    int64_t answered_assignment; /* the latest that `offered` or `running` stands for */
};

static void lineup_free(Keeper *keeper, Lineup *lineup) {
    if (!lineup)
        return;
    keeper->loader.unload(lineup->active.loaded);
    keeper->loader.unload(lineup->shadow.loaded);
    g_free(lineup);
}

static bool is_usable(Keeper *keeper, const Hex *hash) {
    return keeper->shelf && shelf_has(keeper->shelf, hash) && !shelf_is_blocked(keeper->shelf, hash);
}

static bool is_own(const Keeper *keeper, const Hex *hash) {
    return keeper->own_model && hex_equal(hash, &keeper->own_model->hash);
}

/* The assigned model, else the latest that ran, else the agent's own, else none. */
static Hex choose_active(Keeper *keeper, const Assignment *assignment) {
    Hex hash = assignment->active;
    for (size_t i = 0; !is_usable(keeper, &hash); i++)
        if (!keeper->shelf || !shelf_history(keeper->shelf, i, &hash))
            return keeper->own_model ? keeper->own_model->hash : (Hex){};
    return hash;
}

/* A model that does not load is blocked, so that the next choice is another. */
static bool fill_seat(Keeper *keeper, Seat *seat, const Hex *hash, GError **error) {
    seat->hash = *hash;
    if (is_own(keeper, hash))
        return (seat->loaded = keeper->loader.load(keeper->loader.context, keeper->own_model, error)) !=
               nullptr;
    shelf_start_trial(keeper->shelf, hash);
    g_autoptr(Bundle) bundle = shelf_get(keeper->shelf, hash, error);
    seat->loaded = bundle ? keeper->loader.load(keeper->loader.context, bundle, error) : nullptr;
    if (bundle && !seat->loaded)
        shelf_block(keeper->shelf, hash, (*error)->message);
    return seat->loaded != nullptr;
}

static bool has_models(const Lineup *lineup, const Hex *active, const Hex *shadow) {
    return lineup && hex_equal(&lineup->active.hash, active) && hex_equal(&lineup->shadow.hash, shadow);
}

/* Only this thread frees lineups, so it may go on looking at the running one without the lock. */
static const Lineup *collect_retired(Keeper *keeper) {
    g_mutex_lock(&keeper->lock);
    Lineup *retired = g_steal_pointer(&keeper->retired);
    const Lineup *running = keeper->running;
    g_mutex_unlock(&keeper->lock);
    if (retired && !hex_equal(&retired->active.hash, &running->active.hash))
        g_message("now running model %.12s", running->active.hash.text);
    lineup_free(keeper, retired);
    return running;
}

/* Withdraws an offer of other models than these. True if they are on offer or running already. */
static bool settle_on(Keeper *keeper, const Hex *active, const Hex *shadow) {
    g_mutex_lock(&keeper->lock);
    Lineup *outdated =
        has_models(keeper->offered, active, shadow) ? nullptr : g_steal_pointer(&keeper->offered);
    bool settled = keeper->offered || has_models(keeper->running, active, shadow);
    g_mutex_unlock(&keeper->lock);
    lineup_free(keeper, outdated);
    return settled;
}

/* `lineup` is NULL if the assignment needs no new one. */
static void offer(Keeper *keeper, Lineup *lineup, const Assignment *assignment) {
    LOCKED(&keeper->lock);
    if (lineup)
        keeper->offered = lineup;
    keeper->urgent = assignment->force || (keeper->running && keeper->running->active.failed);
    if (lineup || keeper->answered_assignment != assignment->number)
        bell_ring(keeper->changed);
    keeper->answered_assignment = assignment->number;
}

static void watch_seat(Keeper *keeper, const Seat *seat) {
    if (seat->failed && is_usable(keeper, &seat->hash)) {
        shelf_block(keeper->shelf, &seat->hash, "its output was not finite");
        bell_ring(keeper->changed);
    } else if (seat->frames >= TRIAL_FRAMES) {
        shelf_pass_trial(keeper->shelf, &seat->hash);
    }
}

static bool reconcile(Keeper *keeper, GError **error) {
    const Lineup *running = collect_retired(keeper);
    if (running && keeper->shelf) {
        if (is_usable(keeper, &running->active.hash))
            shelf_note_running(keeper->shelf, &running->active.hash);
        watch_seat(keeper, &running->active);
        watch_seat(keeper, &running->shadow);
    }

    Assignment assignment = keeper->shelf ? shelf_assignment(keeper->shelf) : (Assignment){};
    Hex active = choose_active(keeper, &assignment);
    bool shadowed = is_usable(keeper, &assignment.shadow) && !hex_equal(&assignment.shadow, &active);
    Hex shadow = shadowed ? assignment.shadow : (Hex){};
    Lineup *next = settle_on(keeper, &active, &shadow) || !*active.text ? nullptr : g_new0(Lineup, 1);
    if (next && !(fill_seat(keeper, &next->active, &active, error) &&
                  (!shadowed || fill_seat(keeper, &next->shadow, &shadow, error)))) {
        lineup_free(keeper, next);
        return false;
    }
    offer(keeper, next, &assignment);
    return true;
}

static void *keep(void *context) {
    Keeper *keeper = context;
    run_in_background();
    while (!keeper->ending) {
        g_autoptr(GError) error = nullptr;
        bool settled = reconcile(keeper, &error);
        health_report(keeper->health, "model", error);
        if (!settled)
            bell_ring(keeper->changed);
        bell_wait(&keeper->bell, settled ? US_PER_S : 10 * US_PER_MS);
    }
    return nullptr;
}

Keeper *keeper_new(Shelf *shelf, const char *own_model, const Loader *loader, Health *health,
                   const Bell *changed, GError **error) {
    g_autoptr(Bundle) bundle = own_model ? bundle_read_file(own_model, error) : nullptr;
    if (own_model) {
        void *trial = bundle ? loader->load(loader->context, bundle, error) : nullptr;
        if (!trial)
            return nullptr;
        loader->unload(trial);
    }
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){shelf, g_steal_pointer(&bundle), *loader, health, changed, .bell = bell_new()};
    g_mutex_init(&keeper->lock);
    keeper->thread = g_thread_new("keeper", keep, keeper);
    return keeper;
}

void keeper_free(Keeper *keeper) {
    keeper->ending = true;
    keeper_wake(keeper);
    g_thread_join(keeper->thread);
    lineup_free(keeper, keeper->running);
    lineup_free(keeper, keeper->offered);
    lineup_free(keeper, keeper->retired);
    bundle_free(keeper->own_model);
    bell_clear(&keeper->bell);
    g_mutex_clear(&keeper->lock);
    g_free(keeper);
}

void keeper_wake(Keeper *keeper) {
    bell_ring(&keeper->bell);
}

Lineup *keeper_lineup(Keeper *keeper, bool within_weld) {
    if (!g_mutex_trylock(&keeper->lock))
        return keeper->running;
    bool swapping = keeper->offered && !keeper->retired && (keeper->urgent || !within_weld);
    if (swapping) {
        keeper->retired = keeper->running;
        keeper->running = g_steal_pointer(&keeper->offered);
    }
    g_mutex_unlock(&keeper->lock);
    if (swapping) {
        keeper_wake(keeper);
        bell_ring(keeper->changed);
    }
    return keeper->running;
}

bool keeper_await_lineup(Keeper *keeper, int64_t timeout_us, void (*meanwhile)(void *), void *context) {
    bool told = keeper->own_model != nullptr;
    for (const int64_t start_us = clock_steady_us(); !keeper_lineup(keeper, false);) {
        const int64_t waited_us = clock_steady_us() - start_us;
        if (!told && waited_us > US_PER_S && !*shelf_assignment(keeper->shelf).active.text) {
            g_message("waiting for the server to assign a model; see weldloop release publish --help");
            told = true;
        }
        if (meanwhile)
            meanwhile(context);
        if (waited_us > timeout_us || stop_wait(5 * US_PER_MS))
            return false;
    }
    return true;
}

static json_t *describe_seat(const Seat *seat) {
    return seat && seat->loaded
               ? json_pack("{ss sI sI}", "bundle", seat->hash.text, "frames", (json_int_t)seat->frames,
                           "late_frames", (json_int_t)seat->late_frames)
               : json_null();
}

void keeper_describe(Keeper *keeper, json_t *status) {
    json_object_set_new(status, "blocked", keeper->shelf ? shelf_blocked(keeper->shelf) : json_object());
    LOCKED(&keeper->lock);
    const Lineup *running = keeper->running;
    json_object_set_new(status, "assignment", json_integer(keeper->answered_assignment));
    json_object_set_new(status, "running", describe_seat(running ? &running->active : nullptr));
    json_object_set_new(status, "shadow", describe_seat(running ? &running->shadow : nullptr));
    json_object_set_new(status, "ready",
                        keeper->offered ? json_string(keeper->offered->active.hash.text) : json_null());
}
