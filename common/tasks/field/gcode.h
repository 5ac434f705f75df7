/* The G-code that a straight wall needs: G0, G1, G4, G20, G21, G90, G91, M3, M4 and M5. */
#pragma once

#include "common/tasks/field/path_file.h"

/* Appends TorchPoints, with the file's own z and power. The clock starts with the torch at its first
 * position. */
[[nodiscard]] bool gcode_read(const char *path, const PathSettings *settings, GArray *points, GError **error);
