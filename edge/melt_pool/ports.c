#include "edge/melt_pool/ports.h"

#include "common/base/command.h"
#include "edge/melt_pool/modbus.h"
#include "edge/melt_pool/mqtt.h"

static char *modbus_address;
static MqttOptions mqtt;

const GOptionEntry port_options[] = {
    {"modbus", 0, 0, G_OPTION_ARG_STRING, &modbus_address,
     "Serve Modbus TCP here. It has no authentication: name the cell network's address", "HOST:PORT"},
    {"mqtt", 0, 0, G_OPTION_ARG_STRING, &mqtt.url, "Publish to this broker; mqtt:// is without TLS",
     "mqtts://HOST[:PORT]"},
    {"mqtt-input", 0, 0, G_OPTION_ARG_NONE, &mqtt.input, "Take input from the broker too, on TOPIC/input",
     nullptr},
    {"mqtt-topic", 0, 0, G_OPTION_ARG_STRING, &mqtt.topic, "What all topics start with (weldloop/CELL/ROLE)",
     "TOPIC"},
    {"mqtt-ca", 0, 0, G_OPTION_ARG_FILENAME, &mqtt.authority,
     "The authority of the broker's certificate (the system's)", "FILE"},
    {"mqtt-cert", 0, 0, G_OPTION_ARG_FILENAME, &mqtt.certificate, "A client certificate", "FILE"},
    {"mqtt-key", 0, 0, G_OPTION_ARG_FILENAME, &mqtt.key, "Its private key", "FILE"},
    {"mqtt-user", 0, 0, G_OPTION_ARG_STRING, &mqtt.user, "A user name for the broker", "NAME"},
    {"mqtt-password-file", 0, 0, G_OPTION_ARG_FILENAME, &mqtt.password_file, "Holds that user's password",
     "FILE"},
    {},
};

struct Ports {
    Panel *panel;
    Modbus *modbus;
    Mqtt *mqtt;
};

bool ports_bring_input(void) {
    return mqtt.input;
}

Ports *ports_open(const Agent *agent, const char *role, GError **error) {
    if (mqtt.input && !mqtt.url) {
        (void)FAIL_USAGE(error, "--mqtt-input needs a broker, named with --mqtt");
        return nullptr;
    }
    g_autoptr(Ports) ports = g_new0(Ports, 1);
    ports->panel = panel_new();
    Health *health = agent_health(agent);
    if (modbus_address && !(ports->modbus = modbus_start(modbus_address, ports->panel, health, error)))
        return nullptr;
    g_autofree char *cell = g_strdup(agent_cell(agent) ? agent_cell(agent) : g_get_host_name());
    g_autofree char *topic = g_strjoin("/", "weldloop", g_strdelimit(cell, "/+#", '_'), role, nullptr);
    MqttOptions options = mqtt;
    options.topic = mqtt.topic ? mqtt.topic : topic;
    if (mqtt.url && !(ports->mqtt = mqtt_start(&options, ports->panel, health, error)))
        return nullptr;
    return g_steal_pointer(&ports);
}

void ports_close(Ports *ports) {
    g_clear_pointer(&ports->mqtt, mqtt_stop);
    g_clear_pointer(&ports->modbus, modbus_stop);
    panel_free(ports->panel);
    g_free(ports);
}

Panel *ports_panel(const Ports *ports) {
    return ports->panel;
}

int ports_take_input(Ports *ports) {
    return mqtt_take_input(ports->mqtt);
}
