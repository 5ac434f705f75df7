#include "common/tasks/field/records.h"

#include "common/base/clock.h"
#include "common/tasks/field/config.h"
#include "common/tasks/task.h"

static const double lead_s = 2.5;

/* Later cooling is slow and smooth, and would only fill the store. */
static const double tail_s = 20;

/* A record starts with these, and goes on with a frame of temperatures and one of sources. */
enum { ROWS, COLUMNS, ROW_SPACING, COLUMN_SPACING, LEFT, BOTTOM, AMBIENT, WALL_WIDTH, GRID_WIDTH };
enum { ACTIVE_ERROR = GRID_WIDTH, SHADOW_ERROR, HEAD_WIDTH };

static double layer_start_s(const TorchPath *path, size_t layer) {
    return layer < path->pass_count ? path->passes[layer].start_s - lead_s : INFINITY;
}

static double layer_end_s(const TorchPath *path, size_t layer) {
    return MIN(path->passes[layer].end_s + tail_s, layer_start_s(path, layer + 1));
}

ptrdiff_t field_layer_at(const TorchPath *path, double time_s) {
    size_t begun = 0;
    while (layer_start_s(path, begun) <= time_s)
        begun++;
    return begun > 0 && time_s < layer_end_s(path, begun - 1) ? (ptrdiff_t)begun - 1 : -1;
}

static size_t frames_before(const FieldSequence *sequence, double time_s) {
    size_t least = 0;
    for (size_t most = sequence->frames; least < most;) {
        size_t middle = (least + most) / 2;
        if (field_sequence_time_s(sequence, middle) < time_s)
            least = middle + 1;
        else
            most = middle;
    }
    return least;
}

FieldSequence field_layer_view(const FieldSequence *sequence, const TorchPath *path, size_t layer) {
    const size_t first = frames_before(sequence, layer_start_s(path, layer));
    return field_sequence_view(sequence, first, frames_before(sequence, layer_end_s(path, layer)) - first);
}

json_t *field_record_fields(const FieldGrid *grid) {
    json_t *fields = json_array();
    fields_add(fields, "grid", GRID_WIDTH);
    fields_add(fields, "error", 1);
    fields_add(fields, "shadow_error", 1);
    fields_add(fields, "temperature_k", field_grid_nodes(grid));
    fields_add(fields, "source_w_m3", field_grid_nodes(grid));
    return fields;
}

size_t field_record_width(const FieldGrid *grid) {
    return HEAD_WIDTH + 2 * field_grid_nodes(grid);
}

void field_record_fill(float *record, const FieldSequence *sequence, size_t frame, FieldErrors errors) {
    const FieldGrid *grid = &sequence->grid;
    const size_t nodes = field_grid_nodes(grid);
    const double head[HEAD_WIDTH] = {
        [ROWS] = (double)grid->rows,
        [COLUMNS] = (double)grid->columns,
        [ROW_SPACING] = grid->row_spacing_mm,
        [COLUMN_SPACING] = grid->column_spacing_mm,
        [LEFT] = grid->left_mm,
        [BOTTOM] = grid->bottom_mm,
        [AMBIENT] = sequence->ambient_k,
        [WALL_WIDTH] = sequence->wall_width_mm,
        [ACTIVE_ERROR] = errors.active,
        [SHADOW_ERROR] = errors.shadow,
    };
    for (size_t i = 0; i < HEAD_WIDTH; i++)
        *record++ = (float)head[i];
    for (size_t at = frame * nodes; at < (frame + 1) * nodes; at++)
        *record++ = sequence->deposit[at] > 0 ? sequence->temperature_k[at] : NAN;
    memcpy(record, sequence->source_w_m3 + frame * nodes, nodes * sizeof(float));
}

FieldErrors field_record_errors(const Chunk *chunk, size_t record) {
    return (FieldErrors){chunk_record(chunk, record)[ACTIVE_ERROR],
                         chunk_record(chunk, record)[SHADOW_ERROR]};
}

