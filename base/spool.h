/* Bytes that are appended once and read back, of which only the latest few MiB stay in memory. The rest go to
 * an unlinked file in $TMPDIR or /var/tmp. Where that fails, or would fill the disk, they stay in memory too.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Spool Spool;

Spool *spool_new(size_t memory_size);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Returns their offset. */
uint64_t spool_append(Spool *spool, const void *bytes, size_t size);

/* Reads back what one call appended. A disk that cannot is fatal, like a lack of memory. */
void spool_read(const Spool *spool, uint64_t offset, void *bytes, size_t size);
