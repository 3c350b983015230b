"""Reads launches.txt and fills its arrays. launches.rs does the same for the simulator."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

COURSE = Path(__file__).resolve().parent.parent
FORMATS = {
    "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q",
    "f16": "e", "f32": "f", "f64": "d",
}  # fmt: skip
FRACTION_BITS = {"f16": 10, "f32": 24, "f64": 53}
WORD = 2**64


@dataclass
class Argument:
    data: bytes
    element: str | None  # The type of an array's elements. None for a value.


@dataclass
class Launch:
    module: str
    kernel: str
    expectation: str
    grid: list[int]
    block: list[int]
    shared_bytes: int
    words: list[str]

    @property
    def is_broken(self):
        return self.module == "mistakes"

    def arguments(self):
        seed = checksum(self.kernel.encode())
        return [argument(word, seed + place) for place, word in enumerate(self.words)]


def read_launches():
    launches = []
    for line in (COURSE / "launches.txt").read_text().splitlines():
        if line.startswith("["):
            module = line.strip("[]")
        elif line and not line.startswith("#"):
            kernel, expectation, grid, block, shared, *words = line.split()
            shape = (sizes(grid), sizes(block), int(shared))
            launches.append(Launch(module, kernel, expectation, *shape, words))
    return launches


def sizes(text):
    return ([int(size) for size in text.split(",")] + [1, 1])[:3]


def argument(word, seed):
    array = re.fullmatch(r"(\w+)\[(\d+)\]:(.+)", word)
    if not array:
        fields = [field.split(":") for field in word.split("+")]
        return Argument(b"".join(number(kind, text) for kind, text in fields), None)
    kind, length, fill = array.groups()
    draws = zip(range(int(length)), random_words(seed), strict=False)
    return Argument(b"".join(element(kind, fill, index, draw) for index, draw in draws), kind)


def number(kind, text):
    return struct.pack(FORMATS[kind], float(text) if kind in FRACTION_BITS else int(text))


def element(kind, fill, index, draw):
    size = struct.calcsize(FORMATS[kind])
    if fill in ("unit", "signed"):
        bits = FRACTION_BITS[kind]
        unit = (draw >> (64 - bits)) / 2**bits
        return struct.pack(FORMATS[kind], unit if fill == "unit" else 2 * unit - 1)
    if fill == "zeros":
        whole = 0
    elif fill == "bits":
        whole = draw
    else:
        bound = int(fill[1:])
        whole = draw % bound + (index * bound if fill[0] == "~" else 0)
    return whole.to_bytes(8, "little")[:size]


def random_words(state):
    """SplitMix64."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % WORD
        word = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % WORD
        word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
        yield word ^ word >> 31


def checksum(data):
    """FNV-1a, of 64 bits."""
    total = 0xCBF29CE484222325
    for byte in data:
        total = (total ^ byte) * 0x100000001B3 % WORD
    return total
