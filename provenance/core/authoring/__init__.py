"""Tools for a policy's author: a draft, warnings, examples and the editor's schema."""
