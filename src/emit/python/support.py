from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import math
import operator
import os
import shutil
import struct
import sys
import tempfile
import threading as _threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

_SOURCE = ""


class DeviceArray(Protocol):
    """A PyTorch tensor on a GPU, a CuPy array, or anything else with their interface."""

    @property
    def __cuda_array_interface__(self) -> Any: ...


class LaunchError(RuntimeError):
    """A condition that the kernels rest on is false, a subscript left its array, or CUDA failed."""


# C's arithmetic.


def _wrap(value: int, code: str) -> int:
    """Converts to the integer type that has this code in `struct`."""
    half = 1 << (8 * struct.calcsize(code) - 1)
    return (value + half) % (2 * half) - half if code.islower() else value % (2 * half)


def _whole(value: float) -> int:
    return int(value) if math.isfinite(value) else 0


def _single(value: float) -> float:
    return ctypes.c_float(value).value


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise LaunchError("an integer is divided by zero")
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(a: int, b: int) -> int:
    return a - _quotient(a, b) * b


def _ratio(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _math(name: str, code: str, *arguments: float) -> float:
    """Calls the C library, which returns NaN or infinity where Python's `math` raises."""
    kind = ctypes.c_float if code == "f" else ctypes.c_double
    function = ctypes.CDLL("ucrtbase" if os.name == "nt" else "libm.so.6")[name]
    function.restype = kind
    return float(function(*map(kind, arguments)))


def _value(operand: _Size | int) -> int | None:
    return operand.value if isinstance(operand, _Size) else operand


def _arithmetic(operation: Callable[[int, int], int], divides: bool = False) -> Callable[[_Size, _Size | int], _Size]:
    def apply(left: _Size, right: _Size | int) -> _Size:
        a, b = left.value, _value(right)
        return _Size(None if a is None or b is None or (divides and b == 0) else operation(a, b))

    return apply


def _comparison(operation: Callable[[int, int], bool]) -> Callable[[_Size, _Size | int], bool]:
    def apply(left: _Size, right: _Size | int) -> bool:
        a, b = left.value, _value(right)
        return a is not None and b is not None and operation(a, b)

    return apply


class _Size:
    """A 64-bit integer that turns invalid instead of overflowing, and then makes every comparison false."""

    __slots__ = ("value",)

    def __init__(self, value: int | None) -> None:
        self.value = value if value is not None and abs(value) < 1 << 63 else None

    def get(self) -> int:
        if self.value is None:
            raise LaunchError("a size does not fit 63 bits")
        return self.value

    def bits(self) -> int:
        return -(1 << 63) if self.value is None else self.value

    def power_of_two_above(self) -> _Size:
        return self if self.value is None else _Size(1 << max(self.value - 1, 0).bit_length())

    __add__ = _arithmetic(operator.add)
    __sub__ = _arithmetic(operator.sub)
    __mul__ = _arithmetic(operator.mul)
    __truediv__ = _arithmetic(_quotient, divides=True)
    __mod__ = _arithmetic(_remainder, divides=True)
    __lshift__ = _arithmetic(lambda a, count: a << count % 64)
    __rshift__ = _arithmetic(lambda a, count: a >> count % 64)
    __and__ = _arithmetic(operator.and_)
    __or__ = _arithmetic(operator.or_)
    __xor__ = _arithmetic(operator.xor)
    min = _arithmetic(min)
    max = _arithmetic(max)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    equals = _comparison(operator.eq)
    differs = _comparison(operator.ne)


class _Scope(Exception):
    """Raising it goes on after its `with` statement."""

    def __enter__(self) -> Exception:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        return error is self


# The arguments.


def _integer(name: str, value: Any, code: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"`{name}` must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if number != _wrap(number, code):
        raise ValueError(f"`{name}` is {number}, which does not fit its C type")
    return number


def _is_of_torch(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), kind, ()))


_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}


def _plain_tensor(name: str, tensor: Any, is_written: bool) -> Any:
    """The tensor without its gradient, unless its memory does not hold just what it shows."""
    if str(tensor.layout) != "torch.strided":
        raise TypeError(f"`{name}` must be a dense tensor, not {tensor.layout}")
    if tensor.is_neg():
        raise ValueError(f"`{name}` is a view that is negated lazily: pass its `resolve_neg()`")
    if tensor.is_conj():
        raise ValueError(f"`{name}` is a view that is conjugated lazily: pass its `resolve_conj()`")
    if tensor.requires_grad and is_written:
        raise RuntimeError(f"`{name}` is written, but it requires gradients: pass its `detach()`")
    return tensor.detach() if tensor.requires_grad else tensor


