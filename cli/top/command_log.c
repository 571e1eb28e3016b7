#include "cli/top/command_log.h"

#include "base/error.h"
#include "base/fd.h"
#include "cli/common/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    STANDARD_STREAMS = 3,
    MAX_REPLAY_SIZE = 256 * 1024,
};

struct CommandLog {
    char *path;
    Fd fd; /* until the command has it; locked for as long as any process keeps it open */
};

CommandLog *command_log_new(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "wallprof-output-XXXXXX", NULL);
    Fd fd = mkostemp(path, O_APPEND | O_CLOEXEC);
    if (fd < 0) {
        error_fail(error, "cannot keep the command's output in %s: %s; set TMPDIR to a writable directory",
                   g_get_tmp_dir(), g_strerror(errno));
        return NULL;
    }
    flock(fd, LOCK_SH);
    return g_memdup2(&(CommandLog){g_steal_pointer(&path), fd}, sizeof(CommandLog));
}

Launch *command_log_prepare_launch(CommandLog *log, char **command, GError **error)
{
    g_auto(Fd) nothing = fd_open("/dev/null");
    Fd saved[STANDARD_STREAMS];
    for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
        saved[stream] = isatty(stream) ? fcntl(stream, F_DUPFD_CLOEXEC, STANDARD_STREAMS) : -1;
        if (saved[stream] >= 0)
            dup2(stream == STDIN_FILENO ? nothing : log->fd, stream);
    }
    Launch *launch = launch_prepare(command, error);
    for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
        if (saved[stream] >= 0)
            dup2(saved[stream], stream);
        fd_close(&saved[stream]);
    }
    fd_close(&log->fd);
    return launch;
}

const char *command_log_path(const CommandLog *log)
{
    return log->path;
}

static bool replay(const char *path)
{
    g_auto(Fd) fd = fd_open("%s", path);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || lseek(fd, 0, SEEK_END) > MAX_REPLAY_SIZE)
        return false;
    size_t size;
    g_autofree char *text = fd_read_file(&size, "%s", path);
    return text && fwrite(text, 1, size, stdout) == size && fflush(stdout) == 0;
}

void command_log_free(CommandLog *log)
{
    fd_close(&log->fd);
    if (replay(log->path))
        unlink(log->path);
    else
        message_print("the command's output is in %s", log->path);
    g_free(log->path);
    g_free(log);
}
