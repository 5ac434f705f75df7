#include "edge/melt_pool/mqtt.h"

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/base/files.h"
#include "edge/melt_pool/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <mosquitto.h>
#include <poll.h>
#include <unistd.h>

enum { KEEPALIVE_S = 5, TURN_MS = 20, MOST_INPUT_BYTES = 1 << 20, REFUSED_SUBSCRIPTION = 0x80 };
static const int64_t retry_us = 500 * US_PER_MS;
static const int64_t connect_patience_us = 2 * US_PER_S;
static const int64_t greeting_timeout_us = 10 * US_PER_S;

struct Mqtt {
    struct mosquitto *client;
    char *host;
    int port;
    char *topic;
    bool wants_input;
    Panel *panel;
    Health *health;
    GThread *thread;
    Bell ended;
    enum { RUNNING, CONNECTING, ENDING } _Atomic phase;
    atomic_int input; /* the writing end, or -1 */

    /* The thread's. */
    bool greeted;
    char *complaint; /* the library's first on this connection, which says more than its error codes */
    GString *header;
    bool headed; /* text has come under a header */
    bool refusing;
    GString *lines;
    bool alarm;
    Verdict in_status;
    int64_t status_due_us;
};

static char *topic_of(const Mqtt *mqtt, const char *name) {
    return g_strjoin("/", mqtt->topic, name, nullptr);
}

/* Takes the message. */
static void publish(Mqtt *mqtt, const char *name, json_t *message, int quality, bool retained) {
    g_autoptr(json_t) taken = message;
    g_autofree char *topic = topic_of(mqtt, name);
    g_autofree char *text = json_text(taken);
    mosquitto_publish(mqtt->client, nullptr, topic, (int)strlen(text), text, quality, retained);
}

/* Nothing piles up behind a slow broker: readings wait in the panel, which keeps only the latest. */
static void publish_news(Mqtt *mqtt) {
    Reading reading;
    while (!mosquitto_want_write(mqtt->client) && panel_next(mqtt->panel, &reading)) {
        const Schema *schema = panel_view(mqtt->panel).schema;
        publish(mqtt, "verdict", message_verdict(&reading, schema), 0, false);
        if (reading.verdict.alarm != mqtt->alarm)
            publish(mqtt, "alarm", message_verdict(&reading, schema), 1, false);
        mqtt->alarm = reading.verdict.alarm;
    }
    PanelView view = panel_view(mqtt->panel);
    const Verdict *verdict = &view.reading.verdict;
    if (mosquitto_want_write(mqtt->client) ||
        (verdict->reason == mqtt->in_status.reason && verdict->alarm == mqtt->in_status.alarm &&
         clock_steady_us() < mqtt->status_due_us))
        return;
    publish(mqtt, "status", message_status(&view, health_faults(mqtt->health)), 0, true);
    mqtt->in_status = *verdict;
    mqtt->status_due_us = clock_steady_us() + US_PER_S;
}

static void report(Mqtt *mqtt, const char *problem) {
    g_autoptr(GError) error = problem ? g_error_new(WELDLOOP_ERROR, ERROR_UNAVAILABLE, "broker %s:%d: %s",
                                                    mqtt->host, mqtt->port, problem)
                                      : nullptr;
    health_report(mqtt->health, "mqtt", error);
}

static void on_log([[maybe_unused]] struct mosquitto *client, void *context, int level, const char *text) {
    Mqtt *mqtt = context;
    if (level == MOSQ_LOG_ERR && !mqtt->complaint)
        mqtt->complaint = g_strdup(text);
}

static void on_connect(struct mosquitto *client, void *context, int refusal) {
    Mqtt *mqtt = context;
    if (refusal) {
        on_log(client, mqtt, MOSQ_LOG_ERR, mosquitto_connack_string(refusal));
        return;
    }
    g_autofree char *topic = topic_of(mqtt, "input");
    if (mqtt->wants_input)
        mosquitto_subscribe(client, nullptr, topic, 0);
    mqtt->greeted = true;
    mqtt->status_due_us = 0;
    report(mqtt, nullptr);
}

static void on_subscribe([[maybe_unused]] struct mosquitto *client, void *context, [[maybe_unused]] int id,
                         [[maybe_unused]] int count, const int *granted) {
    if (granted[0] == REFUSED_SUBSCRIPTION)
        report(context, "it does not let this agent subscribe to its input");
}

