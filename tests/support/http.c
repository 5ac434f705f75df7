#include "tests/support/http.h"

#include "common/base/files.h"
#include "common/wire/batch.h"
#include "common/wire/chunk.h"

Reply http_request(const char *method, const char *path, const char *token, const char *body,
                   const char *header) {
    const char *authority = scratch_file("authority.pem", plant->credentials->authority);
    const char *out = run_successfully(
        "curl", "--silent", "--show-error", "--noproxy", "*", "--cacert", authority, "--request", method,
        "--header", token ? format("Authorization: Bearer %s", token) : "Authorization:", "--header",
        header ? header : "Accept: */*", body ? "--data-binary" : "--user-agent", body ? body : "test",
        "--output", scratch_file("reply", ""), "--write-out", "%{http_code}",
        format("%s%s", plant->credentials->url, path));
    g_autofree char *text = nullptr;
    g_file_get_contents(scratch("reply"), &text, nullptr, nullptr);
    return (Reply){(int)g_ascii_strtoll(out, nullptr, 10), format("%s", text)};
}

const char *token_of(const CellAgent *agent) {
    g_autoptr(Credentials) credentials =
        credentials_read_file(format("%s/credentials.json", agent->folder), nullptr);
    return format("%s", credentials->token.text);
}

json_t *post_chunks(const CellAgent *agent, const GPtrArray *chunks) {
    g_autoptr(GArray) batch = batch_new();
    for (size_t i = 0; i < chunks->len; i++)
        g_array_append_vals(batch, &(BatchEntry){chunk_encode(chunks->pdata[i])}, 1);
    g_autoptr(GBytes) body = batch_encode(batch);
    assert_succeeds(file_write(scratch("batch"), body, FILE_PRIVATE, &error));
    Reply reply =
        http_request("POST", "/v1/batches", token_of(agent), format("@%s", scratch("batch")), nullptr);
    assert_int_equal(reply.status, 200);
    return last_line_json(reply.body);
}
