"""Real servers and their load tools. Each lives in the lab's directory and listens on nothing public."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from harness import DEADLINE_S, NOBODY, WORKLOADS, read_line, require, wait_until

POSTGRES_BIN = Path(
    os.environ.get("POSTGRES_BIN") or max(Path("/usr/lib/postgresql").glob("*/bin"), default="/usr/bin")
)
NGINX = shutil.which("nginx") or "/usr/sbin/nginx"
MARIADBD = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
PHP_FPM = max(Path("/usr/sbin").glob("php-fpm*"), default=Path("php-fpm"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

NGINX_CONFIG = """
daemon off;
worker_processes {workers};
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        location / {{ {location} }}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Server:
    def launch(self, is_ready, *command, **options):
        self.process = self.lab.start(*command, **options)
        self.pid = self.process.pid
        wait_until(lambda: self.process.poll() is not None or is_ready(), f"{command[0]} serves")
        assert self.process.returncode is None, f"{command[0]} did not start"


class Redis(Server):
    """Redis on a unix socket. `options` are redis-server's, such as "--appendonly", "yes"."""

    def __init__(self, lab, *options):
        require("redis-server", "redis-cli", "redis-benchmark")
        self.lab = lab
        self.socket = lab.directory / "redis.sock"
        command = ["redis-server", "--port", 0, "--unixsocket", self.socket, "--save", "", *options]
        self.launch(lambda: self.cli("ping", status=None) == "PONG", *command, stdout=subprocess.DEVNULL)

    def cli(self, *words, **options):
        return self.lab.run("redis-cli", "-s", self.socket, *words, **options).stdout.strip()

    def start_load(self, test="set", clients=4):
        """Runs redis-benchmark until the lab closes, and returns once its clients are connected."""
        load = self.lab.start("redis-benchmark", "-s", self.socket, "-t", test, "-c", clients, "-l", **QUIET)
        wait_until(lambda: len(self.cli("client", "list").splitlines()) > clients, "the load starts")
        return load


