#include "tests/support/crowd.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/records.h"
#include "common/wire/batch.h"

enum { FILMS = 8, WELD_CHUNKS = MIMIC_WELD_S * MIMIC_CHUNKS_A_SECOND, PERIOD_US = US_PER_S / SIM_RATE_HZ };

/* What the two agents record of a few welds, which all cells play in turn. */
static Chunk *films[FILMS][2];
static Hex bundle;
static int64_t start_us;

static void make_film(size_t index) {
    const Schema *schema = &good_model()->config->schema;
    const size_t classes = schema_class_count(schema);
    SimPlan plan = weld_sim_plan("nominal", 7, index, MIMIC_WELD_S);
    plan.duration_s = MIMIC_WELD_S;
    g_autoptr(Weld) weld = weld_simulate(&plan, "film");
    g_autoptr(Predictor) predictor = predictor_new(good_model(), &good_model()->config->alarm);
    g_autoptr(json_t) frame_fields = frame_record_fields(schema);
    g_autoptr(json_t) label_fields = label_record_fields(schema);
    ChunkHead head = {.task = MELT_POOL_TASK, .stream = LABELER_ROLE, .condition = "nominal"};
    films[index][false] = chunk_new(&head, label_fields);
    g_strlcpy(head.stream, PREDICTOR_ROLE, NAME_SIZE);
    head.bundle = bundle;
    films[index][true] = chunk_new(&head, frame_fields);
    for (size_t i = 0; i < (size_t)WELD_CHUNKS * MIMIC_CHUNK_RECORDS; i++) {
        size_t at = MIN(i, weld->frame_count - 1);
        Frame frame = weld_frame(weld, at);
        float record[MAX_RECORD_WIDTH];
        frame_record_fill(record, weld->feature_count, classes, &frame, predictor_push(predictor, &frame),
                          nullptr);
        chunk_append(films[index][true], &frame.time_us, record, 1);
        for (size_t state = 0; state < classes; state++)
            record[state] = (int8_t)state == weld->labels[at] ? 1 : 0;
        chunk_append(films[index][false], &frame.time_us, record, 1);
    }
}

GArray *crowd_enrol(size_t cells) {
    static size_t enrolled;
    if (!start_us) {
        start_us = clock_wall_us();
        hex_parse(sql("SELECT bundle FROM releases ORDER BY id LIMIT 1"), &bundle);
        for (size_t i = 0; i < FILMS; i++)
            make_film(i);
    }
    GArray *mimics = g_array_new(FALSE, FALSE, sizeof(Mimic));
    g_autoptr(GString) rows = g_string_new(nullptr);
    int64_t last_id =
        sql_number(format("SELECT setval('agents_id_seq', nextval('agents_id_seq') + %zu)", 2 * cells - 1));
    for (size_t i = 0; i < 2 * cells; i++) {
        Mimic mimic = {last_id + 1 - (int64_t)(2 * cells - i), *plant->credentials, i % 2 == 0,
                       enrolled + i / 2};
        mimic.credentials.token = secret_token();
        g_array_append_val(mimics, mimic);
        g_string_append_printf(rows, "%s(%" PRId64 ", 'mimic-%zu', '%s', %s, '%s')", i ? "," : "", mimic.id,
                               mimic.cell, mimic.predicts ? PREDICTOR_ROLE : LABELER_ROLE,
                               mimic.predicts ? "true" : "false",
                               digest_text(mimic.credentials.token.text).text);
    }
    enrolled += cells;
    sql(format("INSERT INTO agents (line_id, id, cell, role, runs_model, token_hash) SELECT l.id, given.*"
               " FROM lines l, (VALUES %s) given WHERE group_name = 'default'",
               rows->str));
    sql("SELECT assign(id) FROM lines WHERE group_name = 'default'");
    return mimics;
}

Chunk *mimic_next_chunk(Mimic *mimic) {
    size_t run = mimic->chunks / WELD_CHUNKS;
    size_t place = mimic->chunks % WELD_CHUNKS;
    const Chunk *film = films[(mimic->cell + run) % FILMS][mimic->predicts];
    Chunk *chunk = chunk_new(&film->head, film->fields);
    ChunkHead *head = &chunk->head;
    head->boot = (uint64_t)mimic->id;
    head->run = run;
    head->first_sequence = mimic->chunks++ * MIMIC_CHUNK_RECORDS;
    head->read_us = start_us + (int64_t)head->first_sequence * PERIOD_US;
    head->last = place == WELD_CHUNKS - 1;
    g_snprintf(head->weld, NAME_SIZE, "w%zu", run);
    int64_t times_us[MIMIC_CHUNK_RECORDS];
    for (int64_t i = 0; i < MIMIC_CHUNK_RECORDS; i++)
        times_us[i] = head->read_us + i * PERIOD_US;
    chunk_append(chunk, times_us, chunk_record(film, place * MIMIC_CHUNK_RECORDS), MIMIC_CHUNK_RECORDS);
    return chunk;
}

GBytes *mimic_next_batch(Mimic *mimic, size_t most_chunks, size_t most_bytes) {
    g_autoptr(GArray) batch = batch_new();
    for (size_t bytes = 0; batch->len < most_chunks && bytes < most_bytes;) {
        g_autoptr(Chunk) chunk = mimic_next_chunk(mimic);
        /* A real agent's offsets differ a little from chunk to chunk. */
        BatchEntry entry = {chunk_encode(chunk), (int64_t)(mimic->chunks % 7)};
        bytes += g_bytes_get_size(entry.chunk);
        g_array_append_val(batch, entry);
    }
    return batch_encode(batch);
}

GBytes *mimic_status(const Mimic *mimic) {
    size_t records = mimic->chunks * MIMIC_CHUNK_RECORDS;
    GString *text = g_string_new(nullptr);
    g_string_printf(text,
                    "{\"version\":\"" WELDLOOP_VERSION "\",\"boot\":%" PRId64 ",\"stopping\":false,"
                    "\"waiting_records\":100,\"spooled_records\":%zu,\"dropped_records\":0,"
                    "\"set_aside_records\":0,\"faults\":[]",
                    mimic->id, records);
    if (mimic->predicts)
        g_string_append_printf(text,
                               ",\"blocked\":{},\"assignment\":%" PRId64 ",\"running\":{\"bundle\":\"%s\","
                               "\"frames\":%zu,\"late_frames\":0},\"shadow\":null,\"ready\":null",
                               start_us / US_PER_MS, bundle.text, records);
    return g_string_free_to_bytes(g_string_append_c(text, '}'));
}
