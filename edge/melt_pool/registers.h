/* The Modbus register map, which docs/plant.md describes. A value of two registers has its high word first.
 */
#pragma once

#include "common/base/json.h"
#include "edge/melt_pool/panel.h"

enum { FIRST_CONTROL = 100, CONTROL_COUNT = 12, REGISTER_COUNT = FIRST_CONTROL + CONTROL_COUNT };

/* Fills the registers below FIRST_CONTROL. `faults` are as health_faults() gives them. */
void registers_show(uint16_t *registers, const PanelView *view, const json_t *faults);

/* Takes up what a controller has just written, from the register at `first` on. */
void registers_take(const uint16_t *registers, size_t first, Controls *controls);
