#include "cloud/store/records.h"

#include "cloud/store/access.h"
#include "cloud/store/query.h"

static json_t *head_to_json(const Chunk *chunk) {
    const ChunkHead *head = &chunk->head;
    return json_pack("{ss ss ss ss ss ss ss ss sb sO}", "task", head->task, "stream", head->stream, "weld",
                     head->weld, "condition", head->condition, "part", head->part, "work_order",
                     head->work_order, "bundle", head->bundle.text, "shadow", head->shadow.text,
                     "shared_clock", head->shared_clock, "fields", chunk->fields);
}

static ChunkHead head_from_json(const json_t *json) {
    ChunkHead head = {.shared_clock = json_get_flag(json, "shared_clock"), .last = true};
    const char *keys[] = {"task", "stream", "weld", "condition", "part", "work_order"};
    char *places[] = {head.task, head.stream, head.weld, head.condition, head.part, head.work_order};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_strlcpy(places[i], json_get_text(json, keys[i]), NAME_SIZE);
    hex_parse(json_get_text(json, "bundle"), &head.bundle);
    hex_parse(json_get_text(json, "shadow"), &head.shadow);
    return head;
}

static GBytes *view_array(GArray *array) {
    return g_bytes_new_static(array->data, (size_t)array->len * g_array_get_element_size(array));
}

bool records_lock(Db *db, const json_t *agent_ids, GError **error) {
    return db_run(db, error,
                  "SELECT pg_advisory_xact_lock(1, id::int) FROM jsonb_array_elements($1) id ORDER BY id",
                  "j", agent_ids);
}

void records_queue(Db *db, int64_t agent_id, const Chunk *chunk, int64_t clock_offset_us) {
    const ChunkHead *head = &chunk->head;
    const size_t count = chunk_count(chunk);
    int64_t shift_us = head->shared_clock ? 0 : clock_offset_us;
    g_autoptr(GBytes) times = view_array(chunk->times_us);
    g_autoptr(GBytes) floats = view_array(chunk->values);
    g_autoptr(json_t) head_json = head_to_json(chunk);
    db_queue(db, "SELECT ingest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) AS fate",
             "iiijiiitiiibb", agent_id, (int64_t)head->boot, (int64_t)head->run, head_json,
             head->read_us + clock_offset_us, shift_us + (count ? chunk_time_us(chunk, 0) : 0),
             shift_us + (count ? chunk_time_us(chunk, count - 1) : 0), head->last,
             (int64_t)head->first_sequence, (int64_t)count, shift_us, times, floats);
}

GArray *records_collect(Db *db, GError **error) {
    static const char *const names[] = {"stored", "started run", "repeated"};
    g_autoptr(json_t) rows = db_collect(db, error);
    GArray *fates = rows ? g_array_new(FALSE, FALSE, sizeof(Fate)) : nullptr;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        Fate fate = FATE_STORED;
        while (fate < FATE_CONFLICT &&
               !g_str_equal(names[fate], json_get_text(json_array_get(rows, i), "fate")))
            fate++;
        g_array_append_val(fates, fate);
    }
    return fates;
}

size_t record_bytes(const Chunk *records) {
    return 2 * sizeof(int64_t) + records->width * sizeof(float);
}

/* A few rows at a time, so that the records are in memory only once. */
static bool read_rows(Db *db, const json_t *run_row, int64_t from_sequence, Run *run, GError **error) {
    enum { FIRST_SEQUENCE, OFFSET, TIMES, FLOATS, COLUMNS, ROWS = 32 };
    for (bool more = true; more;) {
        g_autoptr(GPtrArray) cells = db_cells(
            db, error,
            "SELECT first_sequence, clock_offset_us, times, floats FROM chunks"
            " WHERE (day, run_id) = ($1::date, $2) AND first_sequence >= $3 ORDER BY first_sequence LIMIT $4",
            "siii", json_get_text(run_row, "day"), json_get_integer(run_row, "id"), from_sequence,
            (int64_t)ROWS);
        if (!cells)
            return false;
        for (size_t i = 0; i < cells->len; i += COLUMNS) {
            GBytes **row = (GBytes **)&cells->pdata[i];
            int64_t offset_us = cell_integer(row[OFFSET]);
            size_t count = g_bytes_get_size(row[TIMES]) / sizeof(int64_t);
            chunk_append(run->records, g_bytes_get_data(row[TIMES], nullptr),
                         g_bytes_get_data(row[FLOATS], nullptr), count);
            for (size_t record = 0; record < count; record++)
                g_array_append_val(run->offsets_us, offset_us);
            from_sequence = cell_integer(row[FIRST_SEQUENCE]) + 1;
        }
        more = cells->len == ROWS * COLUMNS;
    }
    return true;
}

