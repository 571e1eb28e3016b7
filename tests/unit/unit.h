/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* What cmocka 2 would have us use does not exist in cmocka 1. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
#include <glib.h>

/* Defines a test that takes no fixture. */
#define TEST(name) static void name(G_GNUC_UNUSED void **state)

#define assert_contains(text, part) (strstr(text, part) ? (void)0 : assert_string_equal(text, part))
