"""The vocabulary that kernels are written in, and the way from a kernel to a shared library."""
