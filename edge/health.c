#include "edge/health.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/threads.h"

static const int64_t believable_ahead_us = 300 * 86400 * US_PER_S;
static const int64_t tolerated_error_us = 60 * US_PER_S;
static const int64_t drift_one_in = 5000; /* 200 ppm, more than any working crystal */

struct Health {
    GMutex lock;
    uint64_t machine_boot;
    int64_t last_known_us;
    int64_t started_us; /* by the steady clock */
    ClockSample best;
    int64_t sampled_us;
    GHashTable *faults; /* FaultLog by subject */
};

static void fault_free(void *fault) {
    g_free(((FaultLog *)fault)->message);
    g_free(fault);
}

static void report_clock(Health *health, bool wrong) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autoptr(GError) error = nullptr;
    if (wrong)
        g_set_error(&error, WELDLOOP_ERROR, ERROR_INVALID,
                    "the device's clock is wrong (it shows the year %d); the server's time is used instead",
                    g_date_time_get_year(now));
    health_report(health, "clock", error);
}

static bool is_believable(const Health *health, int64_t wall_us) {
    return wall_us > health->last_known_us - tolerated_error_us &&
           wall_us < health->last_known_us + believable_ahead_us;
}

static uint64_t read_machine_boot(void) {
    g_autofree char *id = nullptr;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, nullptr, nullptr))
        return secret_number();
    return g_ascii_strtoull(id, nullptr, 16) << 32 | g_str_hash(id);
}

Health *health_new(int64_t last_known_us) {
    Health *health = g_new0(Health, 1);
    g_mutex_init(&health->lock);
    health->machine_boot = read_machine_boot();
    health->last_known_us = last_known_us;
    health->started_us = clock_steady_us();
    health->faults = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, fault_free);
    report_clock(health, last_known_us && !is_believable(health, clock_wall_us()));
    return health;
}

void health_free(Health *health) {
    g_hash_table_unref(health->faults);
    g_mutex_clear(&health->lock);
    g_free(health);
}

/* A slow exchange says little, so the most certain sample is kept until drift has worn it down, or until
 * another contradicts it. */
static int64_t keep_best_sample(Health *health, ClockSample sample) {
    LOCKED(&health->lock);
    int64_t now_us = clock_steady_us();
    int64_t worn_us = health->best.uncertainty_us + (now_us - health->sampled_us) / drift_one_in;
    if (!health->best.valid || sample.uncertainty_us <= worn_us ||
        llabs(sample.offset_us - health->best.offset_us) > worn_us + sample.uncertainty_us) {
        health->best = sample;
        health->sampled_us = now_us;
    }
    return now_us + health->best.offset_us;
}

void health_take_clock_sample(Health *health, ClockSample sample) {
    if (sample.valid)
        report_clock(health, llabs(keep_best_sample(health, sample) - clock_wall_us()) > tolerated_error_us);
}

uint64_t health_machine_boot(const Health *health) {
    return health->machine_boot;
}

bool health_server_minus_steady(Health *health, int64_t *offset_us) {
    LOCKED(&health->lock);
    *offset_us = health->best.offset_us;
    return health->best.valid;
}

int64_t health_known_time_us(Health *health) {
    const int64_t now_us = clock_steady_us();
    int64_t offset_us = 0;
    if (!health_server_minus_steady(health, &offset_us))
        return health->last_known_us;
    return CLAMP(now_us + offset_us, health->last_known_us,
                 health->last_known_us + 2 * (now_us - health->started_us));
}

int64_t health_trusted_time_us(Health *health) {
    const int64_t wall_us = clock_wall_us();
    int64_t offset_us = 0;
    if (!is_believable(health, wall_us))
        return health_known_time_us(health);
    return health_server_minus_steady(health, &offset_us) ? MIN(wall_us, clock_steady_us() + offset_us)
                                                          : wall_us;
}

void health_report(Health *health, const char *subject, const GError *error) {
    LOCKED(&health->lock);
    if (!g_hash_table_contains(health->faults, subject))
        g_hash_table_insert(health->faults, (char *)subject,
                            g_memdup2(&(FaultLog){subject, nullptr}, sizeof(FaultLog)));
    fault_log_update(g_hash_table_lookup(health->faults, subject), error);
}

json_t *health_faults(Health *health) {
    LOCKED(&health->lock);
    json_t *list = json_array();
    GHashTableIter each;
    g_hash_table_iter_init(&each, health->faults);
    for (void *value = nullptr; g_hash_table_iter_next(&each, nullptr, &value);) {
        const FaultLog *fault = value;
        if (fault->message)
            json_array_append_new(list, json_sprintf("%s: %s", fault->subject, fault->message));
    }
    return list;
}
