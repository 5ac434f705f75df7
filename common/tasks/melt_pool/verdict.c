#include "common/tasks/melt_pool/verdict.h"

#include "common/base/text.h"

#include <math.h>

const char *const reason_names[REASON_COUNT] = {
    [REASON_NONE] = "",
    [REASON_WARMING_UP] = "warming_up",
    [REASON_GAP] = "gap",
    [REASON_NOT_FINITE] = "not_finite",
    [REASON_STALE] = "stale",
    [REASON_BAD_LINE] = "bad_line",
    [REASON_MODEL_FAILED] = "model_failed",
    [REASON_ARC_OFF] = "arc_off",
    [REASON_NO_MODEL] = "no_model",
};

void verdict_invalidate(Verdict *verdict, Reason reason) {
    verdict->state = STATE_NONE;
    verdict->reason = reason;
    for (size_t i = 0; i < MAX_CLASSES; i++)
        verdict->probabilities[i] = NAN;
}

void verdict_append_state_header(GString *line, const Schema *schema) {
    g_string_append(line, ",state");
    for (char **name = schema->classes; *name; name++) {
        g_autofree char *column = g_strconcat("p_", *name, nullptr);
        text_append_cell(g_string_append_c(line, ','), column);
    }
}

/* Fixed-point digits by hand, since printf() would cost a tenth of what the network does. */
static void append_fixed(GString *line, float value, int decimals) {
    g_string_append_c(line, ',');
    if (!(value >= 0 && value < 1e9f))
        return;
    char digits[32];
    char *start = digits + sizeof digits;
    int64_t scaled = llround(value * pow(10, decimals));
    for (int place = 0; place <= decimals || scaled > 0; place++, scaled /= 10) {
        if (place == decimals)
            *--start = '.';
        *--start = (char)('0' + scaled % 10);
    }
    g_string_append_len(line, start, digits + sizeof digits - start);
}

void verdict_append_state(GString *line, const Schema *schema, const Verdict *verdict) {
    text_append_cell(g_string_append_c(line, ','),
                     verdict->state == STATE_NONE ? "invalid" : schema->classes[verdict->state]);
    for (size_t i = 0; schema->classes[i]; i++)
        append_fixed(line, verdict->probabilities[i], 6);
}

void verdict_append_alarm_header(GString *line) {
    g_string_append(line, ",alarm,position_mm,unfamiliar,reason");
}

void verdict_append_alarm(GString *line, const Verdict *verdict) {
    g_string_append(line, verdict->alarm ? ",1" : ",0");
    append_fixed(line, verdict->position_mm, 2);
    g_string_append(line, verdict->unfamiliar ? ",1," : ",0,");
    g_string_append(line, reason_names[verdict->reason]);
}
