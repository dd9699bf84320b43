import dis
from importlib import import_module
from pathlib import Path

from numba.extending import is_jitted

import scout_learn


def modules_with_kernels():
    root = Path(scout_learn.__file__).parent
    for path in root.rglob("*.py"):
        if "njit" in path.read_text() or "kernel" in path.read_text():
            yield import_module(".".join([root.name, *path.relative_to(root).with_suffix("").parts]))


KERNELS = {one for module in modules_with_kernels() for one in vars(module).values() if is_jitted(one)}


def used_by(function):
    """Each operator and kernel that it uses, through any depth of inner functions."""
    for instruction in dis.get_instructions(function):
        callee = instruction.opname == "LOAD_GLOBAL" and function.__globals__.get(instruction.argval)
        if is_jitted(callee) or instruction.opname == "BINARY_OP":
            yield callee or instruction.argrepr
        elif hasattr(callee, "__code__") and callee is not function:
            yield from used_by(callee)


def test_no_kernel_calls_another_since_it_would_round_differently_once_cached():
    assert len(KERNELS) > 20
    assert not [one for kernel in KERNELS for one in used_by(kernel.py_func) if is_jitted(one)], "use @inner"


def test_kernels_that_raise_to_a_power_round_alike_since_they_share_its_code():
    raising = [kernel for kernel in KERNELS if {"**", "**="} & set(used_by(kernel.py_func))]
    assert raising and not [kernel for kernel in raising if kernel.targetoptions.get("fastmath") is not True]
