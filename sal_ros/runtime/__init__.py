"""Compiling and caching kernels, running work on threads, and finding installed packages."""
