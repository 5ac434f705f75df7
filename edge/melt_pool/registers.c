#include "edge/melt_pool/registers.h"

#include "common/base/clock.h"

enum { MAP_VERSION = 1, UNKNOWN = UINT16_MAX, PROBABILITY_UNITS = 10000 };

enum {
    OUT_MAP_VERSION,
    OUT_HEARTBEAT,
    OUT_VALID,
    OUT_STATE,
    OUT_ALARM,
    OUT_TROUBLE,
    OUT_AGE_MS,
    OUT_FAULT_CODE,
    OUT_WARNINGS,
    OUT_UNFAMILIAR,
    OUT_MODEL,
    OUT_FRAME = OUT_MODEL + 2,
    OUT_POSITION = OUT_FRAME + 2,
    OUT_PROBABILITIES = OUT_POSITION + 2,

    IN_ARC = FIRST_CONTROL,
    IN_INTERVENED,
    IN_WELD,
    IN_PART = IN_WELD + 2,
    IN_JOB = IN_PART + 2,
    IN_SPEED,
    IN_TILT,
    IN_EN_CURRENT,
    IN_EP_CURRENT,
    IN_GAS,
};
static_assert(IN_GAS + 1 == REGISTER_COUNT);

static void put_wide(uint16_t *registers, uint32_t value) {
    registers[0] = value >> 16;
    registers[1] = (uint16_t)value;
}

static uint16_t in_units(float probability) {
    return isnan(probability) ? UNKNOWN : (uint16_t)lroundf(probability * PROBABILITY_UNITS);
}

static uint16_t warning_bits(const json_t *faults) {
    static const char *const subjects[] = {"upload:", "update:", "spool:", "clock:", "model:", "mqtt:"};
    uint16_t bits = 0;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        size_t bit = 0; /* one past the table stands for any other */
        while (bit < G_N_ELEMENTS(subjects) &&
               !g_str_has_prefix(json_string_value(json_array_get(faults, i)), subjects[bit]))
            bit++;
        bits |= 1 << bit;
    }
    return bits;
}

void registers_show(uint16_t *registers, const PanelView *view, const json_t *faults) {
    const Verdict *verdict = &view->reading.verdict;
    bool valid = verdict->state != STATE_NONE;
    registers[OUT_MAP_VERSION] = MAP_VERSION;
    registers[OUT_HEARTBEAT] = (uint16_t)view->heartbeat;
    registers[OUT_VALID] = valid;
    registers[OUT_STATE] = valid ? verdict->state : UNKNOWN;
    registers[OUT_ALARM] = verdict->alarm;
    registers[OUT_TROUBLE] = in_units(verdict_trouble(verdict));
    registers[OUT_AGE_MS] = MIN(view->age_us / US_PER_MS, UNKNOWN);
    registers[OUT_FAULT_CODE] = verdict->reason;
    registers[OUT_WARNINGS] = warning_bits(faults);
    registers[OUT_UNFAMILIAR] = verdict->unfamiliar;
    char model[9];
    g_strlcpy(model, view->reading.model.text, sizeof model);
    put_wide(registers + OUT_MODEL, g_ascii_strtoull(model, nullptr, 16));
    put_wide(registers + OUT_FRAME, view->reading.frame);
    put_wide(registers + OUT_POSITION,
             verdict->position_mm < 1e7f ? lroundf(verdict->position_mm * 100) : UINT32_MAX);
    size_t classes = view->schema ? schema_class_count(view->schema) : 0;
    for (size_t i = 0; i < MAX_CLASSES; i++)
        registers[OUT_PROBABILITIES + i] = i < classes ? in_units(verdict->probabilities[i]) : UNKNOWN;
}

static void take_name(char name[NAME_SIZE], const char *prefix, uint32_t number) {
    *name = '\0';
    if (number)
        g_snprintf(name, NAME_SIZE, "%s%" PRIu32, prefix, number);
}

static uint32_t get_wide(const uint16_t *registers) {
    return (uint32_t)registers[0] << 16 | registers[1];
}

void registers_take(const uint16_t *registers, size_t first, Controls *controls) {
    static const struct {
        int address;
        float unit;
    } signals[CONTROLLER_SIGNALS] = {
        [SIGNAL_SPEED_MM_S] = {IN_SPEED, 0.01f},       [SIGNAL_TILT_DEG] = {IN_TILT, 0.1f},
        [SIGNAL_INTERVENED] = {IN_INTERVENED, 1},      [SIGNAL_EN_CURRENT_A] = {IN_EN_CURRENT, 0.1f},
        [SIGNAL_EP_CURRENT_A] = {IN_EP_CURRENT, 0.1f}, [SIGNAL_ION_GAS_L_MIN] = {IN_GAS, 0.01f},
    };
    if (first == IN_ARC) {
        controls->arc_starts += registers[IN_ARC] && controls->arc != ARC_ON;
        controls->arc = registers[IN_ARC] ? ARC_ON : ARC_OFF;
    }
    take_name(controls->weld, "", get_wide(registers + IN_WELD));
    take_name(controls->part, "", get_wide(registers + IN_PART));
    take_name(controls->condition, "job-", registers[IN_JOB]);
    /* Controllers write whole blocks, so a register that has only ever held 0 is taken to be unused. */
    for (size_t i = 0; i < CONTROLLER_SIGNALS; i++) {
        int value = (int16_t)registers[signals[i].address];
        if (value || !isnan(controls->signals[i]))
            controls->signals[i] =
                i == SIGNAL_INTERVENED ? (float)(value != 0) : (float)value * signals[i].unit;
    }
}
