#include "sampler/probes/plan/startup_files.h"

#include "unwind/elf/elf_file.h"
#include "unwind/target/target_file.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_INTERPRETERS = 4, /* as in the kernel */
    FIRST_LINE_SIZE = 256,
};

/* What a "#!" line runs, looking through env. NULL if the file has none. */
static char *interpreter_of(const char *path)
{
    g_auto(Fd) fd = target_file_open("", path);
    char line[FIRST_LINE_SIZE];
    if (fd < 0 || fd_read_text(fd, line, sizeof line) <= 0 || !g_str_has_prefix(line, "#!"))
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    for (char *rest = line + strlen("#!"), *word; (word = strsep(&rest, " \t"));)
        if (*word && *word != '-' && !strchr(word, '=') && strcmp(basename(word), "env") != 0)
            return g_find_program_in_path(word);
    return NULL;
}

static char *loader_of(const char *program)
{
    elf_file_set_up();
    g_auto(Fd) fd = target_file_open("", program);
    g_autoptr(ElfFile) file = elf_file_open(fd);
    const Elf64_Phdr *segment = file ? elf_file_segment(file, PT_INTERP) : NULL;
    Cursor path = segment ? elf_file_at(file, segment->p_vaddr) : (Cursor){0};
    return path.left > 0 ? g_strndup((const char *)path.next, MIN(path.left, segment->p_filesz)) : NULL;
}

/* Only the program's loader knows where it will look. It prints lines like "NAME => PATH (ADDRESS)". */
static void add_libraries(GPtrArray *paths, const char *program)
{
    g_autofree char *loader = loader_of(program);
    g_autofree char *real_path = realpath(program, NULL); /* for $ORIGIN */
    g_autofree char *listing = NULL;
    char *arguments[] = {loader, "--list", real_path, NULL};
    if (!loader || !real_path ||
        !g_spawn_sync(NULL, arguments, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL,
                      NULL))
        return;
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        const char *arrow = strstr(line, " => "), *end = g_strrstr(line, " (0x");
        const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t ");
        if (end && end > path)
            g_ptr_array_add(paths, g_strndup(path, (size_t)(end - path)));
    }
}

GPtrArray *startup_files_of(const char *command)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    char *program = g_find_program_in_path(command);
    if (!program)
        return paths;
    char *interpreter;
    for (int depth = 0; depth < MAX_INTERPRETERS && (interpreter = interpreter_of(program)); depth++) {
        g_free(program);
        program = interpreter;
    }
    g_ptr_array_add(paths, program);
    add_libraries(paths, program);
    return paths;
}
