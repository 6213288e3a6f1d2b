"""From a Python call to the JSON that is proposed, and from the dispatched JSON back to a call."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from inspect import Parameter
from typing import Any

from argus_client._conversion import adapter_for, is_empty, revive, spell
from argus_client._json import Json, JsonObject, same
from argus_client._values import ANY, invalid_arguments


class Invocation:
    """One call of a function, with its defaults bound and its values converted to their annotations."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        ignore: Collection[str],
    ) -> None:
        self._function, self._signature = function, inspect.signature(function)
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        values = dict(bound.arguments)
        parameters = self._signature.parameters
        self._rest = next((name for name in values if parameters[name].kind is Parameter.VAR_KEYWORD), None)
        extra = values.pop(self._rest) if self._rest else {}
        if extra.keys() & values.keys():
            raise invalid_arguments("a keyword has the name of a positional parameter.")
        hidden = {*ignore, *({"self", "cls"} & set(list(values)[:1]))}
        values |= extra
        self._kept = {name: values.pop(name) for name in hidden & values.keys()}
        self._types = {name: adapter_for(self._annotation(name), value) for name, value in values.items()}
        self.arguments = {name: spell(name, self._types[name], value) for name, value in values.items()}

    def prepare(self, arguments: JsonObject) -> Callable[[], Any]:
        """The work, built from the given arguments alone: nothing that changed while waiting gets in."""
        return self.applied(self._function, arguments)

    def applied(self, function: Callable[..., Any], arguments: JsonObject) -> Callable[[], Any]:
        named = self._signature.parameters.keys() - {self._rest}
        if arguments.keys() & self._kept.keys() or (not self._rest and arguments.keys() - named):
            raise invalid_arguments("the tool has no such parameter.")
        values = {name: self._revive(name, value) for name, value in arguments.items()} | self._kept
        values |= {name: self._empty_default(name) for name in named - values.keys() if name}
        extra = {name: values.pop(name) for name in list(values) if name not in named}
        bound = inspect.BoundArguments(self._signature, values | ({self._rest: extra} if self._rest else {}))  # type: ignore[arg-type]
        return partial(function, *bound.args, **bound.kwargs)

    def _revive(self, name: str, value: Json) -> Any:
        unchanged = name in self.arguments and same(value, self.arguments[name])
        return revive(name, self._types.get(name, ANY), value, unchanged=unchanged)

    def _empty_default(self, name: str) -> Any:
        default = self._signature.parameters[name].default
        if not is_empty(default):
            raise invalid_arguments(f"{name} is missing, and nobody has decided on a default.")
        return default

    def _annotation(self, name: str) -> Any:
        parameter = self._signature.parameters.get(name)
        if parameter is None or parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            return Parameter.empty
        if not isinstance(parameter.annotation, str):
            return parameter.annotation
        try:
            return inspect.get_annotations(inspect.unwrap(self._function), eval_str=True)[name]
        except (NameError, KeyError):
            return Parameter.empty
