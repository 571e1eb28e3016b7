/* Sends profiles in order, on a thread of its own. One that fails is tried again later, unless the server has
 * rejected it. The queue is bounded, and drops its oldest. Trouble is told when it begins and when it ends.
 */
#pragma once

#include <glib.h>

typedef struct Uploader Uploader;

/* Fails if libcurl or a secret cannot be had. The thread starts with the first profile. */
Uploader *uploader_new(GError **error);

/* Gives the queue two seconds to drain, and tells how many profiles were dropped. */
void uploader_free(Uploader *uploader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uploader, uploader_free)

/* Takes both, and does not wait. */
void uploader_add(Uploader *uploader, char *url, GString *body);
