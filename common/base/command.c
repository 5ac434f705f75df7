#include "common/base/command.h"

#include "common/base/log.h"
#include "common/base/options.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

enum { EXIT_USAGE = 2 };

static void list_commands(FILE *stream, const Command *parent) {
    fprintf(stream, "Usage: %s COMMAND [ARGUMENT...]\n\n%s\n\n", g_get_prgname(), parent->summary);
    for (const Command *child = parent->children; child->name; child++)
        fprintf(stream, "  %-12s %s\n", child->name, child->summary);
    fprintf(stream, "\n%s COMMAND --help describes one.\n", g_get_prgname());
}

static const Command *find_child(const Command *parent, const char *name) {
    for (const Command *child = parent->children; child->name; child++)
        if (g_str_equal(child->name, name))
            return child;
    return nullptr;
}

static int run(const Command *command, int argc, char **argv) {
    g_autoptr(GError) error = nullptr;
    bool done = command->run(argc, argv, &error);
    if (done && (fflush(stdout) != 0 || ferror(stdout)))
        done = FAIL(&error, ERROR_UNAVAILABLE, "cannot write the output: %s", g_strerror(errno));
    if (done)
        return EXIT_SUCCESS;
    bool misused = error->domain == G_OPTION_ERROR;
    fprintf(stderr, "%s: %s%s\n", g_get_prgname(), error->message, misused ? " (see --help)" : "");
    return misused ? EXIT_USAGE : EXIT_FAILURE;
}

int command_main(const Command *program, int argc, char **argv) {
    /* Text is UTF-8, and numbers have a decimal point, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    g_set_prgname(program->name);
    log_start();
    if (argc == 2 && g_str_equal(argv[1], "--version")) {
        printf("%s %s\n", program->name, WELDLOOP_VERSION);
        return EXIT_SUCCESS;
    }
    const Command *command = program;
    for (; command->children; argc--, argv++) {
        const char *word = argc > 1 ? argv[1] : "";
        const Command *child = find_child(command, word);
        bool asked = g_str_equal(word, "--help") || g_str_equal(word, "-h");
        if (command->run && asked) {
            list_commands(stdout, command);
            puts("\nWith no command:\n");
        }
        if (command->run && (!*word || *word == '-'))
            break;
        if (!child) {
            if (!asked && *word)
                fprintf(stderr, "%s: there is no command \"%s\"\n\n", g_get_prgname(), word);
            list_commands(asked ? stdout : stderr, command);
            return asked ? EXIT_SUCCESS : EXIT_USAGE;
        }
        g_autofree char *name = g_strjoin(" ", g_get_prgname(), child->name, nullptr);
        g_set_prgname(name);
        command = child;
    }
    return run(command, argc, argv);
}

/* Parses what a service's file and environment say, so that the command line can then override it. */
static bool parse_configured(const Usage *usage, const GOptionEntry **tables, GOptionContext *context,
                             char **argv, GError **error) {
    g_auto(GStrv) gathered =
        options_gather(&(OptionSet){usage->service, tables, usage->assists}, argv, error);
    if (!gathered)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, argv[0]);
    g_strv_builder_addv(builder, (const char **)gathered);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_option_context_add_main_entries(context, options_file_option, nullptr);
    return g_option_context_parse_strv(context, &arguments, error);
}

char **command_parse(const Usage *usage, int argc, char **argv, GError **error) {
    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->description);
    const GOptionEntry *given[] = {usage->options, usage->shared_options, usage->more_options[0],
                                   usage->more_options[1]};
    const GOptionEntry *tables[G_N_ELEMENTS(given) + 1] = {};
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(given); i++)
        if (given[i])
            g_option_context_add_main_entries(context, tables[count++] = given[i], nullptr);
    if ((usage->service && !parse_configured(usage, tables, context, argv, error)) ||
        !g_option_context_parse(context, &argc, &argv, error))
        return nullptr;
    argv[argc] = nullptr;
    char **operands = argv + 1;
    if (*operands && g_str_equal(*operands, "--"))
        operands++;
    int count = (int)g_strv_length(operands);
    if (count < usage->least_operands) {
        (void)FAIL_USAGE(error, "expected %s", usage->operands);
        return nullptr;
    }
    if (usage->most_operands >= 0 && count > usage->most_operands) {
        (void)FAIL_USAGE(error, "unexpected argument \"%s\"", operands[usage->most_operands]);
        return nullptr;
    }
    return operands;
}

char *command_sibling(const char *program) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", nullptr);
    g_autofree char *folder = g_path_get_dirname(self);
    return g_build_filename(folder, program, nullptr);
}
