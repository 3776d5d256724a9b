"""Run a command with `DATABASE_URL` set to a temporary PostgreSQL server."""

import os
import subprocess
import sys

from tests.support.services import Postgres

if __name__ == "__main__":
    with Postgres() as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | server.create_database()))
