#include "sampler/cause/io/files.h"

#include "base/fd.h"
#include "proc/descriptor.h"
#include "proc/maps.h"
#include "proc/process.h"
#include "sampler/cause/common/name_list.h"
#include "sampler/cause/common/text_cache.h"
#include "sampler/cause/common/wchan.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <string.h>
#include <unistd.h>

static void name_descriptor(const Inquiry *inquiry, int number)
{
    g_autofree char *link = descriptor_link(inquiry->waiter->tid, number);
    if (link && link[0] == '/')
        cause_set_resource(inquiry->cause, g_steal_pointer(&link));
}

void files_by_descriptor(const Inquiry *inquiry)
{
    name_descriptor(inquiry, (int)inquiry_argument(inquiry, 0));
}

static char *folder_path(pid_t tid, int folder)
{
    return folder == AT_FDCWD ? process_link(tid, "cwd") : descriptor_link(tid, folder);
}

static void name_path(const Inquiry *inquiry, int folder, uint64_t address)
{
    /* Opening a FIFO waits for its other end, and opening a leased file for the lease's holder. */
    WaitKind hinted = wchan_wait_kind(inquiry->waiter->wchan);
    if (hinted == WAIT_PIPE || hinted == WAIT_LOCK)
        inquiry->cause->kind = hinted;

    g_autofree char *path = address ? inquiry_read_string(inquiry, address) : g_strdup("");
    if (!path)
        return;
    g_autofree char *start = path[0] == '/' ? NULL : folder_path(inquiry->waiter->tid, folder);
    const char *rest = start && g_str_has_prefix(path, "./") ? path + 2 : path;
    cause_set_resource(inquiry->cause, g_build_filename(start ? start : "", rest, NULL));
}

void files_by_path(const Inquiry *inquiry)
{
    name_path(inquiry, AT_FDCWD, inquiry_argument(inquiry, 0));
}

void files_by_path_at(const Inquiry *inquiry)
{
    name_path(inquiry, (int)inquiry_argument(inquiry, 0), inquiry_argument(inquiry, 1));
}

static void name_mapping(const Inquiry *inquiry, uint64_t address)
{
    AddressSpace *space = inquiry->waiter->space;
    cause_set_resource(inquiry->cause, space ? g_strdup(address_space_file_at(space, address)) : NULL);
}

void files_by_address(const Inquiry *inquiry)
{
    name_mapping(inquiry, inquiry_argument(inquiry, 0));
}

void files_io_submit(const Inquiry *inquiry)
{
    uint64_t address;
    struct iocb request;
    if (inquiry_argument(inquiry, 1) == 1 &&
        inquiry_read(inquiry, inquiry_argument(inquiry, 2), &address, sizeof address) &&
        inquiry_read(inquiry, address, &request, sizeof request))
        name_descriptor(inquiry, (int)request.aio_fildes);
}

static bool is_data_file(const char *path, GHashTable *programs)
{
    static const char *const never_slow[] = {"/dev/", "/memfd:", "/SYSV", "/[", "/usr/lib/locale/"};
    for (size_t i = 0; i < G_N_ELEMENTS(never_slow); i++)
        if (g_str_has_prefix(path, never_slow[i]))
            return false;
    return path[0] == '/' && !strstr(path, "/gconv/") && !g_hash_table_contains(programs, path);
}

static char *mapped_data_files(Opening process)
{
    g_autofree char *text = mm_guard_read_maps(NULL, process.pid, process.pid);
    if (!text || process_status_field(process.pid, "VmSwap:") > 0)
        return NULL;
    g_autoptr(GArray) maps = maps_parse(text);
    g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < maps->len; i++)
        if (g_array_index(maps, Mapping, i).executable)
            g_hash_table_add(programs, (char *)g_array_index(maps, Mapping, i).path);

    g_autoptr(NameList) files = name_list_new();
    for (unsigned i = 0; i < maps->len && !name_list_is_cut(files); i++)
        if (is_data_file(g_array_index(maps, Mapping, i).path, programs))
            name_list_add(files, 0, g_array_index(maps, Mapping, i).path);
    g_autofree char *names = name_list_text(files);
    return names ? g_strconcat("mapped: ", names, NULL) : NULL;
}

/* The kernel does not show the address of a fault, so all that can be told is which files it could be in. */
static bool list_mapped_files(const Completion *completion, G_GNUC_UNUSED const void *subject)
{
    cause_set_resource(completion->cause,
                       text_cache_get(completion->finder->later.mapped_files,
                                      (Opening){.pid = completion->tid}, mapped_data_files));
    return false;
}

static const FollowUp fault_follow_up = {.longest_pause_ns = NS_PER_S, .complete = list_mapped_files};

bool files_fault_in_call(const Inquiry *inquiry)
{
    static const char *const paging[] = {"filemap_", "folio_wait", "wait_on_page", "lock_or_retry", "swap"};
    for (size_t i = 0; inquiry->waiter->state == 'D' && i < G_N_ELEMENTS(paging); i++) {
        if (inquiry_sleeps_in(inquiry, paging[i])) {
            inquiry->cause->kind = WAIT_DISK;
            inquiry_follow_up(inquiry, &fault_follow_up, NULL);
            return true;
        }
    }
    return false;
}

void files_page_fault(const Inquiry *inquiry)
{
    const Waiter *waiter = inquiry->waiter;
    inquiry->cause->kind = WAIT_PAGE_FAULT;
    if (inquiry_sleeps_in(inquiry, "userfault"))
        cause_set_resource(inquiry->cause, g_strdup("userfaultfd"));
    else if (waiter->space && address_space_lacks_page(waiter->space, waiter->call->pc))
        name_mapping(inquiry, waiter->call->pc);
    else if (!waiter->wchan || wchan_wait_kind(waiter->wchan) != WAIT_OTHER ||
             inquiry_sleeps_in(inquiry, "lock_or_retry"))
        inquiry_follow_up(inquiry, &fault_follow_up, NULL);
}
