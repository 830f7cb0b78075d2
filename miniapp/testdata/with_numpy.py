"""Multiplies files that NumPy saved, and compares with NumPy's own product.

The arguments are a directory for the files and the command that runs the miniapp.
"""
import os
import subprocess
import sys

import numpy as np

os.chdir(sys.argv[1])
random = np.random.default_rng(1)
ops = dict(N=lambda x: x, T=lambda x: x.T, C=lambda x: x.conj().T)


def save(name, dtype, order, op, rows, cols):
    shape = (rows, cols) if op == "N" else (cols, rows)
    values = random.integers(0, 9, shape)
    if "c" in dtype:
        values = values - 1j * random.integers(0, 9, shape)
    values = np.asarray(values, dtype, order)
    np.save(name, values)
    return ops[op](values)


cyclic = ["--block_a=7,5", "--block_b=1,1", "--block_c=16,9", "-p", "2,2"]
for a, b, c, orders, transpose, alpha, flags, dtype in [
    ("<f8", "<f8", None, "CC", "NN", 1, [], "f8"),
    ("<f4", ">i2", "<f4", "FCF", "TN", 2, [], "f4"),
    ("<i8", "|u1", None, "CF", "NT", 1, cyclic, "f8"),
    (">c8", "<f8", "<i4", "FFC", "CN", 1 - 2j, [], "c16"),
    ("<c8", "<c8", ">c8", "CFC", "TC", 2j, cyclic + ["-r", "2"], "c8"),
    ("<f4", "|b1", None, "CC", "CC", 1j, [], "c8"),
    ("<f8", "<f8", None, "CC", "NN", 1, ["--type=float"], "f4"),
]:
    m, n, k = random.integers(30, 130, 3)
    want = alpha * (save("a", a, orders[0], transpose[0], m, k).astype("c16") @ save("b", b, orders[1], transpose[1], k, n))
    flags = ["--a", "a.npy", "--b", "b.npy", "--out", "c.npy", "--test", f"--alpha={alpha}", f"--transpose={transpose}"] + flags
    if c:
        want -= 3 * save("c", c, orders[2], "N", m, n)
        flags += ["--c", "c.npy", "--beta", "-3"]
    subprocess.run(sys.argv[2:] + flags, check=True, stdout=subprocess.DEVNULL)
    got = np.load("c.npy")
    assert got.dtype == dtype and np.array_equal(got, want), flags
    assert sorted(os.listdir()) == ["a.npy", "b.npy", "c.npy"]

np.save("a", np.array([[1e60]]))
narrowed = subprocess.run(sys.argv[2:] + ["--a", "a.npy", "--b", "a.npy", "--type=float"], capture_output=True, text=True)
assert narrowed.returncode == 1 and "a.npy" in narrowed.stderr and "too large for float" in narrowed.stderr, narrowed
