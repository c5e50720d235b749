"""Debian's ARM Python under `qemu-arm -cpu cortex-a9`. It shows correctness and counts instructions, not time."""

import os
import subprocess
from pathlib import Path

from llvmlite import ir

from pdedge_export.codegen import cpus, toolchain
from pdedge_export.codegen.kernel import Library

REPOSITORY = Path(__file__).parents[2]
ROOT = REPOSITORY / ".cache/arm-root"
DEADLINE_S = 600
GETPPID = 64  # the system call that marks the start and end of a count

COUNT = """
import gc, os
def count(work):
    gc.disable()
    work()
    work()
    os.getppid()
    work()
    os.getppid()
"""


def run_on_arm(*arguments, root=ROOT, plugin=(), **options):
    """Runs `python3 ARGUMENTS` with the device package on its path, and returns the finished process."""
    libraries = root / "usr/lib/arm-linux-gnueabihf"
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": f"{REPOSITORY / 'device'}:{REPOSITORY}",
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
    }
    emulator = ["qemu-arm", "-cpu", "cortex-a9", "-L", root, *plugin]
    emulator += ["-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"]
    command = [*emulator, root / "usr/bin/python3", "-s", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=DEADLINE_S, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def count_instructions(script, *arguments, root=ROOT):
    """The user-space instructions of each `count(work)` in the script, after two calls to warm up."""
    done = run_on_arm("-c", COUNT + script, *arguments, root=root, plugin=["-plugin", _counter()])
    counts = [int(line.split()[1]) for line in done.stderr.splitlines() if line.startswith("instructions ")]
    return counts[1::2]


def _counter():
    """A QEMU plugin that prints the instructions since the last getppid(), at each getppid()."""
    library = Library(cpus.host_cpu())
    module, word, address, nothing = library.module, ir.IntType(64), ir.PointerType(), ir.VoidType()
    integer = ir.IntType(32)

    def variable(name, value):
        made = ir.GlobalVariable(module, value.type, name)
        made.initializer = value
        return made

    def define(name, result, *parameters):
        function = ir.Function(module, ir.FunctionType(result, parameters), name)
        return function, ir.IRBuilder(function.append_basic_block())

    def call(builder, name, result, *arguments, variadic_after=None):
        types = [argument.type for argument in arguments][:variadic_after]
        signature = ir.FunctionType(result, types, var_arg=variadic_after is not None)
        return builder.call(ir.Function(module, signature, name), arguments)

    variable("qemu_plugin_version", integer(1))
    total = variable("total", word(0))
    line = variable("line", ir.ArrayType(ir.IntType(8), 18)(bytearray(b"instructions %lu\n\0")))

    on_block, b = define("on_block", nothing, word, address)
    size = call(b, "qemu_plugin_tb_n_insns", word, on_block.args[1])
    call(b, "qemu_plugin_register_vcpu_tb_exec_inline", nothing, on_block.args[1], integer(0), total, size)
    b.ret_void()

    on_system_call, b = define("on_system_call", nothing, word, integer, word)
    with b.if_then(b.icmp_signed("==", on_system_call.args[2], word(GETPPID))):
        call(b, "dprintf", integer, integer(2), line, b.load(total), variadic_after=2)
        b.store(word(0), total)
    b.ret_void()

    install, b = define("qemu_plugin_install", integer, word)
    call(b, "qemu_plugin_register_vcpu_tb_trans_cb", nothing, install.args[0], on_block)
    call(b, "qemu_plugin_register_vcpu_syscall_cb", nothing, install.args[0], on_system_call)
    b.ret(integer(0))
    return toolchain.build(library, imports=True)
