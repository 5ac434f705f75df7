#include "cloud/api/http.h"
#include "cloud/server/commands.h"
#include "cloud/store/cluster.h"
#include "cloud/store/records.h"
#include "cloud/store/rollout_driver.h"
#include "cloud/store/site.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/stop.h"
#include "common/client/credentials.h"

#include <errno.h>
#include <malloc.h>
#include <netdb.h>
#include <unistd.h>

static const int64_t tick_us = 200 * US_PER_MS;
/* Judging the rollout of a large fleet at every tick would take much of a core. */
enum { REST_PER_WORK = 10 };
static const int64_t longest_rest_us = US_PER_S;
static const int64_t database_patience_us = 120 * US_PER_S;

typedef struct {
    Site *site;
    Retention retention;
    GUri *listen;
    GUri *public;
    char *url;
    Cluster *cluster;
    Db *db;
    HttpPlan plan;
    Http *http;
    Counters counters;
    atomic_int_fast64_t clock_offset_us;
} Server;

static GUri *parse_address(const char *scheme, const char *text, GError **error) {
    g_autofree char *whole = g_strconcat(scheme, text, nullptr);
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_NONE, nullptr);
    const char *host = uri ? g_uri_get_host(uri) : nullptr;
    if (host && *host && g_str_equal(g_uri_get_scheme(uri), "https") && strlen(g_uri_get_path(uri)) <= 1 &&
        !strchr(host, ',') && (!*scheme || g_uri_get_port(uri) >= 0))
        return g_steal_pointer(&uri);
    (void)FAIL_USAGE(error, "\"%s\": expected %s", text, *scheme ? "HOST:PORT" : "https://HOST[:PORT]");
    return nullptr;
}

/* Returns the socket, or -1. With port 0 the system picks one. */
static int listen_on(GUri *address, int *port, GError **error) {
    g_autofree char *service = g_strdup_printf("%d", g_uri_get_port(address));
    struct addrinfo *found = nullptr;
    int problem =
        getaddrinfo(g_uri_get_host(address), service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    int listener = problem ? -1 : socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in6 bound = {}; /* both families keep the port in the same place */
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0) {
        g_set_error(error, WELDLOOP_ERROR, ERROR_UNAVAILABLE, "cannot listen on %s:%s: %s; see --listen",
                    g_uri_get_host(address), service, problem ? gai_strerror(problem) : g_strerror(errno));
        listener = -1;
    }
    if (found)
        freeaddrinfo(found);
    *port = ntohs(bound.sin6_port);
    return listener;
}

