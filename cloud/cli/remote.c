#include "cloud/cli/remote.h"

#include "cloud/cli/print.h"
#include "common/base/clock.h"
#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const int64_t timeout_us = 600 * US_PER_S;

typedef union {
    char *text;
    char **list;
    gboolean flag;
} Given;

static bool is_operand(const Parameter *parameter) {
    return g_ascii_isupper(parameter->name[0]);
}

static char *key_of(const Parameter *parameter) {
    return g_strdelimit(g_ascii_strdown(parameter->name, (gssize)strcspn(parameter->name, "?")), "-", '_');
}

static bool add_argument(const Parameter *parameter, const Given *given, json_t *arguments, GError **error) {
    g_autofree char *key = key_of(parameter);
    json_t *value = nullptr;
    if (parameter->type == AS_FLAG ? !given->flag : !given->text)
        return true;
    if (parameter->type == AS_FLAG) {
        value = json_true();
    } else if (parameter->type == AS_LIST) {
        value = json_array();
        for (char **item = given->list; *item; item++)
            json_array_append_new(value, json_string(*item));
    } else {
        value = parameter->type == AS_NUMBER ? json_parse(given->text, strlen(given->text), nullptr)
                                             : json_string(given->text);
    }
    if (json_object_set_new(arguments, key, value) != 0 ||
        (parameter->type == AS_NUMBER && !json_is_number(value)))
        return FAIL_USAGE(error, "%s must be %s", parameter->name,
                          parameter->type == AS_NUMBER ? "a number" : "UTF-8 text");
    return true;
}

static void describe(const Remote *remote, Given *given, GOptionEntry *options, GString *operands,
                     Usage *usage) {
    static const GOptionArg kinds[] = {[AS_TEXT] = G_OPTION_ARG_STRING,
                                       [AS_NUMBER] = G_OPTION_ARG_STRING,
                                       [AS_FLAG] = G_OPTION_ARG_NONE,
                                       [AS_LIST] = G_OPTION_ARG_STRING_ARRAY};
    for (size_t i = 0; i < MOST_PARAMETERS && remote->parameters[i].name; i++) {
        const Parameter *parameter = &remote->parameters[i];
        if (!is_operand(parameter)) {
            *options++ = (GOptionEntry){parameter->name,
                                        g_str_equal(parameter->name, "output") ? 'o' : 0,
                                        0,
                                        kinds[parameter->type],
                                        &given[i],
                                        parameter->help,
                                        parameter->type == AS_FLAG ? nullptr : "VALUE"};
            continue;
        }
        bool optional = strchr(parameter->name, '?') != nullptr;
        g_string_append_printf(operands, "%s%s%.*s%s%s", operands->len ? " " : "", optional ? "[" : "",
                               (int)strcspn(parameter->name, "?"), parameter->name,
                               parameter->type == AS_LIST ? "..." : "", optional ? "]" : "");
        usage->least_operands += !optional;
        usage->most_operands = parameter->type == AS_LIST ? -1 : usage->most_operands + 1;
    }
    usage->operands = operands->str;
}

static bool gather(const Remote *remote, Given *given, char **operands, json_t *arguments, GError **error) {
    bool gathered = operands != nullptr;
    for (size_t i = 0; i < MOST_PARAMETERS && remote->parameters[i].name; i++) {
        const Parameter *parameter = &remote->parameters[i];
        if (operands && is_operand(parameter) && *operands)
            given[i] = parameter->type == AS_LIST ? (Given){.list = g_strdupv(operands)}
                                                  : (Given){g_strdup(*operands++)};
        gathered = gathered && add_argument(parameter, &given[i], arguments, error);
        if (parameter->type == AS_LIST)
            g_strfreev(given[i].list);
        else if (parameter->type != AS_FLAG)
            g_free(given[i].text);
    }
    return gathered;
}

static Credentials *find_credentials(const char *path, GError **error) {
    const char *named = path ? path : g_getenv("WELDLOOP_CREDENTIALS");
    const char *fallback = DEFAULT_DATA_FOLDER "/" OPERATOR_FILE;
    if (!named && !g_file_test(fallback, G_FILE_TEST_EXISTS))
        return FAIL_NULL(error, ERROR_NOT_FOUND,
                         "no credentials: start weldloop-server in this folder, or name its " OPERATOR_FILE
                         " with --credentials or WELDLOOP_CREDENTIALS");
    return credentials_read_file(named ? named : fallback, error);
}

