/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

/* Defines a test that takes no fixture. */
#define TEST(name) static void name(G_GNUC_UNUSED void **state)

#define assert_contains(text, part) (strstr(text, part) ? (void)0 : assert_string_equal(text, part))
