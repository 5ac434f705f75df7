#include "edge/uplink.h"

#include "common/base/clock.h"
#include "common/wire/batch.h"

enum { LEAST_BATCH_BYTES = 32 * 1024 };
static const int64_t slow_batch_us = 2 * US_PER_S;
static const int64_t timeout_us = 60 * US_PER_S;
static const int64_t farewell_timeout_us = 2 * US_PER_S;

static bool send_status(const Uplink *uplink, Link *link, bool stopping, GError **error) {
    SpoolCounts counts = spool_counts(uplink->spool);
    g_autoptr(json_t) status =
        json_pack("{ss sI sb sI sI sI sI so}", "version", WELDLOOP_VERSION, "boot", (json_int_t)uplink->boot,
                  "stopping", stopping, "waiting_records", (json_int_t)counts.waiting, "spooled_records",
                  (json_int_t)counts.spooled, "dropped_records", (json_int_t)counts.dropped,
                  "set_aside_records", (json_int_t)counts.set_aside, "faults", health_faults(uplink->health));
    if (uplink->keeper)
        keeper_describe(uplink->keeper, status);
    g_autoptr(GBytes) body = json_bytes(status);
    g_autoptr(json_t) reply =
        link_call(link, "/v1/status", body, stopping ? farewell_timeout_us : timeout_us, error);
    return reply != nullptr;
}

/* For records from before the server first answered, the steady clock bridges any step of the device's
 * clock since. Across a restart of the machine only the present offset is left. */
static int64_t clock_offset_us(const Uplink *uplink, const SpoolEntry *entry) {
    int64_t server_minus_steady_us = 0;
    if (entry->clock_offset_us != OFFSET_UNKNOWN)
        return entry->clock_offset_us;
    if (!health_server_minus_steady(uplink->health, &server_minus_steady_us))
        return 0;
    return server_minus_steady_us - (entry->machine_boot == health_machine_boot(uplink->health)
                                         ? entry->wall_minus_steady_us
                                         : clock_wall_us() - clock_steady_us());
}

static bool send_entries(const Uplink *uplink, Link *link, const GArray *entries, GError **error) {
    g_autoptr(GArray) batch = batch_new();
    for (size_t i = 0; i < entries->len; i++) {
        const SpoolEntry *spooled = &g_array_index(entries, SpoolEntry, i);
        BatchEntry entry = {g_bytes_ref(spooled->chunk), clock_offset_us(uplink, spooled)};
        g_array_append_val(batch, entry);
    }
    g_autoptr(GBytes) body = batch_encode(batch);
    g_autoptr(json_t) receipt = link_call(link, "/v1/batches", body, timeout_us, error);
    if (!receipt)
        return false;
    const json_t *refusals = json_object_get(receipt, "refused");
    if (json_get_integer(receipt, "stored") + json_get_integer(receipt, "repeated") +
            json_array_size(refusals) !=
        entries->len)
        return FAIL(error, ERROR_UNAVAILABLE, "the server's receipt does not cover the batch");
    g_autofree bool *refused = g_new0(bool, entries->len);
    for (size_t i = 0; i < json_array_size(refusals); i++) {
        const json_t *refusal = json_array_get(refusals, i);
        refused[MIN((size_t)json_get_integer(refusal, "index"), entries->len - 1)] = true;
        if (i == 0)
            g_warning("the server refused %zu chunks, which are set aside: %s", json_array_size(refusals),
                      json_get_text(refusal, "reason"));
    }
    return spool_acknowledge(uplink->spool, entries, refused, error);
}

bool uplink_turn(void *context, Link *link, int64_t *pause_us, GError **error) {
    Uplink *uplink = context;
    if (!send_status(uplink, link, false, error))
        return false;
    shelf_note_time(uplink->shelf, health_known_time_us(uplink->health));
    int64_t waiting = spool_counts(uplink->spool).waiting_chunks;
    uplink->batch_bytes = CLAMP(uplink->batch_bytes, LEAST_BATCH_BYTES, UPLINK_MOST_BYTES);
    g_autoptr(GArray) entries = spool_peek(uplink->spool, BATCH_MOST_ENTRIES, uplink->batch_bytes, error);
    const int64_t start_us = clock_steady_us();
    if (!entries || (entries->len > 0 && !send_entries(uplink, link, entries, error))) {
        uplink->batch_bytes = 0;
        return false;
    }
    if (clock_steady_us() - start_us > slow_batch_us)
        uplink->batch_bytes /= 2;
    else if (waiting > entries->len)
        uplink->batch_bytes *= 2;
    *pause_us = waiting > entries->len && entries->len > 0 ? 0 : US_PER_S;
    return true;
}

bool uplink_farewell(void *context, Link *link, [[maybe_unused]] int64_t *pause_us, GError **error) {
    return send_status(context, link, true, error);
}
