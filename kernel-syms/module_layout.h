/* Tells when kernel modules have come, gone or moved, after which a Kallsyms is out of date. */
#pragma once

/* The name, size and address of each module in `path`, which is like /proc/modules, as text to compare with
 * an earlier one. Empty for a kernel without modules. The caller frees it. */
char *module_layout_read(const char *path);
