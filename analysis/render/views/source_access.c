#include "analysis/render/views/source_access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static uint32_t uid_of(const char *user)
{
    return g_ascii_isdigit(*user) ? (uint32_t)MIN(g_ascii_strtoull(user, NULL, 10), ANY_USER) : ANY_USER;
}

static void add_user(GHashTable *users, const char *user)
{
    if (uid_of(user) != 0 && uid_of(user) != geteuid())
        g_hash_table_add(users, g_strdup(user));
}

/* The process that has an event's counts is defined apart from the one that has the samples. */
static bool add_recorded_users(GHashTable *users, const Profile *profile, const Process *process)
{
    if (!(process->flags & PROCESS_OUTSIDE)) {
        if (*process->user)
            add_user(users, process->user);
        return *process->user;
    }
    bool is_known = false;
    for (guint i = 0; i < profile->processes->len; i++) {
        const Process *twin = profile->processes->pdata[i];
        if (twin->pid == process->pid && twin->name == process->name && *twin->user) {
            add_user(users, twin->user);
            is_known = true;
        }
    }
    return is_known;
}

void source_access_add_users(GHashTable *users, const Profile *profile, const Process *process)
{
    /* Whoever could write the recording could have put any path and any user in it. */
    g_autofree char *author =
        profile->author == ANY_USER ? g_strdup("") : g_strdup_printf("%u", profile->author);
    add_user(users, author);
    /* An ordinary user records their own programs, but root records anyone's. */
    if (!add_recorded_users(users, profile, process) && profile->author == 0)
        add_user(users, "");
}

static bool has_acl(Fd file)
{
    return getxattr(fd_path(file).text, "system.posix_acl_access", NULL, 0) > 0;
}

/* As the kernel's acl_permission_check(), but what is not known counts against. `wanted` is S_IROTH or
 * S_IXOTH. */
static bool permits(Fd file, const struct stat *status, const char *user, mode_t wanted)
{
    if (status->st_uid == uid_of(user))
        return status->st_mode >> 6 & wanted;
    if (has_acl(file))
        return false;
    const char *groups = strchr(user, ' ');
    if (!groups)
        return status->st_mode >> 3 & status->st_mode & wanted;
    g_autofree char *all = g_strconcat(groups, " ", NULL);
    g_autofree char *group = g_strdup_printf(" %u ", status->st_gid);
    return status->st_mode >> (strstr(all, group) ? 3 : 0) & wanted;
}

static bool check_users(Fd file, GHashTable *users, GError **error)
{
    struct stat status = {0};
    fstat(file, &status); /* else its mode permits nothing */
    GHashTableIter each;
    g_hash_table_iter_init(&each, users);
    for (void *user; g_hash_table_iter_next(&each, &user, NULL);) {
        if (permits(file, &status, user, S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH))
            continue;
        if (uid_of(user) == ANY_USER)
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "Withheld: not every user may read it");
        else
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "Withheld: user %u may not read it",
                        uid_of(user));
        return false;
    }
    return true;
}

static Fd fail_with_errno(GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, g_strerror(errno));
    return -1;
}

/* `real_path` had no links a moment ago. None is followed now, so what is checked is what is opened. */
static Fd walk(const char *real_path, GHashTable *users, GError **error)
{
    g_auto(GStrv) names = g_strsplit(real_path, "/", -1);
    g_auto(Fd) file = -1;
    for (char **name = names; *name; name++) {
        g_auto(Fd) folder = fd_steal(&file);
        file = openat(folder, **name ? *name : "/", O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (file < 0)
            return fail_with_errno(error);
        if (users && !check_users(file, users, error))
            return -1;
    }
    return fd_steal(&file);
}

Fd source_access_open(const char *path, GHashTable *users, GError **error)
{
    if (g_hash_table_size(users) == 0) {
        Fd file = open(path, O_PATH | O_CLOEXEC);
        return file >= 0 ? file : fail_with_errno(error);
    }
    g_autofree char *real_path = realpath(path, NULL);
    return real_path ? walk(real_path, users, error) : fail_with_errno(error);
}

static bool lies_in(const char *real_path, const char *directory)
{
    g_autofree char *real_directory = realpath(directory, NULL);
    g_autofree char *prefix = real_directory ? g_build_filename(real_directory, "/", NULL) : NULL;
    return prefix && g_str_has_prefix(real_path, prefix);
}

Fd source_access_open_within(const char *path, char *const *directories, GError **error)
{
    g_autofree char *real_path = realpath(path, NULL);
    if (!real_path)
        return fail_with_errno(error);
    for (char *const *directory = directories; *directory; directory++)
        if (lies_in(real_path, *directory))
            return walk(real_path, NULL, error);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "Withheld: it leads out of --source-dir");
    return -1;
}
