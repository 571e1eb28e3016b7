#include "cli/watch/folder.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "recording/reader.h"
#include "recording/segment_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* A file gets its name only once it has a beginning, so that no reader meets it empty. */
#define DRAFT_NAME ".wallprof-watch-draft"
#define SAVED_NAME_PATTERN "^(stall|deadlock|signal)-\\d{8}T\\d{6}\\.\\d{3}Z\\.data$"

enum {
    LEAST_SEGMENTS = 8, /* that fill the folder, so that deleting one loses little */
};

typedef struct {
    char *name;
    uint64_t size;
    uint64_t written_ns; /* Unix time */
} OwnFile;

typedef struct {
    GQueue files; /* of OwnFile, oldest first */
    uint64_t size;
} OwnFiles;

struct Folder {
    FolderOptions options;
    Fd directory; /* which is locked */
    OwnFiles segments;
    OwnFiles saved;
    uint64_t last_number;
    Fd open_segment; /* the last of `segments`, or -1 */
};

typedef struct {
    EventSink sink;
    uint32_t flags;
} StartReader;

static bool fail_to_write(const Folder *folder, int error_number, GError **error)
{
    bool is_full = error_number == ENOSPC || error_number == EDQUOT;
    return error_fail(error, "cannot write to %s: %s; %s", folder->options.path, g_strerror(error_number),
                      is_full                 ? "free some space, or lower --max-size"
                      : error_number == EFBIG ? "raise `ulimit -f`"
                                              : "choose another folder with --dir");
}

static uint64_t unix_now_ns(void)
{
    return (uint64_t)g_get_real_time() * NS_PER_US;
}

static void own_file_free(gpointer file)
{
    g_free(((OwnFile *)file)->name);
    g_free(file);
}

static void add_file(OwnFiles *list, const char *name, uint64_t size, uint64_t written_ns)
{
    OwnFile *file = g_new(OwnFile, 1);
    *file = (OwnFile){.name = g_strdup(name), .size = size, .written_ns = written_ns};
    g_queue_push_tail(&list->files, file);
    list->size += size;
}

static void delete_oldest(const Folder *folder, OwnFiles *list)
{
    OwnFile *file = g_queue_pop_head(&list->files);
    unlinkat(folder->directory, file->name, 0);
    list->size -= file->size;
    own_file_free(file);
}

static bool take_start(EventSink *sink, const Event *start)
{
    ((StartReader *)sink)->flags = start->start.flags;
    return false;
}

static void adopt_if_own(const Folder *folder, OwnFiles *list, const char *name)
{
    g_autofree char *path = g_build_filename(folder->options.path, name, NULL);
    StartReader reader = {.sink.accept = take_start};
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        reader_read_file(path, &reader.sink, NULL) && reader.flags & START_BY_WATCH)
        add_file(list, name, (uint64_t)status.st_size, timespec_to_ns(status.st_mtim));
}

/* After the dash, a name has a number or a time. */
static int older_first(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer data)
{
    return strcmp(strchr(((const OwnFile *)left)->name, '-'), strchr(((const OwnFile *)right)->name, '-'));
}

static void adopt_earlier_files(Folder *folder)
{
    g_autoptr(GRegex) saved_name = g_regex_new(SAVED_NAME_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder->options.path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        uint64_t number = segment_number(name);
        folder->last_number = MAX(folder->last_number, number);
        if (number || g_regex_match(saved_name, name, 0, NULL))
            adopt_if_own(folder, number ? &folder->segments : &folder->saved, name);
    }
    g_queue_sort(&folder->segments.files, older_first, NULL);
    g_queue_sort(&folder->saved.files, older_first, NULL);
}

