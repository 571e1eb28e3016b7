#include "analysis/model/registry.h"
#include "tests/unit/unit.h"

enum {
    ITEMS = 100 * 1000
};

typedef struct {
    struct {
        uintptr_t high;
        uintptr_t low;
    } key;
    guint value;
} Item;

static Item item_for(guint number)
{
    return (Item){.key = {number / 100, number % 100}, .value = number};
}

TEST(items_keep_their_numbers_and_addresses_as_more_arrive)
{
    g_autoptr(Registry) registry = REGISTRY_OF(Item);
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    for (guint i = 0; i < ITEMS; i++) {
        Item item = item_for(i);
        assert_false(registry_has(registry, &item));
        g_ptr_array_add(copies, registry_item(registry, &item));
    }
    for (guint i = 0; i < ITEMS; i++) {
        Item same_key = {.key = item_for(i).key};
        assert_true(registry_has(registry, &same_key));
        assert_int_equal(registry_number(registry, &same_key), i);
        assert_ptr_equal(registry_at(registry, i), copies->pdata[i]);
        assert_int_equal(((const Item *)copies->pdata[i])->value, i);
    }
    assert_int_equal(registry_size(registry), ITEMS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_keep_their_numbers_and_addresses_as_more_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
