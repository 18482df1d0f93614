import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import caching

import sal_ros
from sal_ros.runtime import kernel_cache
from sal_ros.runtime.precompile import worker_count

PROGRAM = "from sal_ros.geometry.depth_noise import depth_noise; print(depth_noise(1.0, 0.0018))"
CALLER = """
from sal_ros.runtime.kernel import kernel
from sal_ros.callee import value

@kernel
def call():
    return value()
"""


def run(program, cache, folder=None, **variables):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= variables
    return subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    assert "Compiling" in run(PROGRAM, tmp_path).stderr
    assert run(PROGRAM, tmp_path).stderr == ""


def test_kernels_work_with_nowhere_to_cache_them(tmp_path):
    (tmp_path / "file").touch()
    assert "set NUMBA_CACHE_DIR" in run(PROGRAM, tmp_path / "file").stderr


def test_a_user_without_a_home_gets_a_temporary_cache_that_nobody_else_can_write(tmp_path):
    (tmp_path / "file").touch()
    homeless = {"XDG_CACHE_HOME": str(tmp_path / "file"), "TMPDIR": str(tmp_path)}
    assert "Later runs use the cache" in run(PROGRAM, "", **homeless).stderr
    assert run(PROGRAM, "", **homeless).stderr == ""
    (tmp_path / f"sal_ros-{os.getuid()}").chmod(0o777)
    assert "set NUMBA_CACHE_DIR" in run(PROGRAM, "", **homeless).stderr


def test_an_edit_to_a_callee_in_another_file_is_noticed(tmp_path):
    package = tmp_path / "sal_ros"
    shutil.copytree(Path(sal_ros.__file__).with_name("runtime"), package / "runtime")
    for name in ("__init__.py", "libraries.py"):
        shutil.copy(Path(sal_ros.__file__).with_name(name), package)
    (package / "caller.py").write_text(CALLER)
    for number in "12":
        (package / "callee.py").write_text(
            f"from sal_ros.runtime.kernel import kernel\n@kernel\ndef value(): return {number}"
        )
        assert (
            run(
                "from sal_ros.caller import call; print(call())", tmp_path / "cache", tmp_path
            ).stdout.strip()
            == number
        )


def test_a_copy_of_the_package_uses_the_same_cache(tmp_path):
    shutil.copytree(Path(sal_ros.__file__).parent, tmp_path / "sal_ros", copy_function=shutil.copy)
    assert "Compiling" in run(PROGRAM, tmp_path / "cache").stderr
    assert run(PROGRAM, tmp_path / "cache", tmp_path).stderr == ""


def test_numba_s_private_api_is_as_we_use_it():
    advice = (
        f"Numba {numba.__version__} has changed its cache. Adapt sal_ros/runtime/kernel_cache.py."
    )
    assert isinstance(getattr(numba.njit(lambda: 0), "_cache", None), caching.NullCache), advice
    assert hasattr(caching.FunctionCache, "_impl_class"), advice
    assert hasattr(caching.CompileResultCacheImpl, "_locator_classes"), advice
    assert caching._CacheLocator.__abstractmethods__ <= set(dir(kernel_cache._ByContent)), advice
    for cache in (caching.FunctionCache, caching.NullCache):
        assert len(inspect.signature(cache.load_overload).parameters) == 3, advice


def test_no_other_module_reaches_into_numba():
    sources = Path(sal_ros.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if "numba.core" in path.read_text(encoding="utf-8")]
    assert users == ["kernel_cache.py"]


def test_workers_fill_the_cache_with_what_a_first_call_then_finds(tmp_path):
    program = """
from sal_ros.runtime.precompile import compiled, missing_kernels
wanted = [name for name in missing_kernels() if ".preprocessing.normals." in name]
assert sorted(compiled(wanted)) == sorted(wanted) and not {*wanted} & {*missing_kernels()}
print(len(wanted))
"""
    call = """
import numpy as np
from sal_ros.preprocessing.normals import sum_slopes
sum_slopes(np.ones((9, 9), np.float32), np.float32(1))
"""
    assert run(program, tmp_path).stdout.strip() == "2"
    assert run(call, tmp_path).stderr == ""


def test_kernels_that_were_compiled_for_another_processor_count_as_missing(tmp_path):
    program = """
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.runtime.kernel_cache import is_cached
print(is_cached(depth_noise))
"""
    run(PROGRAM, tmp_path)
    assert run(program, tmp_path).stdout.strip() == "True"
    assert run(program, tmp_path, NUMBA_CPU_NAME="generic").stdout.strip() == "False"


@pytest.mark.parametrize(
    ("cores", "gigabytes", "workers"), [(4, 0.9, 1), (4, 1.9, 1), (4, 4, 3), (2, 16, 2), (8, 16, 4)]
)
def test_no_more_workers_start_than_the_cores_and_the_memory_allow(cores, gigabytes, workers):
    assert worker_count(cores, int(gigabytes * 1e9)) == workers
