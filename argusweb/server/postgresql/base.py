from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """The pool's own check tries dead connections one by one, pausing longer each time, and times out."""
        pool: Any = self.pool  # type: ignore[attr-defined]
        taken = super().get_new_connection(conn_params)
        if pool is None:
            return taken
        try:
            pool.check_connection(taken)
        except psycopg.Error:
            pool.putconn(taken)
            pool.check()
            return super().get_new_connection(conn_params)
        return taken
