"""A PostgreSQL server of the tests' own, which they may stop, and a PgBouncer to put before it."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from tests.servers import free_port, need, program, running


class Postgres:
    def __init__(self, folder):
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        self._programs = Path(need(initdb, "PostgreSQL")).resolve().parent
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder, self._port = folder, free_port()
        password = secrets.token_hex(16)
        self.url = f"postgresql://leastwise:{password}@127.0.0.1:{self._port}/postgres"
        Path(folder, "password").write_text(password)
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-U", "leastwise", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''")

    def pid(self):
        return int(Path(self._folder, "data/postmaster.pid").read_text().split()[0])

    def crash(self):
        """Stop with no checkpoint, so that the next start has to recover."""
        if Path(self._folder, "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", Path(self._folder, "data"), *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.crash()


@contextmanager
def empty_database(server_url):
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def pgbouncer(url):
    """The URL of the same database through a pool in transaction mode, which has fewer connections than clients."""
    database, port = make_url(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"{database.username}" "{database.password}"')
        Path(folder, "pgbouncer.ini").write_text(
            f"""
[databases]
* = host={database.host} port={database.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""
        )
        # PgBouncer refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        with running([program("pgbouncer"), "--quiet", "pgbouncer.ini"], port, cwd=folder, user=user):
            yield database.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
