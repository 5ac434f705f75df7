#include "edge/updater.h"

#include "common/base/clock.h"

enum { POLL_S = 25 };
static const int64_t poll_timeout_us = (POLL_S + 15) * US_PER_S;
static const int64_t download_timeout_us = 600 * US_PER_S;

/* A bundle that arrives whole and is still wrong will be wrong again, so it is blocked. */
static bool fetch(const Updater *updater, Link *link, const Hex *hash, GError **error) {
    if (!*hash->text || shelf_has(updater->shelf, hash) || shelf_is_blocked(updater->shelf, hash))
        return true;
    Trust trust = shelf_trust(updater->shelf);
    g_autofree char *path =
        g_strdup_printf("/v1/assignment/bundles/%s?generation=%" PRId64, hash->text, trust.generation);
    g_autoptr(GBytes) file = link_request(link, path, nullptr, download_timeout_us, error);
    if (!file)
        return false;
    g_autoptr(GError) refusal = nullptr;
    g_autoptr(Bundle) bundle = bundle_decode(file, &trust.key, &refusal);
    if (bundle && hex_equal(&bundle->hash, hash))
        return shelf_put(updater->shelf, hash, file, error);
    shelf_block(updater->shelf, hash,
                bundle ? "the server sent another model than the one assigned" : refusal->message);
    bell_ring(updater->changed);
    return true;
}

static bool fetch_assigned(const Updater *updater, Link *link, GError **error) {
    Assignment assignment = shelf_assignment(updater->shelf);
    bool fetched =
        fetch(updater, link, &assignment.active, error) && fetch(updater, link, &assignment.shadow, error);
    keeper_wake(updater->keeper);
    return fetched;
}

static bool poll_orders(const Updater *updater, Link *link, int wait_s, GError **error) {
    Trust trust = shelf_trust(updater->shelf);
    Assignment assignment = shelf_assignment(updater->shelf);
    g_autofree char *path =
        g_strdup_printf("/v1/assignment?after=%" PRId64 "&generation=%" PRId64 "&wait_s=%d",
                        assignment.number, trust.generation, wait_s);
    g_autoptr(json_t) reply = link_call(link, path, nullptr, poll_timeout_us, error);
    if (!reply)
        return false;
    const json_t *handovers = json_object_get(reply, "handovers");
    for (size_t i = 0; i < json_array_size(handovers); i++) {
        if (!handover_follow(json_string_value(json_array_get(handovers, i)), &trust, error))
            return false;
        g_message("now trusting signing key %" PRId64, trust.generation);
    }
    const char *statement = json_get_text(reply, "assignment");
    if (statement && !assignment_accept(statement, &trust, &assignment, error))
        return false;
    return (!statement && json_array_size(handovers) == 0) ||
           shelf_take_orders(updater->shelf, &trust, &assignment, error);
}

bool updater_turn(void *context, Link *link, [[maybe_unused]] int64_t *pause_us, GError **error) {
    Updater *updater = context;
    bool fetched = fetch_assigned(updater, link, error);
    /* A download may fail because the assignment or the key has changed since, so the poll comes either way.
     * After a failure it is answered at once, which clears the fault. */
    bool polled =
        poll_orders(updater, link, fetched && updater->reached ? POLL_S : 0, fetched ? error : nullptr);
    updater->reached = fetched && polled;
    return updater->reached;
}
