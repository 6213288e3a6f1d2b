"""For running under an ASGI server of your own. It must support lifespan."""

from argusweb.setup import prepare

prepare()

from argusweb.server.application import build  # noqa: E402

application = build()
