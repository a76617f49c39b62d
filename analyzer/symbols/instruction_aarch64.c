#include "analyzer/symbols/instruction.h"

#include <string.h>

enum { SIZE = 4, FP = 29, SP = 31 };

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return (word >> low) & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return ((int64_t)field(word, low, width) ^ sign) - sign;
}

static struct instruction relative(enum effect effect, uint64_t offset, int64_t instructions)
{
    return (struct instruction){.effect = effect, .target = offset + instructions * SIZE};
}

/* An import stub is "adrp x16, page; ldr x17, [x16, low]; add x16, x16, low; br x17". */
static bool decode_stub(const uint8_t *code, size_t size, uint64_t offset, struct instruction *jump)
{
    uint32_t words[4];
    if (size < sizeof words)
        return false;
    memcpy(words, code, sizeof words);
    if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211 ||
        words[3] != 0xd61f0220)
        return false;
    int64_t pages = signed_field(words[0], 5, 19) * 4 + field(words[0], 29, 2);
    uint64_t slot =
        (offset & ~UINT64_C(0xfff)) + pages * 4096 + field(words[1], 10, 12) * UINT64_C(8);
    *jump = (struct instruction){.effect = EFFECT_JUMP, .size = sizeof words, .slot = slot};
    return true;
}

static struct instruction decode_memory(uint32_t word)
{
    unsigned base = field(word, 5, 5);
    bool is_literal = (word & 0x3b000000) == 0x18000000;
    bool is_atomic = (word & 0x3b200c00) == 0x38200000 || (word & 0x3f000000) == 0x08000000;
    bool loads = is_literal || (field(word, 22, 1) && !is_atomic);
    struct instruction result = {.effect = loads || base == SP || base == FP ? EFFECT_LOCAL
                                                                             : EFFECT_STORE};
    if (base == SP && (word & 0x3a800000) == 0x28800000) /* a pair, with write-back */
        result.stack_growth = -8 * signed_field(word, 15, 7);
    else if (base == SP && (word & 0x3b200400) == 0x38000400) /* one register, with write-back */
        result.stack_growth = -signed_field(word, 12, 9);
    return result;
}

static struct instruction decode_add_immediate(uint32_t word)
{
    int64_t amount = (int64_t)field(word, 10, 12) << (field(word, 22, 1) ? 12 : 0);
    bool subtracts = field(word, 30, 1), from_sp = field(word, 5, 5) == SP;
    struct instruction result = {.effect = EFFECT_LOCAL};
    if (from_sp && field(word, 0, 5) == SP)
        result.stack_growth = subtracts ? amount : -amount;
    result.sets_frame_pointer = from_sp && field(word, 0, 5) == FP && !subtracts;
    result.frame_offset = amount;
    return result;
}

static struct instruction decode_word(uint32_t word, uint64_t offset)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return relative(word >> 31 ? EFFECT_CALL : EFFECT_JUMP, offset, signed_field(word, 0, 26));
    if ((word & 0x7e000000) == 0x34000000 || (word & 0xff000010) == 0x54000000) /* cbz, b.cond */
        return relative(EFFECT_BRANCH, offset, signed_field(word, 5, 19));
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return relative(EFFECT_BRANCH, offset, signed_field(word, 5, 14));
    if ((word & 0xff9f0000) == 0xd61f0000) { /* br, blr, ret */
        static const enum effect effects[4] = {EFFECT_JUMP, EFFECT_CALL, EFFECT_RETURN};
        return (struct instruction){.effect = effects[field(word, 21, 2)]};
    }
    if ((word & 0x0a000000) == 0x08000000)
        return decode_memory(word);
    if ((word & 0xbf800000) == 0x91000000)
        return decode_add_immediate(word);
    bool is_hint = (word & 0xfffff01f) == 0xd503201f; /* nop, bti, paciasp */
    bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0a000000) == 0x0a000000;
    return (struct instruction){.effect = is_hint || computes ? EFFECT_LOCAL : EFFECT_UNKNOWN};
}

struct instruction decode_aarch64(const uint8_t *code, size_t size, uint64_t offset)
{
    struct instruction instruction = {0};
    uint32_t word;
    if (size < SIZE || offset % SIZE || decode_stub(code, size, offset, &instruction))
        return instruction;
    memcpy(&word, code, SIZE);
    instruction = decode_word(word, offset);
    instruction.size = SIZE;
    return instruction;
}
