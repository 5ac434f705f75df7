#include "common/tasks/history/outlook.h"

#include <math.h>

enum { TIMES = 256 };

HistoryOutlook history_outlook(const HistoryModel *model, const Scan *scan) {
    const size_t point = scan->points / 2;
    /* The times crowd around the beam's passing, which is over within a frame or two. */
    const double passing_ms = scan->spot_um * 1e-3 / scan->speed_m_s;
    const double arrival_ms = scan_arrival_ms(scan, point);
    const double first = asinh(-3);
    const double last = asinh(MAX(3, (model->config->last_ms - arrival_ms) / passing_ms));
    double times_ms[TIMES];
    for (size_t i = 0; i < TIMES; i++)
        times_ms[i] = arrival_ms + passing_ms * sinh(first + (last - first) * (double)i / (TIMES - 1));
    g_autofree float *forecast_k = history_predict(model, scan, times_ms, TIMES);
    HistoryOutlook outlook = {};
    for (size_t i = 1; i < TIMES; i++) {
        double before_k = forecast_k[(i - 1) * scan->points + point];
        double now_k = forecast_k[i * scan->points + point];
        if (!isfinite(now_k))
            return (HistoryOutlook){NAN, NAN};
        double above_k = MAX(before_k, now_k) - model->steps.melting_k;
        outlook.peak_k = MAX(outlook.peak_k, now_k);
        if (above_k > 0)
            outlook.molten_ms += (times_ms[i] - times_ms[i - 1]) * fmin(1, above_k / fabs(now_k - before_k));
    }
    return outlook;
}

static double along(Interval range, size_t index) {
    if (range.most < 1.05 * range.least)
        range = (Interval){0.8 * range.least, 1.2 * range.most};
    return range.least + (range.most - range.least) * (double)index / (PROCESS_MAP_SIDE - 1);
}

ProcessMap *process_map_new(const HistoryModel *model, const Scan *like) {
    ProcessMap *map = g_new(ProcessMap, 1);
    for (size_t power = 0; power < PROCESS_MAP_SIDE; power++)
        for (size_t speed = 0; speed < PROCESS_MAP_SIDE; speed++) {
            Scan *scan = &map->scans[power][speed];
            *scan = *like;
            scan->power_w = along(model->config->power_w, power);
            scan->speed_m_s = along(model->config->speed_m_s, speed);
            map->outlooks[power][speed] = history_outlook(model, scan);
        }
    return map;
}
