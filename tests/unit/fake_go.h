/* A made-up Go program: one struct that is both its ELF file and, where it lies in our own memory, its
 * process. It has a main goroutine and a parked one. The fuzz target uses it too. */
#pragma once

#include "runtime/go/go_tasks.h"
#include "runtime/go/go_waits.h"
#include "tests/unit/fake_memory.h"
#include "unwind/cpu/cpu.h"
#include "unwind/target/module_private.h"

#include <unistd.h>

typedef struct {
    uint64_t stack_low, stack_high, stackguard0, sp, pc;
    uint32_t status;
    uint8_t wait_reason, stops;
    uint64_t id, created_at, start, waiting;
} FakeG;

typedef struct {
    uint64_t g, element, channel;
} FakeSudog;

typedef struct {
    uint64_t fd, rseq, reader, writer, self;
} FakePollDesc;

enum {
    FAKE_FUNCTION_SIZE = 16,
    FAKE_WAITING = 4,
    FAKE_IO_WAIT = 2,
};

typedef struct {
    struct {
        uint64_t header[9];
        char names[32];
        uint32_t starts[6];
        uint32_t records[2][12];
    } pclntab;
    uint8_t text[2][FAKE_FUNCTION_SIZE];
    uint64_t rodata[256];
    uint64_t data[6];
    uint64_t bss[8];
    uint64_t allgs[2];
    FakeG main, parked;
    FakeSudog sudog;
    FakePollDesc desc;
    uint64_t stack[8];
} FakeContents;

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[7];
    char section_names[96];
    FakeContents contents;
} FakeGoImage;

typedef struct {
    FakeGoImage *image;
    FakeContents *contents;
    size_t rodata_used;
    unsigned offset_shift;
    uint64_t goid_field; /* the address in the file of its name, type and offset */
    /* From fake_go_open on. */
    FakeGoImage *copy;
    ElfFile file;
    GoProgram *program;
    GoProcess process;
    void *reader;
} FakeGo;

typedef struct {
    const char *name;
    uint64_t type, offset;
} FakeField;

static inline uint64_t fake_in_file(const FakeGo *fake, const void *part)
{
    return (uintptr_t)part - (uintptr_t)fake->image;
}

static inline uint64_t fake_constant(FakeGo *fake, const void *bytes, size_t size)
{
    uint64_t *start = fake->contents->rodata + fake->rodata_used;
    fake->rodata_used += (size + 7) / 8;
    g_assert(fake->rodata_used <= G_N_ELEMENTS(fake->contents->rodata));
    return fake_in_file(fake, memcpy(start, bytes, size));
}

static inline uint64_t fake_go_type(FakeGo *fake, uint64_t size, uint64_t kind, uint64_t target)
{
    const uint64_t type[7] = {[0] = size, [2] = kind << 56, [6] = target};
    return fake_constant(fake, type, sizeof type);
}

/* `fields` ends with one that has no name. */
static inline uint64_t fake_struct(FakeGo *fake, uint64_t size, const FakeField *fields)
{
    uint64_t names[16], count = 0;
    for (; fields[count].name; count++) {
        char name[16] = {[1] = (char)strlen(fields[count].name)};
        g_strlcpy(name + 2, fields[count].name, sizeof name - 2);
        names[count] = fake_constant(fake, name, sizeof name);
    }
    uint64_t type = fake_go_type(fake, size, 25, 0);
    fake_constant(fake, (uint64_t[]){type + 80, count, count}, 24);
    for (size_t i = 0; i < count; i++) {
        uint64_t field[] = {names[i], fields[i].type, fields[i].offset << fake->offset_shift};
        uint64_t address = fake_constant(fake, field, sizeof field);
        fake->goid_field = g_str_equal(fields[i].name, "goid") ? address : fake->goid_field;
    }
    return type;
}

