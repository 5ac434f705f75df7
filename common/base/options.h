/* A service takes its options from a file, then the environment, then the command line. The file's keys and
 * the variables' names are those of the long options. */
#pragma once

#include "common/base/error.h"

/* --options FILE. */
extern const GOptionEntry options_file_option[];

typedef struct {
    const char *service;         /* "server" reads the section [server], and WELDLOOP_SERVER_* */
    const GOptionEntry **tables; /* ended by NULL */
    bool partial;                /* the service has more options than these, which are passed over */
} OptionSet;

/* Parses only these options, ahead of the others, and leaves the arguments as they are. */
bool options_peek(const GOptionEntry *options, char **argv, GError **error);

/* What the file and the environment say, as arguments to put in front of the command line's. */
GStrv options_gather(const OptionSet *set, char **argv, GError **error);

/* Whether other users can see the text among this process's arguments. */
bool options_expose(const char *text);

/* The environment without the variables that would configure a service. Takes the one given. */
GStrv options_remove_from(GStrv environment);
