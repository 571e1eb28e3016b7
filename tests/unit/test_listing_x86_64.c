/* The listing stays in step through instructions that capstone does not know, and finds jump tables. */
#include "tests/unit/unit.h"
#include "unwind/loops/listing.h"

enum {
    START = 0x1000
};

/* NULL if it is refused. */
static GArray *list(const char *bytes, size_t size)
{
    Decoder *decoder = decoder_new();
    g_autoptr(GArray) listing = g_array_new(FALSE, FALSE, sizeof(Operation));
    bool listed = listing_append(decoder, cursor_over(bytes, size), START, listing);
    decoder_free(decoder);
    return listed ? g_steal_pointer(&listing) : NULL;
}

#define LIST(literal) list(literal, sizeof(literal) - 1)

TEST(vector_instructions_are_measured)
{
    g_autoptr(GArray) listing = LIST("\xc5\xf8\x77"                         /* vzeroupper */
                                     "\xc5\xfb\x93\xc0"                     /* kmovd */
                                     "\xc5\xf9\x70\x44\x24\x08\x1b"         /* vpshufd, from the stack */
                                     "\xc4\xe2\x7d\x18\x05\x01\x02\x03\x04" /* vbroadcastss, by rip */
                                     "\x62\xf3\x7d\x20\x3f\x04\xc5\x01\x02\x03\x04\x00" /* vpcmpb, by index */
                                     "\xc3");
    static const uint8_t sizes[] = {3, 4, 7, 9, 12, 1};
    assert_int_equal(listing->len, sizeof sizes);
    for (size_t i = 0; i < sizeof sizes; i++)
        assert_int_equal(g_array_index(listing, Operation, i).size, sizes[i]);
}

TEST(bytes_that_are_not_code_are_refused)
{
    assert_null(LIST("\x90\x06"));
    assert_null(LIST("\x90\x62\xf3\x7d"));
}

TEST(a_jump_table_has_its_address_and_bound)
{
    g_autoptr(GArray) listing = LIST("\x48\x8d\x15\x00\x01\x00\x00" /* lea rdx, [rip + 0x100] */
                                     "\x83\xf8\x05"                 /* cmp eax, 5 */
                                     "\x77\x09"                     /* ja */
                                     "\x48\x63\x04\x82"             /* movsxd rax, [rdx + 4 * rax] */
                                     "\x48\x01\xd0"                 /* add rax, rdx */
                                     "\xff\xe0"                     /* jmp rax */
                                     "\xff\xe0");
    JumpTable table = g_array_index(listing, Operation, 5).table;
    assert_int_equal(table.address, START + 7 + 0x100);
    assert_int_equal(table.count, 6);
    assert_int_equal(table.entry_size, 4);
    assert_int_equal(table.base, table.address);
    assert_int_equal(g_array_index(listing, Operation, 6).table.address, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_instructions_are_measured),
        cmocka_unit_test(bytes_that_are_not_code_are_refused),
        cmocka_unit_test(a_jump_table_has_its_address_and_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
