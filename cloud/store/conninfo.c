#include "cloud/store/db.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)

GStrv db_tool_environment(const char *conninfo, GError **error) {
    /* libpq's own message would quote the string, password and all. */
    g_autoptr(PQconninfoOption) options = PQconninfoParse(conninfo, nullptr);
    if (!options)
        return FAIL_NULL(error, ERROR_INVALID,
                         "the database is not a URL such as postgresql://user@host/name");
    GStrv environment = g_get_environ();
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (option->val && option->envvar)
            environment = g_environ_setenv(environment, option->envvar, option->val, TRUE);
    return environment;
}

bool db_names_password(const char *conninfo) {
    g_autoptr(PQconninfoOption) options = PQconninfoParse(conninfo, nullptr);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->val && g_str_has_suffix(option->keyword, "password"))
            return true;
    return false;
}