#define FAKE_STRUCT(fake, size, ...) fake_struct(fake, size, (FakeField[]){__VA_ARGS__, {.name = NULL}})
#define FAKE_G(name, type, member)                                                                           \
    {                                                                                                        \
        name, type, offsetof(FakeG, member)                                                                  \
    }

static inline void fake_go_types(FakeGo *fake)
{
    uint64_t byte = fake_go_type(fake, 1, 8, 0), half = fake_go_type(fake, 4, 10, 0),
             word = fake_go_type(fake, 8, 12, 0);
    uint64_t stack = FAKE_STRUCT(fake, 16, {"lo", word, 0}, {"hi", word, 8});
    uint64_t gobuf = FAKE_STRUCT(fake, 16, {"sp", word, 0}, {"pc", word, 8});
    uint64_t sudog = FAKE_STRUCT(fake, sizeof(FakeSudog), {"g", word, 0}, {"elem", word, 8}, {"c", word, 16});
    uint64_t to_sudog = fake_go_type(fake, 8, 22, sudog);
    FAKE_STRUCT(fake, sizeof(FakePollDesc), {"fd", word, 0}, {"rseq", word, 8}, {"rg", word, 16},
                {"wg", word, 24}, {"self", word, 32});
    FAKE_STRUCT(fake, sizeof(FakeG), FAKE_G("stack", stack, stack_low),
                FAKE_G("stackguard0", word, stackguard0), FAKE_G("sched", gobuf, sp),
                FAKE_G("atomicstatus", half, status), FAKE_G("waitreason", byte, wait_reason),
                FAKE_G("trackingSeq", byte, stops), FAKE_G("goid", word, id),
                FAKE_G("gopc", word, created_at), FAKE_G("startpc", word, start),
                FAKE_G("waiting", to_sudog, waiting));
    const uint64_t reasons[] = {
        0, 0, fake_constant(fake, "GC assist marking", 17), 17, fake_constant(fake, "IO wait", 7), 7};
    memcpy(fake->contents->data, reasons, sizeof reasons);
}

/* Its functions are runtime.main and runtime.gopark. */
static inline void fake_go_functions(FakeGo *fake)
{
    __auto_type table = &fake->contents->pclntab;
    uint64_t names = offsetof(typeof(*table), names), starts = offsetof(typeof(*table), starts);
    uint32_t records = sizeof table->starts, record_size = sizeof table->records[0];
    *table = (typeof(*table)){
        .header = {0x08010000fffffff1, 2, 0, fake_in_file(fake, fake->contents->text), names, names, names,
                   names, starts},
        .names = "runtime.main\0runtime.gopark",
        .starts = {0, records, FAKE_FUNCTION_SIZE, records + record_size, 2 * FAKE_FUNCTION_SIZE},
        .records = {{0}, {FAKE_FUNCTION_SIZE, sizeof "runtime.main"}},
    };
}

static inline void fake_go_elf(FakeGo *fake)
{
    FakeGoImage *image = fake->image;
    const FakeContents *contents = fake->contents;
    const struct {
        const char *name;
        const void *start;
        size_t size;
    } sections[] = {
        {".shstrtab", image->section_names, sizeof image->section_names},
        {".go.buildinfo", contents->text, 1},
        {".gopclntab", &contents->pclntab, sizeof contents->pclntab},
        {".rodata", contents->rodata, sizeof contents->rodata},
        {".data", contents->data, sizeof contents->data},
        {".bss", contents->bss, sizeof contents->bss},
    };
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = cpu.elf_machine,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(FakeGoImage, segment),
        .e_shoff = offsetof(FakeGoImage, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(image->sections),
        .e_shstrndx = 1,
    };
    image->segment = (Elf64_Phdr){.p_type = PT_LOAD,
                                  .p_flags = PF_R | PF_X,
                                  .p_offset = fake_in_file(fake, contents),
                                  .p_vaddr = fake_in_file(fake, contents),
                                  .p_filesz = sizeof *contents,
                                  .p_memsz = sizeof *contents};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const size_t name_size = 15, name = 1 + i * name_size;
        g_strlcpy(image->section_names + name, sections[i].name, name_size);
        image->sections[i + 1] = (Elf64_Shdr){
            .sh_name = (uint32_t)name,
            .sh_type = i == 0 ? SHT_STRTAB : SHT_PROGBITS,
            .sh_addr = fake_in_file(fake, sections[i].start),
            .sh_offset = fake_in_file(fake, sections[i].start),
            .sh_size = sections[i].size,
        };
    }
}

