/* A Plant for a test: every step asserts that it worked. Whatever is started ends with the test. */
#pragma once

#include "cloud/demo/cell.h"
#include "cloud/store/db.h"
#include "common/base/clock.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

enum { PLANT_DISK_MB = 2048 };

/* The one that plant_up() has started. */
extern Plant *plant;

/* As cmocka's set-up and tear-down. The first starts the server and a trainer. The second also shows the
 * logs if TEST_LOGS is set. */
int plant_up(void **state);
int plant_down(void **state);

/* On a disk in memory, if the program has small disks: for tests that would else mostly wait for commits. */
int plant_up_in_memory(void **state);

/* Leaves the test to start them. */
int plant_prepared(void **state);
void plant_start(void);

/* Ends the cells and extra processes of one test, and keeps the plant. */
int cells_down(void **state);

/* Enrolled, not started. `group` may be NULL. */
Cell *enrolled_cell(const char *name, const char *group);
Cell *started_cell(const char *name, const char *group);

/* Takes the process, to end it with the cells. */
Process *kept_process(Process *process);

/* Runs `weldloop ... --json` as the admin. The reply lives until the program ends, as do the others. */
#define weldloop(...) weldloop_json((const char *[]){"weldloop", __VA_ARGS__, "--json", nullptr})
json_t *weldloop_json(const char *const *arguments);

json_t *api_get(const char *path);

/* Sleeps a little. False once a wait that began then has lasted TEST_PATIENCE_S (120). */
bool is_patient(int64_t start_us);

/* Repeats the statement that follows, until the condition holds. */
#define repeat_until(condition)                                                                              \
    for (int64_t start_us_ = clock_steady_us(); !(condition); assert_true(is_patient(start_us_)))

/* Tries again until the condition holds. */
#define await_that(condition)                                                                                \
    for (int64_t start_us_ = clock_steady_us(); !(condition);)                                               \
        if (!is_patient(start_us_))                                                                          \
    fail_msg("gave up waiting until %s", #condition)

/* Waits until the reply's `key` (that of its first item, for a list) is `value`, written as JSON. */
json_t *await_value(const char *path, const char *key, const char *value);

/* Waits until that text, or for other types its JSON, contains the words. */
json_t *await_words(const char *path, const char *key, const char *words);

/* As text, for a command line. */
const char *id_of(const json_t *row);

const char *agent_path(const CellAgent *agent);

/* The path of the group's latest rollout. */
const char *rollout_path(const char *group);

/* Waits until the agent says that it runs the release. */
void await_running(const Cell *cell, int64_t release);

/* Waits until the process's log contains the words. */
void await_log(const Process *process, const char *words);
const char *log_text(const Process *process);

Db *plant_db(void);

/* Straight to the plant's database. The first column of the first row, as text. */
const char *sql(const char *statement);
int64_t sql_number(const char *statement);
const char *sql_error(const char *statement);
void await_sql(const char *condition);

/* NULL if it fails. */
const char *try_sql(const char *statement, GError **error);

/* Of PostgreSQL's main process, which is the server's one child; 0 while there is none. */
pid_t database_pid(void);

/* kill -9 for PostgreSQL's main process, which the server then starts again. */
void kill_database(void);

/* A small model trained on simulated nominal welds, the same for all tests of a program, and those welds. */
const Model *good_model(void);
const char *good_model_welds(void);

/* The same verdicts, under another hash for each number. */
Model *good_model_variant(int number);

/* Calls every frame stable. */
Model *blind_model(void);

/* Returns the release's id. */
int64_t publish(const Model *model, const char *group);
int64_t publish_copy(const Model *original, int number, const char *group);
int64_t publish_variant(int number, const char *group); /* of the good model */

/* Plays simulated welds. Returns the agent's score. */
Score weld_some(Cell *cell, const char *condition, uint64_t seed, size_t count);

/* Plays welds on these cells until the group's latest rollout has reached this stage. Fails if it ends
 * in another. */
json_t *weld_until_stage(Cell *const *welding, size_t count, const char *group, const char *stage);

#define IN_1970_S INT64_C(86400)
#define IN_2040_S INT64_C(2209075200)

/* Gives the process a clock that is wrong by `offset` from its next start, or at once if it has one already.
 */
void set_process_clock(Process *process, int64_t offset_s);
void set_clock(CellAgent *agent, int64_t offset_s);
