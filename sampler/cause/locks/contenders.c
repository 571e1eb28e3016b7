#include "sampler/cause/locks/contenders.h"

#include "base/cache.h"

#include <string.h>

enum {
    MOST_FILES = 1024
};

struct Contenders {
    GMutex mutex;
    Cache by_inode;
};

Contenders *contenders_new(void)
{
    Contenders *contenders = g_new(Contenders, 1);
    g_mutex_init(&contenders->mutex);
    contenders->by_inode = cache_new(MOST_FILES, g_free);
    return contenders;
}

void contenders_free(Contenders *contenders)
{
    cache_free(contenders->by_inode);
    g_mutex_clear(&contenders->mutex);
    g_free(contenders);
}

void contenders_note(Contenders *contenders, uint64_t inode, Opening opening)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&contenders->mutex);
    ContenderList *list = cache_get(contenders->by_inode, inode);
    if (!list)
        list = cache_put(contenders->by_inode, inode, g_new0(ContenderList, 1));
    size_t at = 0;
    while (at < CONTENDERS_KEPT - 1 && opening_key(list->latest_first[at]) != opening_key(opening))
        at++;
    memmove(list->latest_first + 1, list->latest_first, at * sizeof opening);
    list->latest_first[0] = opening;
}

ContenderList contenders_for(Contenders *contenders, uint64_t inode)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&contenders->mutex);
    const ContenderList *list = cache_get(contenders->by_inode, inode);
    return list ? *list : (ContenderList){0};
}
