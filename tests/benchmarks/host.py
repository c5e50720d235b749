"""`make bench`: pdedge beside the fastest mix of outside libraries, on one thread, in one run."""

import statistics
import time

import numpy as np
from tabulate import tabulate

import pdedge
from pdedge_device.runtime.native import POINTER, address, aligned, load_kernel
from pdedge_device.system.machine import describe
from pdedge_export.codegen import toolchain
from pdedge_export.codegen.cpus import host_cpu
from pdedge_export.codegen.kernel import Library
from pdedge_export.codegen.maths import products
from pdedge_export.codegen.values import F32, I16, I32
from pdedge_export.model.file import ModelFile
from tests.benchmarks import peers, workload
from tests.export.frontend.test_lanczos import pillow
from tests.references.features import features
from tests.references.records import feature_errors

ROUNDS, BURST_S = 60, 0.004
PEAK_TURNS = 20_000


def microseconds(contenders):
    """The median time of a call. The contenders take turns, so that a busy moment costs them all alike."""
    times = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, call in contenders.items():
            call()
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < BURST_S:
                call()
                calls += 1
            times[name].append(elapsed / calls * 1e6)
    return {name: statistics.median(each) for name, each in times.items()}


def fastest_equal(title, candidates, source, error_of, tolerance):
    """Prints each candidate's error and time, and returns the name of the fastest that is within the tolerance."""
    errors = {name: error_of(call(source)).max() for name, call in candidates.items()}
    times = microseconds({name: lambda call=call: call(source) for name, call in candidates.items()})
    rows = [(name, times[name], errors[name], "" if errors[name] <= tolerance else "not equal") for name in times]
    print(tabulate(sorted(rows, key=lambda row: row[1]), [title, "µs", "error", ""], floatfmt=("", ".1f", ".3f")), "\n")
    return min((name for name in times if errors[name] <= tolerance), key=times.get)


def contest(model, source, front_ends, error_of, tolerance):
    """A row of the result: pdedge's Python API against the fastest front end and the fastest runtime."""
    ours = model.runtime.prepare(source)[0].copy()
    assert error_of(ours).max() <= tolerance
    front = fastest_equal("Front end", front_ends, source, error_of, tolerance)
    shape = (1, 1, *ours.shape) if model.manifest.kind == "image" else (1, *ours.shape)
    logits = model.runtime.executor(ours)["logits"].copy()
    runtimes = peers.runtimes(ModelFile.open(model.path))
    runtime = fastest_equal(
        "Network", runtimes, ours.reshape(shape), lambda found: abs(found - logits) / abs(logits).max(), 0.05
    )
    prepare, infer, classes = front_ends[front], runtimes[runtime], model.manifest.classes

    def outside():
        return classes[infer(prepare(source).reshape(shape)).argmax()]

    assert outside() == model.classify(source).label
    times = microseconds({"outside": outside, "pdedge": lambda: model.classify(source)})
    return f"{front} + {runtime}", times["outside"], times["pdedge"], f"{times['outside'] / times['pdedge']:.1f}×"


def peak(kind):
    """A call that does nothing but multiply and add in registers, and the MACs of one call."""
    cpu = host_cpu()
    size, library = 4 * cpu.lanes // kind.size // (3 - cpu.depth if kind == I16 else 1), Library(cpu)
    with library.kernel("peak", [kind]) as k:
        (memory,) = k.arguments
        total_kind = I32 if kind == I16 else F32
        factors = [(memory + i * size).load(size) for i in range(4)]
        sums = [k.variable(0, total_kind, cpu.lanes) for _ in range(10)]
        for _ in k.range(PEAK_TURNS):
            for i, total in enumerate(sums):
                # A factor that depends on a sum keeps the product inside the loop.
                total.set((total + products(sums[i - 9].view(kind)[:size], factors[i % 4])).settled())
        memory.view(total_kind).store(sum(sums))
    kernel, memory = load_kernel(toolchain.build(library), "peak", POINTER), aligned(256, np.uint8)
    return lambda: kernel(address(memory)), PEAK_TURNS * len(sums) * size


def efficiency(images, frame, waveforms, record):
    image, matrix = images.prepare(frame)[0].copy(), waveforms.prepare(record)[0].copy()
    kernels = {
        "Peak, 16-bit": (*peak(I16), "16-bit"),
        "Peak, float32": (*peak(F32), "float32"),
        "Lanczos": (lambda: images.prepare(frame), workload.LANCZOS_MACS, "16-bit"),
        "micro-CNN": (lambda: images.executor(image), workload.network_macs("micro-cnn"), "16-bit"),
        "DecPD front end": (
            lambda: waveforms.prepare(record),
            workload.FRONT_END_MACS_A_SAMPLE * record.size,
            "float32",
        ),
        "DecPD network": (lambda: waveforms.executor(matrix), workload.network_macs("decpd"), "float32"),
    }
    times = microseconds({name: call for name, (call, _, _) in kernels.items()})
    rates = {name: macs / times[name] / 1000 for name, (_, macs, _) in kernels.items()}
    return [
        (name, times[name], rates[name], rates[name] / rates[f"Peak, {kind}"]) for name, (_, _, kind) in kernels.items()
    ]


def main():
    images, frame = pdedge.load("micro-cnn"), workload.frame()
    waveforms, record = pdedge.load("decpd"), workload.record()
    settings = waveforms.manifest.waveform
    scipy_features = {"numpy and SciPy": lambda samples: np.float32(features(samples, settings))}
    matrix = features(record, settings)
    frame_row = contest(images, frame, peers.resizers(*frame.shape), lambda found: abs(found - pillow(frame)), 1)
    noisy = workload.in_noise(frame)
    noisy_row = contest(images, noisy, peers.resizers(*noisy.shape), lambda found: abs(found - pillow(noisy)), 1)
    record_row = contest(waveforms, record, scipy_features, lambda found: feature_errors(found, matrix), 0.002)
    kernels = efficiency(images.runtime, noisy, waveforms.runtime, record)
    print(tabulate(kernels, ["Kernel", "µs", "GMAC/s", "of peak"], floatfmt=("", ".1f", ".1f", ".0%")), "\n")
    rows = [("570×440 frame", *frame_row, "5×"), ("The same in noise", *noisy_row, "5×")]
    rows.append(("120,000 samples", *record_row, "20×"))
    print(tabulate(rows, ["To a decision", "Fastest peer", "peer µs", "pdedge µs", "gain", "goal"], floatfmt=".1f"))
    print(f"\nTaken on this host, not on a board: {describe().cpu} ({host_cpu().name}), one thread.")


if __name__ == "__main__":
    main()
