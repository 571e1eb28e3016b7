#include "unwind/target/module_private.h"

#include <string.h>

enum {
    MAX_FINGERPRINT_SIZE = 4096
};

void module_free(CodeModule *module)
{
    if (module->runtime)
        module->runtime->free(module->runtime_state);
    if (module->rules)
        module->free_rules(module->rules);
    elf_file_free(module->walk_file);
    elf_file_free(module->name_file);
    g_bytes_unref(module->fingerprint);
    g_free(module->name);
    g_free(module->path);
    g_free(module->build_id);
    g_free(module->root);
    held_root_release(module->held_root);
    g_free(module->use.file_key);
    g_free(module);
}

CodeModule *module_ref(CodeModule *module)
{
    if (module)
        module->references++;
    return module;
}

void module_unref(CodeModule *module)
{
    if (module && --module->references == 0)
        module_free(module);
}

bool module_is_interpreter(const CodeModule *module)
{
    return module->is_interpreter;
}

const char *module_name(const CodeModule *module)
{
    return module->name;
}

const char *module_path(const CodeModule *module)
{
    return module->path;
}

const char *module_build_id(const CodeModule *module)
{
    return module->build_id;
}

void module_attach_runtime(CodeModule *module, const RuntimeType *const *runtimes, pid_t tid,
                           const GArray *maps)
{
    for (; *runtimes && !module->runtime; runtimes++)
        if ((module->runtime_state = (*runtimes)->attach(module, tid, maps)))
            module->runtime = *runtimes;
}

const char *module_function_label(const CodeModule *module, const char *function)
{
    const InterpreterType *type = module && module->runtime ? module->runtime->interpreter : NULL;
    return type && type->label_of ? type->label_of(function) : NULL;
}

bool module_runtime_function(const CodeModule *module, uint64_t address, RuntimeFunction *function)
{
    return module && module->runtime && module->runtime->function_at &&
           module->runtime->function_at(module->runtime_state, address, function);
}

static bool has_fingerprint(const CodeModule *module, const void *bytes, size_t size)
{
    size_t wanted;
    const void *fingerprint = g_bytes_get_data(module->fingerprint, &wanted);
    return size >= wanted && memcmp(bytes, fingerprint, wanted) == 0;
}

bool module_is_loaded(LoadedModule loaded, ProcessMemory *memory)
{
    uint8_t bytes[MAX_FINGERPRINT_SIZE];
    size_t size = process_memory_read(memory, loaded.bias + loaded.module->fingerprint_address, bytes,
                                      g_bytes_get_size(loaded.module->fingerprint));
    return memory->gone || memory->was_left_unread || has_fingerprint(loaded.module, bytes, size);
}

bool module_is_intact(const CodeModule *module, const ElfFile *file)
{
    Cursor bytes = elf_file_at(file, module->fingerprint_address);
    return has_fingerprint(module, bytes.next, bytes.left);
}

static bool take_fingerprint(CodeModule *module)
{
    const ElfFile *file = module->walk_file;
    Cursor bytes = elf_file_build_id(file, &module->fingerprint_address);
    module->build_id = build_id_to_text(bytes);
    const Elf64_Phdr *first = elf_file_segment(file, PT_LOAD);
    if (bytes.left == 0 && first) {
        /* The ELF header is left out because a memory image changes it. */
        module->fingerprint_address = first->p_vaddr + sizeof(Elf64_Ehdr);
        bytes = elf_file_at(file, module->fingerprint_address);
    }
    module->fingerprint = g_bytes_new(bytes.next, MIN(bytes.left, MAX_FINGERPRINT_SIZE));
    return bytes.left > 0;
}

CodeModule *module_from_file(Fd fd)
{
    g_autoptr(CodeModule) module = g_new0(CodeModule, 1);
    module->walk_file = elf_file_open(fd);
    module->name_file = elf_file_open(fd);
    if (!module->walk_file || !module->name_file || !take_fingerprint(module))
        return NULL;
    return g_steal_pointer(&module);
}

/* Segments can share a page of the file, so the offset alone does not tell which one is mapped. */
LoadedModule module_place(CodeModule *module, const Mapping *code, ProcessMemory *memory)
{
    for (size_t i = 0; module && i < module->walk_file->segment_count; i++) {
        const Elf64_Phdr *segment = &module->walk_file->segments[i];
        if (segment->p_type != PT_LOAD || (code->executable && !(segment->p_flags & PF_X)) ||
            segment->p_offset >= code->offset + (code->end - code->start) ||
            segment->p_offset + segment->p_filesz <= code->offset)
            continue;
        LoadedModule loaded = {.module = module,
                               .bias = code->start - code->offset + segment->p_offset - segment->p_vaddr};
        if (module_is_loaded(loaded, memory))
            return loaded;
    }
    return (LoadedModule){0};
}
