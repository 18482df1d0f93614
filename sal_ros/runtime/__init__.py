"""Compiles and caches kernels, runs work on threads, and finds installed packages."""
