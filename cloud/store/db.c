#include "cloud/store/query.h"

#include "common/base/clock.h"
#include "common/base/stop.h"

#include <libpq-fe.h>
#include <poll.h>

enum { MOST_PARAMETERS = 24, CLOCK_SAMPLES = 5 };
enum {
    TYPE_BOOL = 16,
    TYPE_BYTEA = 17,
    TYPE_INT8 = 20,
    TYPE_INT4 = 23,
    TYPE_JSON = 114,
    TYPE_FLOAT4 = 700,
    TYPE_FLOAT8 = 701,
    TYPE_TIMESTAMPTZ = 1184,
    TYPE_NUMERIC = 1700,
    TYPE_JSONB = 3802
};

struct Db {
    char *conninfo;
    const char *channel;
    PGconn *connection;
    int depth; /* of transactions */
    bool may_have_missed;

    /* Between db_queue() and db_collect(). */
    const char *queued_sql; /* what the unnamed statement is */
    int syncs;
    GError *queue_error;
};

struct Transaction {
    Db *db;
    bool committed;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

Db *db_new(const char *conninfo, const char *channel) {
    Db *db = g_new(Db, 1);
    *db = (Db){g_strdup(conninfo), channel};
    return db;
}

void db_free(Db *db) {
    if (!db)
        return;
    PQfinish(db->connection);
    g_free(db->conninfo);
    g_free(db);
}

static PGresult *check(Db *db, PGresult *result, GError **error) {
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *message = primary ? primary : PQerrorMessage(db->connection);
    ErrorCode code = state && g_str_has_prefix(state, "22")   ? ERROR_INVALID
                     : state && g_str_has_prefix(state, "23") ? ERROR_CONFLICT
                                                              : ERROR_UNAVAILABLE;
    g_set_error(error, WELDLOOP_ERROR, code, "database: %.*s", (int)strcspn(message, "\n"), message);
    PQclear(result);
    return nullptr;
}

static void ignore_notice([[maybe_unused]] void *context, [[maybe_unused]] const char *message) {
}

/* The first read takes a closing server's last words, and the second finds the connection gone. */
static bool is_alive(PGconn *connection) {
    int reads = 0;
    while (reads < 2 && PQconsumeInput(connection))
        reads++;
    return PQstatus(connection) == CONNECTION_OK;
}

static bool connect_if_lost(Db *db, GError **error) {
    if (db->depth > 0 || is_alive(db->connection))
        return true;
    /* Defaults come first, so that the user's connection string overrides them. */
    const char *keys[] = {
        "connect_timeout",           "tcp_user_timeout", "keepalives_idle", "target_session_attrs",
        "fallback_application_name", "dbname",           "client_encoding", nullptr};
    const char *values[] = {"5", "30000", "15", "read-write", g_get_prgname(), db->conninfo, "UTF8", nullptr};
    PQfinish(db->connection);
    db->connection = PQconnectdbParams(keys, values, 1);
    PQsetNoticeProcessor(db->connection, ignore_notice, nullptr);
    db->may_have_missed = true;
    if (PQstatus(db->connection) != CONNECTION_OK)
        return check(db, nullptr, error) != nullptr;
    /* Whatever the cluster's defaults, an acknowledgement promises a durable commit, and whoever has waited
     * for a lock must see what its holder wrote. */
    g_autofree char *setup = g_strconcat("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET jit = off;"
                                         "SET default_transaction_isolation = 'read committed';"
                                         "SET idle_in_transaction_session_timeout = '5min';"
                                         "SELECT set_config('synchronous_commit', 'on', false)"
                                         " WHERE current_setting('synchronous_commit') = 'off';",
                                         db->channel ? "LISTEN " : nullptr, db->channel, nullptr);
    g_autoptr(PGresult) result = check(db, PQexec(db->connection, setup), error);
    if (!result)
        g_clear_pointer(&db->connection, PQfinish);
    return result != nullptr;
}

typedef struct {
    int count;
    Oid types[MOST_PARAMETERS];
    const char *values[MOST_PARAMETERS];
    int lengths[MOST_PARAMETERS];
    int formats[MOST_PARAMETERS];
    GPtrArray *owned;
} Parameters;

static void add_text(Parameters *parameters, Oid type, char *text) {
    g_ptr_array_add(parameters->owned, text);
    parameters->types[parameters->count] = type;
    parameters->values[parameters->count++] = text;
}

static void add_bytes(Parameters *parameters, GBytes *bytes) {
    int at = parameters->count++;
    parameters->types[at] = TYPE_BYTEA;
    parameters->formats[at] = 1;
    parameters->lengths[at] = bytes ? (int)g_bytes_get_size(bytes) : 0;
    parameters->values[at] = !bytes                    ? nullptr
                             : parameters->lengths[at] ? g_bytes_get_data(bytes, nullptr)
                                                       : "";
}

static void add_parameter(Parameters *parameters, char type, va_list *arguments) {
    if (type == 's') {
        add_text(parameters, 0, g_strdup(va_arg(*arguments, const char *)));
    } else if (type == 'i' || type == 'n') {
        int64_t value = va_arg(*arguments, int64_t);
        add_text(parameters, TYPE_INT8, value || type == 'i' ? g_strdup_printf("%" PRId64, value) : nullptr);
    } else if (type == 'f') {
        add_text(parameters, TYPE_FLOAT8, g_strdup_printf("%.17g", va_arg(*arguments, double)));
    } else if (type == 't') {
        add_text(parameters, TYPE_BOOL, g_strdup(va_arg(*arguments, int) ? "t" : "f"));
    } else if (type == 'j') {
        const json_t *json = va_arg(*arguments, const json_t *);
        add_text(parameters, TYPE_JSONB, json && !json_is_null(json) ? json_text(json) : nullptr);
    } else {
        add_bytes(parameters, va_arg(*arguments, GBytes *));
    }
}

static void parameters_clear(Parameters *parameters) {
    g_ptr_array_unref(parameters->owned);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parameters, parameters_clear)

static Parameters read_parameters(const char *types, va_list *arguments) {
    Parameters parameters = {.owned = g_ptr_array_new_with_free_func(g_free)};
    g_assert(strlen(types) <= MOST_PARAMETERS);
    for (; *types; types++)
        add_parameter(&parameters, *types, arguments);
    return parameters;
}

static PGresult *execute(Db *db, GError **error, const char *sql, bool binary, const char *types,
                         va_list *arguments) {
    g_auto(Parameters) p = read_parameters(types, arguments);
    if (!connect_if_lost(db, error))
        return nullptr;
    return check(db,
                 PQexecParams(db->connection, sql, p.count, p.types, p.values, p.lengths, p.formats, binary),
                 error);
}

/* Declares `result`, from the function's own variable arguments. */
#define EXECUTE(binary)                                                                                      \
    va_list arguments;                                                                                       \
    va_start(arguments, types);                                                                              \
    g_autoptr(PGresult) result = execute(db, error, sql, binary, types, &arguments);                         \
    va_end(arguments)

static json_t *cell_json(const PGresult *result, int row, int column) {
    const char *text = PQgetvalue(result, row, column);
    if (PQgetisnull(result, row, column))
        return json_null();
    switch (PQftype(result, column)) {
    case TYPE_BOOL:
        return json_boolean(*text == 't');
    case TYPE_INT4:
    case TYPE_INT8:
        return json_integer(g_ascii_strtoll(text, nullptr, 10));
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
    case TYPE_NUMERIC:
        return json_number(g_ascii_strtod(text, nullptr));
    case TYPE_JSON:
    case TYPE_JSONB: {
        /* PostgreSQL writes 1e19 out in full, as an integer too large for us. */
        json_t *value = json_parse(text, strlen(text), nullptr);
        return value ? value : json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, nullptr);
    }
    case TYPE_TIMESTAMPTZ: {
        int day = (int)strcspn(text, " ");
        return json_sprintf("%.*sT%.*sZ", day, text, (int)strcspn(text + day + 1, "+"), text + day + 1);
    }
    default:
        return json_string(text);
    }
}

