/* What instructions are taken to do. The assembler encodes them, so the decoder is checked against it. */
#include "tests/unit/unit.h"
#include "unwind/cpu/registers_aarch64.h"
#include "unwind/loops/listing.h"

enum {
    START = 0x10000
};

/* The instructions, as code at START. */
#define ASSEMBLE(text)                                                                                       \
    ({                                                                                                       \
        const uint8_t *first, *end;                                                                          \
        __asm__("adr %0, 1f; adr %1, 2f; b 2f\n.arch armv8.5-a+sve\n1: " text "\n2:"                         \
                : "=r"(first), "=r"(end));                                                                   \
        (Code){START, first, (size_t)(end - first)};                                                         \
    })

static Instruction last_of(Code code)
{
    Instruction instruction;
    Decoder *decoder = decoder_new();
    assert_true(decoder_read(decoder, &code, code.start + code.size - 4, &instruction));
    decoder_free(decoder);
    return instruction;
}

#define DECODE(text) last_of(ASSEMBLE(text))

static void assert_assigns(Instruction instruction, unsigned assigned, unsigned source, int64_t offset)
{
    assert_int_equal(instruction.assigned, assigned);
    assert_int_equal(instruction.source, source);
    assert_int_equal(instruction.offset, offset);
}

static void assert_stacks(Instruction instruction, bool loads, unsigned first, unsigned second, int64_t slot)
{
    assert_int_equal(instruction.loads, loads);
    assert_int_equal(instruction.stacked[0], first);
    assert_int_equal(instruction.stacked[1], second);
    assert_int_equal(instruction.slot, slot);
}

static void assert_harmless(Instruction instruction)
{
    assert_int_equal(instruction.clobbered, 0);
    assert_int_equal(instruction.assigned, NO_REGISTER);
}

TEST(saved_registers_have_their_slots)
{
    assert_stacks(DECODE("stp x29, x30, [sp, #-48]!"), false, X29, X30, 0);
    assert_stacks(DECODE("ldp x29, x30, [sp], #48"), true, X29, X30, -48);
    assert_stacks(DECODE("stp x0, x19, [sp, #16]"), false, NO_REGISTER, X19, 16);
    assert_stacks(DECODE("ldr x30, [sp, #4000]"), true, X30, NO_REGISTER, 4000);
    assert_stacks(DECODE("stur x29, [sp, #-8]"), false, X29, NO_REGISTER, -8);
    assert_int_equal(DECODE("stp d29, d30, [sp]").stacked[0], NO_REGISTER);
    assert_int_equal(DECODE("ldr w30, [sp]").stacked[0], NO_REGISTER);
}

TEST(every_move_of_sp_is_seen)
{
    assert_assigns(DECODE("stp x29, x30, [sp, #-48]!"), SP, SP, -48);
    assert_assigns(DECODE("ldr x30, [sp], #16"), SP, SP, 16);
    assert_assigns(DECODE("stp d8, d9, [sp, #-32]!"), SP, SP, -32);
    assert_assigns(DECODE("ldp q8, q9, [sp], #64"), SP, SP, 64);
    assert_assigns(DECODE("sub sp, sp, #3, lsl #12"), SP, SP, -3 * 4096);
    assert_assigns(DECODE("mov x12, #5000; sub sp, sp, x12"), SP, SP, -5000);
    assert_assigns(DECODE("mov sp, x29"), SP, X29, 0);
    assert_assigns(DECODE("add x29, sp, #32"), X29, SP, 32);
    assert_int_equal(DECODE("nop; sub sp, sp, x12").clobbered, UINT64_C(1) << SP);
    assert_int_equal(DECODE("and sp, x9, #-64").clobbered, UINT64_C(1) << SP);
    assert_int_equal(DECODE("addvl sp, sp, #-2").clobbered, UINT64_C(1) << SP);
}