Run *run_load_end(Db *db, int64_t run_id, int64_t records, GError **error) {
    g_autoptr(json_t) row = db_require(
        db_row(
            db, error,
            "SELECT id, head, day::text, least(records, $2) AS records, (SELECT max(first_sequence) FROM chunks c"
            "   WHERE (c.day, run_id) = (r.day, r.id) AND first_sequence <= end_sequence - $2) AS from_sequence"
            " FROM runs r WHERE id = $1",
            "ii", run_id, records),
        error, ERROR_NOT_FOUND, "there is no run %" PRId64, run_id);
    if (!row)
        return nullptr;
    const json_t *head_json = json_object_get(row, "head");
    ChunkHead head = head_from_json(head_json);
    g_autoptr(Run) run = g_new(Run, 1);
    *run = (Run){chunk_new(&head, json_object_get(head_json, "fields")),
                 g_array_new(FALSE, FALSE, sizeof(int64_t))};
    if ((size_t)json_get_integer(row, "records") > RUN_MOST_BYTES / record_bytes(run->records))
        return FAIL_NULL(error, ERROR_TOO_LARGE,
                         "the records take more than %d MiB, and can be read only in SQL",
                         RUN_MOST_BYTES >> 20);
    return read_rows(db, row, json_get_integer(row, "from_sequence"), run, error) ? g_steal_pointer(&run)
                                                                                  : nullptr;
}

Run *run_load(Db *db, int64_t run_id, GError **error) {
    return run_load_end(db, run_id, INT64_MAX, error);
}

json_t *run_latest(Db *db, int64_t agent_id, GError **error) {
    return db_row(
        db, error,
        "SELECT r.id, extract(epoch FROM now() - updated_at)::float8 AS age_s FROM agents a, LATERAL"
        " (SELECT * FROM runs WHERE agent_id BETWEEN a.id AND a.id ORDER BY agent_id DESC, id DESC LIMIT 1) r"
        " WHERE a.id = $1",
        "i", agent_id);
}

void run_free(Run *run) {
    chunk_free(run->records);
    g_array_unref(run->offsets_us);
    g_free(run);
}

bool records_retain(Db *db, const Retention *retention, GError **error) {
    /* Age alone never drops what no trainer has summed up yet. The budget does, since a full disk is worse.
     */
    g_autoptr(json_t) doomed = db_rows(
        db, error,
        "SELECT name, day::text, bytes FROM (SELECT *, sum(bytes) OVER (ORDER BY day DESC) AS with_newer"
        "  FROM partitions) p"
        " WHERE day < current_date AND (with_newer > $2 * 1e9 OR current_date - day > $1"
        "   AND NOT EXISTS (SELECT FROM runs WHERE pending AND runs.day = p.day)"
        "   AND NOT EXISTS (SELECT FROM welds w JOIN runs r ON r.id = run_id WHERE w.pending"
        "  AND r.day = p.day))"
        " ORDER BY day",
        "ff", retention->days, retention->budget_gb);
    for (size_t i = 0; i < json_array_size(doomed); i++) {
        const json_t *partition = json_array_get(doomed, i);
        g_autoptr(Transaction) transaction = transaction_begin(db, error);
        if (!transaction ||
            !db_run(db, error, "SELECT drop_partition($1)", "s", json_get_text(partition, "name")) ||
            !audit_add(db, "retention", "drop raw records", partition, error) ||
            !transaction_commit(transaction, error))
            return false;
        g_message("dropped the raw records that arrived on %s", json_get_text(partition, "day"));
    }
    return doomed &&
           db_run(db, error, "SELECT make_partition(current_date), make_partition(current_date + 1)", "");
}
