/* Writes the fields of a Protocol Buffers message. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A bare number, as in a packed list. */
void protobuf_varint(GString *message, uint64_t number);

void protobuf_number(GString *message, uint32_t field, uint64_t number);
void protobuf_bytes(GString *message, uint32_t field, const char *bytes, size_t size);

/* A nested message or a packed list. */
void protobuf_nest(GString *message, uint32_t field, const GString *inner);
