#include "tests/support/footprint.h"

#include "common/base/files.h"

static char *read_proc(pid_t pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, pid, name);
    char *text = nullptr;
    return g_file_get_contents(path, &text, nullptr, nullptr) ? g_strstrip(text) : g_strdup("");
}

int64_t status_number(pid_t pid, const char *label) {
    g_autofree char *status = read_proc(pid, "status");
    const char *found = strstr(status, label);
    return found ? g_ascii_strtoll(found + strlen(label), nullptr, 10) : 0;
}

Footprint footprint_of(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GPtrArray) descriptors = folder_list(path, nullptr);
    return (Footprint){status_number(pid, "RssAnon:"), descriptors ? descriptors->len : 0,
                       status_number(pid, "Threads:")};
}

GStrv children_of(pid_t pid) {
    g_autofree char *text = read_proc(pid, "children");
    return g_strsplit(text, " ", -1);
}

Footprint footprint_of_family(pid_t pid) {
    Footprint sum = footprint_of(pid);
    g_auto(GStrv) children = children_of(pid);
    for (char **child = children; *child; child++) {
        Footprint one = footprint_of((pid_t)g_ascii_strtoll(*child, nullptr, 10));
        sum = (Footprint){sum.private_kb + one.private_kb, sum.descriptors + one.descriptors,
                          sum.threads + one.threads};
    }
    const int64_t processes = 1 + g_strv_length(children);
    return (Footprint){sum.private_kb / processes, sum.descriptors / processes, sum.threads};
}

pid_t child_of(pid_t pid, size_t index) {
    g_auto(GStrv) children = children_of(pid);
    return *children ? (pid_t)g_ascii_strtoll(children[index % g_strv_length(children)], nullptr, 10) : 0;
}
