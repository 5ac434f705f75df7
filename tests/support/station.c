#include "tests/support/station.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/recording.h"
#include "tests/support/ports.h"
#include "tests/support/small_disk.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static bool predicts(const Station *station) {
    return station->agent == &station->cell->predictor;
}

Station station_new(Cell *cell, CellAgent *agent, Ledger *ledger) {
    small_disk_mount(agent->folder, STATION_DISK_MB);
    set_clock(agent, 0);
    /* So that each label becomes a record with the time that it was sent with. */
    if (agent == &cell->labeler)
        process_add(agent->process, "--offset-mm", "0", nullptr);
    return (Station){
        cell, agent, ledger_open_account(ledger, agent), relay_for(agent), -1, g_string_new(nullptr)};
}

void station_clear(Station *station) {
    relay_free(station->relay);
    g_string_free(station->heard, TRUE);
}

static void hang_up(Station *station) {
    if (station->camera >= 0)
        close(station->camera);
    station->camera = -1;
    g_string_truncate(station->heard, 0);
}

/* A short line goes whole or not at all. */
static bool say(const Station *station, const char *line) {
    return send(station->camera, line, strlen(line), MSG_NOSIGNAL) > 0;
}

static void call(Station *station) {
    g_autofree char *features = g_strjoinv(",", station->cell->config->schema.features);
    station->camera = connect_to_path(station->agent->socket_path, SOCK_NONBLOCK);
    if (station->camera < 0 ||
        !say(station, format("time_s,weld,condition,%s\n", predicts(station) ? features : "state")))
        hang_up(station);
}

static void hear_verdicts(Station *station) {
    char bytes[4096];
    for (ssize_t count; (count = read(station->camera, bytes, sizeof bytes)) > 0;)
        g_string_append_len(station->heard, bytes, count);
    for (char *end; (end = strchr(station->heard->str, '\n'));) {
        *end = '\0';
        if (!g_str_has_prefix(station->heard->str, "time_s"))
            account_note_model(station->account, strrchr(station->heard->str, ',') + 1);
        g_string_erase(station->heard, 0, end + 1 - station->heard->str);
    }
}

void station_send(Station *station, const Weld *weld, size_t index) {
    const Schema *schema = &station->cell->config->schema;
    if (station->camera < 0)
        call(station);
    hear_verdicts(station);
    /* The added microseconds keep times apart when the clock steps back by whole seconds. */
    const int64_t time_us =
        station->cell->arc_on_us + station->agent->clock_error_us + weld->times_us[index] + (int64_t)index;
    const int state = (int)weld->labels[index];
    float seen[MAX_CLASSES] = {};
    seen[state] = 1;
    const float *values = predicts(station) ? weld_frame(weld, index).features : seen;
    g_autoptr(GString) line = g_string_new(nullptr);
    g_string_printf(line, "%.6f,%s,%s", seconds_from_us(time_us), weld->name, weld->condition);
    if (predicts(station))
        text_append_floats(line, values, weld->feature_count);
    else
        g_string_append_printf(line, ",%s", schema->classes[state]);
    g_string_append(line, index + 1 == weld->frame_count ? "\nend\n" : "\n");
    if (say(station, line->str))
        account_note_sent(station->account, weld->name, time_us, values,
                          predicts(station) ? weld->feature_count : schema_class_count(schema), state);
}

int station_stop(Station *station, int signal_number) {
    if (signal_number == SIGKILL)
        account_note_kill(station->account);
    int status = process_stop(station->agent->process, signal_number);
    hear_verdicts(station);
    hang_up(station);
    return status;
}
