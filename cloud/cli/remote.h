/* Commands that call the server's API. Most are a description of one request. */
#pragma once

#include "common/base/command.h"
#include "common/client/client.h"

typedef enum { AS_TEXT, AS_NUMBER, AS_FLAG, AS_LIST } ParameterType;

/* An option, or if its name is in capitals an operand. It goes into the query or the body under its name in
 * lower case, with underscores; an operand ID goes into the path instead. An operand ending in ? is optional,
 * and one that is a list takes all that remain. */
typedef struct {
    const char *name;
    const char *help;
    ParameterType type;
} Parameter;

enum { MOST_PARAMETERS = 10 };

typedef struct {
    const char *description;
    const char *path; /* with %s for the ID */
    bool post;
    const char *columns; /* for a table, separated by spaces; NULL shows the whole reply */
    Parameter parameters[MOST_PARAMETERS];
} Remote;

#define GROUP_PARAMETER {"group", "The group of cells"}
#define PAGE_PARAMETERS                                                                                      \
    {"limit", "How many to list, newest first (50)"}, {"before", "List those older than this id"}

typedef struct {
    Credentials *credentials;
    Client *client;
    char *path;
    json_t *arguments;
    bool as_json;
} Call;

/* Parses the command line, and reads the credentials. */
Call *call_prepare(const Remote *remote, int argc, char **argv, GError **error);
void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

/* Sends the arguments as the remote says, or else `body` with the arguments in the query. */
GBytes *call_send(const Remote *remote, const Call *call, GBytes *body, GError **error);
json_t *call_send_json(const Remote *remote, const Call *call, GError **error);

void call_print(const Remote *remote, const Call *call, const json_t *reply);

/* Sends, and prints the reply. */
[[nodiscard]] bool call_finish(const Remote *remote, const Call *call, GError **error);

/* Prepares and finishes. */
bool remote_run(const Remote *remote, int argc, char **argv, GError **error);

/* Defines a CommandRun from a Remote's members. */
#define REMOTE_COMMAND(function, ...)                                                                        \
    bool function(int argc, char **argv, GError **error) {                                                   \
        return remote_run(&(Remote){__VA_ARGS__}, argc, argv, error);                                        \
    }

/* Takes an argument out, for the command's own use. NULL if it was not given. */
char *call_take_text(Call *call, const char *key);

/* Sends the request, and writes the reply to the file that the argument "output" names, or to standard
 * output. */
bool remote_download(const Remote *remote, bool is_text, int argc, char **argv, GError **error);
