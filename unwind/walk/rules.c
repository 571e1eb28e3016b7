#include "unwind/walk/rules.h"

#include "base/cache.h"
#include "unwind/elf/symbol_table.h"
#include "unwind/walk/frame_size.h"

#include <string.h>

enum {
    MAX_ENTRIES = 100000
};

struct Rules {
    const CodeModule *module;
    Cache sites;
    Cache callers; /* a set of CallEdge */
    Cache calls;   /* CallEdge to KnownCalls */
    Cache instructions;
    Cfi *cfi;
    SymbolTable *symbols;
    Decoder *decoder;
};

typedef struct {
    uint64_t function;
    /* A call of it, or a function that it calls. That module may be evicted before this one. */
    uint64_t other_serial;
    uint64_t other_address;
} CallEdge;

static CallEdge edge_between(uint64_t function, ModuleAddress other)
{
    return (CallEdge){function, other.module ? other.module->serial : 0, other.address};
}

static guint edge_hash(gconstpointer key)
{
    const CallEdge *edge = key;
    return (guint)(edge->function * 31 + edge->other_address);
}

static gboolean edge_equal(gconstpointer first, gconstpointer second)
{
    return memcmp(first, second, sizeof(CallEdge)) == 0;
}

static Cache edge_cache_new(GDestroyNotify free_value)
{
    return (Cache){g_hash_table_new_full(edge_hash, edge_equal, g_free, free_value), MAX_ENTRIES};
}

static void site_free(Site *site)
{
    g_free(site->return_path);
    g_free(site->correction);
    g_clear_pointer(&site->jumps_out, g_array_unref);
    g_free(site);
}

static void known_calls_free(KnownCalls *known)
{
    g_array_unref(known->return_addresses);
    g_free(known);
}

static void rules_free(Rules *rules)
{
    cache_free(rules->sites);
    cache_free(rules->callers);
    cache_free(rules->calls);
    cache_free(rules->instructions);
    symbol_table_free(rules->symbols);
    cfi_free(rules->cfi);
    decoder_free(rules->decoder);
    g_free(rules);
}

Rules *rules_of(const CodeModule *module)
{
    if (module->rules)
        return module->rules;
    CodeModule *owner = (CodeModule *)module;
    Rules *rules = owner->rules = g_new0(Rules, 1);
    owner->free_rules = rules_free;
    rules->module = module;
    rules->sites = cache_new(MAX_ENTRIES, (GDestroyNotify)site_free);
    rules->callers = edge_cache_new(NULL);
    rules->calls = edge_cache_new((GDestroyNotify)known_calls_free);
    rules->instructions = cache_new(MAX_ENTRIES, g_free);
    return rules;
}

void rules_trim(Rules *rules)
{
    cache_trim(rules->sites);
    cache_trim(rules->callers);
    cache_trim(rules->calls);
    cache_trim(rules->instructions);
}

Cfi *rules_cfi(Rules *rules)
{
    return rules->cfi = rules->cfi ?: cfi_new(rules->module);
}

Decoder *rules_decoder(Rules *rules)
{
    return rules->decoder = rules->decoder ?: decoder_new();
}

Site *rules_site(Rules *rules, uint64_t address)
{
    Site *site = cache_get(rules->sites, address);
    if (site)
        return site;
    site = g_new0(Site, 1);
    if (rules->module->walk_file)
        site->cfi = cfi_rule_at(rules_cfi(rules), address);
    g_hash_table_insert(rules->sites.entries, GSIZE_TO_POINTER(address), site);
    return site;
}

/* For compiled code without rules. Empty if no symbol tells where calls enter it. */
static CodeRange function_by_symbol(Rules *rules, uint64_t address)
{
    const ElfFile *file = rules->module->walk_file;
    if (!file || rules->module->is_jit_compiler)
        return (CodeRange){0};
    rules->symbols = rules->symbols ?: symbol_table_new(SYMBOLS_OF_CODE, &file, 1);
    const Symbol *symbol = symbol_table_find(rules->symbols, address, 0);
    if (!symbol || strstr(symbol->name, ".cold"))
        return (CodeRange){0};
    return (CodeRange){symbol->address, symbol->address + symbol->size};
}

static CodeRange compiled_function_at(Rules *rules, uint64_t address)
{
    const CfiRule *rule = &rules_site(rules, address)->cfi;
    return rule->source == CFI_NONE ? function_by_symbol(rules, address) : rule->function;
}

