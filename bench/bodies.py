#!/usr/bin/env python3
"""Times `loopc run` on all pairs of many bodies, and checks a sample of them on the CPU in double precision."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from programs import ROOT, loopc

SAMPLE = 24
TOLERANCE = 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bodies", nargs="?", type=int, default=10_000_000)
    count, binary, random = parser.parse_args().bodies, loopc(), np.random.default_rng(1)
    pos, mass = random.uniform(-1, 1, (count, 3)).astype(np.float32), random.random(count, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/pos.npy", pos)
        np.save(f"{folder}/mass.npy", mass)
        source, start = ROOT / "tests/programs/workloads/allpairs.lp", time.monotonic()
        arguments = ["pos=pos.npy", "mass=mass.npy", "--out", "."]
        subprocess.run([binary, "run", source, *arguments], cwd=folder, check=True)
        seconds, acc = time.monotonic() - start, np.load(Path(folder) / "acc.npy")
    errors, exact = [], pos.astype(np.float64)
    for body in [0, count - 1, *random.integers(count, size=SAMPLE - 2)]:
        delta = exact - exact[body]
        want = (mass * (np.einsum("ij,ij->i", delta, delta) + 0.01) ** -1.5) @ delta
        errors.append(float(np.linalg.norm(acc[body] - want) / np.linalg.norm(want)))
    print(f"{count:,} bodies in {seconds:.1f} s; the worst of {SAMPLE} is off by {max(errors):.1e}, relatively")
    sys.exit(max(errors) > TOLERANCE)


if __name__ == "__main__":
    main()
