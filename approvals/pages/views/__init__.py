"""The routes of the pages: thin, over the services."""
