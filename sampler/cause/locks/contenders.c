#include "sampler/cause/locks/contenders.h"

#include <string.h>

enum {
    MOST_FILES = 1024
};

struct Contenders {
    GMutex mutex;
    GHashTable *by_inode;
};

Contenders *contenders_new(void)
{
    Contenders *contenders = g_new(Contenders, 1);
    g_mutex_init(&contenders->mutex);
    contenders->by_inode = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return contenders;
}

void contenders_free(Contenders *contenders)
{
    g_hash_table_unref(contenders->by_inode);
    g_mutex_clear(&contenders->mutex);
    g_free(contenders);
}

void contenders_note(Contenders *contenders, uint64_t inode, Opening opening)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&contenders->mutex);
    ContenderList *list = g_hash_table_lookup(contenders->by_inode, GSIZE_TO_POINTER(inode));
    if (!list) {
        if (g_hash_table_size(contenders->by_inode) >= MOST_FILES)
            g_hash_table_remove_all(contenders->by_inode);
        list = g_new0(ContenderList, 1);
        g_hash_table_insert(contenders->by_inode, GSIZE_TO_POINTER(inode), list);
    }
    size_t at = 0;
    while (at < CONTENDERS_KEPT - 1 && opening_key(list->latest_first[at]) != opening_key(opening))
        at++;
    memmove(list->latest_first + 1, list->latest_first, at * sizeof opening);
    list->latest_first[0] = opening;
}

ContenderList contenders_for(Contenders *contenders, uint64_t inode)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&contenders->mutex);
    const ContenderList *list = g_hash_table_lookup(contenders->by_inode, GSIZE_TO_POINTER(inode));
    return list ? *list : (ContenderList){0};
}
