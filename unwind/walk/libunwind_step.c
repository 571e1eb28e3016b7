#include "unwind/walk/libunwind_step.h"

#include "unwind/cpu/cpu.h"

#include <libunwind-ptrace.h>
#include <string.h>

/* libunwind reads rules and stack through one accessor. It sees the module and its table at addresses that
 * no process can have. */
#define MODULE_BASE (UINT64_C(1) << 62)
#define TABLE_BASE (UINT64_C(1) << 61)

enum {
    MIN_CACHED_RULES = 128,
    MAX_CACHED_RULES = 4096,
    /* Ends a loop in a corrupt rule. libunwind reads a word for each byte of a function's rules. */
    MAX_READS_PER_STEP = 1 << 18,
};

/* Exported for libunwind-ptrace, but declared in no installed header. */
#define dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int dwarf_search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *remote,
                              unw_proc_info_t *info, int need_unwind_info, void *argument);

typedef struct {
    const FrameTable *table;
    uint64_t address;
    StackMemory *stack;
    const Registers *registers;
    unsigned reads;
    uint64_t last_slot;
    const StepFrame *caller; /* once its sp is known */
    bool slot_is_obsolete;
} Stepping;

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    Stepping *stepping = argument;
    unw_dyn_info_t remote = {
        .start_ip = MODULE_BASE,
        .end_ip = UINT64_MAX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = MODULE_BASE + stepping->table->base,
                  .table_data = TABLE_BASE,
                  .table_len = stepping->table->count * sizeof(FrameTableEntry) / sizeof(unw_word_t)},
    };
    int result = dwarf_search_unwind_table(space, ip, &remote, info, need_unwind_info, argument);
    /* On UNW_ENOINFO it would go on by guessing. */
    return result < 0 ? -UNW_EINVAL : result;
}

/* libunwind frees what its own search allocated; the stock accessor would free it a second time. */
static void put_unwind_info(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_proc_info_t *info,
                            G_GNUC_UNUSED void *argument)
{
}

static int get_dyn_info_list_addr(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_word_t *address,
                                  G_GNUC_UNUSED void *argument)
{
    return -UNW_ENOINFO;
}

/* libunwind reads aligned words, which can stick out at either end. */
static bool read_padded(const void *bytes, size_t size, uint64_t offset, unw_word_t *word)
{
    *word = 0;
    if (size >= sizeof *word && offset <= size - sizeof *word) {
        memcpy(word, (const uint8_t *)bytes + offset, sizeof *word);
        return true;
    }
    bool any = false;
    for (size_t i = 0; i < sizeof *word; i++) {
        if (offset + i < size) {
            ((uint8_t *)word)[i] = ((const uint8_t *)bytes)[offset + i];
            any = true;
        }
    }
    return any;
}

static bool read_word(Stepping *stepping, uint64_t address, unw_word_t *word)
{
    const FrameTable *table = stepping->table;
    if (address >= MODULE_BASE) {
        /* Outside .eh_frame it only follows pointers to personality routines, which a walk never calls. */
        read_padded(table->bytes.next, table->bytes.left, address - MODULE_BASE - table->address, word);
        return true;
    }
    if (address >= TABLE_BASE)
        return read_padded(table->entries, table->count * sizeof(FrameTableEntry), address - TABLE_BASE,
                           word);
    stepping->last_slot = address;
    stepping->slot_is_obsolete =
        stepping->caller && frame_slot_is_obsolete(stepping->registers, stepping->caller, address);
    return !stepping->slot_is_obsolete && stack_memory_read(stepping->stack, address, word);
}

static int access_mem(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                      void *argument)
{
    Stepping *stepping = argument;
    return !write && ++stepping->reads < MAX_READS_PER_STEP && read_word(stepping, address, word)
               ? 0
               : -UNW_EINVAL;
}

static int access_reg(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    Stepping *stepping = argument;
    stepping->last_slot = 0;
    if (write || !registers_has(stepping->registers, (uint64_t)number))
        return -UNW_EBADREG;
    *value = number == UNW_REG_IP ? MODULE_BASE + stepping->address : stepping->registers->value[number];
    return 0;
}

static int access_fpreg(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_regnum_t number,
                        G_GNUC_UNUSED unw_fpreg_t *value, G_GNUC_UNUSED int write,
                        G_GNUC_UNUSED void *argument)
{
    return -UNW_EBADREG;
}

Libunwind *libunwind_new(const FrameTable *table)
{
    /* The stock accessors would ask a stopped thread for each word, and open files by their paths. */
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_proc_info;
    accessors.put_unwind_info = put_unwind_info;
    accessors.get_dyn_info_list_addr = get_dyn_info_list_addr;
    accessors.access_mem = access_mem;
    accessors.access_reg = access_reg;
    accessors.access_fpreg = access_fpreg;
    Libunwind *libunwind = unw_create_addr_space(&accessors, 0);
    if (libunwind) {
        unw_set_caching_policy(libunwind, UNW_CACHE_GLOBAL);
        unw_set_cache_size(libunwind, CLAMP(table->count / 4, MIN_CACHED_RULES, MAX_CACHED_RULES), 0);
    }
    return libunwind;
}

void libunwind_free(Libunwind *libunwind)
{
    unw_destroy_addr_space(libunwind);
}

static void recover_registers(unw_cursor_t *cursor, Stepping *stepping, uint64_t wanted, Registers *caller)
{
    const Registers *callee = stepping->registers;
    for (unsigned number = 0; number < cpu.register_count; number++) {
        unw_word_t value;
        stepping->slot_is_obsolete = false;
        if (!(wanted >> number & 1))
            continue;
        if (unw_get_reg(cursor, (int)number, &value) == 0)
            registers_set(caller, number, value);
        else if (stepping->slot_is_obsolete && registers_has(callee, number))
            registers_set(caller, number, callee->value[number]);
    }
}

bool libunwind_step(Libunwind *libunwind, const FrameTable *table, uint64_t wanted, StackMemory *stack,
                    const StepFrame *frame, StepFrame *caller)
{
    Stepping stepping = {
        .table = table, .address = frame->code.address, .stack = stack, .registers = &frame->registers};
    unw_cursor_t cursor;
    unw_word_t pc, sp;
    if (unw_init_remote(&cursor, libunwind, &stepping) != 0 || unw_step(&cursor) <= 0)
        return false;
    /* The return address is the last thing that a step reads. */
    caller->pc_slot = stepping.last_slot;
    if (unw_get_reg(&cursor, UNW_REG_IP, &pc) != 0 || unw_get_reg(&cursor, UNW_REG_SP, &sp) != 0)
        return false;
    registers_set(&caller->registers, cpu.pc, pc);
    registers_set(&caller->registers, cpu.sp, sp);
    stepping.caller = caller;
    recover_registers(&cursor, &stepping, wanted & ~caller->registers.known, &caller->registers);
    return true;
}
