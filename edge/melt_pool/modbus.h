/* A Modbus TCP server for a panel's registers. Each client has a thread, so that none can hold up another. */
#pragma once

#include "edge/health.h"
#include "edge/melt_pool/panel.h"

typedef struct Modbus Modbus;

/* `address` is HOST:PORT. */
Modbus *modbus_start(const char *address, Panel *panel, Health *health, GError **error);
void modbus_stop(Modbus *modbus);
