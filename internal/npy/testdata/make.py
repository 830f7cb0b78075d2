"""Writes the fixtures beside this file with NumPy."""
import itertools
import os

import numpy as np

os.chdir(os.path.dirname(os.path.abspath(__file__)))
base = np.array([[0, 1, -2], [3, -40, 127]])
codes = "b1 i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()
values = dict(b=base != 0, i=base, u=2 * abs(base), f=base / 8, c=base / 8 - 1j * base)

for code in codes:
    np.save(f"{code}.npy", values[code[0]].astype("<" + code))
for code in "i4 u2 f2 f8 c8".split():
    np.save(f"{code}-big-fortran.npy", np.asfortranarray(values[code[0]].astype(">" + code)))
for version in 2, 3:
    with open(f"f8-version{version}.npy", "wb") as f:
        np.lib.format.write_array(f, values["f"], version=(version, 0))

np.save("bad-3d.npy", np.zeros((2, 3, 1)))
np.save("bad-1d.npy", np.zeros(3))
np.save("bad-0d.npy", np.float64(1))
np.save("bad-text.npy", np.array([["a"]]))
np.save("bad-record.npy", np.zeros((1, 1), dtype=[("x", "f4"), ("y", "f4")]))
np.save("bad-object.npy", np.array([[None]]))
np.savez("bad-archive.npz", a=base)

with open("promotion.txt", "w") as f:
    for a, b in itertools.combinations_with_replacement(codes, 2):
        print(a, b, np.result_type(a, b), file=f)
