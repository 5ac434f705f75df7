#include "cloud/demo/cell.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/stop.h"
#include "common/sim/film.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/records.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define CAMERA_OFFSET_MM 12
static_assert(CAMERA_OFFSET_MM == FILM_SEAM_OFFSET_MM);
static const float usual_speed_mm_s = 3;
enum { FRAMES_IN_FLIGHT = 256, LINE_BYTES = 1024 };

static bool enrol(const Plant *plant, const Cell *cell, const char *group, const char *role, CellAgent *agent,
                  GError **error) {
    g_autofree char *name = g_strdup_printf("%s-%s", cell->name, role);
    agent->folder = g_build_filename(plant->folder, name, nullptr);
    agent->socket_path = g_strconcat(agent->folder, ".sock", nullptr);
    agent->process = plant_process(plant, "weldloop-edge", name);
    process_add(agent->process, role, "--data", agent->folder, "--socket", agent->socket_path, nullptr);
    agent->id = plant_enrol(plant, json_pack("{ss ss ss*}", "cell", cell->name, "role", role, "group", group),
                            agent->folder, error);
    return agent->id != 0;
}

Cell *cell_new(const Plant *plant, const char *name, const char *group, GError **error) {
    g_autoptr(Cell) cell = g_new0(Cell, 1);
    cell->name = g_strdup(name);
    cell->config = config_new();
    cell->camera.offset_mm = CAMERA_OFFSET_MM;
    if (!enrol(plant, cell, group, PREDICTOR_ROLE, &cell->predictor, error) ||
        !enrol(plant, cell, group, LABELER_ROLE, &cell->labeler, error))
        return nullptr;
    process_add(cell->labeler.process, "--offset-mm", G_STRINGIFY(CAMERA_OFFSET_MM), nullptr);
    return g_steal_pointer(&cell);
}

void cell_film(Cell *cell, const char *seam_segmenter) {
    cell->filmed = true;
    /* Welds are played faster than they happen. */
    process_add(cell->predictor.process, "--every-frame", nullptr);
    process_add(cell->labeler.process, "--every-frame", "--segmenter", seam_segmenter, nullptr);
}

int cell_agent_stop(CellAgent *agent, int signal_number) {
    int status = agent->process ? process_stop(agent->process, signal_number) : 0;
    g_clear_pointer(&agent->input, fclose);
    g_clear_pointer(&agent->output, fclose);
    return status;
}

static void agent_clear(CellAgent *agent) {
    cell_agent_stop(agent, SIGTERM);
    process_free(agent->process);
    g_free(agent->folder);
    g_free(agent->socket_path);
}

void cell_free(Cell *cell) {
    agent_clear(&cell->predictor);
    agent_clear(&cell->labeler);
    config_free(cell->config);
    g_free(cell->name);
    g_free(cell);
}

bool cell_start(Cell *cell, GError **error) {
    return (cell->predictor.process->pid || process_start(cell->predictor.process, error)) &&
           (cell->labeler.process->pid || process_start(cell->labeler.process, error));
}

bool cell_connect(CellAgent *agent, const char *header, GError **error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, agent->socket_path, sizeof address.sun_path);
    while (!agent->input) {
        int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connect(descriptor, (const struct sockaddr *)&address, sizeof address) == 0) {
            agent->input = fdopen(dup(descriptor), "w");
            agent->output = fdopen(descriptor, "r");
            if (!agent->input || !agent->output)
                return FAIL(error, ERROR_UNAVAILABLE, "%s: %s", agent->socket_path, g_strerror(errno));
            fprintf(agent->input, "%s\n", header);
            break;
        }
        close(descriptor);
        if (!process_check_alive(agent->process, error))
            return false;
        if (stop_wait(5 * US_PER_MS))
            return FAIL(error, ERROR_CONFLICT, "interrupted");
    }
    return true;
}

bool cell_start_weld(Cell *cell, GError **error) {
    g_autoptr(GString) header = g_string_new("part,");
    recording_append_header(header, &cell->config->schema);
    g_string_append(header, cell->filmed ? ",image_bytes" : "");
    cell->welds++;
    cell->arc_on_us = clock_wall_us();
    return cell_connect(&cell->predictor, header->str, error) &&
           cell_connect(&cell->labeler,
                        cell->filmed ? "time_s,weld,speed_mm_s,image_bytes" : "time_s,weld,speed_mm_s,state",
                        error);
}

static double device_time_s(const Cell *cell, const CellAgent *agent, const Weld *weld, int64_t time_us) {
    return seconds_from_us(cell->arc_on_us + agent->clock_error_us + time_us - weld->times_us[0]);
}

/* Ends a row with its image. */
static void send_shot(const CellAgent *agent, Shot shot) {
    g_autoptr(GBytes) png = image_encode_png(shot.frame);
    fprintf(agent->input, ",%zu\n", g_bytes_get_size(png));
    fwrite(g_bytes_get_data(png, nullptr), 1, g_bytes_get_size(png), agent->input);
    shot_clear(&shot);
}

void cell_send_frame(Cell *cell, const Weld *weld, size_t index) {
    g_autoptr(GString) line = g_string_new(nullptr);
    Frame frame = weld_frame(weld, index);
    text_append_cell(line, weld->name);
    g_string_append_printf(line, ",%.6f,w%zu,", device_time_s(cell, &cell->predictor, weld, frame.time_us),
                           cell->welds);
    text_append_cell(line, weld->condition);
    text_append_floats(line, frame.signals, SIGNAL_COUNT);
    text_append_floats(line, cell->filmed ? row_blank().features : frame.features, weld->feature_count);
    fprintf(cell->predictor.input, cell->filmed ? "%s," : "%s,\n", line->str);
    if (cell->filmed)
        send_shot(&cell->predictor, film_pool(weld, index));
    cell->predictor.records_sent++;
}

