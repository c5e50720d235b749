"""The CPUs whose code this machine can run: its own, and the narrower ones of its family."""

from dataclasses import replace

from pdedge_export.codegen.cpus import CPUS, host_cpu

HOST = host_cpu()
RUNNABLE_CPUS = {"host": HOST} | {
    name: replace(cpu, triple=HOST.triple)
    for name, cpu in CPUS.items()
    if cpu.triple[:6] == HOST.triple[:6] and cpu.lanes < HOST.lanes
}
