"""What every node is built on: its lifecycle, parameters, threads and diagnostics."""
