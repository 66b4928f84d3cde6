"""The functions of one source."""

from __future__ import annotations

import functools
import keyword
from collections.abc import Iterator
from typing import Any

from . import _devices
from ._explanation import Explanation, explain
from ._native import Function, Program


def _describe(function: Function) -> None:
    """Tells `help` and `inspect` what the function takes."""
    from inspect import Parameter, Signature

    def parameter(name: str, annotation: str, is_optional: bool) -> Parameter:
        annotation = annotation.replace("DeviceArray", "Array")
        if is_optional:
            return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=annotation)

    parameters = [parameter(*it) for it in [*function._parameters, ("stream", "Any", True)]]
    function.__signature__ = Signature(sorted(parameters, key=lambda it: it.kind))
    function.__doc__ = function._description


class Kernels:
    """What `compile` and `load` return. Each entry point is an attribute, and also an item under its name in C.

    An attribute whose name Python or this class has a use for, such as `lambda` or `explain`, ends in an underscore.
    """

    def __init__(self, program: Program, device: _devices.Name) -> None:
        # It imports NumPy, which the commands do without.
        from . import _arguments

        self.__program, self.__device = program, device
        functions = program.functions(_arguments, functools.partial(_devices.choose, device))
        self.__functions = {function.__name__: function for function in functions}
        for name, function in self.__functions.items():
            _describe(function)
            attribute = name
            while keyword.iskeyword(attribute) or hasattr(Kernels, attribute) or self.__is_taken(attribute, name):
                attribute += "_"
            setattr(self, attribute, function)

    def __is_taken(self, attribute: str, name: str) -> bool:
        return attribute in vars(self) or (attribute != name and attribute in self.__functions)

    def __getattr__(self, name: str) -> Function:
        known = ", ".join(it for it, value in vars(self).items() if isinstance(value, Function))
        raise AttributeError(f"there is no entry point `{name}`: there are {known}")

    def __getitem__(self, name: str) -> Function:
        return self.__functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __repr__(self) -> str:
        return f"<loopc kernels {', '.join(self)}>"

    @property
    def device(self) -> str:
        """Where the functions run: "cuda", "emulate" or "serial"."""
        return _devices.resolve(self.__device)

    @property
    def cuda(self) -> str:
        """The generated `.cu` file."""
        return self.__program.cuda

    def explain(self, /, *arguments: Any, multiprocessors: int = 132, **sizes: Any) -> Explanation:
        """Gives each loop's verdict and mapping. With sizes, it also gives the launches on a GPU of that many processors.

        It takes a function or its name, which may be left out, and then any of the function's arguments. Arrays only
        lend their shapes. Without a name, it explains every function that the arguments fit.
        """
        name = None
        if arguments and isinstance(arguments[0], (str, Function)):
            name, arguments = getattr(arguments[0], "__name__", arguments[0]), arguments[1:]
        elif arguments and len(self.__functions) > 1:
            raise TypeError(f"positional arguments must follow the name of a function: {', '.join(self)}")
        if name is not None and name not in self.__functions:
            raise ValueError(f"there is no entry point `{name}`: there are {', '.join(self)}")
        if arguments:
            names = self[name or next(iter(self))]._positional_names
            if len(arguments) > len(names):
                raise TypeError(f"the function takes {len(names)} positional arguments, but got {len(arguments)}")
            sizes = {**dict(zip(names, arguments)), **sizes}
        # `None` is a null pointer where there may be one, and otherwise as good as left out.
        optional = {it for each in self for it, kind, _ in self[each]._parameters if kind == "DeviceArray | None"}
        sizes = {key: value for key, value in sizes.items() if value is not None or key in optional}
        return explain(self.__program, name, sizes, multiprocessors)
