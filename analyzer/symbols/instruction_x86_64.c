#include "analyzer/symbols/instruction.h"

#include <string.h>

enum { MAX_SIZE = 15, RSP = 4, RBP = 5, REX_B = 1, REX_W = 8 };

struct reader {
    uint8_t bytes[2 * MAX_SIZE]; /* padded, so that the size is checked once, at the end */
    unsigned at;
    uint8_t rex;
    unsigned word; /* the size of a full immediate */
};

/* What a ModRM byte and its followers name. */
struct operand {
    unsigned reg; /* the other operand, or more of the opcode */
    unsigned base;
    bool is_memory, is_pc_relative;
    int64_t displacement;
};

static int64_t read_signed(struct reader *reader, unsigned size)
{
    uint64_t value = 0, sign = UINT64_C(1) << (8 * size - 1);
    memcpy(&value, reader->bytes + reader->at, size);
    reader->at += size;
    return (int64_t)((value ^ sign) - sign);
}

static struct operand read_operand(struct reader *reader)
{
    uint8_t modrm = reader->bytes[reader->at++];
    unsigned mode = modrm >> 6, base = modrm & 7;
    struct operand operand = {.reg = (modrm >> 3) & 7, .is_memory = mode != 3};
    operand.is_pc_relative = mode == 0 && base == RBP;
    if (operand.is_memory && base == RSP)
        base = reader->bytes[reader->at++] & 7;
    bool has_no_base = mode == 0 && base == RBP;
    if (mode == 1 || mode == 2 || has_no_base)
        operand.displacement = read_signed(reader, mode == 1 ? 1 : 4);
    operand.base = has_no_base ? ~0U : base + (reader->rex & REX_B ? 8 : 0);
    return operand;
}

/* Optimised code keeps any pointer in rbp, but a frame's own slots lie below it. */
static enum effect effect_of_writing(struct operand operand)
{
    bool in_frame = operand.base == RSP || (operand.base == RBP && operand.displacement < 0);
    return operand.is_memory && !in_frame ? EFFECT_STORE : EFFECT_LOCAL;
}

/* add, or, adc, sbb, and, sub, xor and cmp, with an immediate. */
static struct instruction decode_arithmetic(struct reader *reader, unsigned immediate_size)
{
    enum { ADD = 0, SUB = 5, CMP = 7 };
    struct operand operand = read_operand(reader);
    int64_t immediate = read_signed(reader, immediate_size);
    struct instruction result = {.effect = operand.reg == CMP ? EFFECT_LOCAL
                                                              : effect_of_writing(operand)};
    if (operand.is_memory || operand.base != RSP)
        return result;
    if (operand.reg != ADD && operand.reg != SUB)
        result.effect = EFFECT_UNKNOWN; /* it aligns the stack, by an amount that is not known */
    result.stack_growth = operand.reg == SUB ? immediate : -immediate;
    return result;
}

static struct instruction decode_move_out(struct reader *reader)
{
    struct operand operand = read_operand(reader);
    return (struct instruction){
        .effect = effect_of_writing(operand),
        .sets_frame_pointer = reader->rex == (0x40 | REX_W) && !operand.is_memory &&
                              operand.base == RBP && operand.reg == RSP,
    };
}

static struct instruction decode_indirect(struct reader *reader, uint64_t offset)
{
    static const enum effect effects[8] = {EFFECT_STORE, EFFECT_STORE,
                                           EFFECT_CALL, [4] = EFFECT_JUMP};
    struct operand operand = read_operand(reader);
    return (struct instruction){
        .effect = effects[operand.reg],
        .slot = operand.is_pc_relative ? offset + reader->at + operand.displacement : 0,
    };
}

static struct instruction relative(struct reader *reader, enum effect effect, unsigned size,
                                   uint64_t offset)
{
    int64_t distance = read_signed(reader, size);
    return (struct instruction){.effect = effect, .target = offset + reader->at + distance};
}

