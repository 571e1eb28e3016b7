/* Runs in a guest and serves the host's requests, one at a time, on standard input and output. machine.py is
 * the other end. */
#include "tests/workloads/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    PATIENCE_MS = 500,
    MAX_WORDS = 1024,
    PIECE_BYTES = 1 << 16
};

/* On the wire, `size` bytes of `text` follow the header. */
typedef struct {
    struct {
        int32_t verb, number, size;
    } header;
    char *text;
} Request;

static bool receive(void *buffer, size_t size)
{
    return fread(buffer, 1, size, stdin) == size;
}

/* An answer is any number of pieces of data, each after its size, then a zero and the result. */
static void send_number(int32_t number)
{
    CHECK(fwrite(&number, sizeof number, 1, stdout) == 1);
}

static char *after(char *word)
{
    return word + strlen(word) + 1;
}

static void redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags | O_CLOEXEC, 0666);
    CHECK(opened >= 0 && dup2(opened, fd) == fd);
}

/* The text holds the three standard streams, the directory and the command. The number is the user. */
static int start_process(const Request *request)
{
    char *words[MAX_WORDS] = {0};
    size_t count = 0;
    for (char *word = request->text; word < request->text + request->header.size; word = after(word)) {
        CHECK(count + 1 < MAX_WORDS);
        words[count++] = word;
    }
    CHECK(count > 4);
    CHECK(mkfifo(words[0], 0666) == 0 || errno == EEXIST);

    int started[2];
    CHECK(pipe2(started, O_CLOEXEC) == 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        redirect(STDIN_FILENO, words[0], O_RDWR);
        redirect(STDOUT_FILENO, words[1], O_WRONLY | O_CREAT);
        redirect(STDERR_FILENO, words[2], O_WRONLY | O_CREAT);
        uid_t user = (uid_t)request->header.number;
        CHECK(setsid() > 0 && chdir(words[3]) == 0);
        CHECK(setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0);
        execvp(words[4], words + 4);
        perror(words[4]);
        _exit(127);
    }
    close(started[1]);
    CHECK(poll(&(struct pollfd){.fd = started[0]}, 1, -1) == 1);
    close(started[0]);
    return pid;
}

/* The wait status of the process with that number, or -EAGAIN if it lives on for a while. */
static int wait_for_process(const Request *request)
{
    pid_t pid = request->header.number;
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    CHECK(pidfd >= 0 && poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, PATIENCE_MS) >= 0);
    close(pidfd);
    int status;
    return waitpid(pid, &status, WNOHANG) == pid ? status : -EAGAIN;
}

/* The text is the PID, and the number is the signal. */
static int signal_process(const Request *request)
{
    return kill((pid_t)strtol(request->text, NULL, 10), request->header.number) == 0 ? 0 : -errno;
}

static int read_file(const Request *request)
{
    int fd = open(request->text, O_RDONLY);
    if (fd < 0)
        return -errno;
    char piece[PIECE_BYTES];
    ssize_t size;
    while ((size = read(fd, piece, sizeof piece)) > 0) {
        send_number((int32_t)size);
        CHECK(fwrite(piece, (size_t)size, 1, stdout) == 1);
    }
    int result = size < 0 ? -errno : 0;
    close(fd);
    return result;
}

/* The text holds the path and then the content. The number is a new file's mode. */
static int write_file(const Request *request)
{
    int fd = open(request->text, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, request->header.number);
    if (fd < 0)
        return -errno;
    const char *content = after(request->text);
    ssize_t size = request->text + request->header.size - content;
    ssize_t written = write(fd, content, (size_t)size);
    int result = written < 0 ? -errno : written < size ? -ENOSPC : 0;
    close(fd);
    return result;
}

static int (*const verbs[])(const Request *) = {
    start_process, wait_for_process, signal_process, read_file, write_file,
};

static void send_result(int result)
{
    send_number(0);
    send_number(result);
    CHECK(fflush(stdout) == 0);
}

int main(void)
{
    send_result(0);
    for (Request request; receive(&request.header, sizeof request.header);) {
        request.text = calloc((size_t)request.header.size + 1, 1);
        CHECK(request.text && receive(request.text, (size_t)request.header.size));
        send_result(verbs[request.header.verb](&request));
        free(request.text);
    }
    return 0;
}