static json_t *row_json(const PGresult *result, int row) {
    json_t *object = json_object();
    for (int column = 0; column < PQnfields(result); column++)
        json_object_set_new(object, PQfname(result, column), cell_json(result, row, column));
    return object;
}

static json_t *rows_json(const PGresult *result) {
    json_t *rows = json_array();
    for (int row = 0; row < PQntuples(result); row++)
        json_array_append_new(rows, row_json(result, row));
    return rows;
}

bool db_run(Db *db, GError **error, const char *sql, const char *types, ...) {
    EXECUTE(false);
    return result != nullptr;
}

json_t *db_rows(Db *db, GError **error, const char *sql, const char *types, ...) {
    EXECUTE(false);
    return result ? rows_json(result) : nullptr;
}

json_t *db_row(Db *db, GError **error, const char *sql, const char *types, ...) {
    EXECUTE(false);
    return !result ? nullptr : PQntuples(result) > 0 ? row_json(result, 0) : json_null();
}

GPtrArray *db_cells(Db *db, GError **error, const char *sql, const char *types, ...) {
    EXECUTE(true);
    GPtrArray *cells = result ? g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref) : nullptr;
    for (int row = 0; result && row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++)
            g_ptr_array_add(cells,
                            g_bytes_new(PQgetvalue(result, row, column), PQgetlength(result, row, column)));
    return cells;
}