CodeRange rules_function_at(Rules *rules, uint64_t address)
{
    RuntimeFunction function;
    if (module_runtime_function(rules->module, address, &function))
        return function.range;
    return compiled_function_at(rules, address);
}

static CodeListing listing_around(Rules *rules, uint64_t address)
{
    return (CodeListing){elf_file_code_around(rules->module->walk_file, address), rules_decoder(rules),
                         rules->instructions.entries};
}

static ReturnPath *find_return_path(Rules *rules, const StepFrame *frame)
{
    uint64_t address = frame->code.address, pc = address + !frame->interrupted;
    CodeListing listing = listing_around(rules, address);
    ReturnPath path;
    bool found = return_path_find(&path, &listing, pc, !frame->interrupted);
    /* Where rules exist and have failed, the stack is at fault, and not worth loading symbols for. */
    if (!found && rules_site(rules, address)->cfi.source == CFI_NONE) {
        CodeRange function = function_by_symbol(rules, address);
        found = address < function.end && return_path_retrace(&path, &listing, function.start, pc);
    }
    return found ? g_memdup2(&path, sizeof path) : NULL;
}

const ReturnPath *rules_return_path(Rules *rules, const StepFrame *frame)
{
    Site *site = rules_site(rules, frame->code.address);
    if (!site->sought_return_path)
        site->return_path = find_return_path(rules, frame);
    site->sought_return_path = true;
    return site->return_path;
}

static ReturnPath *find_correction(Rules *rules, const CfiRule *rule, uint64_t address)
{
    CodeListing listing = listing_around(rules, address);
    ReturnPath path;
    bool found = return_path_find_in_epilogue(&path, &listing, address);
    if (!found && return_path_retrace_plainly(&path, &listing, rule->function.start, address)) {
        bool has_no_frame = path.registers[cpu.pc].kind == VALUE_SUM && path.registers[cpu.sp].offset == 0;
        found = has_no_frame != rule->is_frameless;
    }
    return found ? g_memdup2(&path, sizeof path) : NULL;
}

const ReturnPath *rules_correction(Rules *rules, uint64_t address)
{
    Site *site = rules_site(rules, address);
    const CfiRule *rule = &site->cfi;
    /* A function's cold part begins with the frame that its hot part has made. */
    if (!site->sought_correction && rule->source != CFI_NONE && !rule->is_root && !rule->is_signal_frame &&
        rules_site(rules, rule->function.start)->cfi.is_frameless)
        site->correction = find_correction(rules, rule, address);
    site->sought_correction = true;
    return site->correction;
}

static int64_t find_frame_size(Rules *rules, uint64_t address)
{
    CodeRange function = compiled_function_at(rules, address);
    if (address >= function.end)
        return FRAME_SIZE_UNKNOWN;
    Code code = elf_file_code_around(rules->module->walk_file, address);
    return frame_size_at(rules_decoder(rules), &code, function, address);
}

int64_t rules_frame_size(Rules *rules, uint64_t address)
{
    Site *site = rules_site(rules, address);
    if (!site->sought_frame_size)
        site->frame_size = find_frame_size(rules, address);
    site->sought_frame_size = true;
    return site->frame_size;
}

KnownCalls *rules_known_calls(Rules *rules, uint64_t end, ModuleAddress callee)
{
    CallEdge edge = edge_between(end, callee);
    KnownCalls *known = g_hash_table_lookup(rules->calls.entries, &edge);
    if (!known) {
        known = g_new(KnownCalls, 1);
        *known = (KnownCalls){g_array_new(false, false, sizeof(uint64_t)), SIZE_MAX};
        g_hash_table_insert(rules->calls.entries, g_memdup2(&edge, sizeof edge), known);
    }
    return known;
}

static CallEdge edge_to(Rules *rules, uint64_t address, ModuleAddress call)
{
    const CfiRule *rule = &rules_site(rules, address)->cfi;
    return edge_between(rule->source == CFI_NONE ? address : rule->function.start, call);
}

void rules_add_caller(Rules *rules, uint64_t address, ModuleAddress call)
{
    CallEdge edge = edge_to(rules, address, call);
    if (!g_hash_table_contains(rules->callers.entries, &edge))
        g_hash_table_add(rules->callers.entries, g_memdup2(&edge, sizeof edge));
}

bool rules_has_caller(Rules *rules, uint64_t address, ModuleAddress call)
{
    CallEdge edge = edge_to(rules, address, call);
    return g_hash_table_contains(rules->callers.entries, &edge);
}