Call *call_prepare(const Remote *remote, int argc, char **argv, GError **error) {
    g_autofree char *credentials = nullptr;
    gboolean as_json = FALSE;
    const GOptionEntry shared[] = {
        {"credentials", 0, 0, G_OPTION_ARG_FILENAME, &credentials,
         "Or set WELDLOOP_CREDENTIALS (" DEFAULT_DATA_FOLDER "/" OPERATOR_FILE ")", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", nullptr},
        {},
    };
    Given given[MOST_PARAMETERS] = {};
    GOptionEntry options[MOST_PARAMETERS + 1] = {};
    g_autoptr(GString) operands = g_string_new(nullptr);
    Usage usage = {.description = remote->description, .options = options, .shared_options = shared};
    describe(remote, given, options, operands, &usage);

    g_autoptr(Call) call = g_new0(Call, 1);
    call->arguments = json_object();
    if (!gather(remote, given, command_parse(&usage, argc, argv, error), call->arguments, error))
        return nullptr;
    g_autofree char *id = call_take_text(call, "id");
    if (id && !g_ascii_string_to_unsigned(id, 10, 0, INT64_MAX, nullptr, nullptr)) {
        (void)FAIL_USAGE(error, "\"%s\" is not an id; the list shows them", id);
        return nullptr;
    }
    call->path = g_strdup_printf(remote->path, id);
    call->as_json = as_json;
    call->credentials = find_credentials(credentials, error);
    call->client = call->credentials ? client_new(call->credentials, nullptr) : nullptr;
    return call->client ? g_steal_pointer(&call) : nullptr;
}

void call_free(Call *call) {
    client_free(call->client);
    credentials_free(call->credentials);
    json_decref(call->arguments);
    g_free(call->path);
    g_free(call);
}

char *call_take_text(Call *call, const char *key) {
    char *text = g_strdup(json_get_text(call->arguments, key));
    json_object_del(call->arguments, key);
    return text;
}

GBytes *call_send(const Remote *remote, const Call *call, GBytes *body, GError **error) {
    g_autoptr(GBytes) arguments = remote->post && !body ? json_bytes(call->arguments) : nullptr;
    g_autoptr(GString) path = g_string_new(call->path);
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach (arguments ? nullptr : call->arguments, key, value) {
        g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', key);
        g_string_append_uri_escaped(path, json_string_value(value), nullptr, FALSE);
    }
    return client_request(call->client, path->str, body ? body : arguments, timeout_us, error);
}

json_t *call_send_json(const Remote *remote, const Call *call, GError **error) {
    g_autoptr(GBytes) reply = call_send(remote, call, nullptr, error);
    return reply ? json_parse_bytes(reply, error) : nullptr;
}

void call_print(const Remote *remote, const Call *call, const json_t *reply) {
    g_autoptr(json_t) alone = json_pack("[O]", reply);
    const json_t *items = json_object_get(reply, "items");
    g_autofree char *exact = call->as_json ? json_text(reply) : nullptr;
    if (exact)
        puts(exact);
    else if (remote->columns)
        print_table(items ? items : alone, remote->columns);
    else
        print_tree(reply);
    if (!call->as_json && json_get_integer(reply, "next"))
        printf("There are more: add --before %" PRId64 "\n", json_get_integer(reply, "next"));
}

bool call_finish(const Remote *remote, const Call *call, GError **error) {
    g_autoptr(json_t) reply = call_send_json(remote, call, error);
    if (reply)
        call_print(remote, call, reply);
    return reply != nullptr;
}

bool remote_run(const Remote *remote, int argc, char **argv, GError **error) {
    g_autoptr(Call) call = call_prepare(remote, argc, argv, error);
    return call && call_finish(remote, call, error);
}

static bool download_into(const Remote *remote, const Call *call, FILE *file, GError **error) {
    client_divert(call->client, file);
    g_autoptr(GBytes) reply = call_send(remote, call, nullptr, error);
    if (fflush(file) == 0 && !ferror(file))
        return reply != nullptr;
    g_clear_error(error);
    return FAIL(error, ERROR_UNAVAILABLE, "cannot write the download: %s", g_strerror(errno));
}

/* Under another name first, so that half a download never passes for a whole one. */
static bool download_as(const Remote *remote, const Call *call, const char *path, GError **error) {
    g_autofree char *unfinished = g_strconcat(path, ".XXXXXX", nullptr);
    FILE *file = fdopen(g_mkstemp_full(unfinished, O_WRONLY | O_CLOEXEC, FILE_SHARED), "w");
    if (!file)
        return FAIL(error, ERROR_UNAVAILABLE, "cannot write %s: %s", path, g_strerror(errno));
    bool done = download_into(remote, call, file, error) &&
                ((fsync(fileno(file)) == 0 && rename(unfinished, path) == 0) ||
                 FAIL(error, ERROR_UNAVAILABLE, "cannot write %s: %s", path, g_strerror(errno)));
    fclose(file);
    if (!done)
        remove(unfinished);
    return done;
}

bool remote_download(const Remote *remote, bool is_text, int argc, char **argv, GError **error) {
    g_autoptr(Call) call = call_prepare(remote, argc, argv, error);
    g_autofree char *output = call ? call_take_text(call, "output") : nullptr;
    if (output)
        return file_check_writable(output, error) && download_as(remote, call, output, error);
    if (call && !is_text && isatty(STDOUT_FILENO))
        return FAIL_USAGE(error, "name a file with -o");
    return call && download_into(remote, call, stdout, error);
}
