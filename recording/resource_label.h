/* The parts of a resource's label that analysis reads, as in "pipe from sort, eventfd". A poll of several
 * descriptors has no `peer`, so only its label says which commands are at their other ends. Recordings hold
 * this text, so it cannot be reworded. */
#pragma once

#define LABEL_FROM " from "
#define LABEL_PIPE_FROM "pipe" LABEL_FROM
#define LABEL_SEPARATOR "," /* between the names in a list, before a space */