def _note_write(tensor: Any) -> None:
    """Lets autograd see that a tensor which it saved for the backward pass has changed."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


class _Array:
    """An argument that has the right element type and is contiguous."""

    # Whether it is also passed for an array that is written, so that the kernels must read a copy.
    needs_copy = False

    def __init__(self, name: str, owner: Any, dtype: str, is_written: bool) -> None:
        if _is_of_torch(owner, "Tensor"):
            # The interface leaves out a pending negation, and fails for some types and layouts.
            if str(owner.dtype) != f"torch.{dtype}":
                raise TypeError(f"`{name}` must have {dtype} elements, not {owner.dtype}")
            owner = _plain_tensor(name, owner, is_written)
        interface = getattr(owner, "__cuda_array_interface__", None)
        if interface is None:
            raise TypeError(f"`{name}` must be a PyTorch or CuPy array on a GPU, not this {type(owner).__name__}")
        order, kind, width = interface["typestr"][0], interface["typestr"][1], int(interface["typestr"][2:])
        found = "bool" if kind == "b" else _KINDS.get(kind, kind) + str(8 * width)
        if found != dtype or order == ">":
            raise TypeError(f"`{name}` must have {dtype} elements, not {getattr(owner, 'dtype', interface['typestr'])}")
        self.name, self.owner, self.is_written, self.stream = name, owner, is_written, interface.get("stream")
        self.shape: tuple[int, ...] = tuple(interface["shape"])
        self.length, self.width = math.prod(self.shape), width
        self.address: int = interface["data"][0] or 0
        for axis, stride in enumerate(interface.get("strides") or ()):
            if self.length and self.shape[axis] > 1 and stride != width * math.prod(self.shape[axis + 1 :]):
                raise ValueError(f"`{name}` must be contiguous in row-major order")
        if self.length and not self.address:
            raise ValueError(f"`{name}` has no memory")
        if kind in "biuf" and self.address % width:
            raise ValueError(f"`{name}` must be aligned to {width} bytes")
        if is_written and interface["data"][1]:
            raise ValueError(f"`{name}` is written, but this array is read-only")

    @classmethod
    def none(cls, name: str, address: int = 0) -> _Array:
        """A null pointer, or a cell of the launcher's own."""
        array = cls.__new__(cls)
        array.name, array.owner, array.is_written, array.stream = name, None, False, None
        array.shape, array.length, array.width, array.address = (0,), 0, 1, address
        return array

    def extent(self, axis: int, rank: int) -> int:
        if self.owner is not None and len(self.shape) != rank:
            raise ValueError(f"`{self.name}` stands for a table of rows, so its shape cannot be {self.shape}")
        return self.shape[axis] if self.owner is not None else 0

    def require(self, extents: Sequence[_Size], may_be_longer: bool) -> None:
        """An array of several dimensions may arrive flat, and a flat one in any shape."""
        shape = tuple(extent.get() for extent in extents)
        if len(shape) == 1 or len(self.shape) == 1:
            fits = self.length >= math.prod(shape) if may_be_longer else self.length == math.prod(shape)
        elif may_be_longer:
            fits = self.shape[1:] == shape[1:] and self.shape[:1] >= shape[:1]
        else:
            fits = self.shape == shape
        if not fits:
            wanted = f"at least {shape}" if may_be_longer else shape
            raise ValueError(f"`{self.name}` has the shape {self.shape}, but these sizes need {wanted}")

    def rows(self, row: Sequence[_Size]) -> int:
        elements = math.prod(max(extent.get(), 0) for extent in row)
        return self.length // elements if elements else 1 << 44

    def current_stream(self) -> int | None:
        if _is_of_torch(self.owner, "Tensor"):
            return int(sys.modules["torch"].cuda.current_stream(self.owner.device).cuda_stream)
        # The interface has 1 for the default stream.
        return 0 if self.stream == 1 else self.stream

    def note_write(self) -> None:
        if self.is_written and _is_of_torch(self.owner, "Tensor"):
            _note_write(self.owner)