int64_t cell_integer(GBytes *bigint) {
    return GINT64_FROM_BE(*(const int64_t *)g_bytes_get_data(bigint, nullptr));
}

json_t *db_rows_with(Db *db, GError **error, const char *sql, const GPtrArray *texts) {
    if (!connect_if_lost(db, error))
        return nullptr;
    g_autoptr(PGresult) result = check(db,
                                       PQexecParams(db->connection, sql, (int)texts->len, nullptr,
                                                    (const char *const *)texts->pdata, nullptr, nullptr, 0),
                                       error);
    return result ? rows_json(result) : nullptr;
}

static void note_queue_failure(Db *db, PGresult *result) {
    PQclear(check(db, result, db->queue_error ? nullptr : &db->queue_error));
}

static void queue_sync(Db *db) {
    if (PQpipelineSync(db->connection))
        db->syncs++;
    else
        note_queue_failure(db, nullptr);
}

void db_queue(Db *db, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    g_auto(Parameters) p = read_parameters(types, &arguments);
    va_end(arguments);
    if (db->queue_error || (!db->queued_sql && !connect_if_lost(db, &db->queue_error)))
        return;
    PGconn *connection = db->connection;
    bool prepared = sql == db->queued_sql ||
                    (PQenterPipelineMode(connection) && PQsendPrepare(connection, "", sql, p.count, p.types));
    db->queued_sql = sql;
    if (!prepared || !PQsendQueryPrepared(connection, "", p.count, p.values, p.lengths, p.formats, 0))
        note_queue_failure(db, nullptr);
    else if (db->depth == 0)
        queue_sync(db);
}

json_t *db_collect(Db *db, GError **error) {
    g_autoptr(json_t) rows = json_array();
    if (db->queued_sql && db->depth > 0)
        queue_sync(db);
    while (db->syncs > 0 && PQstatus(db->connection) == CONNECTION_OK) {
        g_autoptr(PGresult) result = PQgetResult(db->connection);
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            db->syncs--;
        else if (PQresultStatus(result) == PGRES_TUPLES_OK)
            json_array_append_new(rows, PQntuples(result) > 0 ? row_json(result, 0) : json_null());
        else if (result)
            note_queue_failure(db, g_steal_pointer(&result));
    }
    if (db->queued_sql && (db->syncs > 0 || !PQexitPipelineMode(db->connection))) {
        note_queue_failure(db, nullptr);
        g_clear_pointer(&db->connection, PQfinish);
    }
    db->queued_sql = nullptr;
    db->syncs = 0;
    if (!db->queue_error)
        return g_steal_pointer(&rows);
    g_propagate_error(error, g_steal_pointer(&db->queue_error));
    return nullptr;
}