/* A retained message is an old frame. */
static void on_message([[maybe_unused]] struct mosquitto *client, void *context,
                       const struct mosquitto_message *message) {
    Mqtt *mqtt = context;
    if (message->retain || message->payloadlen == 0 || mqtt->input < 0)
        return;
    const size_t length = (size_t)message->payloadlen;
    const char *refusal = length > MOST_INPUT_BYTES ? "an input message is over 1 MiB"
                          : message_lacks_header(message->payload, length, &mqtt->headed)
                              ? "input came without its header; repeat that in each message"
                              : nullptr;
    if (refusal || mqtt->refusing)
        report(mqtt, refusal);
    mqtt->refusing = refusal != nullptr;
    if (refusal)
        g_string_assign(mqtt->lines, "refused\n"); /* answered as a bad line */
    else
        message_to_lines(message->payload, length, mqtt->header, mqtt->lines);
    [[maybe_unused]] ssize_t written = write(mqtt->input, mqtt->lines->str, mqtt->lines->len);
}

/* Until the connection fails, which gives the library's code, or a stop. */
static int converse(Mqtt *mqtt) {
    int64_t deadline_us = clock_steady_us() + greeting_timeout_us;
    int code = MOSQ_ERR_SUCCESS;
    while (!code && !mqtt->greeted && mqtt->phase != ENDING)
        code =
            clock_steady_us() < deadline_us ? mosquitto_loop(mqtt->client, TURN_MS, 1) : MOSQ_ERR_KEEPALIVE;
    const Bell *posted = panel_follow(mqtt->panel);
    while (!code && mqtt->phase != ENDING) {
        publish_news(mqtt);
        struct pollfd watched[] = {
            {mosquitto_socket(mqtt->client), mosquitto_want_write(mqtt->client) ? POLLIN | POLLOUT : POLLIN},
            {posted->descriptor, POLLIN}};
        poll(watched, G_N_ELEMENTS(watched), TURN_MS);
        bell_wait(posted, 0);
        code = mosquitto_loop(mqtt->client, 0, 1);
    }
    return code;
}

/* A broker sends no last will after an orderly end. */
static void say_farewell(Mqtt *mqtt) {
    publish_news(mqtt);
    publish(mqtt, "status", message_offline(), 0, true);
    if (!mosquitto_want_write(mqtt->client))
        mosquitto_disconnect(mqtt->client);
}

static bool change_phase(Mqtt *mqtt, unsigned from, unsigned to) {
    return atomic_compare_exchange_strong(&mqtt->phase, &from, to);
}

static void *stay_connected(void *context) {
    Mqtt *mqtt = context;
    while (change_phase(mqtt, RUNNING, CONNECTING)) {
        int code = mosquitto_connect(mqtt->client, mqtt->host, mqtt->port, KEEPALIVE_S);
        if (!change_phase(mqtt, CONNECTING, RUNNING))
            break;
        code = code ? code : converse(mqtt);
        if (code)
            report(mqtt, mqtt->complaint              ? mqtt->complaint
                         : code == MOSQ_ERR_KEEPALIVE ? "it does not answer"
                                                      : mosquitto_strerror(code));
        else if (mqtt->greeted)
            say_farewell(mqtt);
        mqtt->greeted = false;
        g_clear_pointer(&mqtt->complaint, g_free);
        bell_wait(&mqtt->ended, retry_us);
    }
    return nullptr;
}

static bool take_address(Mqtt *mqtt, const MqttOptions *options, bool *secure, GError **error) {
    g_autofree char *scheme = nullptr;
    if (strchr(options->url, '@'))
        return FAIL_USAGE(error, "give the broker's user with --mqtt-user and --mqtt-password-file");
    if (!g_uri_split_network(options->url, G_URI_FLAGS_NONE, &scheme, &mqtt->host, &mqtt->port, nullptr) ||
        !*mqtt->host || !(g_str_equal(scheme, "mqtts") || g_str_equal(scheme, "mqtt")))
        return FAIL_USAGE(error, "--mqtt is \"%s\", expected mqtts://HOST[:PORT] or mqtt://HOST[:PORT]",
                          options->url);
    *secure = g_str_equal(scheme, "mqtts");
    if (mqtt->port < 0)
        mqtt->port = *secure ? 8883 : 1883;
    if (!*secure && (options->authority || options->certificate))
        return FAIL_USAGE(error, "certificates need TLS: write mqtts:// in --mqtt");
    return true;
}

/* Without this, OpenSSL would ask at the terminal, or read the answer from the agent's input. */
static int refuse_passphrase([[maybe_unused]] char *buffer, [[maybe_unused]] int size,
                             [[maybe_unused]] int writing, void *client) {
    on_log(client, mosquitto_userdata(client), MOSQ_LOG_ERR,
           "--mqtt-key is encrypted; give one with no passphrase");
    return 0;
}