def _list_numbers(fields: Sequence[Any], numbers: list[tuple[int, str]], offset: int) -> int:
    """Appends the offset and type of each number in a structured type's `descr`, and returns the offset after them."""
    for _, kind, *shape in fields:
        for _ in range(math.prod(shape[0]) if shape else 1):
            if not isinstance(kind, str):
                offset = _list_numbers(kind, numbers, offset)
                continue
            width = int(kind[2:])
            parts = [(0, f"f{width // 2}"), (width // 2, f"f{width // 2}")] if kind[1] == "c" else [(0, kind[1:])]
            numbers += [(offset + start, kind[0].strip("<|") + code) for start, code in parts if kind[1] != "V"]
            offset += width
    return offset


def _structs(name: str, owner: Any, numbers: list[tuple[int, str]], size: int, width: int, is_written: bool) -> _Array:
    """An array of structs of `size` bytes, as one with a further axis of elements of `width` bytes.

    It has a structured or complex type with the struct's layout, or a last axis of the struct's numbers or bytes.
    """
    plain = _plain_tensor(name, owner, is_written) if _is_of_torch(owner, "Tensor") else owner
    interface = getattr(plain, "__cuda_array_interface__", {"typestr": "|u1"})
    kind, own = interface["typestr"][1], int(interface["typestr"][2:])
    array = _Array(name, owner, "bool" if kind == "b" else _KINDS.get(kind, kind) + str(8 * own), is_written)
    described = interface.get("descr") if kind == "V" else None
    found: list[tuple[int, str]] = []
    _list_numbers([(0, described or interface["typestr"], (size // own,))], found, 0)
    is_raw = interface["typestr"][1:] == "u1" or not found
    outer = array.shape if own == size else array.shape[:-1]
    if (found != numbers and not is_raw) or (own != size and array.shape[-1:] != (size / own,)):
        raise TypeError(f"`{name}` must hold structs of {size} bytes, with these offsets and types: {numbers}")
    if array.address % width:
        raise ValueError(f"`{name}` must be aligned to {width} bytes")
    array.shape, array.width = (*outer, size // width), width
    array.length = math.prod(array.shape)
    return array


def _part(name: str, whole: Any, *keys: str | int, optional: bool = False) -> Any:
    """A field of a dictionary or of any other object, or an element of a list."""
    for key in keys:
        if whole is None and optional:
            return None
        try:
            whole = whole[key] if isinstance(key, int) or isinstance(whole, Mapping) else getattr(whole, key)
        except (AttributeError, LookupError, TypeError) as error:
            raise TypeError(f"`{name}` lacks {key!r}: pass a dictionary or an object with the C fields") from error
    return whole


def _set_part(value: Any, whole: Any, *keys: str | int) -> None:
    owner, key = _part("an argument", whole, *keys[:-1], optional=True), keys[-1]
    if isinstance(owner, (int, float, complex)) and key in ("real", "imag"):
        _set_part(complex(value, owner.imag) if key == "real" else complex(owner.real, value), whole, *keys[:-1])
    elif owner is not None and isinstance(key, str) and not isinstance(owner, Mapping):
        setattr(owner, key, value)
    elif owner is not None:
        operator.setitem(owner, key, value)


def _half_bits(value: float) -> int:
    return int(struct.unpack("H", struct.pack("e", value))[0])


def _element(stream: Any, array: _Array, at: int, code: str) -> Any:
    """Reads a size from an array."""
    if at >= array.length:
        raise ValueError(f"`{array.name}` has the shape {array.shape}, but element {at} of it is read")
    with _begin(stream, [array], tests_subscripts=False) as (call, _):
        return call.fetch(array.address + at * array.width, code)


def _implied(name: str, *extents: tuple[_Array, int, int, int]) -> int:
    """A size, from the first array that has its rank. Each extent is (array, rank, axis, what it adds to the size)."""
    for array, rank, axis, added in extents:
        if len(array.shape) == rank:
            return array.shape[axis] - added
    for array, rank, _, added in extents:
        if rank == 1:
            return array.length - added
    array, rank = extents[0][:2]
    raise ValueError(f"`{array.name}` must have {rank} dimensions, or `{name}` must be given")


def _overlap(regions: Sequence[tuple[_Array, _Size, bool]]) -> str | None:
    """Names two arrays that share a byte, one of which is written. Each region is (array, bytes, is written)."""
    spans = [(it.name, it.address, it.address + size.get(), is_written) for it, size, is_written in regions]
    for at, (name, start, end, is_written) in enumerate(spans):
        for other, other_start, other_end, other_is_written in spans[at + 1 :]:
            if (is_written or other_is_written) and max(start, other_start) < min(end, other_end):
                return f"`{name}` and `{other}` overlap, and one of them is written"
    return None


def _divisor(value: int, code: str) -> bytes:
    """A positive divisor, with the constants that turn a division by it into a multiplication."""
    value, bits = max(value, 1), 8 * struct.calcsize(code)
    shift = (value - 1).bit_length()
    return struct.pack(f"{code}{code.upper()}i0{code}", value, (((1 << shift) - value) << bits) // value + 1, shift)


# NVRTC and the driver.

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
# Where all the captured launches on a GPU write the line of a failed subscript test.
_replay_fault_words: dict[_Gpu, int] = {}


def _zero_now(word: int) -> None:
    non_blocking = 1
    stream = _query(_Handle, "cuStreamCreate", non_blocking)
    _cuda("cuMemsetD8Async", _Address(word), ctypes.c_ubyte(0), ctypes.c_size_t(4), stream)
    _cuda("cuStreamSynchronize", stream)
    _cuda("cuStreamDestroy_v2", stream)


def _report(line: int) -> None:
    if line:
        raise LaunchError(f"line {line}: a subscript left its array")


def _check_replays() -> None:
    for gpu, word in list(_replay_fault_words.items()):
        with gpu.current():
            _cuda("cuCtxSynchronize")
            if line := _Call(gpu, 0).fetch(word, "I"):
                _zero_now(word)
            _report(line)


def _is_captured(stream: int) -> bool:
    status = ctypes.c_int()
    # The default stream is never captured, and asking about it fails while another is.
    if stream not in (0, 1):
        _cuda("cuStreamIsCapturing", _Handle(stream), ctypes.byref(status))
    return status.value != 0


_PER_THREAD_STREAM = 2
_thread_state = _threading.local()


class _Waiter:
    """A thread that exits while its own default stream has yet to use a pool hangs in the driver, so it waits first."""

    def __init__(self, gpu: _Gpu) -> None:
        self.gpu = gpu

    def __del__(self) -> None:
        if not sys.is_finalizing():
            with self.gpu.current():
                _cuda("cuStreamSynchronize", _Handle(_PER_THREAD_STREAM))


class _Call:
    """The launches and the scratch memory of one call."""

    def __init__(self, gpu: _Gpu, stream: int) -> None:
        self.gpu, self.stream = gpu, _Handle(stream)
        self.is_captured = _is_captured(stream)
        self.arenas: dict[int, tuple[int, int]] = {}

    def follow(self, stream: int) -> None:
        """Orders the call after the work on another stream. A graph can follow only streams that are captured too."""
        if stream == (self.stream.value or 0) or (self.is_captured and not _is_captured(stream)):
            return
        without_timing = 2
        event = _query(_Handle, "cuEventCreate", without_timing)
        try:
            _cuda("cuEventRecord", event, _Handle(stream))
            _cuda("cuStreamWaitEvent", self.stream, event, 0)
        finally:
            _cuda("cuEventDestroy_v2", event)

    def allocate(self, size: int) -> int:
        if self.gpu.has_pools:
            if self.stream.value == _PER_THREAD_STREAM and not hasattr(_thread_state, name := str(self.gpu.ordinal)):
                setattr(_thread_state, name, _Waiter(self.gpu))
            address = _query(_Address, "cuMemAllocFromPoolAsync", ctypes.c_size_t(size), self.gpu.pool, self.stream)
        elif self.is_captured:
            raise LaunchError("scratch memory cannot be captured into a graph on a device with no memory pools")
        else:
            address = _query(_Address, "cuMemAlloc_v2", ctypes.c_size_t(size))
        return int(address.value)

    def free(self, arena: int) -> None:
        if arena not in self.arenas:
            return
        address = _Address(self.arenas.pop(arena)[0])
        if self.gpu.has_pools:
            _cuda("cuMemFreeAsync", address, self.stream)
        else:
            _cuda("cuStreamSynchronize", self.stream)
            _cuda("cuMemFree_v2", address)

    def fault_word(self) -> int:
        if not self.is_captured:
            return self.reserve(-1, [(_Size(1), 4)], zeroed=True)[0]
        if self.gpu not in _replay_fault_words:
            word = _query(_Address, "cuMemAlloc_v2", ctypes.c_size_t(4)).value
            _zero_now(word)
            _replay_fault_words.setdefault(self.gpu, word)
        return _replay_fault_words[self.gpu]

    def reserve(self, arena: int, arrays: Sequence[tuple[_Size, int]], zeroed: bool) -> list[int]:
        """Lays arrays out in an arena and returns their addresses. Each is a length and an element's bytes."""
        offsets, end = [], 0
        for length, width in arrays:
            offsets.append(end)
            end = _Size(end + (max(length.get(), 0) * width + 255) // 256 * 256).get()
        address, room = self.arenas.get(arena, (0, 0))
        if end > room:
            self.free(arena)
            address = self.allocate(end)
            self.arenas[arena] = address, end
        if zeroed and end:
            _cuda("cuMemsetD8Async", _Address(address), ctypes.c_ubyte(0), ctypes.c_size_t(end), self.stream)
        return [address + offset for offset in offsets]

    def scratch(self, size: int) -> int:
        return self.reserve(-2 - len(self.arenas), [(_Size(size), 1)], zeroed=False)[0]

    def output(self) -> _Array:
        return _Array.none("the result", self.scratch(8))

    def detach(self, array: _Array) -> None:
        size = array.length * array.width
        original, array.address = _Address(array.address), self.scratch(size)
        _cuda("cuMemcpyDtoDAsync_v2", _Address(array.address), original, ctypes.c_size_t(size), self.stream)

    def fetch(self, address: int, code: str) -> Any:
        if self.is_captured:
            raise LaunchError("this call waits for a result, so it cannot be captured into a graph")
        buffer = ctypes.create_string_buffer(struct.calcsize(code))
        _cuda("cuMemcpyDtoHAsync_v2", buffer, _Address(address), ctypes.c_size_t(len(buffer)), self.stream)
        _cuda("cuStreamSynchronize", self.stream)
        return struct.unpack(code, buffer.raw)[0]

    def launch(self, kernel: str, grid: Sequence[_Size], block: Sequence[_Size], arguments: Sequence[bytes]) -> None:
        if kernel not in self.gpu.functions:
            self.gpu.functions[kernel] = _query(_Handle, "cuModuleGetFunction", self.gpu.module, kernel.encode())
        shape = [ctypes.c_uint(size.get()) for size in (*grid, *block)]
        pointers = (ctypes.c_char_p * len(arguments))(*arguments)
        _cuda("cuLaunchKernel", self.gpu.functions[kernel], *shape, 0, self.stream, pointers, None)


def _handle(stream: Any) -> int:
    if hasattr(stream, "cuda_stream"):
        return operator.index(stream.cuda_stream)
    if _is_of_torch(stream, "Stream"):
        if stream.device.type != "cuda":
            raise TypeError(f"`stream` must belong to a GPU, not to {stream.device}")
        identity = {name: getattr(stream, name) for name in ("stream_id", "device_index", "device_type")}
        return _handle(sys.modules["torch"].cuda.Stream(**identity))
    handle = stream.__cuda_stream__()[1] if hasattr(stream, "__cuda_stream__") else getattr(stream, "ptr", stream)
    if not hasattr(handle, "__index__"):
        raise TypeError(f"`stream` must be a stream or its handle, not this {type(stream).__name__}")
    return operator.index(handle)


@contextlib.contextmanager
def _begin(stream: Any, arrays: Sequence[_Array], tests_subscripts: bool) -> Iterator[tuple[_Call, int]]:
    """Gives the call and the address of its fault word."""
    current = {handle for array in arrays if (handle := array.current_stream()) is not None}
    if stream is None and len(current) > 1:
        raise ValueError("the arrays' libraries have different current streams: pass `stream`")
    chosen = max(current, default=0) if stream is None else _handle(stream)
    addresses = [_Address(array.address) for array in arrays if array.length]
    if not addresses:
        _cuda("cuInit", 0)
    device_ordinal = 9
    ordinals = {_query(ctypes.c_int, "cuPointerGetAttribute", device_ordinal, at).value for at in addresses}
    if len(ordinals) > 1:
        raise ValueError("the arrays are on different GPUs")
    gpu = _gpu(ordinals.pop() if ordinals else 0)
    with gpu.current():
        call = _Call(gpu, chosen)
        for other in current:
            call.follow(other)
        for array in arrays:
            array.note_write()
        try:
            for array in arrays:
                if array.needs_copy and array.length:
                    call.detach(array)
            fault_word = call.fault_word() if tests_subscripts else 0
            yield call, fault_word
            if tests_subscripts and not call.is_captured:
                _report(call.fetch(fault_word, "I"))
        finally:
            for arena in list(call.arenas):
                call.free(arena)