bool db_run_script(Db *db, GError **error, const char *sql) {
    g_autoptr(PGresult) result =
        connect_if_lost(db, error) ? check(db, PQexec(db->connection, sql), error) : nullptr;
    return result != nullptr;
}

json_t *db_require(json_t *row, GError **error, ErrorCode code, const char *format, ...) {
    if (!json_is_null(row))
        return row;
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(WELDLOOP_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return nullptr;
}

Transaction *transaction_begin(Db *db, GError **error) {
    if (db->depth == 0 && !db_run_script(db, error, "BEGIN"))
        return nullptr;
    db->depth++;
    return g_memdup2(&(Transaction){db, false}, sizeof(Transaction));
}

bool transaction_commit(Transaction *transaction, GError **error) {
    Db *db = transaction->db;
    /* COMMIT would turn into a rollback here, and say nothing. */
    if (PQtransactionStatus(db->connection) != PQTRANS_INTRANS)
        return FAIL(error, ERROR_UNAVAILABLE, "database: the transaction has failed");
    transaction->committed = true;
    bool done = db->depth > 1 || db_run_script(db, error, "COMMIT");
    db->depth--;
    return done;
}

void transaction_end(Transaction *transaction) {
    Db *db = transaction->db;
    if (!transaction->committed && --db->depth == 0)
        PQclear(PQexec(db->connection, "ROLLBACK"));
    g_free(transaction);
}

static void take_notifications(Db *db, GPtrArray *payloads) {
    for (PGnotify *notification; (notification = PQnotifies(db->connection)); PQfreemem(notification))
        g_ptr_array_add(payloads, g_strdup(notification->extra));
}

GPtrArray *db_wait(Db *db, int64_t timeout_us) {
    g_autoptr(GPtrArray) payloads = g_ptr_array_new_with_free_func(g_free);
    if (!connect_if_lost(db, nullptr)) {
        stop_wait(MIN(timeout_us, 200 * US_PER_MS));
        return g_steal_pointer(&payloads);
    }
    take_notifications(db, payloads);
    if (payloads->len == 0 && !db->may_have_missed) {
        struct pollfd watched[] = {{PQsocket(db->connection), POLLIN, 0}, {stop_descriptor(), POLLIN, 0}};
        poll(watched, G_N_ELEMENTS(watched), poll_timeout_ms(timeout_us));
        PQconsumeInput(db->connection);
        take_notifications(db, payloads);
    }
    bool missed = db->may_have_missed;
    db->may_have_missed = false;
    return missed ? nullptr : g_steal_pointer(&payloads);
}

bool db_await(Db *db, int64_t timeout_us, GError **error) {
    int64_t deadline_us = clock_steady_us() + timeout_us;
    while (!connect_if_lost(db, nullptr))
        if (clock_steady_us() > deadline_us || stop_wait(20 * US_PER_MS))
            return connect_if_lost(db, error);
    return true;
}

bool db_clock_offset(Db *db, int64_t *offset_us, GError **error) {
    const int64_t believed_us = *offset_us;
    int64_t quickest_us = INT64_MAX;
    for (int sample = 0; sample < CLOCK_SAMPLES; sample++) {
        int64_t before_us = clock_steady_us();
        g_autoptr(json_t) row =
            db_row(db, error, "SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint AS us", "");
        int64_t taken_us = clock_steady_us() - before_us;
        if (!row)
            return false;
        int64_t ahead_us = json_get_integer(row, "us") - before_us - taken_us / 2;
        if (taken_us < quickest_us)
            *offset_us = llabs(ahead_us - believed_us) > taken_us / 2 ? ahead_us : believed_us;
        quickest_us = MIN(quickest_us, taken_us);
    }
    return true;
}