bool cell_read_verdict(Cell *cell, Verdict *verdict, GError **error) {
    enum { FRAME = 2, STATE, PROBABILITIES };
    const size_t classes = schema_class_count(&cell->config->schema);
    char line[LINE_BYTES];
    fflush(cell->predictor.input);
    while (!stop_requested() && fgets(line, sizeof line, cell->predictor.output)) {
        g_auto(GStrv) cells = g_strsplit(g_strchomp(line), ",", -1);
        char **rest = cells + PROBABILITIES + classes; /* alarm, position_mm, unfamiliar, reason, model */
        if (g_strv_length(cells) != PROBABILITIES + classes + 5 ||
            g_str_equal(rest[3], reason_names[REASON_BAD_LINE]))
            return FAIL(error, ERROR_INVALID, "the predictor answered: %s", line);
        if (!g_ascii_isdigit(*cells[FRAME]))
            continue;
        *verdict = (Verdict){schema_find_class(&cell->config->schema, cells[STATE]), .alarm = *rest[0] == '1',
                             .unfamiliar = *rest[2] == '1'};
        for (size_t i = 0; i < classes; i++)
            verdict->probabilities[i] = (float)g_ascii_strtod(cells[PROBABILITIES + i], nullptr);
        g_strlcpy(cell->model, rest[4], sizeof cell->model);
        return true;
    }
    return FAIL(error, ERROR_UNAVAILABLE, "the predictor of cell %s has stopped answering", cell->name);
}

/* The seam as the camera finds it, laid at a steady speed. */
static Weld *seam_of(const Weld *weld, const int8_t *seen) {
    Weld *seam = weld_copy(weld);
    float speed_mm_s = weld->signals[SIGNAL_SPEED_MM_S];
    for (size_t i = 0; i < seam->frame_count; i++) {
        seam->signals[i * SIGNAL_COUNT + SIGNAL_SPEED_MM_S] = speed_mm_s > 0 ? speed_mm_s : usual_speed_mm_s;
        seam->labels[i] = (seen ? seen : weld->labels)[i];
    }
    return seam;
}

static void send_seam_frames(Cell *cell, const Weld *seam) {
    g_autoptr(SeamFilm) film = seam_film_new(seam);
    for (size_t i = 0; i < seam_film_length(film); i++) {
        fprintf(cell->labeler.input, "%.6f,w%zu,%.9g",
                device_time_s(cell, &cell->labeler, seam, seam->times_us[0] + seam_film_time_us(i)),
                cell->welds, seam_film_speed_mm_s(film, i));
        send_shot(&cell->labeler, seam_film_shoot(film, i));
    }
}

static void send_sightings(Cell *cell, const Weld *seam) {
    g_autoptr(GArray) sightings = seam_camera_observe(&cell->camera, seam, cell->welds);
    for (size_t i = 0; i < sightings->len; i++) {
        const SeamSighting *sighting = &g_array_index(sightings, SeamSighting, i);
        fprintf(cell->labeler.input, "%.6f,w%zu,%.9g,%s\n",
                device_time_s(cell, &cell->labeler, seam, sighting->time_us), cell->welds,
                seam->signals[SIGNAL_SPEED_MM_S],
                sighting->state == STATE_NONE ? "" : cell->config->schema.seam_classes[sighting->state]);
    }
    cell->labeler.records_sent += sightings->len;
}

bool cell_end_weld(Cell *cell, const Weld *weld, const int8_t *seen, GError **error) {
    g_autoptr(Weld) seam = seam_of(weld, seen);
    (cell->filmed ? send_seam_frames : send_sightings)(cell, seam);
    fputs("end\n", cell->predictor.input);
    fputs("end\n", cell->labeler.input);
    return (fflush(cell->predictor.input) == 0 && fflush(cell->labeler.input) == 0) ||
           FAIL(error, ERROR_UNAVAILABLE, "an agent of cell %s has stopped listening", cell->name);
}

bool cell_weld(Cell *cell, const Weld *weld, const int8_t *seen, Score *score, GError **error) {
    if (!cell_start_weld(cell, error))
        return false;
    g_autofree Verdict *verdicts = g_new(Verdict, weld->frame_count);
    for (size_t sent = 0, answered = 0; answered < weld->frame_count; answered++) {
        while (answered % (FRAMES_IN_FLIGHT / 2) == 0 &&
               sent < MIN(answered + FRAMES_IN_FLIGHT, weld->frame_count))
            cell_send_frame(cell, weld, sent++);
        if (!cell_read_verdict(cell, &verdicts[answered], error))
            return false;
    }
    if (score)
        score_add_weld(score, cell->config, weld, verdicts);
    return cell_end_weld(cell, weld, seen, error);
}

bool cell_weld_all(Cell *cell, const GPtrArray *welds, Score *score, GError **error) {
    for (size_t i = 0; i < welds->len; i++)
        if (!cell_weld(cell, welds->pdata[i], nullptr, score, error))
            return false;
    return true;
}

static bool is_settled(const json_t *page, [[maybe_unused]] const void *context) {
    const char *status = json_get_text(first_item(page), "status");
    return status && !g_str_equal(status, "pending") && !g_str_equal(status, "unlabelled");
}

json_t *cell_await_weld(const Cell *cell, const Plant *plant, GError **error) {
    g_autofree char *path = g_strdup_printf("/v1/welds?cell=%s&name=w%zu", cell->name, cell->welds);
    g_autoptr(json_t) page = plant_await(plant, path, is_settled, nullptr, error);
    return json_incref(first_item(page));
}