static inline void fake_goroutines(FakeContents *contents)
{
    uint64_t parked = (uintptr_t)&contents->parked, stack = (uintptr_t)contents->stack;
    contents->main = (FakeG){.id = 1, .start = (uintptr_t)contents->text[0]};
    contents->parked = (FakeG){
        .stack_low = stack,
        .stack_high = stack + sizeof contents->stack,
        .sp = stack,
        .pc = (uintptr_t)contents->text[1] + 8,
        .status = FAKE_WAITING,
        .wait_reason = FAKE_IO_WAIT,
        .id = 7,
        .created_at = (uintptr_t)contents->text[0] + 8,
    };
    contents->sudog = (FakeSudog){.g = parked, .element = 0x500004, .channel = 0x600000};
    contents->desc = (FakePollDesc){.fd = 9, .writer = parked, .self = (uintptr_t)&contents->desc};
    memcpy(contents->stack,
           (uint64_t[]){parked, (uintptr_t)&contents->desc, (uintptr_t)&contents->sudog, 0x500004}, 32);
    memcpy(contents->allgs, (uint64_t[]){(uintptr_t)&contents->main, parked}, sizeof contents->allgs);
    memcpy(contents->bss + 4, (uint64_t[]){(uintptr_t)contents->allgs, 2, 2}, 24);
}

/* Go 1.18 has an `offset_shift` of 1. */
static inline FakeGo fake_go_new(unsigned offset_shift)
{
    FakeGo fake = {.image = g_new0(FakeGoImage, 1), .offset_shift = offset_shift};
    fake.contents = &fake.image->contents;
    fake_go_types(&fake);
    fake_go_functions(&fake);
    fake_go_elf(&fake);
    fake_goroutines(fake.contents);
    return fake;
}

/* The file is the image as it is now. */
static inline void fake_go_open(FakeGo *fake)
{
    AddressSpace *space = fake_own_space();
    FakeGoImage *copy = fake->copy = g_memdup2(fake->image, sizeof *copy);
    fake->file = (ElfFile){.elf = elf_memory((char *)copy, sizeof *copy),
                           .bytes = cursor_over(copy, sizeof *copy),
                           .segments = &copy->segment,
                           .segment_count = 1};
    fake->program = go_runtime.attach(&(CodeModule){.name_file = &fake->file}, 0, NULL);
    fake->process = (GoProcess){.table = fake->program->table,
                                .layout = &fake->program->layout,
                                .space = space,
                                .bias = (uintptr_t)fake->image};
}

static inline void fake_go_open_reader(FakeGo *fake)
{
    fake_go_open(fake);
    fake->reader = go_tasks.open(fake->program, fake->process.space, fake->process.bias);
}

/* What the parked goroutine would wait for, if it were in `function`. */
static inline SuspendedTask fake_go_wait(const FakeGo *fake, const char *function)
{
    SuspendedTask task = {.descriptor = -1};
    Goroutine goroutine;
    if (goroutine_read(&fake->process, (uintptr_t)&fake->contents->parked, &goroutine))
        go_wait_explain(&fake->process, &goroutine, go_wait_type(function),
                        cursor_over(fake->contents->stack, sizeof fake->contents->stack), &task);
    return task;
}

static inline void fake_go_clear(FakeGo *fake)
{
    if (fake->reader)
        go_tasks.close(fake->reader);
    go_runtime.free(fake->program);
    elf_end(fake->file.elf);
    g_free(fake->copy);
    g_free(fake->image);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FakeGo, fake_go_clear)
