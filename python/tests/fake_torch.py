"""A stand-in for the little of PyTorch that the tests use."""

from __future__ import annotations

import contextlib
import copy
import functools
import types
from collections.abc import Iterator
from typing import Any

import fake_driver


@functools.cache
def _dtype(name: str) -> str:
    return f"torch.{name}"


class Tensor:
    interface_reads = 0
    layout = "torch.strided"

    def __init__(self, view: Any, gpu: int = -1) -> None:
        self.view, self.shape, self.dtype, self.gpu, self.is_cuda = (
            view,
            view.shape,
            _dtype(view.dtype.name),
            gpu,
            gpu >= 0,
        )
        self.requires_grad, self.is_negated, self.is_conjugated, self._version = False, False, False, 0

    def _with(self, **changes: Any) -> Tensor:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        Tensor.interface_reads += 1
        assert self.is_cuda and not self.requires_grad
        return {**self.view.__array_interface__, "data": (self.data_ptr(), False)}

    def __getitem__(self, key: Any) -> Tensor:
        return Tensor(self.view[key], self.gpu)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.view[key] = value

    @property
    def T(self) -> Tensor:
        return Tensor(self.view.T, self.gpu)

    def cuda(self) -> Tensor:
        return Tensor(fake_driver.upload(self.view), 0)

    def cpu(self) -> Tensor:
        return Tensor(self.view.copy())

    def numpy(self) -> Any:
        assert not self.is_cuda and not self.requires_grad
        return self.view

    def detach(self) -> Tensor:
        return self._with(requires_grad=False)

    def requires_grad_(self) -> Tensor:
        return self._with(requires_grad=True)

    def conj(self) -> Tensor:
        return self._with(is_conjugated=True)

    def _neg_view(self) -> Tensor:
        return self._with(is_negated=True)

    def data_ptr(self) -> int:
        return fake_driver.address_of(self.view)

    def get_device(self) -> int:
        return self.gpu

    def is_contiguous(self) -> bool:
        return bool(self.view.flags.c_contiguous)

    def is_neg(self) -> bool:
        return self.is_negated

    def is_conj(self) -> bool:
        return self.is_conjugated

    def is_inference(self) -> bool:
        return False


def _increment_version(tensor: Tensor) -> None:
    tensor._version += 1


@contextlib.contextmanager
def _graph(graph: fake_driver.Graph) -> Iterator[None]:
    with fake_driver.pushed(_streams, stream := fake_driver.new_stream()):
        graph.begin(stream)
        yield
        graph.end()


_streams = [0]
from_numpy = Tensor
autograd = types.SimpleNamespace(graph=types.SimpleNamespace(increment_version=_increment_version))
_C = types.SimpleNamespace(_cuda_getCurrentRawStream=lambda gpu: _streams[-1])
cuda = types.SimpleNamespace(
    Stream=lambda: types.SimpleNamespace(cuda_stream=fake_driver.new_stream()),
    stream=lambda stream: fake_driver.pushed(_streams, stream.cuda_stream),
    CUDAGraph=fake_driver.Graph,
    graph=_graph,
    synchronize=lambda: None,
)
