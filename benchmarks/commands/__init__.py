"""Times every `sal-ros` command as a process, on a small and a large input."""
