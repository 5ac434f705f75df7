/* Replicas, backups and cloned devices. */
#include "cloud/store/cluster.h"
#include "common/base/files.h"
#include "tests/support/ports.h"

#include <signal.h>
#include <unistd.h>

static void expect_all_stored_once(const CellAgent *agent) {
    await_sql(format("(SELECT sum(records) FROM runs WHERE agent_id = %" PRId64 ") >= %" PRId64, agent->id,
                     agent->records_sent));
    assert_int_equal(sql_number(format("SELECT count(*) FROM records WHERE agent_id = %" PRId64, agent->id)),
                     agent->records_sent);
    assert_int_equal(
        sql_number(
            format("SELECT count(DISTINCT sequence) FROM records WHERE agent_id = %" PRId64, agent->id)),
        agent->records_sent);
}

static Process *replica(const char *program, const char *name, const char *conninfo) {
    Process *process = kept_process(plant_process(plant, program, name));
    process_add(process, "--database", conninfo, "--keys", format("%s/keys", plant->data), "--data",
                format("%s/%s", plant->folder, name), nullptr);
    return process;
}

static void replicas_behind_haproxy_lose_nothing_and_finish_a_rollout(void **) {
    const char *front = free_port();
    const char *ports[] = {free_port(), free_port()};
    Cluster *cluster = cluster_start(plant->data, nullptr);
    g_autofree char *conninfo = cluster_conninfo(plant->data, nullptr);
    const char *url = format("https://127.0.0.1:%s", front);
    Process *doomed_server = replica("weldloop-server", "server-2", conninfo);
    Process *doomed_trainer = replica("weldloop-trainer", "trainer-2", conninfo);
    process_add(doomed_server, "--listen", format("127.0.0.1:%s", ports[0]), "--url", url, nullptr);
    process_add(plant->server, "--database", conninfo, "--listen", format("127.0.0.1:%s", ports[1]), "--url",
                url, nullptr);
    const char *config = format("defaults\n mode tcp\n timeout connect 1s\n timeout client 90s\n timeout "
                                "server 90s\n option redispatch 1\n"
                                "listen weldloop\n bind 127.0.0.1:%s\n balance roundrobin\n server a "
                                "127.0.0.1:%s\n server b 127.0.0.1:%s\n",
                                front, ports[0], ports[1]);
    Process *balancer = kept_process(process_new(scratch("haproxy.log"), "/usr/sbin/haproxy", "-db", "-f",
                                                 scratch_file("haproxy.cfg", config), nullptr));
    assert_succeeds(process_start(balancer, &error) && process_start(doomed_server, &error) &&
                    plant_start_server(plant, &error) && process_start(plant->trainer, &error) &&
                    process_start(doomed_trainer, &error));
    await_log(doomed_server, "serving");

    weldloop("group", "set", "learning.start=on-request");
    publish(good_model(), nullptr);
    Cell *cells[] = {started_cell("a", nullptr), started_cell("b", nullptr), started_cell("c", nullptr)};
    await_value(rollout_path(nullptr), "stage", "\"done\"");
    int64_t release = publish_variant(1, nullptr);
    weld_until_stage(cells, 3, nullptr, "canary");
    for (size_t i = 0; i < 9; i++) {
        weld_some(cells[i % 3], "nominal", 20 + i, 1);
        if (i == 1 || i == 3)
            process_stop(i == 1 ? doomed_server : doomed_trainer, SIGKILL);
        if (i == 5)
            cluster_stop(cluster);
        if (i == 7)
            cluster = cluster_start(plant->data, nullptr);
    }
    await_value("/readyz", "status", "\"ready\"");
    weld_until_stage(cells, 3, nullptr, "done");
    for (size_t i = 0; i < 3; i++) {
        await_running(cells[i], release);
        expect_all_stored_once(&cells[i]->predictor);
        expect_all_stored_once(&cells[i]->labeler);
        await_sql(format("(SELECT count(*) FROM welds WHERE cell = '%s' AND status = 'corrected') = %zu",
                         cells[i]->name, cells[i]->welds));
    }
    cluster_stop(cluster);
}

