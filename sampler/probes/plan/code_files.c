#include "sampler/probes/plan/code_files.h"

#include "proc/listing.h"
#include "proc/maps.h"
#include "proc/process.h"
#include "runtime/runtime.h"
#include "sampler/probes/plan/startup_files.h"
#include "unwind/target/target_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct CodeFiles {
    const PerfScope *scope;
    GHashTable *by_inode; /* "DEVICE:INODE" to its CodeFile */
    GPtrArray *of_target; /* NULL until needed */
};

static void code_file_free(CodeFile *file)
{
    function_list_free(file->functions);
    fd_close(&file->fd);
    g_free(file->path);
    g_free(file);
}

CodeFiles *code_files_new(const PerfScope *scope)
{
    CodeFiles *files = g_new0(CodeFiles, 1);
    files->scope = scope;
    files->by_inode = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)code_file_free);
    return files;
}

void code_files_free(CodeFiles *files)
{
    g_clear_pointer(&files->of_target, g_ptr_array_unref);
    g_hash_table_unref(files->by_inode);
    g_free(files);
}

const PerfScope *code_files_scope(const CodeFiles *files)
{
    return files->scope;
}

/* Takes the descriptor, and adds the file to `list` unless it is there. NULL if it is not ELF. */
static CodeFile *add_file(CodeFiles *files, GPtrArray *list, Fd opened, const char *root, const char *path)
{
    g_auto(Fd) fd = opened;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return NULL;
    g_autofree char *key = g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    CodeFile *file = g_hash_table_lookup(files->by_inode, key);
    if (!file) {
        FunctionList *functions = function_list_open(runtime_table, fd, root, path);
        if (!functions)
            return NULL;
        file = g_new(CodeFile, 1);
        *file = (CodeFile){.path = g_strdup(path), .fd = fd_steal(&fd), .functions = functions};
        g_hash_table_insert(files->by_inode, g_steal_pointer(&key), file);
    }
    if (!g_ptr_array_find(list, file, NULL))
        g_ptr_array_add(list, file);
    return file;
}

static CodeFile *add_own_file(CodeFiles *files, GPtrArray *list, const char *path)
{
    g_autofree char *real_path = realpath(path, NULL); /* its debug file lies beside that */
    return real_path ? add_file(files, list, target_file_open("", real_path), "", real_path) : NULL;
}

/* A probe belongs to an inode, so a new file at the same path will not do. */
static Fd open_mapped(pid_t tid, const char *root, const Mapping *mapping)
{
    Fd mapped = target_file_open("", mapping_file_path(tid, mapping).text);
    if (mapped >= 0)
        return mapped;
    g_auto(Fd) fd = target_file_open(root, mapping->path);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode ? fd_steal(&fd) : -1;
}

static void add_process(CodeFiles *files, pid_t pid)
{
    pid_t tid = listing_living_thread(pid);
    g_autofree char *text = process_read_all(tid, "maps");
    g_autoptr(GArray) maps = maps_parse(text);
    g_autofree char *root = target_file_root(tid);
    g_autofree char *program = process_link(tid, "exe");
    for (guint i = 0; program && i < maps->len; i++) {
        const Mapping *mapping = &g_array_index(maps, Mapping, i);
        if (!mapping->executable || mapping->inode == 0)
            continue;
        CodeFile *file =
            add_file(files, files->of_target, open_mapped(tid, root, mapping), root, mapping->path);
        if (file && g_str_has_prefix(program, mapping->path))
            file->is_program = true;
    }
}

static void add_command(CodeFiles *files, const char *command)
{
    g_autoptr(GPtrArray) paths = startup_files_of(command);
    for (guint i = 0; i < paths->len; i++) {
        CodeFile *file = add_own_file(files, files->of_target, paths->pdata[i]);
        if (file && i == 0)
            file->is_program = true;
    }
}

GPtrArray *code_files_of_target(CodeFiles *files)
{
    if (!files->of_target) {
        files->of_target = g_ptr_array_new();
        if (files->scope->command)
            add_command(files, files->scope->command);
        g_autoptr(GArray) pids = scope_running_processes(files->scope);
        for (guint i = 0; i < pids->len; i++)
            add_process(files, g_array_index(pids, pid_t, i));
    }
    return g_ptr_array_ref(files->of_target);
}

static bool goes_by(const CodeFile *file, const char *name)
{
    const char *base = basename(file->path);
    return strcmp(file->path, name) == 0 ||
           (g_str_has_prefix(base, name) && strchr(".-", base[strlen(name)]));
}

/* The path as the target means it comes before the path as we do. */
static void add_by_path(CodeFiles *files, GPtrArray *list, const char *path)
{
    const GArray *pids = files->scope->pids;
    for (guint i = 0; i < pids->len && g_path_is_absolute(path); i++) {
        g_autofree char *root = target_file_root(listing_living_thread(g_array_index(pids, pid_t, i)));
        if (*root)
            add_file(files, list, target_file_open(root, path), root, path);
    }
    if (list->len > 0 || add_own_file(files, list, path))
        return;
    g_autofree char *program = g_find_program_in_path(path);
    if (program)
        add_own_file(files, list, program);
}

GPtrArray *code_files_named(CodeFiles *files, const char *name)
{
    GPtrArray *named = g_ptr_array_new();
    if (!files->scope->whole_system || !strchr(name, '/')) {
        g_autoptr(GPtrArray) all = code_files_of_target(files);
        for (guint i = 0; i < all->len; i++)
            if (goes_by(all->pdata[i], name))
                g_ptr_array_add(named, all->pdata[i]);
    }
    if (named->len == 0)
        add_by_path(files, named, name);
    return named;
}
