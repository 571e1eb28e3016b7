/* A few fields of objects on the Java heap. The collector moves objects, so each is checked for its class as
 * it is reached, and no address is kept. */
#pragma once

#include "runtime/hotspot/vm.h"

typedef enum {
    JAVA_THREAD_NAME,
    JAVA_THREAD_BLOCKER,
    JAVA_THREAD_PEER, /* its JavaThread */
    JAVA_LOCK_OWNER,
    JAVA_STRING_VALUE,
    JAVA_STRING_CODER,
    JAVA_FIELD_COUNT,
} JavaField;

typedef struct JavaObjects JavaObjects;

JavaObjects *java_objects_new(const Vm *vm);
void java_objects_free(JavaObjects *objects);

/* False under ZGC, whose references are not plain addresses. Then nothing below finds anything. */
bool java_objects_are_readable(const JavaObjects *objects);

/* As in "java.lang.Thread". NULL if it is no object, or has just been moved. Valid until the next call. */
const char *java_objects_class_name(JavaObjects *objects, uint64_t object);

/* The address of the field; 0 if the object has none. */
uint64_t java_objects_field(JavaObjects *objects, uint64_t object, JavaField field);

/* The object that the field refers to, or 0. */
uint64_t java_objects_follow(JavaObjects *objects, uint64_t object, JavaField field);

/* The start of a String or char[] in UTF-8, or NULL. The caller frees. */
char *java_objects_text(JavaObjects *objects, uint64_t object);
