/* Calls that name a file, by descriptor, path or mapping. */
#pragma once

#include "sampler/cause/common/inquiry.h"

/* The first argument is a descriptor. */
void files_by_descriptor(const Inquiry *inquiry);

/* The first argument is a path. */
void files_by_path(const Inquiry *inquiry);

/* The first two are a folder's descriptor and a path from there. */
void files_by_path_at(const Inquiry *inquiry);

/* The first argument is an address. */
void files_by_address(const Inquiry *inquiry);

void files_io_submit(const Inquiry *inquiry);

void files_page_fault(const Inquiry *inquiry);

/* For a call on anything but a file. False unless it waits for its buffer to be read in from disk. */
bool files_fault_in_call(const Inquiry *inquiry);
