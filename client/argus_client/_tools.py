"""The decorator that puts a function behind the gate."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar, cast, overload
from weakref import WeakKeyDictionary

from argus_client import _outcomes
from argus_client._api import Api, random_id
from argus_client._errors import ArgusError
from argus_client._gate import Proposal
from argus_client._json import Json, JsonObject
from argus_client._models import Result
from argus_client._operations import Place
from argus_client._runtime import finish
from argus_client._session import Session, current
from argus_client._signature import Invocation
from argus_client._values import as_text, plain

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    name: str
    preconditions: Callable[..., Any] | None = None
    ignore: Collection[str] = ()
    repeatable: bool = False

    def __post_init__(self) -> None:
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise TypeError("A generator would run after its outcome was reported. Return a list instead.")

    async def call(
        self,
        session: Session,
        api: Api,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        *,
        operation_id: str | None = None,
        **about: Any,
    ) -> Result:
        invocation = Invocation(self.function, args, kwargs, self.ignore)
        proposal = Proposal(
            self.name, invocation.arguments, preconditions=self._reader(api, invocation), **about
        )
        place = Place(turn=random_id(), call_id="") if self.repeatable else None
        sent = await session.admit(api, proposal, place=place, operation_id=operation_id)
        return await _outcomes.run(api, sent, _outcomes.Runner(invocation.prepare))

    def _reader(self, api: Api, invocation: Invocation) -> Callable[[JsonObject], Awaitable[Json]] | None:
        if (read := self.preconditions) is None:
            return None

        async def facts(arguments: JsonObject) -> Json:
            return plain(await api.runtime.resolve(invocation.applied(read, arguments)()))

        return facts


_tools: WeakKeyDictionary[Callable[..., Any], Tool] = WeakKeyDictionary()


def tool_behind(function: Callable[..., Any]) -> Tool:
    """A decorated function's own settings, so that it is not gated twice."""
    if inspect.ismethod(function) and (tool := _tools.get(function.__func__)):
        return Tool(**vars(tool) | {"function": tool.function.__get__(function.__self__)})
    known = _tools.get(function) if inspect.isfunction(function) else None
    return known or Tool(function, getattr(function, "__name__", ""))


@overload
def gated(function: F, /) -> F: ...
@overload
def gated(
    *,
    name: str | None = None,
    preconditions: Callable[..., Any] | None = None,
    ignore: Collection[str] = (),
    repeatable: bool = False,
    on_refusal: Literal["raise", "message"] = "raise",
) -> Callable[[F], F]: ...
def gated(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    preconditions: Callable[..., Any] | None = None,
    ignore: Collection[str] = (),
    repeatable: bool = False,
    on_refusal: Literal["raise", "message"] = "raise",
) -> F | Callable[[F], F]:
    """Runs a function, sync or async, only when Argus dispatches it, and with the arguments dispatched.

    name: the tool in the policy; by default the function's name.
    preconditions: takes the same arguments and returns facts that must not change before dispatch.
    ignore: parameters that the model does not write, such as a connection. Argus never sees them.
    repeatable: a restarted program may make this call again, as a new action. For reads.
    on_refusal: "message" returns text for the model in place of raising an `ArgusError`.
    """
    if on_refusal not in ("raise", "message"):
        raise ValueError('on_refusal is "raise" or "message".')

    def decorate(function: F) -> F:
        ignored = (ignore,) if isinstance(ignore, str) else ignore
        tool = Tool(function, name or function.__name__, preconditions, ignored, repeatable)
        wrapper = wraps(function)(_wrapper(tool, for_model=on_refusal == "message"))
        _tools[wrapper] = tool
        return cast(F, wrapper)

    return decorate if function is None else decorate(function)


def _wrapper(tool: Tool, *, for_model: bool) -> Callable[..., Any]:
    async def call(session: Session, api: Api, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        try:
            result = await tool.call(session, api, args, kwargs)
        except ArgusError as error:
            if for_model:
                return error.message
            raise
        return told(result.value, result.amendment) if for_model else result.value

    async def concurrently(*args: Any, **kwargs: Any) -> Any:
        session = current()
        return await call(session, session.concurrent, args, kwargs)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        session = current()
        return finish(call(session, session.blocking, args, kwargs))

    return concurrently if inspect.iscoroutinefunction(tool.function) else blocking


def told(value: Any, amendment: str | None) -> Any:
    """A result as the model should read it."""
    return value if amendment is None else f"{amendment}\n\n{as_text(value)}"
