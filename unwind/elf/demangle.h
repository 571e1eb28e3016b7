/* Turns a linker's name into the programmer's. */
#pragma once

/* C++ and Rust names get their scope and template arguments, but no parameters or hash. Symbol versions and
 * suffixes such as ".cold" and ".constprop.0" are dropped. The caller frees. */
char *demangle(const char *symbol);
