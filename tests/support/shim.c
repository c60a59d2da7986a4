/* Preloaded into redotap to make its own file writes fail, or to kill it at one of them.
 *
 * SHIM_PATH    counts only calls on files whose path holds this text
 * SHIM_AT      the number of the call to act on, from 1
 * SHIM_ACTION  before, after or torn: kill the process before, after or halfway through the call;
 *              error: fail that call alone; full: fail it and every later write
 * SHIM_NOTE    a file to create once it has acted */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum Action { PASS, BEFORE, AFTER, TORN, ERROR, FULL } Action;

static const char *wanted_path;
static long wanted_call;
static Action wanted_action;
static const char *note_path;
static atomic_long calls;

__attribute__((constructor)) static void read_settings(void)
{
    static const char *const names[] = {"", "before", "after", "torn", "error", "full"};
    const char *action = getenv("SHIM_ACTION");
    const char *at = getenv("SHIM_AT");
    wanted_path = getenv("SHIM_PATH");
    note_path = getenv("SHIM_NOTE");
    wanted_call = at ? strtol(at, NULL, 10) : 0;
    for (Action i = BEFORE; action && i <= FULL; i++)
        if (strcmp(action, names[i]) == 0)
            wanted_action = i;
}

static bool is_watched(int fd)
{
    char link[32];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd > STDERR_FILENO && wanted_path && readlink(link, path, sizeof path - 1) > 0 &&
           strstr(path, wanted_path);
}

static Action decide(int fd)
{
    if (!is_watched(fd))
        return PASS;
    long call = ++calls;
    if (call < wanted_call || (call > wanted_call && wanted_action != FULL))
        return PASS;
    if (note_path)
        close(open(note_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    return wanted_action;
}

/* Every call that is intercepted takes a descriptor, then perhaps bytes, a count and an offset. */
static long intercept(long number, int fd, const void *bytes, size_t count, off_t offset)
{
    Action action = decide(fd);
    if (action == ERROR || action == FULL) {
        errno = action == FULL ? ENOSPC : EIO;
        return -1;
    }
    long result = 0;
    if (action != BEFORE)
        result = syscall(number, fd, bytes, action == TORN ? count / 2 : count, offset);
    if (action != PASS)
        raise(SIGKILL);
    return result;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return intercept(SYS_write, fd, buf, n, 0);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return intercept(SYS_pwrite64, fd, buf, n, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return intercept(SYS_pwrite64, fd, buf, n, offset);
}

int fsync(int fd)
{
    return (int)intercept(SYS_fsync, fd, NULL, 0, 0);
}

int fdatasync(int fildes)
{
    return (int)intercept(SYS_fdatasync, fildes, NULL, 0, 0);
}