static bool open_door(Server *server, GError **error) {
    int port = 0;
    server->plan.listener = listen_on(server->listen, &port, error);
    if (server->plan.listener < 0)
        return false;
    const char *host = g_uri_get_host(server->public ? server->public : server->listen);
    if (g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::"))
        host = g_get_host_name();
    server->url = g_uri_join(G_URI_FLAGS_NONE, "https", nullptr, host,
                             server->public ? g_uri_get_port(server->public) : port, "", nullptr, nullptr);
    if (!keys_prepare(server->site->keys_folder, (const char *[]){"localhost", "127.0.0.1", host, nullptr},
                      error))
        return false;
    server->plan.conninfo = server->site->conninfo;
    server->plan.url = server->url;
    server->plan.keys = keys_load(server->site->keys_folder, error);
    return server->plan.keys != nullptr;
}

static bool measure_clock(Server *server, GError **error) {
    int64_t offset_us = server->clock_offset_us;
    if (!db_clock_offset(server->db, &offset_us, error))
        return false;
    server->clock_offset_us = offset_us;
    return true;
}

/* Whoever can read the data folder is an admin. Deleting the file and starting again makes a new token. */
static bool prepare_database(const Server *server, GError **error) {
    g_autofree char *path = g_build_filename(server->site->data_folder, OPERATOR_FILE, nullptr);
    bool known = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(Credentials) before = known ? credentials_read_file(path, error) : nullptr;
    if ((known && !before) || !db_migrate(server->db, error))
        return false;
    const Keys *keys = server->plan.keys;
    Credentials credentials = {
        server->url, keys->authority, nullptr, nullptr, before ? before->token : secret_token(),
        keys->trust, clock_wall_us()};
    Hex hash = digest_text(credentials.token.text);
    g_autoptr(json_t) added = token_add(server->db, "admin", ROLE_ADMIN, &hash, error);
    g_autofree char *authority = g_build_filename(server->site->data_folder, "authority.crt", nullptr);
    return added && file_write_text(authority, keys->authority, FILE_SHARED, error) &&
           credentials_write_file(&credentials, path, error);
}

static bool open_database(Server *server, GError **error) {
    if (server->site->private_cluster && !(server->cluster = cluster_start(server->site->data_folder, error)))
        return false;
    server->db = db_new(server->site->conninfo, nullptr);
    /* After kill -9, the cluster's last run may still be shutting down. */
    int64_t deadline_us = clock_steady_us() + database_patience_us;
    FaultLog fault = {"waiting for the database"};
    g_autoptr(GError) problem = nullptr;
    do {
        g_clear_error(&problem);
        if (db_await(server->db, 500 * US_PER_MS, &problem) && prepare_database(server, &problem) &&
            measure_clock(server, &problem))
            break;
        if (server->cluster)
            cluster_tend(server->cluster);
        else
            fault_log_update(&fault, problem);
    } while (error_is(problem, ERROR_UNAVAILABLE) && clock_steady_us() < deadline_us && !stop_wait(tick_us));
    g_free(fault.message);
    return !problem || FAIL(error, problem->code, "%s", problem->message);
}

/* Agents reconnect by themselves, and the listening socket stays open meanwhile. */
static bool follow_keys(Server *server, GError **error) {
    g_autoptr(Keys) keys = keys_load(server->site->keys_folder, error);
    const Keys *before = server->plan.keys;
    if (!keys || (server->http && hex_equal(&keys->trust.key, &before->trust.key) &&
                  g_str_equal(keys->server_identity, before->server_identity)))
        return keys != nullptr;
    g_message("serving with changed keys: signing key %" PRId64, keys->trust.generation);
    g_clear_pointer(&server->http, http_stop);
    keys_unref(server->plan.keys);
    server->plan.keys = g_steal_pointer(&keys);
    server->http = http_start(&server->plan, error);
    return server->http != nullptr;
}

static bool advance_rollouts(Server *server, GError **error) {
    if (server->cluster)
        cluster_tend(server->cluster);
    return rollouts_advance(server->db, error);
}

static bool keep_retention(Server *server, GError **error) {
    return records_retain(server->db, &server->retention, error);
}

static bool renew_certificate(Server *server, GError **error) {
    return keys_prepare(server->site->keys_folder, (const char *[]){nullptr}, error);
}

/* Else each thread's heap stays as large as its busiest moment made it. */
static bool return_memory([[maybe_unused]] Server *server, [[maybe_unused]] GError **error) {
    malloc_trim(0);
    return true;
}

static void do_chores(Server *server) {
    struct {
        bool (*run)(Server *server, GError **error);
        int64_t every_us;
        FaultLog fault;
        int64_t due_us;
    } chores[] = {
        {advance_rollouts, 0, {"rollouts"}},        {follow_keys, US_PER_S, {"keys"}},
        {measure_clock, 5 * US_PER_S, {"clock"}},   {keep_retention, 60 * US_PER_S, {"retention"}},
        {return_memory, 10 * US_PER_S, {"memory"}}, {renew_certificate, 86400 * US_PER_S, {"certificate"}},
    };
    do {
        for (size_t i = 0; i < G_N_ELEMENTS(chores); i++) {
            if (clock_steady_us() < chores[i].due_us)
                continue;
            g_autoptr(GError) error = nullptr;
            int64_t start_us = clock_steady_us();
            chores[i].run(server, &error);
            int64_t rest_us = MIN(REST_PER_WORK * (clock_steady_us() - start_us), longest_rest_us);
            chores[i].due_us = clock_steady_us() + MAX(chores[i].every_us, rest_us);
            fault_log_update(&chores[i].fault, error);
        }
    } while (!stop_wait(tick_us));
    for (size_t i = 0; i < G_N_ELEMENTS(chores); i++)
        g_free(chores[i].fault.message);
}

static bool serve(Server *server, GError **error) {
    stop_on_signals();
    bool started = folder_lock(server->site->data_folder, false, error) >= 0 && open_door(server, error) &&
                   open_database(server, error) && (server->http = http_start(&server->plan, error));
    if (started) {
        g_message("serving %s; the admin's credentials are in %s/" OPERATOR_FILE, server->url,
                  server->site->data_folder);
        do_chores(server);
    }
    g_clear_pointer(&server->http, http_stop);
    g_clear_pointer(&server->plan.keys, keys_unref);
    db_free(server->db);
    g_clear_pointer(&server->cluster, cluster_stop);
    g_free(server->url);
    if (started)
        g_message("stopped");
    return started;
}

bool serve_command(int argc, char **argv, GError **error) {
    g_autofree char *listen = nullptr;
    g_autofree char *url = nullptr;
    Server server = {.retention = {.days = 14, .budget_gb = 200},
                     .plan = {.counters = &server.counters,
                              .clock_offset_us = &server.clock_offset_us,
                              .agent_gb_a_day = 10}};
    const GOptionEntry options[] = {
        {"listen", 0, 0, G_OPTION_ARG_STRING, &listen, "Where to listen (127.0.0.1:8443)", "HOST:PORT"},
        {"url", 0, 0, G_OPTION_ARG_STRING, &url, "Where agents reach the server or its load balancer",
         "https://HOST:PORT"},
        {"keep-days", 0, 0, G_OPTION_ARG_DOUBLE, &server.retention.days, "How long raw records are kept (14)",
         "DAYS"},
        {"budget-gb", 0, 0, G_OPTION_ARG_DOUBLE, &server.retention.budget_gb,
         "How much room they may take (200)", "GB"},
        {"agent-gb", 0, 0, G_OPTION_ARG_DOUBLE, &server.plan.agent_gb_a_day,
         "How much one agent may upload in a day (10)", "GB"},
        {},
    };
    if (!command_parse(&(Usage){"", "Serves agents and operators over HTTPS.", options, site_options,
                                .service = "server"},
                       argc, argv, error))
        return false;
    if (!(server.retention.days >= 1 && server.retention.budget_gb > 0 && server.plan.agent_gb_a_day > 0))
        return FAIL_USAGE(error, "--keep-days is at least 1, and --budget-gb and --agent-gb are above 0");
    g_autoptr(GUri) listen_address = parse_address("https://", listen ? listen : "127.0.0.1:8443", error);
    g_autoptr(GUri) public_address = listen_address && url ? parse_address("", url, error) : nullptr;
    g_autoptr(Site) site = listen_address && (public_address || !url) ? site_from_options(error) : nullptr;
    server.site = site;
    server.listen = listen_address;
    server.public = public_address;
    return site && serve(&server, error);
}
