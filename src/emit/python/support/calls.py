"""The stream, the scratch memory and the launches of one call."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import struct
import sys
import threading as _threading
from collections.abc import Iterator, Sequence
from typing import Any

from .arguments import _Array, _is_of_torch
from .arithmetic import LaunchError, _Size
from .driver import _Address, _cuda, _Gpu, _gpu, _Handle, _query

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


def _element(stream: Any, array: _Array, at: int, code: str) -> Any:
    """Reads a size from an array."""
    if at >= array.length:
        raise ValueError(f"`{array.name}` has the shape {array.shape}, but element {at} of it is read")
    with _begin(stream, [array], tests_subscripts=False) as (call, _):
        return call.fetch(array.address + at * array.width, code)
