"""Finds the driver and NVRTC, and loads the kernels on a GPU."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import os
import shutil
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .arithmetic import LaunchError, _Size

_SOURCE = ""

_Handle = ctypes.c_void_p
_Address = ctypes.c_uint64


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError as error:
        raise LaunchError("no NVIDIA driver was found: install one for CUDA 12 or later") from error


def _cuda(name: str, *arguments: Any) -> None:
    if status := getattr(_driver(), name)(*arguments):
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(text))
        raise LaunchError(f"{name} failed: {(text.value or b'unknown error').decode()} ({status})")


def _query(kind: Callable[[], Any], name: str, *arguments: Any) -> Any:
    """Calls a function of the driver whose first parameter receives its result."""
    result = kind()
    _cuda(name, ctypes.byref(result), *arguments)
    return result


def _nvrtc(driver_major: int) -> tuple[ctypes.CDLL, str]:
    """An NVRTC whose output the driver can load, and its version. PyTorch and CuPy bring one."""
    roots = [Path(root) for root in map(os.environ.get, ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")) if root]
    packages = ("nvidia/cu13", "nvidia/cuda_nvrtc", "torch")
    roots += [Path(folder, package) for folder in sys.path if os.path.isabs(folder) for package in packages]
    roots += [Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent]
    places = ("lib64", "lib", "bin", "bin/x64", "bin/x86_64")
    folders = [str(root / place) for root in roots for place in places] + [""]
    majors = range(min(driver_major, 13), 11, -1)
    names = [f"nvrtc64_{major}0_0.dll" if os.name == "nt" else f"libnvrtc.so.{major}" for major in majors]
    chosen = os.environ.get("LOOPC_NVRTC")
    for path in [chosen] if chosen else [os.path.join(folder, name) for folder in folders for name in names]:
        with contextlib.suppress(OSError):
            library, major, minor = ctypes.CDLL(path), ctypes.c_int(), ctypes.c_int()
            library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
            version = f"{major.value}.{minor.value}"
            # NVRTC opens this by its bare name, which finds it once it is loaded.
            windows, linux = f"nvrtc-builtins64_{major.value}{minor.value}.dll", f"libnvrtc-builtins.so.{version}"
            with contextlib.suppress(OSError):
                ctypes.CDLL(os.path.join(os.path.dirname(path), windows if os.name == "nt" else linux))
            return library, version
    package = "nvidia-cuda-nvrtc-cu12" if driver_major == 12 else "nvidia-cuda-nvrtc"
    raise LaunchError(f"NVRTC was not found: set CUDA_HOME to a CUDA toolkit, or run `pip install {package}`")


def _compile(nvrtc: ctypes.CDLL, architecture: int) -> bytes:
    """A cubin, or PTX when NVRTC is older than the GPU."""
    count, program = ctypes.c_int(), _Handle()
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(known)
    nearest = max((number for number in known if number <= architecture), default=architecture)
    target, kind = ("sm", "CUBIN") if nearest == architecture else ("compute", "PTX")
    options = (ctypes.c_char_p * 2)(f"--gpu-architecture={target}_{nearest}".encode(), b"--std=c++17")

    def output(kind: str) -> bytes:
        size = ctypes.c_size_t()
        nvrtc[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{kind}"](program, buffer)
        return buffer.raw

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), _SOURCE.encode(), b"kernels.cu", 0, None, None)
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), options):
            log = output("ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise LaunchError(f"the kernels did not compile:\n{log}")
        return output(kind)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _image(architecture: int) -> bytes:
    """The compiled kernels. Their file in the cache ends with a checksum, and appears by an atomic rename."""
    nvrtc, version = _nvrtc(_query(ctypes.c_int, "cuDriverGetVersion").value // 1000)
    key = hashlib.sha256(f"{version} {architecture} {_SOURCE}".encode()).digest()
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    path = Path(os.environ.get("LOOPC_CACHE_DIR") or Path(caches, "loopc"), "kernels", f"{key.hex()}.cubin")
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[-32:] == hashlib.sha256(key + stored[:-32]).digest():
            return stored[:-32]
    image = _compile(nvrtc, architecture)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, "new").write_bytes(image + hashlib.sha256(key + image).digest())
            Path(folder, "new").replace(path)
    return image


class _Gpu:
    """The primary context of one GPU, which PyTorch and CuPy use too, with the kernels and a pool for scratch."""

    def __init__(self, ordinal: int) -> None:
        device = _query(ctypes.c_int, "cuDeviceGet", ordinal)
        attributes = (_query(ctypes.c_int, "cuDeviceGetAttribute", number, device) for number in (16, 39, 75, 76, 115))
        multiprocessors, threads, major, minor, self.has_pools = (attribute.value for attribute in attributes)
        self.multiprocessors, self.threads_per_multiprocessor = _Size(multiprocessors), _Size(threads)
        self.ordinal, self.context = ordinal, _query(_Handle, "cuDevicePrimaryCtxRetain", device)
        self.functions: dict[str, _Handle] = {}
        with self.current():
            self.module = _query(_Handle, "cuModuleLoadData", _image(10 * major + minor))

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Inside, this thread may also load, allocate and wait although some stream is being captured."""
        _cuda("cuCtxPushCurrent_v2", self.context)
        relaxed = 2
        mode = ctypes.c_int(relaxed)
        try:
            _cuda("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
            yield
        finally:
            _cuda("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
            _query(_Handle, "cuCtxPopCurrent_v2")

    @functools.cached_property
    def pool(self) -> Any:
        # Pinned memory on this device, which is kept between launches.
        pool = _query(_Handle, "cuMemPoolCreate", struct.pack("4i72x", 1, 0, 1, self.ordinal))
        release_threshold = 4
        _cuda("cuMemPoolSetAttribute", pool, release_threshold, ctypes.byref(ctypes.c_uint64(2**64 - 1)))
        return pool


_gpu = functools.cache(_Gpu)
