"""Debian's servers with a configuration of the caller's, run as nobody from a temporary folder.

Each is a context manager that yields a Server. In a configuration, $listen is the server's address
and port, and $folder its folder.
"""

import os
import shutil
import signal
import string
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .processes import run, wait_until
from .servers import HOST, NOBODY, daemon, free_ports
from .truth import descendants, settle

APACHE_MODULES = Path("/usr/lib/apache2/modules")
SBIN = Path("/usr/sbin")
ON_DISK = "/var/tmp"  # /tmp is often in memory, where nothing waits for a sync


def _program(name):
    found = shutil.which(name) or shutil.which(name, path=SBIN)
    assert found, f"{name} is missing: run scripts/install test"
    return found


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory(prefix="perfbpf-test-", dir=ON_DISK) as folder:
        os.chown(folder, NOBODY["user"], NOBODY["group"])
        yield Path(folder)


@contextmanager
def from_config(config, command, prepare=None, **options):
    """`command` reads $folder/server.conf. `prepare` is first called with the folder."""
    (port,) = free_ports(1)
    with _folder() as folder, tempfile.TemporaryFile("w+") as log:
        names = {"folder": folder, "host": HOST, "port": port, "listen": f"{HOST}:{port}"}
        config, *words = [
            string.Template(text).safe_substitute(names) for text in (config, *command.split())
        ]
        (folder / "server.conf").write_text(config)
        if prepare:
            prepare(folder)
        words[0] = _program(words[0])
        try:
            with daemon(port, *words, cwd=folder, stderr=log, **NOBODY, **options) as server:
                yield server
        except AssertionError as failure:
            log.seek(0)
            failure.add_note(log.read()[-2000:])
            raise


def redis(config="", cpu=None):
    """It also listens on redis.sock in its folder, and takes DEBUG."""
    base = """
        bind $host
        port $port
        unixsocket $folder/redis.sock
        save ""
        enable-debug-command yes
    """
    return from_config(base + config, "redis-server $folder/server.conf", cpu=cpu)


def mosquitto():
    config = "listener $port $host\nallow_anonymous true\nset_tcp_nodelay true\nlog_dest none\n"
    return from_config(config, "mosquitto -c server.conf")


def haproxy(upstream, frontend="", server="", defaults="mode http", cpu=None):
    """An HTTP proxy. `frontend` is a line of that section, and `server` ends the server's line."""
    config = f"""
        global
            maxconn 500
        defaults
            {defaults}
            timeout connect 60s
            timeout client 60s
            timeout server 60s
        frontend front
            bind $listen
            {frontend}
            default_backend back
        backend back
            server only {HOST}:{upstream.port} {server}\n"""
    return from_config(config, "haproxy -db -f server.conf", cpu=cpu)


@contextmanager
def nginx(site="", upstream=None, prepare=None):
    """One worker, which serves its folder. `site` goes in the server block.

    / answers at once, and /proxy/ leads to the server `upstream`.
    """
    proxy = f"location /proxy/ {{ proxy_pass http://{HOST}:{upstream.port}/; }}" if upstream else ""
    config = f"""
        daemon off;
        pid nginx.pid;
        events {{}}
        http {{
            access_log off;
            client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
            uwsgi_temp_path temp; scgi_temp_path temp;
            keepalive_requests 10000000;
            server {{
                listen $listen;
                root $folder;
                location = / {{ return 200 "ok\\n"; }}
                {proxy}
                {site}
            }}
        }}
    """
    command = "nginx -p $folder -c server.conf -e stderr"
    with from_config(config, command, prepare) as server:
        wait_until(lambda: descendants(server.pid), "nginx's worker")
        yield server


@contextmanager
def apache(workers, threads=False, upstream=None, site="", prepare=None):
    """A fixed number of worker processes or, with `threads`, of threads in one process.

    It serves its folder, and runs the files there that end in .cgi. /proxy/ leads to `upstream`.
    """
    modules = ["mpm_worker" if threads else "mpm_prefork", "authz_core", "mime", "cgi"]
    modules += ["proxy", "proxy_http"]
    processes = 1 if threads else workers
    lines = [f"LoadModule {name}_module {APACHE_MODULES}/mod_{name}.so" for name in modules]
    lines += [f"ServerLimit {processes}", f"StartServers {processes}"]
    if threads:
        lines += [f"ThreadsPerChild {workers}", "MinSpareThreads 1"]
    else:
        lines += ["MinSpareServers 1", f"MaxSpareServers {workers + 1}"]
    if upstream:
        lines += [f"ProxyPass /proxy/ {upstream.url()}"]
    config = f"""
        MaxRequestWorkers {workers}
        ServerName localhost
        Listen $listen
        PidFile apache.pid
        DefaultRuntimeDir $folder
        ErrorLog error.log
        DocumentRoot $folder
        TypesConfig /dev/null
        AddHandler cgi-script .cgi
        Options ExecCGI
        MaxKeepAliveRequests 0
        {site}
    """
    command = "apache2 -d $folder -f server.conf -DFOREGROUND"
    with from_config("\n".join(lines) + config, command, prepare, stop=signal.SIGTERM) as server:
        wait_until(lambda: len(descendants(server.pid)) >= processes, "Apache's workers")
        settle(server.pid)
        yield server


def mariadb(plugin=None):
    """A new instance with a database `test`, and a root without a password.

    `plugin` is a shared library that CREATE FUNCTION may then name.
    """
    config = """[mariadbd]
        bind_address = $host
        port = $port
        datadir = $folder/data
        tmpdir = $folder
        plugin_dir = $folder
        socket = $folder/mariadb.sock
        innodb_log_file_size = 8M
        innodb_buffer_pool_size = 32M
    """

    def install(folder):
        command = ["mariadb-install-db", f"--defaults-file={folder}/server.conf", "--force"]
        command += ["--auth-root-authentication-method=normal", "--debug-no-sync"]
        run(*command, cwd=folder, **NOBODY)
        if plugin:
            shutil.copy(plugin, folder)

    return from_config(config, "mariadbd --defaults-file=$folder/server.conf", install)


def etcd():
    """One member, which has no peers."""
    (peer,) = free_ports(1)
    urls = "--listen-client-urls http://$listen --advertise-client-urls http://$listen"
    return from_config("", f"etcd --data-dir data {urls} --listen-peer-urls http://{HOST}:{peer}")


def unbound():
    """It knows shop.test, asks nobody else, and takes unbound-control's commands."""
    config = """
        server:
            interface: $host@$port
            username: ""
            chroot: ""
            pidfile: ""
            use-syslog: no
            extended-statistics: yes
            module-config: iterator
            local-zone: "." refuse
            local-zone: "test." static
            local-data: "shop.test. A 192.0.2.1"
            local-data: "shop.test. MX 10 shop.test."
        remote-control:
            control-enable: yes
            control-interface: $folder/control.sock
    """
    return from_config(config, "unbound -d -c server.conf")