static struct instruction with_operand(struct reader *reader, bool writes, unsigned immediate_size)
{
    struct operand operand = read_operand(reader);
    reader->at += immediate_size;
    return (struct instruction){.effect = writes ? effect_of_writing(operand) : EFFECT_LOCAL};
}

static struct instruction decode_two_bytes(struct reader *reader, uint64_t offset)
{
    switch (reader->bytes[reader->at++]) {
    case 0x80 ... 0x8f:
        return relative(reader, EFFECT_BRANCH, 4, offset);
    case 0x10: /* movups, movaps, xorps, movq and pxor into a register */
    case 0x28:
    case 0x57:
    case 0x6e ... 0x6f:
    case 0xef:
    case 0x1e ... 0x1f: /* endbr64, nop */
    case 0x40 ... 0x4f: /* cmov */
    case 0xb6 ... 0xb7: /* movzx, movsx */
    case 0xbe ... 0xbf:
        return with_operand(reader, false, 0);
    case 0x11: /* movups and movaps out of a register */
    case 0x29:
    case 0x90 ... 0x9f: /* setcc */
        return with_operand(reader, true, 0);
    default:
        return (struct instruction){0};
    }
}

static struct instruction decode_opcode(struct reader *reader, uint64_t offset)
{
    uint8_t opcode = reader->bytes[reader->at++];
    if (opcode < 0x40 && (opcode & 7) < 4) /* add to cmp, between two operands */
        return with_operand(reader, !(opcode & 2) && opcode < 0x38, 0);
    switch (opcode) {
    case 0x0f:
        return decode_two_bytes(reader, offset);
    case 0x50 ... 0x5f: /* push, pop */
        return (struct instruction){.effect = EFFECT_LOCAL, .stack_growth = opcode < 0x58 ? 8 : -8};
    case 0x70 ... 0x7f:
        return relative(reader, EFFECT_BRANCH, 1, offset);
    case 0x80:
    case 0x83:
        return decode_arithmetic(reader, 1);
    case 0x81:
        return decode_arithmetic(reader, reader->word);
    case 0x88 ... 0x89:
        return decode_move_out(reader);
    case 0x63:          /* movsxd */
    case 0x84 ... 0x85: /* test */
    case 0x8a ... 0x8b: /* mov into a register */
    case 0x8d:          /* lea */
        return with_operand(reader, false, 0);
    case 0xb8 ... 0xbf: /* mov of an immediate */
        reader->at += reader->rex & REX_W ? 8 : reader->word;
        return (struct instruction){.effect = EFFECT_LOCAL};
    case 0xc6 ... 0xc7:
        return with_operand(reader, true, opcode == 0xc6 ? 1 : reader->word);
    case 0x90: /* nop */
    case 0xc9: /* leave */
        return (struct instruction){.effect = EFFECT_LOCAL};
    case 0xc3:
        return (struct instruction){.effect = EFFECT_RETURN};
    case 0xe8 ... 0xe9:
        return relative(reader, opcode == 0xe8 ? EFFECT_CALL : EFFECT_JUMP, 4, offset);
    case 0xeb:
        return relative(reader, EFFECT_JUMP, 1, offset);
    case 0xff:
        return decode_indirect(reader, offset);
    default:
        return (struct instruction){0};
    }
}

struct instruction decode_x86_64(const uint8_t *code, size_t size, uint64_t offset)
{
    static const uint8_t prefixes[] = {0x66, 0x67, 0x2e, 0x3e, 0x64, 0xf2, 0xf3};
    struct reader reader = {.word = 4};
    size = size < MAX_SIZE ? size : MAX_SIZE;
    memcpy(reader.bytes, code, size);
    while (memchr(prefixes, reader.bytes[reader.at], sizeof prefixes))
        if (reader.bytes[reader.at++] == 0x66)
            reader.word = 2;
    if ((reader.bytes[reader.at] & 0xf0) == 0x40)
        reader.rex = reader.bytes[reader.at++];
    struct instruction instruction = decode_opcode(&reader, offset);
    instruction.size = reader.at;
    return reader.at <= size ? instruction : (struct instruction){0};
}
