#include "tests/support/ledger.h"

#include "cloud/store/query.h"
#include "cloud/store/records.h"
#include "common/base/clock.h"
#include "common/tasks/melt_pool/records.h"
#include "tests/support/spools.h"

enum { SHOWN_HASH_LENGTH = 12, FRAMES_IN_50_MS = 5 };

/* A record may be on its way to the spool for this long when the disk fills. */
static const int64_t in_flight_us = US_PER_S;

typedef struct {
    int64_t sent_us;
    size_t life; /* how often the agent had been killed */
    GBytes *values;
    int state;
    bool met_full_disk;
    bool spooled;
    int64_t copies;
} Entry;

struct Account {
    const CellAgent *agent;
    GPtrArray *entries;
    GHashTable *by_name;
    GArray *kills_us;
    GHashTable *models;
    const char *model;
    int64_t activations;
};

struct Ledger {
    GPtrArray *accounts;
};

Ledger *ledger_new(void) {
    return g_memdup2(&(Ledger){g_ptr_array_new()}, sizeof(Ledger));
}

Account *ledger_open_account(Ledger *ledger, const CellAgent *agent) {
    spool_close(spool_open(agent->folder, 1, nullptr));
    spool_sql(agent->folder, "CREATE TABLE ledger (body)");
    spool_sql(agent->folder,
              "CREATE TRIGGER copied AFTER INSERT ON chunks BEGIN INSERT INTO ledger VALUES (new.body); END");
    Account *account = g_new(Account, 1);
    *account = (Account){agent, g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal),
                         g_array_new(FALSE, FALSE, sizeof(int64_t)), g_hash_table_new(nullptr, nullptr)};
    g_ptr_array_add(ledger->accounts, account);
    return account;
}

static char *name_record(const char *weld, int64_t time_us) {
    return g_strdup_printf("%s %" PRId64, weld, time_us);
}

void account_note_sent(Account *account, const char *weld, int64_t time_us, const float *values, size_t count,
                       int state) {
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){clock_steady_us(), account->kills_us->len, g_bytes_new(values, count * sizeof *values),
                     state};
    g_ptr_array_add(account->entries, entry);
    assert_true(g_hash_table_insert(account->by_name, name_record(weld, time_us), entry));
}

void account_note_kill(Account *account) {
    g_array_append_vals(account->kills_us, &(int64_t){clock_steady_us()}, 1);
}

void account_note_full_disk(Account *account, int64_t since_us) {
    for (size_t i = 0; i < account->entries->len; i++) {
        Entry *entry = account->entries->pdata[i];
        entry->met_full_disk |= entry->sent_us >= since_us - in_flight_us;
    }
}

static const char *note_hash(Account *account, const char *hash) {
    const char *start = format("%.*s", SHOWN_HASH_LENGTH, hash);
    if (*start)
        g_hash_table_add(account->models, (char *)start);
    return start;
}

void account_note_model(Account *account, const char *model) {
    const char *start = note_hash(account, model);
    account->activations += start != account->model;
    account->model = start;
}

/* NULL if no such record was sent. */
static Entry *find_entry(const Account *account, const Chunk *chunk, size_t record) {
    g_autofree char *name = name_record(chunk->head.weld, chunk_time_us(chunk, record));
    Entry *entry = g_hash_table_lookup(account->by_name, name);
    size_t size = 0;
    const void *values = entry ? g_bytes_get_data(entry->values, &size) : nullptr;
    return values && memcmp(values, chunk_record(chunk, record), size) == 0 ? entry : nullptr;
}

static void read_spool(const Account *account) {
    g_autoptr(sqlite3) spool = spool_connect(account->agent->folder);
    g_autoptr(GPtrArray) chunks = spool_chunks(spool, "SELECT body FROM ledger");
    for (size_t c = 0; c < chunks->len; c++) {
        const Chunk *chunk = chunks->pdata[c];
        for (size_t i = 0; i < chunk_count(chunk); i++) {
            Entry *entry = find_entry(account, chunk, i);
            assert_non_null(entry);
            entry->spooled = true;
        }
    }
}

static bool is_misaligned(const Account *account, const Chunk *records, const json_t *labels) {
    g_autoptr(Config) config = config_new();
    g_autoptr(Weld) weld = weld_from_chunk(records, labels, config, nullptr);
    size_t wrong_in_a_row = 0;
    for (size_t i = 0; i < weld->frame_count && wrong_in_a_row <= FRAMES_IN_50_MS; i++) {
        const Entry *entry = find_entry(account, records, i);
        bool wrong = entry && weld->labels[i] != STATE_NONE && weld->labels[i] != entry->state;
        wrong_in_a_row = wrong ? wrong_in_a_row + 1 : 0;
    }
    return wrong_in_a_row > FRAMES_IN_50_MS;
}

static void read_database(Account *account, Audit *audit) {
    g_autoptr(json_t) rows = nullptr;
    assert_succeeds(rows = db_rows(plant_db(), &error,
                                   "SELECT r.id, w.labels, w.status = 'corrected' AS corrected FROM runs r"
                                   " LEFT JOIN welds w ON w.run_id = r.id WHERE r.agent_id = $1",
                                   "i", account->agent->id));
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        g_autoptr(Run) run = nullptr;
        assert_succeeds(run = run_load(plant_db(), json_get_integer(row, "id"), &error));
        note_hash(account, run->records->head.bundle.text);
        note_hash(account, run->records->head.shadow.text);
        for (size_t i = 0; i < chunk_count(run->records); i++) {
            Entry *entry = find_entry(account, run->records, i);
            *(entry ? &entry->copies : &audit->altered) += 1;
        }
        if (json_get_flag(row, "corrected")) {
            audit->corrected_welds++;
            audit->misaligned_welds += is_misaligned(account, run->records, json_object_get(row, "labels"));
        }
    }
}

/* Latest first, since a kill explains only what no spooled record of that life comes after. */
static void balance(const Account *account, Audit *audit) {
    size_t spooled_life = account->kills_us->len;
    for (size_t i = account->entries->len; i-- > 0;) {
        Entry *entry = account->entries->pdata[i];
        audit->sent++;
        audit->spooled += entry->spooled;
        audit->lost += entry->spooled && entry->copies == 0;
        audit->duplicated += MAX(entry->copies - 1, 0);
        entry->copies = 0;
        if (entry->spooled) {
            spooled_life = entry->life;
        } else if (entry->life < spooled_life) {
            const int64_t age_us = g_array_index(account->kills_us, int64_t, entry->life) - entry->sent_us;
            audit->unspooled_at_kill++;
            if (!entry->met_full_disk)
                audit->longest_lost_to_a_kill_us = MAX(audit->longest_lost_to_a_kill_us, age_us);
        } else if (entry->met_full_disk) {
            audit->unspooled_on_full_disk++;
        } else {
            audit->unspooled_without_cause++;
        }
    }
}

static int64_t count_unverified(const Account *account) {
    int64_t count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, account->models);
    for (void *hash = nullptr; g_hash_table_iter_next(&each, &hash, nullptr);)
        count += sql_number(format("SELECT count(*) FROM releases WHERE starts_with(bundle, '%s')"
                                   " AND requested_by <> '" FORGER "'",
                                   (char *)hash)) == 0;
    return count;
}

Audit ledger_audit(Ledger *ledger) {
    Audit audit = {};
    for (size_t i = 0; i < ledger->accounts->len; i++) {
        Account *account = ledger->accounts->pdata[i];
        read_spool(account);
        read_database(account, &audit);
        balance(account, &audit);
        audit.activations += account->activations;
        audit.unverified_activations += count_unverified(account);
    }
    return audit;
}
