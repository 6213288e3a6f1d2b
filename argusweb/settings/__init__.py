"""Django's settings, all taken from the environment. docs/operating.md lists the variables."""

from argusweb.settings.auditors import *  # noqa: F403
from argusweb.settings.base import *  # noqa: F403
from argusweb.settings.ledger import *  # noqa: F403
from argusweb.settings.outbound import *  # noqa: F403
from argusweb.settings.services import *  # noqa: F403
from argusweb.settings.signin import *  # noqa: F403
from argusweb.settings.web import *  # noqa: F403
