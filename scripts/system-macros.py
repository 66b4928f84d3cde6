#!/usr/bin/env python3
"""Prints src/syntax/system_macros.txt, from the gcc of an x86-64 Linux."""

import re
import subprocess
import textwrap
from collections import defaultdict

HEADERS = """alloca assert complex ctype dirent dlfcn errno fcntl fenv float getopt inttypes iso646 libgen limits locale
malloc math memory pthread sched setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn
string strings sys/mman sys/param sys/resource sys/stat sys/time sys/times sys/types sys/wait threads time uchar unistd
wchar wctype"""
INTEGER = re.compile(r"\(*(-?(0x[0-9a-fA-F]+|\d+)[uUlL]*)\)*")
# The C library's other names with two underscores are its own business.
PUBLIC = re.compile(r"(?!__)|__(GLIBC|GNUC|GNU_LIB|WORDSIZE|USE_|STDC|.*BYTE_ORDER|.*ENDIAN$|FLOAT_WORD)")


def gcc(source: str, *flags: str) -> list[str]:
    command = ["gcc", "-std=gnu11", "-E", "-P", "-w", *flags, "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout.splitlines()


def macros(source: str) -> set[str]:
    """Each as NAME, or as NAME=VALUE if it is a whole number."""
    names = [line.split()[1].split("(")[0] for line in gcc(source, "-dM")]
    values = gcc(source + "".join(f"@{name};\n" for name in names))
    numbers = [INTEGER.fullmatch(line[1:-1].replace(" ", "")) for line in values if line.startswith("@")]
    return {f"{name}={number[1]}" if number else name for name, number in zip(names, numbers, strict=True)}


def main() -> None:
    always = macros("")
    places: dict[str, list[str]] = defaultdict(list, {macro: ["always"] for macro in always})
    for header in HEADERS.split():
        for macro in filter(PUBLIC.match, macros(f"#include <{header}.h>\n") - always):
            places[macro].append(header)
    groups = defaultdict(list)
    for macro in sorted(places):
        groups[" ".join(places[macro])].append(macro)
    for headers, members in sorted(groups.items()):
        print(textwrap.fill(f"{headers}: {' '.join(members)};", 120, subsequent_indent="  ", break_on_hyphens=False))


if __name__ == "__main__":
    main()