TEST(a_comparison_or_a_signature_changes_no_register)
{
    assert_harmless(DECODE("cmp x0, #1"));
    assert_harmless(DECODE("cmp x0, x1"));
    assert_harmless(DECODE("tst x0, #8"));
    assert_harmless(DECODE("ccmp x0, x1, #4, ne"));
    assert_harmless(DECODE("paciasp"));
    assert_harmless(DECODE("bti c"));
    assert_int_equal(DECODE("ldr x30, [x0]").clobbered, UINT64_C(1) << X30);
    assert_int_equal(DECODE("mul x19, x0, x1").clobbered, UINT64_C(1) << X19);
}

TEST(branches_have_their_targets)
{
    assert_int_equal(DECODE("b .-8").target, START - 8);
    assert_int_equal(DECODE("b.ne .+64").target, START + 64);
    assert_int_equal(DECODE("cbz w3, .-400").target, START - 400);
    assert_int_equal(DECODE("tbnz x3, #63, .-12").target, START - 12);
    assert_int_equal(DECODE("blraaz x2").flow, FLOW_CALL);
    assert_int_equal(DECODE("br x2").flow, FLOW_JUMP);
    assert_int_equal(DECODE("brk #1000").flow, FLOW_TRAP);
    assert_assigns(DECODE("retaa"), PC, X30, 0);
    assert_assigns(DECODE("ret x15"), PC, 15, 0);
    assert_assigns(DECODE("br x17"), PC, X30, 0);
}

/* adrp x16, a page on. The assembler would leave that to the linker. */
#define ADRP_X16 ".inst 0xb0000010;"

TEST(a_protected_stub_is_found_from_each_of_its_instructions)
{
    Code stub = ASSEMBLE("bti c;" ADRP_X16 "ldr x17, [x16, #40]; add x16, x16, #40; autia1716; br x17");
    for (uint64_t address = START; address < START + stub.size; address += 4)
        assert_int_equal(code_stub_slot(&stub, code_stub_start(&stub, 0, address)), START + 4096 + 40);
    Code call = ASSEMBLE(ADRP_X16 "ldr x2, [x16, #8]; blr x2");
    assert_int_equal(code_call_before(&call, START + call.size).address, START + 4096 + 8);
    assert_int_equal(code_call_before(&call, START + call.size - 4).kind, CALL_NONE);
}

static JumpTable table_of_last(Code code)
{
    Decoder *decoder = decoder_new();
    g_autoptr(GArray) listing = g_array_new(false, false, sizeof(Operation));
    assert_true(listing_append(decoder, cursor_over(code.bytes, code.size), code.start, listing));
    decoder_free(decoder);
    return g_array_index(listing, Operation, listing->len - 1).table;
}

TEST(a_jump_table_has_its_address_bound_and_base)
{
    JumpTable table = table_of_last(
        ASSEMBLE(ADRP_X16 "add x1, x16, #24; casal w5, w6, [x7]; cmp w0, #5; b.hi 2f;"
                          "ldrh w0, [x1, w0, uxtw #1]; adr x2, 2f; add x0, x2, w0, sxth #2; br x0"));
    assert_int_equal(table.address, START + 4096 + 24);
    assert_int_equal(table.count, 6);
    assert_int_equal(table.entry_size, 2);
    assert_int_equal(table.shift, 2);
    assert_int_equal(table.base, START + 9 * 4);
    assert_true(table.is_signed);
    assert_int_equal(table_of_last(ASSEMBLE("ldr x0, [x1, x2, lsl #3]; br x0")).address, 0);
}

TEST(a_signature_is_stripped)
{
    register uint64_t link __asm__("x30") = START;
    __asm__("hint #25" : "+r"(link)); /* paciasp */
    assert_int_equal(registers_strip_signature(link), START);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_registers_have_their_slots),
        cmocka_unit_test(every_move_of_sp_is_seen),
        cmocka_unit_test(a_comparison_or_a_signature_changes_no_register),
        cmocka_unit_test(branches_have_their_targets),
        cmocka_unit_test(a_protected_stub_is_found_from_each_of_its_instructions),
        cmocka_unit_test(a_jump_table_has_its_address_bound_and_base),
        cmocka_unit_test(a_signature_is_stripped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
