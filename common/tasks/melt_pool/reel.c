#include "common/tasks/melt_pool/reel.h"

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/tasks/vision/footage.h"

struct Reel {
    char *table_path;
    Table *table; /* may be NULL */
    RowReader *reader;
    Footage *footage;
    double rate_hz;
    size_t frames;
    Image *image;
};

bool reel_check_rate(double rate_hz, GError **error) {
    return rate_hz == 0 || (rate_hz >= 0.01 && rate_hz <= 1e5) ||
           FAIL_USAGE(error, "--rate-hz must be from 0.01 to 100000");
}

Reel *reel_open(const char *path, const Config *config, double rate_hz, GError **error) {
    g_autoptr(Reel) reel = g_new(Reel, 1);
    *reel = (Reel){g_build_filename(path, REEL_TABLE, nullptr), nullptr,
                   row_reader_new(config, NEED_FEATURES | NEED_LABELS | BESIDE_IMAGES),
                   footage_open(path, error), rate_hz == 0 ? config->schema.rate_hz : rate_hz};
    if (!reel->footage || (g_file_test(reel->table_path, G_FILE_TEST_EXISTS) &&
                           !(reel->table = table_open(reel->table_path, error))))
        return nullptr;
    return g_steal_pointer(&reel);
}

void reel_close(Reel *reel) {
    g_clear_pointer(&reel->footage, footage_close);
    image_free(reel->image);
    row_reader_free(reel->reader);
    table_free(reel->table);
    g_free(reel->table_path);
    g_free(reel);
}

static TableResult next_row(Reel *reel, Row *row, GError **error) {
    TableResult result = TABLE_NO_ROW;
    while ((result = table_next(reel->table, error)) == TABLE_ROW)
        if ((result = row_reader_take(reel->reader, reel->table, row, error)) != TABLE_NO_ROW)
            break;
    return result;
}

ReelEvent reel_next(Reel *reel, Row *row, GError **error) {
    const bool more = footage_has_next(reel->footage);
    *row = row_blank();
    const TableResult result = reel->table ? next_row(reel, row, error) : more ? TABLE_ROW : TABLE_NO_ROW;
    if (result == TABLE_FAILED)
        return REEL_FAILED;
    if (more != (result == TABLE_ROW)) {
        g_set_error(error, WELDLOOP_ERROR, ERROR_INVALID,
                    "%s: it needs a row for each frame, and the %s run out after %zu", reel->table_path,
                    more ? "rows" : "frames", reel->frames);
        return REEL_FAILED;
    }
    if (!more)
        return REEL_END;
    if (!row->timed && isnan(reel->rate_hz)) {
        g_set_error(error, WELDLOOP_ERROR, ERROR_INVALID,
                    "%s gives no times; add a time_s column, or give the camera's --rate-hz",
                    reel->table_path);
        return REEL_FAILED;
    }
    if (!row->timed)
        row->time_us = us_from_seconds((double)reel->frames / reel->rate_hz);
    row->timed = true;
    reel->frames++;
    image_free(reel->image);
    row->image = reel->image = footage_next(reel->footage, error);
    return row->image ? REEL_FRAME : REEL_BAD_FRAME;
}

const char *reel_file(const Reel *reel) {
    return footage_file(reel->footage);
}