static bool take_identity(Mqtt *mqtt, const MqttOptions *options, bool secure, GError **error) {
    if (!options->certificate != !options->key || (options->password_file && !options->user))
        return FAIL_USAGE(error,
                          "--mqtt-cert goes with --mqtt-key, and --mqtt-password-file with --mqtt-user");
    const char *files[] = {options->authority, options->certificate, options->key};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i] && access(files[i], R_OK) != 0)
            return FAIL(error, ERROR_NOT_FOUND, "cannot read %s: %s", files[i], g_strerror(errno));
    g_autofree char *password =
        options->password_file ? file_read_text(options->password_file, error) : nullptr;
    if (options->password_file && !password)
        return false;
    if (password)
        password[strcspn(password, "\r\n")] = '\0';
    int code = mosquitto_username_pw_set(mqtt->client, options->user, password);
    if (!code && secure)
        code = mosquitto_tls_set(mqtt->client, options->authority,
                                 options->authority ? nullptr : "/etc/ssl/certs", options->certificate,
                                 options->key, refuse_passphrase);
    return !code || FAIL(error, ERROR_INVALID, "MQTT: %s", mosquitto_strerror(code));
}

static bool leave_will(Mqtt *mqtt, GError **error) {
    g_autoptr(json_t) will = message_offline();
    g_autofree char *text = json_text(will);
    g_autofree char *topic = topic_of(mqtt, "status");
    return mosquitto_will_set(mqtt->client, topic, (int)strlen(text), text, 1, true) == MOSQ_ERR_SUCCESS ||
           FAIL_USAGE(error, "\"%s\" is no topic to publish on: leave out + and #", mqtt->topic);
}

static void mqtt_free(Mqtt *mqtt) {
    mosquitto_destroy(mqtt->client);
    if (mqtt->input >= 0)
        close(mqtt->input);
    bell_clear(&mqtt->ended);
    g_string_free(mqtt->header, TRUE);
    g_string_free(mqtt->lines, TRUE);
    g_free(mqtt->host);
    g_free(mqtt->topic);
    g_free(mqtt);
}

Mqtt *mqtt_start(const MqttOptions *options, Panel *panel, Health *health, GError **error) {
    mosquitto_lib_init();
    Mqtt *mqtt = g_new(Mqtt, 1);
    /* With the same id each time, the broker drops a dead connection, and sends its will, before the new
     * one's status. */
    g_autofree char *id = g_strdup_printf("weldloop%.15s", digest_text(options->topic).text);
    *mqtt = (Mqtt){mosquitto_new(id, true, mqtt),
                   .topic = g_strdup(options->topic),
                   .wants_input = options->input,
                   .panel = panel,
                   .health = health,
                   .ended = bell_new(),
                   .input = -1,
                   .header = g_string_new(nullptr),
                   .lines = g_string_new(nullptr)};
    bool secure = false;
    if (!take_address(mqtt, options, &secure, error) || !take_identity(mqtt, options, secure, error) ||
        !leave_will(mqtt, error)) {
        mqtt_free(mqtt);
        return nullptr;
    }
    mosquitto_int_option(mqtt->client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_log_callback_set(mqtt->client, on_log);
    mosquitto_connect_callback_set(mqtt->client, on_connect);
    mosquitto_subscribe_callback_set(mqtt->client, on_subscribe);
    mosquitto_message_callback_set(mqtt->client, on_message);
    g_message("publishing on %s at %s", mqtt->topic, options->url);
    mqtt->thread = g_thread_new("mqtt", stay_connected, mqtt);
    return mqtt;
}

/* The library's connect cannot be interrupted, and its asynchronous one loses TLS errors. So a thread that
 * is stuck in there is left to end with the process; it touches nothing but its own Mqtt. */
void mqtt_stop(Mqtt *mqtt) {
    int64_t deadline_us = clock_steady_us() + connect_patience_us;
    while (!change_phase(mqtt, RUNNING, ENDING)) {
        if (clock_steady_us() > deadline_us && change_phase(mqtt, CONNECTING, ENDING))
            return;
        g_usleep(TURN_MS * US_PER_MS);
    }
    bell_ring(&mqtt->ended);
    g_thread_join(mqtt->thread);
    mqtt_free(mqtt);
}

int mqtt_take_input(Mqtt *mqtt) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        g_error("cannot make a pipe: %s", g_strerror(errno));
    mqtt->input = ends[1];
    return ends[0];
}
