/* Keeps one copy of each distinct item, numbered from 0 in order of arrival. Items are told apart by their
 * first `key_size` bytes, so a key must have no padding: make it of pointers, interned text and uintptr_t. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Registry Registry;

Registry *registry_new(size_t key_size, size_t item_size);
void registry_free(Registry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Registry, registry_free)

/* For a struct whose key is its member `key`, which comes first. */
#define REGISTRY_OF(Type) registry_new(sizeof((Type *)NULL)->key, sizeof(Type))

/* For pointers, each passed by its address. */
#define REGISTRY_OF_POINTERS() registry_new(sizeof(void *), sizeof(void *))

/* The number and the copy of the item with that key. A new one is copied in. Copies never move. */
guint registry_number(Registry *registry, const void *item);
void *registry_item(Registry *registry, const void *item);

bool registry_has(const Registry *registry, const void *item);

guint registry_size(const Registry *registry);
void *registry_at(const Registry *registry, guint number);