static Fd open_draft(const Folder *folder)
{
    unlinkat(folder->directory, DRAFT_NAME, 0);
    return openat(folder->directory, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static bool is_strangers(const struct stat *status)
{
    return status->st_uid != geteuid() && status->st_uid != 0;
}

/* Whoever planted one would choose where we write and delete. */
static bool check_links(const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && is_strangers(&status))
        return error_fail(
            error, "%s is a link that another user made; give the folder's real path with --dir", path);
    g_autofree char *parent = g_path_get_dirname(path);
    return g_str_equal(parent, path) || check_links(parent, error);
}

static bool others_can_replace_files(Fd directory)
{
    struct stat status;
    return fstat(directory, &status) != 0 || is_strangers(&status) ||
           (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
}

static bool take_directory(Folder *folder, GError **error)
{
    const char *path = folder->options.path;
    if (!check_links(path, error))
        return false;
    if (g_mkdir_with_parents(path, S_IRWXU) != 0 ||
        (folder->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_to_write(folder, errno, error);
    if (folder->options.must_be_own && others_can_replace_files(folder->directory))
        return error_fail(error,
                          "another user could replace the files that --exec gets from %s; choose a folder of "
                          "your own with --dir",
                          path);
    /* Some network file systems cannot lock. */
    if (flock(folder->directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_fail(
            error, "another `wallprof watch` writes to %s; end it, or choose another folder with --dir",
            path);
    return faccessat(folder->directory, ".", W_OK, AT_EACCESS) == 0 || fail_to_write(folder, errno, error);
}

Folder *folder_open(const FolderOptions *options, GError **error)
{
    g_autoptr(Folder) folder = g_new(Folder, 1);
    *folder = (Folder){.options = *options, .directory = -1, .open_segment = -1};
    if (!take_directory(folder, error))
        return NULL;
    adopt_earlier_files(folder);
    return g_steal_pointer(&folder);
}

void folder_free(Folder *folder)
{
    g_queue_clear_full(&folder->segments.files, own_file_free);
    g_queue_clear_full(&folder->saved.files, own_file_free);
    fd_close(&folder->open_segment);
    fd_close(&folder->directory);
    g_free(folder);
}

static bool fits(const Folder *folder, uint64_t size)
{
    return folder->segments.size + folder->saved.size + size <= folder->options.max_size;
}

static bool make_room(Folder *folder, uint64_t size, bool is_saved, GError **error)
{
    while (folder->saved.files.length &&
           folder->saved.size + (is_saved ? size : 0) > folder->options.max_size / 2)
        delete_oldest(folder, &folder->saved);
    while (folder->segments.files.length > (folder->open_segment >= 0 ? 1 : 0)) {
        const OwnFile *oldest = g_queue_peek_head(&folder->segments.files);
        if (fits(folder, size) && oldest->written_ns + folder->options.keep_ns > unix_now_ns())
            break;
        delete_oldest(folder, &folder->segments);
    }
    return fits(folder, size) ||
           error_fail(error, "cannot write to %s: the data comes too fast for its size; raise --max-size",
                      folder->options.path);
}

/* False and errno on failure. */
static bool write_at(Fd file, const GByteArray *bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes->len;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(pwrite(file, bytes->data + done, bytes->len - done, (off_t)(offset + done)));
        if (written <= 0) {
            errno = written < 0 ? errno : ENOSPC;
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

/* RENAME_NOREPLACE would be atomic, but NFS lacks it, and we have the folder's lock. */
static bool name_draft(const Folder *folder, const char *name)
{
    if (fstatat(folder->directory, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) != 0)
        return renameat(folder->directory, DRAFT_NAME, folder->directory, name) == 0;
    errno = EEXIST;
    return false;
}

/* Returns the open file, or -1. */
static Fd create(Folder *folder, OwnFiles *list, const char *name, const GByteArray *bytes, GError **error)
{
    if (!make_room(folder, bytes->len, list == &folder->saved, error))
        return -1;
    g_auto(Fd) file = open_draft(folder);
    if (file < 0 || !write_at(file, bytes, 0) || !name_draft(folder, name)) {
        fail_to_write(folder, errno, error);
        unlinkat(folder->directory, DRAFT_NAME, 0);
        return -1;
    }
    add_file(list, name, bytes->len, unix_now_ns());
    return fd_steal(&file);
}

bool folder_start_segment(Folder *folder, const GByteArray *bytes, GError **error)
{
    fd_close(&folder->open_segment);
    g_autofree char *name = segment_name(folder->last_number + 1);
    folder->open_segment = create(folder, &folder->segments, name, bytes, error);
    folder->last_number += folder->open_segment >= 0;
    return folder->open_segment >= 0;
}

/* What a failed write leaves is a cut chunk, which readers pass over and the next attempt completes. */
bool folder_extend_segment(Folder *folder, const GByteArray *bytes, GError **error)
{
    OwnFile *segment = g_queue_peek_tail(&folder->segments.files);
    if (!make_room(folder, bytes->len, false, error))
        return false;
    if (!write_at(folder->open_segment, bytes, segment->size))
        return fail_to_write(folder, errno, error);
    segment->size += bytes->len;
    segment->written_ns = unix_now_ns();
    folder->segments.size += bytes->len;
    return true;
}

char *folder_save(Folder *folder, const char *trigger, uint64_t unix_time_ns, const GByteArray *bytes,
                  GError **error)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)(unix_time_ns / NS_PER_S));
    g_autofree char *seconds = g_date_time_format(time, "%Y%m%dT%H%M%S");
    g_autofree char *name = g_strdup_printf("%s-%s.%03uZ.data", trigger, seconds,
                                            (unsigned)(unix_time_ns % NS_PER_S / NS_PER_MS));
    if (bytes->len > folder->options.max_size / 2) {
        error_fail(error, "cannot save %s: it would take over half of the folder; raise --max-size", name);
        return NULL;
    }
    g_auto(Fd) file = create(folder, &folder->saved, name, bytes, error);
    return file >= 0 ? g_build_filename(folder->options.path, name, NULL) : NULL;
}

bool folder_wants_cut(const Folder *folder)
{
    return folder->open_segment >= 0 && ((const OwnFile *)folder->segments.files.tail->data)->size >
                                            folder->options.max_size / LEAST_SEGMENTS;
}
