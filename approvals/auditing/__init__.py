"""Running the auditors and the reader as jobs, and acting on what they find."""
