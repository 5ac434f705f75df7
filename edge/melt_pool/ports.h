/* An agent's connections to the plant, Modbus and MQTT, around one panel. Both are off unless configured. */
#pragma once

#include "edge/agent.h"
#include "edge/melt_pool/panel.h"

extern const GOptionEntry port_options[];

/* The rest is for after those options have been parsed. */
bool ports_bring_input(void);

typedef struct Ports Ports;

/* The agent must outlive them. */
Ports *ports_open(const Agent *agent, const char *role, GError **error);
void ports_close(Ports *ports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ports, ports_close)

Panel *ports_panel(const Ports *ports);

/* As mqtt_take_input(), if the ports bring input. */
int ports_take_input(Ports *ports);
