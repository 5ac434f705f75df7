/* Command lines: subcommands from a table, options, --help and --version. */
#pragma once

#include "common/base/error.h"

/* argv[0] is the command's whole name, as in "weldloop data import". */
typedef bool CommandRun(int argc, char **argv, GError **error);

typedef struct Command {
    const char *name;
    const char *summary;
    CommandRun *run;                /* with children too, it runs when none is named */
    const struct Command *children; /* a table, ended by an empty entry */
} Command;

/* The whole of main(). Exits with 0, with 1 after a failure, or with 2 after a wrong command line. */
int command_main(const Command *program, int argc, char **argv);

typedef struct {
    const char *operands; /* as shown by --help: "FILE|DIR..." */
    const char *description;
    const GOptionEntry *options;
    const GOptionEntry *shared_options; /* may be NULL */
    int least_operands;
    int most_operands;                   /* -1 for any number */
    const GOptionEntry *more_options[2]; /* may be NULL */
    const char *service; /* its name, if it also takes options from a file and the environment */
    bool assists;        /* it is not the service itself, and takes only some of those */
} Usage;

/* Takes the options out of argv and returns the operands, NULL-terminated and owned by argv. */
char **command_parse(const Usage *usage, int argc, char **argv, GError **error);

/* For a command line that parses but cannot be right. */
#define FAIL_USAGE(error, ...)                                                                               \
    (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), false)

/* The path of another of our programs, which lies beside this one. */
char *command_sibling(const char *program);
