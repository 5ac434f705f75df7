#include "edge/link.h"

#include "common/base/clock.h"
#include "edge/scheduling.h"

static const int64_t first_backoff_us = 50 * US_PER_MS;
static const int64_t longest_backoff_us = 4 * US_PER_S;

struct Link {
    LinkPlan plan;
    Client *client;
    Bell ended;
    atomic_bool ending;
    GThread *thread;
};

static void *take_turns(void *context) {
    Link *link = context;
    run_in_background();
    int64_t backoff_us = first_backoff_us;
    while (!link->ending) {
        g_autoptr(GError) error = nullptr;
        int64_t pause_us = 0;
        bool done = link->plan.turn(link->plan.context, link, &pause_us, &error);
        if (link->ending)
            break;
        health_report(link->plan.health, link->plan.subject, error);
        /* The jitter keeps a fleet from coming back all at once. */
        if (!done)
            bell_wait(&link->ended, llround((double)backoff_us * g_random_double_range(0.5, 1)));
        else if (pause_us > 0)
            bell_wait(link->plan.bell ? link->plan.bell : &link->ended, pause_us);
        backoff_us = done ? first_backoff_us : MIN(backoff_us * 3 / 2, longest_backoff_us);
    }
    return nullptr;
}

Link *link_start(const LinkPlan *plan) {
    Link *link = g_new(Link, 1);
    *link = (Link){*plan, .ended = bell_new()};
    link->client = client_new(plan->credentials, &link->ending);
    link->thread = g_thread_new(plan->subject, take_turns, link);
    return link;
}

void link_stop(Link *link, LinkTurn *last_turn) {
    link->ending = true;
    bell_ring(&link->ended);
    if (link->plan.bell)
        bell_ring(link->plan.bell);
    client_wake(link->client);
    g_thread_join(link->thread);
    link->ending = false;
    if (last_turn)
        last_turn(link->plan.context, link, &(int64_t){}, nullptr);
    client_free(link->client);
    bell_clear(&link->ended);
    g_free(link);
}

GBytes *link_request(Link *link, const char *path, GBytes *body, int64_t timeout_us, GError **error) {
    client_assume_time(link->client, health_trusted_time_us(link->plan.health));
    GBytes *reply = client_request(link->client, path, body, timeout_us, error);
    health_take_clock_sample(link->plan.health, client_clock_sample(link->client));
    return reply;
}

json_t *link_call(Link *link, const char *path, GBytes *body, int64_t timeout_us, GError **error) {
    g_autoptr(GBytes) reply = link_request(link, path, body, timeout_us, error);
    return reply ? json_parse_bytes(reply, error) : nullptr;
}
