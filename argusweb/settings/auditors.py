import os

ARGUS_LLM_MODEL = os.environ.get("ARGUS_LLM_MODEL", "")
