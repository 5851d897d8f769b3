"""Fails unless each hot function of an aarch64 build does its arithmetic in NEON: neon_in_hot_loops.py LIBRARY

The compiler inlines most of them, so instructions are traced to their functions by the debugging information.
"""

import re
import subprocess
import sys
from collections import defaultdict

# Each with an instruction that its inner loop cannot do without.
HOT = {
    "luma_row": "umull",
    "halve": "sqxtun",
    "draw_view": "tbl",
    "sketch_blocks": "abs",
    "pool_row": "add",
    "normalise_row": "fcvtzs",
    "count_votes": "smlal",
    "correlate_four": "smlal",
    "apply_four": "smlal",
}


def output(program: str, *arguments: str, text: str = "") -> str:
    return subprocess.check_output([f"aarch64-linux-gnu-{program}", *arguments], input=text, text=True)


def vector_instructions(library: str) -> defaultdict[str, list[str]]:
    """The mnemonics of the instructions on vector registers, by function, those of inlined callees included."""
    listing = output("objdump", "--disassemble", "--no-show-raw-insn", library)
    found = re.findall(r"^ *([0-9a-f]+):\t(\w+)\tv\d+\.\d+[bhsd]", listing, re.MULTILINE)
    addresses = "\n".join(address for address, _ in found)
    stacks = output("addr2line", "--addresses", "--functions", "--inlines", "--exe", library, text=addresses)
    by_function = defaultdict(list)
    for (_, mnemonic), stack in zip(found, re.split(r"^0x\w+$", stacks, flags=re.MULTILINE)[1:], strict=True):
        for function in set(re.findall(r"^__pyx_f_\w*?_baseline_(\w+)", stack, re.MULTILINE)):
            by_function[function].append(mnemonic)
    return by_function


if __name__ == "__main__":
    instructions = vector_instructions(sys.argv[1])
    print("NEON instructions:", ", ".join(f"{name} {len(instructions[name])}" for name in HOT))
    if lacking := [
        f"{name} has no vector {needed}" for name, needed in HOT.items() if needed not in instructions[name]
    ]:
        sys.exit("; ".join(lacking))
