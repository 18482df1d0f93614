#!/bin/bash
# Installs the last commit natively and for an emulated 64-bit Arm, and compares their results.
# It needs Debian's qemu-user-static and mmdebstrap, but neither root nor binfmt_misc.
# The argument is a work folder, where the next run finds the packages and the compiled kernels.
set -euo pipefail
for tool in qemu-aarch64-static mmdebstrap; do
  command -v $tool > /dev/null || { echo "Run: apt install qemu-user-static mmdebstrap"; exit 1; }
done
work=$(realpath -m "$1")
root=$work/root
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

if [ ! -e "$root/proc/cpuinfo" ]; then
  rm -rf "$root"
  mkdir -p "$root"
  mmdebstrap --mode=chrootless --variant=extract --architectures=arm64 \
    --include=python3-venv,libstdc++6 bookworm "$root"
  rm -rf "$root"/{dev,tmp}  # QEMU takes from the host whatever this folder lacks.

  # The venv links to this wrapper, so Python's child processes are emulated too.
  python=$(realpath "$root/usr/bin/python3")
  mv "$python" "$root/usr/bin/python.aarch64"
  printf '#!/bin/bash\nexec qemu-aarch64-static -cpu cortex-a72 -L %q -0 "$0" %q "$@"\n' \
    "$root" "$root/usr/bin/python.aarch64" > "$python"
  chmod +x "$python"

  # Numba and ONNX Runtime choose their instructions by this file. It describes a Cortex-A72, as
  # in a Raspberry Pi 4, which has none of the later additions to Armv8.
  mkdir -p "$root/proc"
  for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features "fp asimd evtstrm crc32 cpuid" \
      "CPU implementer" 0x41 "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd08 "CPU revision" 3
    echo
  done > "$root/proc/cpuinfo"
fi

rm -rf "$work"/{source,results}
git archive --prefix=source/ HEAD | tar -x -C "$work"
echo "Testing commit $(git rev-parse --short HEAD)."
cd "$work"
export NUMBA_CACHE_DIR=$work/kernels

install_and_run() {
  local name=$1 python=$2
  [ -e "$name/bin/pip" ] || "$python" -m venv "$name"
  "$name/bin/pip" install --quiet --no-compile './source[learned]'
  "$name/bin/python" -c 'import platform; print("Running on", platform.machine())'
  "$name/bin/sal-ros" demo --out "results/$name/demo"
  "$name/bin/sal-ros" download features masks
  # SAM runs only without depth.
  local run=("$name/bin/sal-ros" run results/native/demo/demo_scene --learned)
  "${run[@]}" --end 1.5 --out "results/$name/networks"
  "${run[@]}" --end 1 --no-depth --out "results/$name/colour"
}
install_and_run native "${PYTHON:-python3}"
install_and_run arm "$root/usr/bin/python3"

cd source
../native/bin/python -m benchmarks.agreement ../results/{native,arm}