static void an_older_backup_serves_the_same_agents_and_a_new_rollout_reaches_them(void **) {
    weldloop("group", "set", "learning.start=on-request", "rollout.mode=direct");
    Cell *cell = started_cell("a", nullptr);
    await_running(cell, publish(good_model(), nullptr));
    weld_some(cell, "nominal", 2, 2);
    json_decref(cell_await_weld(cell, plant, nullptr));
    await_value(rollout_path(nullptr), "stage", "\"done\"");
    run_successfully("weldloop-server", "backup", scratch("backup"), "--data", plant->data);

    /* As if the server's clock had been ahead then, so that the agent has seen a very high number. */
    sql("UPDATE agents SET assignment = assignment + 1000000000 WHERE runs_model");
    await_running(cell, publish_variant(1, nullptr));
    assert_contains(run_program("weldloop-server", "restore", scratch("backup"), "--data", plant->data).err,
                    "needs an empty one");
    process_stop(plant->trainer, SIGTERM);
    process_stop(plant->server, SIGTERM);
    folder_remove(format("%s/postgres", plant->data));
    folder_remove(format("%s/keys", plant->data));
    weld_some(cell, "nominal", 3, 1);

    const char *said =
        run_successfully("weldloop-server", "restore", scratch("backup"), "--data", plant->data);
    g_autoptr(json_t) manifest = json_read_file(scratch("backup/backup.json"), 1, nullptr);
    assert_contains(said, format("lacks all that happened from %s to", json_get_text(manifest, "taken_at")));
    assert_contains(said, "revocations");
    assert_succeeds(plant_start_server(plant, &error) && process_start(plant->trainer, &error));
    await_value(agent_path(&cell->predictor), "stored_records",
                format("%" PRId64, cell->predictor.records_sent));
    assert_int_equal(json_array_size(json_object_get(api_get("/v1/releases"), "items")), 1);
    await_running(cell, publish_variant(2, nullptr));
    await_value(rollout_path(nullptr), "stage", "\"done\"");
}

static void a_cloned_device_is_detected_and_its_records_are_kept_apart(void **) {
    Cell *cell = started_cell("a", nullptr);
    await_running(cell, publish(good_model(), nullptr));
    cell_agent_stop(&cell->predictor, SIGKILL);
    run_successfully("cp", "-a", cell->predictor.folder, scratch("clone"));
    assert_succeeds(cell_start(cell, &error));
    weld_some(cell, "nominal", 2, 1);
    await_value("/v1/welds", "status", "\"corrected\"");
    assert_int_equal(json_array_size(json_object_get(api_get(agent_path(&cell->predictor)), "faults")), 0);

    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 2, 1, 4);
    Process *clone = kept_process(plant_process(plant, "weldloop-edge", "clone"));
    process_add(clone, "predictor", "--data", scratch("clone"), save_welds("cloned", welds), nullptr);
    assert_succeeds(process_start(clone, &error) && process_finish(clone, &error));
    await_words(agent_path(&cell->predictor), "faults", "two devices use this credential");
    await_value(agent_path(&cell->predictor), "stored_records",
                format("%" PRId64, 2 * cell->predictor.records_sent));
    weld_some(cell, "nominal", 3, 1);
    await_words("/v1/welds?name=w2", "reason", "two devices");
}

static void a_database_from_a_later_release_is_refused(void **) {
    sql("INSERT INTO migrations VALUES (999)");
    assert_contains(run_program("weldloop-server", "--data", plant->data).err,
                    "another process is using this folder");
    assert_int_equal(process_stop(plant->server, SIGTERM), 0);
    assert_fails(plant_start_server(plant, &error), "format version 999");
    assert_contains(run_program("weldloop-server", "--database", "postgresql://u:secret@127.0.0.1/x").err,
                    "WELDLOOP_DATABASE");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(replicas_behind_haproxy_lose_nothing_and_finish_a_rollout,
                                        plant_prepared, plant_down),
        cmocka_unit_test_setup_teardown(an_older_backup_serves_the_same_agents_and_a_new_rollout_reaches_them,
                                        plant_up, plant_down),
        cmocka_unit_test_setup_teardown(a_cloned_device_is_detected_and_its_records_are_kept_apart, plant_up,
                                        plant_down),
        cmocka_unit_test_setup_teardown(a_database_from_a_later_release_is_refused, plant_up, plant_down),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