ChunkHead field_chunk_head(const FieldSequence *sequence, const char *weld) {
    ChunkHead head = {.task = FIELD_TASK, .stream = THERMAL_ROLE};
    g_strlcpy(head.weld, weld, NAME_SIZE);
    g_strlcpy(head.condition, *sequence->condition ? sequence->condition : DEFAULT_CONDITION, NAME_SIZE);
    return head;
}

Chunk *field_sequence_to_chunk(const FieldSequence *sequence, const char *weld) {
    ChunkHead head = field_chunk_head(sequence, weld);
    g_autoptr(json_t) fields = field_record_fields(&sequence->grid);
    Chunk *chunk = chunk_new(&head, fields);
    g_autofree float *record = g_new(float, chunk->width);
    for (size_t frame = 0; frame < sequence->frames; frame++) {
        field_record_fill(record, sequence, frame, (FieldErrors){NAN, NAN});
        chunk_append(chunk, &(int64_t){us_from_seconds(field_sequence_time_s(sequence, frame))}, record, 1);
    }
    return chunk;
}

static bool read_shape(const Chunk *chunk, FieldSequence *shape, GError **error) {
    const float *head = chunk_record(chunk, 0);
    bool sound = chunk_count(chunk) > 0 && chunk->width > HEAD_WIDTH && head[ROWS] >= 1 &&
                 head[ROWS] <= FIELD_MOST_SIDE && head[COLUMNS] >= 1 && head[COLUMNS] <= FIELD_MOST_SIDE &&
                 head[AMBIENT] > 0 && head[WALL_WIDTH] > 0;
    if (sound)
        *shape = (FieldSequence){.grid = {(size_t)head[ROWS], (size_t)head[COLUMNS], head[ROW_SPACING],
                                          head[COLUMN_SPACING], head[LEFT], head[BOTTOM]},
                                 .ambient_k = head[AMBIENT],
                                 .wall_width_mm = head[WALL_WIDTH]};
    g_autoptr(json_t) fields = sound ? field_record_fields(&shape->grid) : nullptr;
    return json_equal(fields, chunk->fields) ||
           FAIL(error, ERROR_INVALID, "its records are not frames of a wall");
}

static int64_t step_us(const Chunk *chunk, size_t record) {
    return chunk_time_us(chunk, record) - chunk_time_us(chunk, record - 1);
}

static size_t find_longest_stretch(const Chunk *chunk, FieldSequence *shape) {
    int64_t interval_us = INT64_MAX;
    for (size_t record = 1; record < chunk_count(chunk); record++)
        interval_us = MIN(interval_us, step_us(chunk, record));
    size_t first = 0;
    for (size_t start = 0, end = 1; end <= chunk_count(chunk); end++) {
        if (end - start > shape->frames) {
            first = start;
            shape->frames = end - start;
        }
        if (end < chunk_count(chunk) && step_us(chunk, end) > interval_us + interval_us / 2)
            start = end;
    }
    shape->start_s = seconds_from_us(chunk_time_us(chunk, first));
    shape->interval_s = seconds_from_us(interval_us);
    return first;
}

FieldSequence *field_sequence_from_chunk(const Chunk *chunk, size_t *first, GError **error) {
    FieldSequence shape = {};
    if (!read_shape(chunk, &shape, error))
        return nullptr;
    *first = find_longest_stretch(chunk, &shape);
    g_strlcpy(shape.condition, chunk->head.condition, NAME_SIZE);
    g_autoptr(FieldSequence) sequence = field_sequence_new(&shape, error);
    const size_t nodes = field_grid_nodes(&shape.grid);
    for (size_t at = 0; sequence && at < shape.frames * nodes; at++) {
        const float *temperature_k = chunk_record(chunk, *first + at / nodes) + HEAD_WIDTH + at % nodes;
        sequence->deposit[at] = isnan(*temperature_k) ? 0 : 1;
        sequence->temperature_k[at] = isnan(*temperature_k) ? (float)shape.ambient_k : *temperature_k;
        sequence->source_w_m3[at] = temperature_k[nodes];
        if (!isfinite(sequence->temperature_k[at] + sequence->source_w_m3[at]))
            return FAIL_NULL(error, ERROR_INVALID, "frame %zu holds a value that is not finite",
                             *first + at / nodes);
    }
    return g_steal_pointer(&sequence);
}
