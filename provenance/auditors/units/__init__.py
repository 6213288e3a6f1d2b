"""Each auditor turns a docket into a request, and the model's answer into a finding. No Django, no I/O."""
