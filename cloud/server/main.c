#include "cloud/server/commands.h"

static const Command rotate_commands[] = {
    {"signing-key", "Retire the key that signs models and assignments.", rotate_signing_key_command},
    {"certificate", "Replace the TLS certificate, perhaps with the plant's own.", rotate_certificate_command},
    {},
};

static const Command commands[] = {
    {"run", "Serve agents and operators. This is the default.", serve_command},
    {"keys", "Make the keys ahead of a first start, to mount them as a secret.", keys_command},
    {"rotate", "Change a key, with no visit to any device.", nullptr, rotate_commands},
    {"backup", "Copy the database and the keys into a folder.", backup_command},
    {"restore", "Fill an empty database from a backup.", restore_command},
    {},
};

int main(int argc, char **argv) {
    return command_main(&(Command){"weldloop-server",
                                   "Stores what agents send, and rolls models out to them.", serve_command,
                                   commands},
                        argc, argv);
}
