#include "runtime/python/layout.h"

#include <glib.h>
#include <string.h>

enum {
    FINAL_RELEASE = 0xf,
    /* In _Py_DebugOffsets of any version. */
    VERSION_POSITION = 8,
    FREE_THREADED_POSITION = 16,
};

static const PythonLayout layouts[] = {
#include "runtime/python/layouts.inc"
};

static uint64_t word_at(Cursor bytes, size_t position)
{
    cursor_take(&bytes, position);
    return bytes.failed ? 0 : cursor_u64(&bytes);
}

uint32_t python_published_version(Cursor runtime)
{
    bool has_cookie = runtime.left >= VERSION_POSITION && memcmp(runtime.next, "xdebugpy", 8) == 0;
    return has_cookie ? word_at(runtime, VERSION_POSITION) : 0;
}

static bool adopt_published(PythonLayout *layout, Cursor runtime)
{
    uint16_t offsets[sizeof layout->at / sizeof(uint16_t)], positions[G_N_ELEMENTS(offsets)];
    memcpy(offsets, &layout->at, sizeof offsets);
    memcpy(positions, &layout->published, sizeof positions);
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        if (!positions[i])
            continue;
        uint64_t offset = word_at(runtime, positions[i]);
        if (offset == 0 || offset > UINT16_MAX)
            return false;
        offsets[i] = offset;
    }
    memcpy(&layout->at, offsets, sizeof offsets);
    return true;
}

bool python_layout_find(uint32_t version, Cursor runtime, PythonLayout *layout)
{
    bool is_free_threaded = python_published_version(runtime) && word_at(runtime, FREE_THREADED_POSITION);
    if (version >> 24 != 3 || (version >> 4 & 0xf) != FINAL_RELEASE)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        if (layouts[i].minor == (version >> 16 & 0xff) && layouts[i].is_free_threaded == is_free_threaded) {
            *layout = layouts[i];
            return adopt_published(layout, runtime);
        }
    }
    return false;
}
