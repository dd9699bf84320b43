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


def calls_to_kernels(function):
    """Through any depth of inner functions."""
    for instruction in dis.get_instructions(function):
        callee = instruction.opname == "LOAD_GLOBAL" and function.__globals__.get(instruction.argval)
        if is_jitted(callee):
            yield f"{function.__name__} calls {callee.__name__}"
        elif hasattr(callee, "__code__") and callee is not function:
            yield from calls_to_kernels(callee)


def test_no_kernel_calls_another_since_it_would_round_differently_once_cached():
    kernels = {one for module in modules_with_kernels() for one in vars(module).values() if is_jitted(one)}
    assert len(kernels) > 20
    assert not [call for kernel in kernels for call in calls_to_kernels(kernel.py_func)], "mark it @inner"
