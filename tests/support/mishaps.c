#include "tests/support/mishaps.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "tests/support/footprint.h"
#include "tests/support/forgery.h"
#include "tests/support/small_disk.h"

#include <signal.h>
#include <unistd.h>

/* What a fault occupies while it lasts. Those up to PIN belong to one station. */
typedef enum {
    AGENT,
    DISK,
    LINK,
    CLOCK,
    MODELS,
    PIN,
    SERVER,
    TRAINER,
    DATABASE,
    PLANT_DISK,
    SERVER_CLOCK
} Part;

typedef struct Mishap Mishap;

typedef struct {
    const char *name;
    size_t weight;
    Part part;
    int64_t longest_ms;
    bool (*start)(const Mishap *mishap); /* false if there was nothing to hit */
    void (*end)(const Mishap *mishap);   /* may be NULL */
    int detail;
} Kind;

struct Mishap {
    const Kind *kind;
    const Victims *victims;
    Station *station; /* NULL for a fault of the cloud */
    uint64_t luck;
    int64_t started_us;
    int64_t end_us;
};

static bool kill_agent(const Mishap *mishap) {
    return mishap->station->agent->process->pid && station_stop(mishap->station, SIGKILL) != 0;
}

static bool kill_service(const Mishap *mishap) {
    return process_stop(mishap->kind->part == SERVER ? plant->server : plant->trainer, SIGKILL) != 0;
}

static bool signal_database(const Mishap *mishap) {
    pid_t pid = database_pid();
    return pid > 0 && kill(pid, mishap->kind->detail) == 0;
}

static bool kill_database_child(const Mishap *mishap) {
    pid_t pid = child_of(database_pid(), mishap->luck);
    return pid > 0 && kill(pid, SIGKILL) == 0;
}

static bool fill_disk(const Mishap *mishap) {
    small_disk_fill(mishap->station ? mishap->station->agent->folder : plant->data);
    return true;
}

static void free_agent_disk(const Mishap *mishap) {
    small_disk_resize(mishap->station->agent->folder, STATION_DISK_MB);
    account_note_full_disk(mishap->station->account, mishap->started_us);
}

static void free_plant_disk([[maybe_unused]] const Mishap *mishap) {
    small_disk_resize(plant->data, PLANT_DISK_MB);
}

static bool spoil_link(const Mishap *mishap) {
    relay_set(mishap->station->relay, mishap->kind->detail);
    return true;
}

static void mend_link(const Mishap *mishap) {
    relay_set(mishap->station->relay, LINK_SOUND);
}

static void set_victims_clock(const Mishap *mishap, int64_t offset_s) {
    if (mishap->station)
        set_clock(mishap->station->agent, offset_s);
    else
        set_process_clock(plant->server, offset_s);
}

static bool step_clock(const Mishap *mishap) {
    const int64_t now_s = clock_wall_us() / US_PER_S;
    const int64_t offsets_s[] = {1, -1, 2, -30, 3600, -86400, IN_1970_S - now_s, IN_2040_S - now_s};
    set_victims_clock(mishap, offsets_s[mishap->luck % G_N_ELEMENTS(offsets_s)]);
    return true;
}

static void mend_clock(const Mishap *mishap) {
    set_victims_clock(mishap, 0);
}

static bool damage_model_file(const Mishap *mishap) {
    g_autoptr(GPtrArray) paths =
        folder_list(format("%s/" AGENT_MODELS_FOLDER, mishap->station->agent->folder), nullptr);
    return paths && paths->len > 0 && truncate(paths->pdata[mishap->luck % paths->len], 1000) == 0;
}

/* In SQL, since the server may be down. */
static bool pin(const Mishap *mishap, int64_t release) {
    return release &&
           try_sql(format("INSERT INTO pins SELECT line_id, '%s', id FROM releases WHERE id = %" PRId64
                          " ON CONFLICT (line_id, cell) DO UPDATE SET release_id = excluded.release_id",
                          mishap->station->cell->name, release),
                   nullptr) &&
           try_sql("SELECT assign(id) FROM lines", nullptr);
}

static bool assign_forgery(const Mishap *mishap) {
    return pin(mishap, forge_release(mishap->victims->model, mishap->luck % FORGERIES, "default"));
}

static bool assign_other_model(const Mishap *mishap) {
    return pin(mishap, 1 + (int64_t)(mishap->luck % mishap->victims->sound_releases));
}

static void unpin(const Mishap *mishap) {
    try_sql(format("DELETE FROM pins WHERE cell = '%s'", mishap->station->cell->name), nullptr);
    try_sql("SELECT assign(id) FROM lines", nullptr);
}

