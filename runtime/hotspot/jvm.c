#include "runtime/hotspot/jvm.h"

bool jvm_start(Jvm *jvm)
{
    jvm->methods = java_methods_new(&jvm->vm);
    jvm->code = code_cache_new(&jvm->vm, jvm->methods);
    if (!jvm->code) {
        jvm_clear(jvm);
        return false;
    }
    jvm->threads = java_threads_new(&jvm->vm);
    jvm->objects = java_objects_new(&jvm->vm);
    jvm->no_file = g_ref_string_new("");
    return true;
}

void jvm_clear(Jvm *jvm)
{
    g_clear_pointer(&jvm->no_file, g_ref_string_release);
    g_clear_pointer(&jvm->objects, java_objects_free);
    g_clear_pointer(&jvm->threads, java_threads_free);
    g_clear_pointer(&jvm->code, code_cache_free);
    g_clear_pointer(&jvm->methods, java_methods_free);
}
