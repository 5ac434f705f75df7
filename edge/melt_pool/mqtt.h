/* Publishes a panel to an MQTT broker, and takes input from it. It reconnects for as long as it runs. */
#pragma once

#include "edge/health.h"
#include "edge/melt_pool/panel.h"

/* All but the first two may be left out. */
typedef struct {
    const char *url;
    const char *topic;
    gboolean input;
    const char *authority;
    const char *certificate;
    const char *key;
    const char *user;
    const char *password_file;
} MqttOptions;

typedef struct Mqtt Mqtt;

/* Fails for wrong options. A broker that cannot be reached is a fault in `health`. */
Mqtt *mqtt_start(const MqttOptions *options, Panel *panel, Health *health, GError **error);
void mqtt_stop(Mqtt *mqtt);

/* A descriptor, now the caller's, from which to read input as lines. Until this call input is dropped, since
 * it would be old when read. */
int mqtt_take_input(Mqtt *mqtt);
