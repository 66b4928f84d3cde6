//! Joins the parts of the Python code that a module's functions call.

/// Each is a docstring of one line, its imports, and code that uses only the parts before it.
const PARTS: [&str; 4] =
    [include_str!("arithmetic.py"), include_str!("arguments.py"), include_str!("driver.py"), include_str!("calls.py")];

/// What the parts import from the standard library.
const IMPORTS: &str = "from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import math
import operator
import os
import shutil
import struct
import sys
import tempfile
import threading as _threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol
";

/// It lacks `_SOURCE`, which only a launch needs. The Python package calls its rules for arguments too.
pub fn support() -> String {
    let section = |part: &str| {
        let lines: Vec<_> = part.lines().collect();
        let is_lead = |line: &&str| ["import ", "from ", "_SOURCE = "].iter().any(|start| line.starts_with(start));
        let code = lines[lines.iter().rposition(is_lead).map_or(0, |last| last + 1)..].join("\n");
        format!("\n# {}\n\n{}\n", lines[0].trim_matches('"'), code.trim_start())
    };
    IMPORTS.to_owned() + &PARTS.map(section).join("\n")
}
