#include "unwind/target/debug_file.h"

#include "unwind/target/target_file.h"

#include <dlfcn.h>
#include <lzma.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum {
    MAX_UNPACKED_SIZE = 256 << 20
};

/* How to recognise the right file: by build id, or else by checksum. */
typedef struct {
    Cursor build_id;
    uint32_t checksum;
} Wanted;

static bool is_wanted(const ElfFile *file, const Wanted *wanted)
{
    if (wanted->build_id.left == 0)
        return crc32_z(0, file->bytes.next, file->bytes.left) == wanted->checksum;
    Cursor id = elf_file_build_id(file, NULL);
    return id.left == wanted->build_id.left && memcmp(id.next, wanted->build_id.next, id.left) == 0;
}

static bool has_more_than_a_stripped_file(const ElfFile *file)
{
    static const char *const sections[] = {".symtab", ".debug_info", ".zdebug_info", ".debug_str",
                                           ".debug_frame"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (elf_file_section(file, sections[i], NULL))
            return true;
    return false;
}

/* The result takes the descriptor. */
static ElfFile *open_if_wanted(Fd *fd, const Wanted *wanted)
{
    g_autoptr(ElfFile) file = elf_file_open(*fd);
    if (!file || !has_more_than_a_stripped_file(file) || !is_wanted(file, wanted))
        return NULL;
    file->fd = fd_steal(fd);
    return g_steal_pointer(&file);
}

static ElfFile *open_first(const CodeModule *module, const GPtrArray *paths, const Wanted *wanted)
{
    const char *roots[] = {module->root, *module->root ? "" : NULL, NULL};
    for (guint i = 0; i < paths->len; i++) {
        for (const char **root = roots; *root; root++) {
            g_auto(Fd) fd = (module->is_remote ? remote_file_open : target_file_open)(*root, paths->pdata[i]);
            ElfFile *file = open_if_wanted(&fd, wanted);
            if (file)
                return file;
        }
    }
    return NULL;
}

static GPtrArray *paths_by_build_id(Cursor build_id)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *id = build_id_to_text(build_id);
    if (*id)
        g_ptr_array_add(paths, g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2));
    return paths;
}

/* Both kinds of link begin with a file name. */
static const char *take_name(Cursor *link)
{
    const uint8_t *end = link->left > 0 ? memchr(link->next, '\0', link->left) : NULL;
    return end ? (const char *)cursor_take(link, (size_t)(end - link->next) + 1) : NULL;
}

static void add_linked_paths(GPtrArray *paths, const CodeModule *module, const char *name)
{
    if (g_path_is_absolute(name)) {
        g_ptr_array_add(paths, g_strdup(name));
        return;
    }
    g_autofree char *directory = g_path_get_dirname(module->path);
    g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    g_ptr_array_add(paths, g_build_filename(directory, ".debug", name, NULL));
    g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, directory, name, NULL));
}

ElfFile *debug_file_find(const CodeModule *module, const ElfFile *file)
{
    Wanted wanted = {.build_id = elf_file_build_id(file, NULL)};
    g_autoptr(GPtrArray) paths = paths_by_build_id(wanted.build_id);
    Cursor link = elf_file_section_bytes(file, ".gnu_debuglink");
    const char *name = take_name(&link);
    if (name) {
        cursor_take(&link, link.left % sizeof wanted.checksum);
        wanted.checksum = cursor_u32(&link);
        add_linked_paths(paths, module, name);
    }
    return open_first(module, paths, &wanted);
}

/* Loaded on demand, since it brings in all of libcurl. */
static void *debuginfod_library(void)
{
    return dlopen("libdebuginfod.so.1", RTLD_NOW);
}

const char *debug_file_download_obstacle(void)
{
    if (!*(g_getenv("DEBUGINFOD_URLS") ?: ""))
        return "No debug info was downloaded: set DEBUGINFOD_URLS to your distribution's server.";
    if (debuginfod_library())
        return NULL;
    bool has_loader = getauxval(AT_BASE) != 0;
    return has_loader ? "No debug info was downloaded: install libdebuginfod1."
                      : "No debug info was downloaded: a static wallprof cannot; use the ordinary build.";
}

static ElfFile *download(Cursor build_id)
{
    void *library = build_id.left > 0 ? debuginfod_library() : NULL;
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const uint8_t *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return NULL;
    g_auto(Fd) fd = find(client, build_id.next, (int)build_id.left, NULL);
    end(client);
    return open_if_wanted(&fd, &(Wanted){.build_id = build_id});
}

static ElfFile *find_shared(const CodeModule *module, const ElfFile *debug_file, bool use_debuginfod)
{
    Wanted wanted = {.build_id = elf_file_section_bytes(debug_file, ".gnu_debugaltlink")};
    const char *name = take_name(&wanted.build_id);
    if (!name || wanted.build_id.left == 0)
        return NULL;
    g_autoptr(GPtrArray) paths = paths_by_build_id(wanted.build_id);
    add_linked_paths(paths, module, name);
    ElfFile *file = open_first(module, paths, &wanted);
    return file || !use_debuginfod ? file : download(wanted.build_id);
}

bool debug_file_has_dwarf(const ElfFile *file)
{
    return elf_file_section(file, ".debug_info", NULL) || elf_file_section(file, ".zdebug_info", NULL);
}

NameFiles name_files_find(const CodeModule *module, bool use_debuginfod)
{
    NameFiles files = {.own = module->name_file};
    if (!debug_file_has_dwarf(files.own)) {
        files.debug = debug_file_find(module, files.own);
        if (!files.debug && use_debuginfod)
            files.debug = download(elf_file_build_id(files.own, NULL));
    }
    if (debug_file_has_dwarf(files.debug ?: files.own))
        files.shared = find_shared(module, files.debug ?: files.own, use_debuginfod);
    return files;
}

void name_files_clear(NameFiles *files)
{
    g_clear_pointer(&files->shared, elf_file_free);
    g_clear_pointer(&files->debug, elf_file_free);
}

ElfFile *debug_file_unpack_symbols(const ElfFile *file)
{
    Cursor packed = elf_file_section_bytes(file, ".gnu_debugdata");
    if (packed.left == 0)
        return NULL;
    g_auto(Fd) unpacked = memfd_create("symbols", MFD_CLOEXEC);
    lzma_stream stream = {.next_in = packed.next, .avail_in = packed.left};
    lzma_ret result = lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0);
    while (result == LZMA_OK && stream.total_out < MAX_UNPACKED_SIZE) {
        uint8_t bytes[32 * 1024];
        stream.next_out = bytes;
        stream.avail_out = sizeof bytes;
        result = lzma_code(&stream, LZMA_FINISH);
        size_t size = sizeof bytes - stream.avail_out;
        if (write(unpacked, bytes, size) != (ssize_t)size)
            result = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? elf_file_open(unpacked) : NULL;
}
