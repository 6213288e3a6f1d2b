"""Where the auditors' model is, and how it is addressed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from provenance.core import jsonio
from provenance.core.errors import ArgusError
from provenance.core.jsonio import JsonObject

_CACHE_MODES = ("key", "salt", "off", "prefix")
_OURS = {"model", "messages", "response_format", "stream", "n", "tools", "tool_choice", "functions"}
_CACHE_FIELDS = {"prompt_cache_key", "cache_salt", "cache_prompt"}


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str
    api_key: str = field(default="", repr=False)
    timeout: float = 30
    """Seconds for one whole request."""
    chunk: int = 8000
    """The most characters of records in one request."""
    cache: str = "key"
    options: JsonObject = field(default_factory=dict)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Endpoint | None":
        given = {
            name.removeprefix("ARGUS_LLM_"): value.strip()
            for name, value in environment.items()
            if name.startswith("ARGUS_LLM_") and value.strip()
        }
        if "MODEL" not in given:
            return None
        endpoint = cls(
            model=_model(given["MODEL"]),
            base_url=_url(given.get("BASE_URL", "https://api.openai.com/v1")),
            api_key=given.get("API_KEY", ""),
            timeout=_number(given, "TIMEOUT", cls.timeout, 0.1, 3600),
            chunk=int(_number(given, "CHUNK", cls.chunk, 1000, 1_000_000)),
            cache=_cache(given.get("CACHE", cls.cache)),
            options=_options(given.get("OPTIONS", "{}")),
        )
        # The default host refuses a request that has no key, but by then it has the text.
        if given.keys().isdisjoint({"BASE_URL", "API_KEY"}):
            raise ArgusError("With ARGUS_LLM_MODEL, set ARGUS_LLM_BASE_URL, or ARGUS_LLM_API_KEY for OpenAI.")
        return endpoint

    def extra_fields(self, salt: str, most_tokens: int) -> JsonObject:
        """What a request's body has beside its messages and its schema."""
        isolation: dict[str, JsonObject] = {
            "key": {"prompt_cache_key": salt},
            "salt": {"cache_salt": salt},
            "off": {"cache_prompt": False},
            "prefix": {},
        }
        fields = (
            {"temperature": 0, "max_completion_tokens": most_tokens} | isolation[self.cache] | self.options
        )
        return {name: value for name, value in fields.items() if value is not None}


def _model(name: str) -> str:
    if len(name) > 150:
        raise ArgusError("ARGUS_LLM_MODEL is longer than 150 characters.")
    return name


def _url(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ArgusError("ARGUS_LLM_BASE_URL must be an http or https URL, as in http://127.0.0.1:8080/v1.")
    return text


def _number(given: Mapping[str, str], name: str, default: float, least: float, most: float) -> float:
    try:
        if least <= (value := float(given.get(name, default))) <= most:
            return value
    except ValueError:
        pass
    raise ArgusError(f"ARGUS_LLM_{name} must be a number from {least} to {most}.")


def _cache(mode: str) -> str:
    if mode not in _CACHE_MODES:
        raise ArgusError(f"ARGUS_LLM_CACHE must be one of {', '.join(_CACHE_MODES)}.")
    return mode


def _options(text: str) -> JsonObject:
    try:
        options = jsonio.loads(text)
    except jsonio.InvalidJson as error:
        raise ArgusError(f"ARGUS_LLM_OPTIONS must be a JSON object. {error}") from None
    if not isinstance(options, dict):
        raise ArgusError("ARGUS_LLM_OPTIONS must be a JSON object.")
    if fixed := sorted(options.keys() & (_OURS | _CACHE_FIELDS)):
        raise ArgusError(f"ARGUS_LLM_OPTIONS cannot set {fixed[0]}.")
    return options