/* The cloud's are rarer, since each stops all cells' uploads for a second or more. */
static const Kind kinds[] = {
    {"agent_killed", 36, AGENT, 300, kill_agent},
    {"server_killed", 3, SERVER, 300, kill_service},
    {"trainer_killed", 3, TRAINER, 300, kill_service},
    {"database_killed", 2, DATABASE, 1000, signal_database, nullptr, SIGKILL},
    {"database_child_killed", 2, DATABASE, 1000, kill_database_child},
    {"database_restarted", 2, DATABASE, 1000, signal_database, nullptr, SIGINT},
    {"agent_disk_full", 20, DISK, 3000, fill_disk, free_agent_disk},
    {"database_disk_full", 3, PLANT_DISK, 2000, fill_disk, free_plant_disk},
    {"link_cut", 24, LINK, 2000, spoil_link, mend_link, LINK_CUT},
    {"link_silent", 16, LINK, 2000, spoil_link, mend_link, LINK_SILENT},
    {"link_slow", 20, LINK, 3000, spoil_link, mend_link, LINK_SLOW},
    {"link_loses_receipts", 20, LINK, 3000, spoil_link, mend_link, LINK_LOSES_RECEIPTS},
    {"agent_clock_stepped", 20, CLOCK, 6000, step_clock, mend_clock},
    {"server_clock_stepped", 4, SERVER_CLOCK, 6000, step_clock, mend_clock},
    {"model_file_damaged", 8, MODELS, 0, damage_model_file},
    {"forgery_assigned", 10, PIN, 4000, assign_forgery, unpin},
    {"other_model_assigned", 10, PIN, 4000, assign_other_model, unpin},
};

struct Mishaps {
    Victims victims;
    Random random;
    GArray *under_way; /* of Mishap */
    int64_t counts[G_N_ELEMENTS(kinds)];
    int64_t unasked_exits;
};

Mishaps *mishaps_new(const Victims *victims, uint64_t seed) {
    return g_memdup2(&(Mishaps){*victims, random_seeded(seed), g_array_new(FALSE, FALSE, sizeof(Mishap))},
                     sizeof(Mishaps));
}

static bool is_occupied(const Mishaps *mishaps, Part part, const Station *station) {
    for (size_t i = 0; i < mishaps->under_way->len; i++) {
        const Mishap *other = &g_array_index(mishaps->under_way, Mishap, i);
        if (other->kind->part == part && other->station == station)
            return true;
    }
    return false;
}

static Mishap draw(Mishaps *mishaps, int64_t now_us) {
    size_t total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        total += kinds[i].weight;
    const Kind *kind = kinds;
    for (size_t lot = random_below(&mishaps->random, total); lot >= kind->weight; kind++)
        lot -= kind->weight;
    size_t place = random_below(&mishaps->random, mishaps->victims.station_count);
    place -= kind->part == MODELS || kind->part == PIN ? place % 2 : 0;
    uint64_t luck = random_bits(&mishaps->random);
    return (Mishap){kind,
                    &mishaps->victims,
                    kind->part <= PIN ? &mishaps->victims.stations[place] : nullptr,
                    luck,
                    clock_steady_us(),
                    now_us + US_PER_MS * (int64_t)random_below(&mishaps->random, kind->longest_ms + 1)};
}

void mishaps_add(Mishaps *mishaps, int64_t now_us) {
    Mishap mishap;
    do
        mishap = draw(mishaps, now_us);
    while (is_occupied(mishaps, mishap.kind->part, mishap.station));
    /* A miss keeps its place too, so that the seed alone decides what is drawn next. */
    mishaps->counts[mishap.kind - kinds] += mishap.kind->start(&mishap);
    g_array_append_val(mishaps->under_way, mishap);
}

static bool has_ended_by_itself(Mishaps *mishaps, Process *process) {
    g_autoptr(GError) error = nullptr;
    if (!process->pid || process_check_alive(process, &error))
        return false;
    mishaps->unasked_exits++;
    printf("%s\n", error->message);
    return true;
}

static void supervise(Mishaps *mishaps, Process *process, Part part, Station *station) {
    if (has_ended_by_itself(mishaps, process) && station)
        station_stop(station, SIGKILL);
    if (!process->pid && !is_occupied(mishaps, part, station))
        assert_succeeds(process_start(process, &error));
}

void mishaps_tend(Mishaps *mishaps, int64_t now_us) {
    for (size_t i = mishaps->under_way->len; i-- > 0;) {
        const Mishap *mishap = &g_array_index(mishaps->under_way, Mishap, i);
        if (mishap->end_us > now_us)
            continue;
        if (mishap->kind->end)
            mishap->kind->end(mishap);
        g_array_remove_index(mishaps->under_way, i);
    }
    supervise(mishaps, plant->server, SERVER, nullptr);
    supervise(mishaps, plant->trainer, TRAINER, nullptr);
    for (size_t i = 0; i < mishaps->victims.station_count; i++)
        supervise(mishaps, mishaps->victims.stations[i].agent->process, AGENT, &mishaps->victims.stations[i]);
}

int64_t mishaps_count(const Mishaps *mishaps) {
    int64_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        count += mishaps->counts[i];
    return count;
}

json_t *mishaps_by_kind(const Mishaps *mishaps) {
    json_t *counts = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        json_object_set_new(counts, kinds[i].name, json_integer(mishaps->counts[i]));
    return counts;
}

int64_t mishaps_unasked_exits(const Mishaps *mishaps) {
    return mishaps->unasked_exits;
}
