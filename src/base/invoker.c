#include "base/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

static bool id_from_environment(const char *variable, guint64 *out) {
    const char *value = g_getenv(variable);
    return value && g_ascii_string_to_unsigned(value, 10, 0, G_MAXUINT32 - 1, out, NULL);
}

bool invoker_find(Invoker *out) {
    guint64 uid;
    guint64 gid;
    if (getuid() != 0 || !id_from_environment("SUDO_UID", &uid) ||
        !id_from_environment("SUDO_GID", &gid) || uid == 0)
        return false;
    *out = (Invoker){(uid_t)uid, (gid_t)gid};
    return true;
}

char *invoker_name(Invoker invoker, char **home) {
    const struct passwd *account = getpwuid(invoker.uid);
    if (!account)
        return NULL;
    *home = g_strdup(account->pw_dir);
    return g_strdup(account->pw_name);
}

GArray *invoker_groups(Invoker invoker, const char *name) {
    GArray *groups = g_array_new(false, true, sizeof(gid_t));
    int count = NGROUPS_MAX;
    g_array_set_size(groups, (guint)count);
    g_array_index(groups, gid_t, 0) = invoker.gid;
    if (!name || getgrouplist(name, invoker.gid, (gid_t *)groups->data, &count) < 0)
        count = 1;
    return g_array_set_size(groups, (guint)count);
}