class Postgres(Server):
    """A new cluster on a unix socket. PostgreSQL refuses root, so in a root lab it runs as nobody."""

    def __init__(self, lab, *options, program=POSTGRES_BIN / "postgres"):
        require(POSTGRES_BIN / "postgres", POSTGRES_BIN / "pgbench")
        self.lab = lab
        self.sessions = {}  # the psql of each backend
        self.home = lab.directory / "postgres"
        self.home.mkdir()
        owner = {}
        if os.geteuid() == 0:
            os.chown(self.home, NOBODY, NOBODY)
            owner = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        data = self.home / "data"
        lab.run(POSTGRES_BIN / "initdb", "--no-sync", "--no-locale", "-Atrust", "-Upostgres", data, **owner)
        self.address = ["-h", self.home, "-U", "postgres"]
        command = [program, "-D", data, "-k", self.home, "-h", "", *options]
        self.launch(self.is_ready, *command, **owner, **QUIET)
        lab.cleanups.append(self.stop)

    def is_ready(self):
        return self.lab.run(POSTGRES_BIN / "pg_isready", *self.address, status=None).returncode == 0

    def psql(self):
        return [POSTGRES_BIN / "psql", *self.address, "-XAtq", "-v", "ON_ERROR_STOP=1"]

    def query(self, sql):
        return self.lab.run(*self.psql(), "-c", sql).stdout.strip()

    def start_session(self, sql=""):
        """A connection that stays open and runs `sql`, which may block. Returns its backend's PID."""
        session = self.lab.start(*self.psql(), stderr=subprocess.DEVNULL)
        session.stdin.write(f"select pg_backend_pid();\n{sql}\n".encode())
        session.stdin.flush()
        backend = int(read_line(session))
        self.sessions[backend] = session
        return backend

    def start_load(self, *options, clients=4):
        """Runs pgbench until the lab closes, and returns once its clients are connected."""
        pgbench = [POSTGRES_BIN / "pgbench", *self.address]
        self.lab.run(*pgbench, "--initialize", "--quiet", "postgres")
        load = self.lab.start(
            *pgbench, "--no-vacuum", "-c", clients, "-T", 3600, *options, "postgres", **QUIET
        )
        connected = "select count(*) from pg_stat_activity where application_name = 'pgbench'"
        wait_until(lambda: int(self.query(connected)) >= clients, "the load starts")
        return load

    def stop(self):
        """Backends leave the process group, and only the postmaster removes its shared memory."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(DEADLINE_S)


class Nginx(Server):
    """nginx on a loopback port. It serves one page, unless `location` has other directives."""

    def __init__(self, lab, workers=1, location="root .;"):
        require(NGINX, "wrk")
        self.lab = lab
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/index.html"
        (lab.directory / "index.html").write_text("hello\n" * 100)
        config = NGINX_CONFIG.format(workers=workers, port=self.port, location=location)
        (lab.directory / "nginx.conf").write_text(config)
        command = [NGINX, "-p", lab.directory, "-c", "nginx.conf", "-e", "stderr"]
        self.launch(lambda: len(self.workers()) == workers, *command)

    def workers(self):
        return children_of(self.pid)

    def start_load(self, connections=8):
        """Runs wrk until the lab closes."""
        return self.lab.start("wrk", "-t1", f"-c{connections}", "-d1h", self.url, **QUIET)


class Memcached(Server):
    def __init__(self, lab):
        require("memcached")
        self.lab = lab
        self.port = free_port()
        command = ["memcached", "-u", "nobody", "-l", "127.0.0.1", "-p", self.port]
        self.launch(lambda: accepts(self.port), *command)


class PreforkServer(Server):
    """A master and its workers, on a loopback port."""

    def __init__(self, lab, workers):
        self.lab = lab
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.worker_count = workers

    def workers(self):
        return children_of(self.pid)

    def is_ready(self):
        return len(self.workers()) == self.worker_count and accepts(self.port)


class Gunicorn(PreforkServer):
    """Serves an `application` in workloads/, given as MODULE:NAME, or as NAME for one of wsgi_shop.py."""

    def __init__(self, lab, application, backend="", workers=2, threads=1):
        require("gunicorn")
        super().__init__(lab, workers)
        application = application if ":" in application else f"wsgi_shop:{application}"
        shutil.copy(WORKLOADS / f"{application.partition(':')[0]}.py", lab.directory)
        options = ["-b", self.address, "-w", workers, "--threads", threads, "-e", f"BACKEND={backend}"]
        self.launch(self.is_ready, "gunicorn", "--preload", *options, application, **QUIET)


class Puma(PreforkServer):
    """Runs the Ruby `code` for each request."""

    def __init__(self, lab, code):
        require("puma")
        super().__init__(lab, workers=1)
        (lab.directory / "config.ru").write_text(f"run ->(_) {{ {code}; [200, {{}}, ['ok']] }}")
        self.launch(self.is_ready, "puma", "-w1", "-t2:2", "-b", f"tcp://{self.address}", **QUIET)


class PhpFpm(PreforkServer):
    """Runs the PHP `code` for each request to the nginx in `front`."""

    def __init__(self, lab, code):
        require(PHP_FPM)
        super().__init__(lab, workers=2)
        script, config = lab.directory / "index.php", lab.directory / "fpm.conf"
        script.write_text(f"<?php {code}; echo 'ok';")
        pool = f"[www]\nlisten={self.address}\npm=static\npm.max_children={self.worker_count}\n"
        config.write_text(f"error_log=/dev/null\n{pool}")
        self.launch(self.is_ready, PHP_FPM, "-nFR", "-y", config, **QUIET)
        parameters = f"fastcgi_param SCRIPT_FILENAME {script}; fastcgi_param REQUEST_METHOD GET;"
        self.front = Nginx(lab, location=f"{parameters} fastcgi_pass {self.address};")


class MariaDb(Server):
    """A new database on a unix socket, in a lab without privileges."""

    def __init__(self, lab):
        require(MARIADBD, "mariadb")
        self.lab = lab
        home = lab.directory / "mariadb"
        lab.run("mkdir", home)
        common = ["--no-defaults", f"--socket={home}/socket"]
        self.client = ["mariadb", *common, "--skip-column-names", "--unbuffered"]
        options = [
            f"--datadir={home}",
            "--innodb-log-file-size=8M",
            "--skip-grant-tables",
            "--skip-networking",
        ]
        self.launch(lambda: self.query("select 1", status=None) == "1", MARIADBD, *common, *options, **QUIET)

    def query(self, sql, **options):
        return self.lab.run(*self.client, "-e", sql, **options).stdout.strip()

    def start_session(self, sql):
        """A connection that stays open and runs `sql`, which may block."""
        session = self.lab.start(*self.client, stderr=subprocess.DEVNULL)
        session.stdin.write(f"{sql}\n".encode())
        session.stdin.flush()
        return session
