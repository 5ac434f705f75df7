/* A torch path in a file: a table with a row for each point, or simple G-code. */
#pragma once

#include "common/tasks/field/torch_path.h"

typedef enum { WALL_ALONG_X, WALL_ALONG_Y } WallAxis;

typedef struct {
    Bead bead;
    WallAxis axis;
    double z_offset_mm; /* added to the file's z, to give the top of the bead above the plate */
    double power_w;     /* for a file that gives none; else NaN */
    double efficiency;  /* the share of the power that enters the metal; NaN if not given */
    double rapid_m_min; /* of G0 */
} PathSettings;

/* Finds the folder's path.csv, path.txt, path.tsv, path.gcode, path.nc or path.ngc. */
TorchPath *path_file_read(const char *folder, const PathSettings *settings, GError **error);

[[nodiscard]] bool path_file_write(const char *folder, const TorchPath *path, GError **error);
