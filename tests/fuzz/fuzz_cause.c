/* Everything in sampler/cause/ that parses what a target controls. */
#include "proc/lock_list.h"
#include "sampler/cause/child/shell.h"
#include "sampler/cause/io/epoll.h"
#include "sampler/cause/locks/libc_sync.h"
#include "sampler/cause/net/socket_table.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum {
    INODES_ASKED = 4
};

static void parse_sockets(char **lines, SocketFamily family)
{
    g_autoptr(SocketTable) table = socket_table_new(family);
    for (char **line = lines; *line; line++)
        socket_table_add_line(table, *line);
    for (uint64_t inode = 0; inode < INODES_ASKED; inode++) {
        g_auto(Connection) connection = {0};
        if (socket_table_describe(table, inode, lines[0], &connection) && !connection.text)
            abort();
    }
}

static void recognize(const uint8_t *data, size_t size)
{
    FutexWait wait = {0};
    if (size > 0)
        memcpy(wait.around + SYNC_REACH / 2, data, MIN(size, SYNC_REACH));
    wait.address = 4096 + wait.around[SYNC_REACH / 2] % 2 * 4;
    wait.command = wait.around[SYNC_REACH / 2 + 1];
    wait.is_private = size % 2;
    memcpy(&wait.expected, wait.around + SYNC_REACH, sizeof wait.expected);
    SyncObject object;
    if (libc_sync_recognize(&wait, &object) && wait.address - object.start >= SYNC_REACH)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (SocketFamily family = 0; family < SOCKET_FAMILY_COUNT; family++)
        parse_sockets(lines, family);
    g_free(socket_path_text((const char *)data, size));

    g_array_unref(lock_list_conflicts(text, &(FileLock){.type = FILE_LOCK_POSIX, .inode = 1, .last = 9}));
    g_array_unref(epoll_parse(text));

    shell_script_of(lines);
    g_free(shell_script_programs(text));
    recognize(data, size);
    return 0;
}
