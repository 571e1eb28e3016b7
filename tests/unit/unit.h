/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

/* Defines a test that takes no fixture. */
#define TEST(name) static void name(G_GNUC_UNUSED void **state)
