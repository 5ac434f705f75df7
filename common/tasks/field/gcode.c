#include "common/tasks/field/gcode.h"

#include "common/base/files.h"

#include <math.h>

constexpr double MM_PER_INCH = 25.4;
enum { MOST_BYTES = 256 << 20, LAST_STANDARD_M = 9, LETTERS = 26, X = 0, Y, Z, AXIS_LETTERS };

typedef struct {
    const PathSettings *settings;
    GArray *points;
    double at_mm[AXIS_LETTERS]; /* NaN until the program names it */
    double time_s;
    double feed_mm_min;
    double power_w;
    double unit_mm;
    bool arc_on;
    bool rapid;
    bool relative;
    /* Of the present line. */
    bool dwells;
    double words[LETTERS];
} Machine;

static double word(const Machine *machine, char letter) {
    return machine->words[letter - 'A'];
}

static bool take_g(Machine *machine, double code, GError **error) {
    static const double harmless[] = {17, 18, 19, 40, 49, 54, 61, 64, 80, 94};
    if (code == 0 || code == 1)
        machine->rapid = code == 0;
    else if (code == 4)
        machine->dwells = true;
    else if (code == 20 || code == 21)
        machine->unit_mm = code == 20 ? MM_PER_INCH : 1;
    else if (code == 90 || code == 91)
        machine->relative = code == 91;
    else {
        for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
            if (code == harmless[i])
                return true;
        return FAIL(error, ERROR_INVALID, "G%g is not supported; give the path as a table instead", code);
    }
    return true;
}

/* Copies digits by hand, since strtod() would read "0X10" as hexadecimal and "1E5" as one number. */
static bool take_words(Machine *machine, const char *line, GError **error) {
    machine->dwells = false;
    for (size_t i = 0; i < LETTERS; i++)
        machine->words[i] = NAN;
    while (*(line += strspn(line, " \t%")) && *line != ';') {
        if (*line == '(') {
            line += strcspn(line, ")");
            line += *line != '\0';
            continue;
        }
        char letter = g_ascii_toupper(*line++);
        line += strspn(line, " ");
        g_autofree char *digits = g_strndup(line, strspn(line, "+-.0123456789"));
        char *end = nullptr;
        double value = g_ascii_strtod(digits, &end);
        if (!g_ascii_isupper(letter) || end == digits || *end)
            return FAIL(error, ERROR_INVALID, "expected letters with numbers, as in G1 X100.5 F480");
        line += strlen(digits);
        machine->words[letter - 'A'] = value;
        if (letter == 'G' && !take_g(machine, value, error))
            return false;
        if (letter == 'M' && value >= 2 && value <= 5)
            machine->arc_on = value == 3 || value == 4;
    }
    return true;
}

/* Ends the present stretch, which took `duration_s`, at `to_mm`. */
static bool go(Machine *machine, const double *to_mm, double duration_s, GError **error) {
    int along = machine->settings->axis == WALL_ALONG_X ? X : Y;
    int across = X + Y - along;
    if (machine->arc_on && !(machine->power_w > 0))
        return FAIL(error, ERROR_INVALID,
                    "the arc is on with no power; give M3 an S in watts, or set [path] power_w");
    if (machine->arc_on && isnan(machine->at_mm[along] + machine->at_mm[Z]))
        return FAIL(error, ERROR_INVALID, "the arc is on before %c and Z are known", 'X' + along);
    if (machine->arc_on && fabs(to_mm[across] - machine->at_mm[across]) > machine->settings->bead.width_mm)
        return FAIL(error, ERROR_INVALID,
                    "the arc moves along %c, and the wall is straight along %c; see [path] axis",
                    'X' + across, 'X' + along);
    if (machine->arc_on) {
        TorchPoint stretch[] = {{machine->time_s, machine->at_mm[along], machine->at_mm[Z], machine->power_w},
                                {machine->time_s + duration_s, to_mm[along], to_mm[Z], 0}};
        g_array_append_vals(machine->points, stretch, G_N_ELEMENTS(stretch));
    }
    machine->time_s += duration_s;
    memmove(machine->at_mm, to_mm, sizeof machine->at_mm);
    return true;
}

static bool move(Machine *machine, GError **error) {
    double to_mm[AXIS_LETTERS];
    double distance_mm = 0;
    for (int axis = X; axis < AXIS_LETTERS; axis++) {
        double given_mm = word(machine, (char)('X' + axis)) * machine->unit_mm;
        if (machine->relative && isnan(machine->at_mm[axis]))
            machine->at_mm[axis] = 0;
        double from_mm = machine->at_mm[axis];
        to_mm[axis] = isnan(given_mm) ? from_mm : given_mm + (machine->relative ? from_mm : 0);
        distance_mm = hypot(distance_mm, isnan(from_mm) ? 0 : to_mm[axis] - from_mm);
    }
    double speed_mm_min = machine->rapid ? machine->settings->rapid_m_min * 1000 : machine->feed_mm_min;
    if (distance_mm > 0 && !(speed_mm_min > 0))
        return FAIL(error, ERROR_INVALID, "a move needs a feed rate F above 0");
    return go(machine, to_mm, distance_mm > 0 ? distance_mm / speed_mm_min * 60 : 0, error);
}

static bool run_line(Machine *machine, const char *line, GError **error) {
    if (!take_words(machine, line, error))
        return false;
    /* These are the machine's own, and so are their words: M104 S200 is no power, and M203 X500 no move. */
    if (word(machine, 'M') > LAST_STANDARD_M && isnan(word(machine, 'G')))
        return true;
    if (machine->dwells) {
        double dwell_s = isnan(word(machine, 'P')) ? word(machine, 'S') : word(machine, 'P');
        return dwell_s >= 0 ? go(machine, machine->at_mm, dwell_s, error)
                            : FAIL(error, ERROR_INVALID, "G4 needs P, in seconds");
    }
    if (!isnan(word(machine, 'F')))
        machine->feed_mm_min = word(machine, 'F') * machine->unit_mm;
    if (!isnan(word(machine, 'S')) && isnan(machine->settings->power_w))
        machine->power_w = word(machine, 'S');
    bool moves = !isnan(word(machine, 'X')) || !isnan(word(machine, 'Y')) || !isnan(word(machine, 'Z'));
    return !moves || move(machine, error);
}

bool gcode_read(const char *path, const PathSettings *settings, GArray *points, GError **error) {
    g_autofree char *content = file_read_long_text(path, MOST_BYTES, error);
    if (!content)
        return false;
    const char *text = content;
    Machine machine = {settings,     points,       {NAN, NAN, NAN}, .power_w = settings->power_w,
                       .unit_mm = 1, .rapid = true};
    for (size_t number = 1; *text; number++) {
        g_autofree char *line = g_strndup(text, strcspn(text, "\r\n"));
        if (!run_line(&machine, line, error))
            return FAIL_WITHIN(error, "%s line %zu: ", path, number);
        text += strlen(line);
        text += g_str_has_prefix(text, "\r\n") ? 2 : *text != '\0';
    }
    return true;
}
