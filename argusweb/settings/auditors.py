import os

from provenance.auditors.endpoint import Endpoint

ARGUS_LLM = Endpoint.from_environment(os.environ)
ARGUS_LLM_MODEL = ARGUS_LLM.model if ARGUS_LLM else ""
