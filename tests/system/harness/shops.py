"""One small shop in each language, on a real framework. Each is a context manager of a Server."""

import shutil
import signal
import sys
from contextlib import contextmanager

from . import configured
from .paths import workload, workload_source
from .processes import wait_until
from .truth import descendants, settle

TOMCAT = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"


def _shop(source, command, config="", **options):
    """It runs from a copy of its source, which nobody may be unable to read in the project."""

    def copy(folder):
        shutil.copy(source, folder)

    return configured.from_config(config, command, copy, **options)


@contextmanager
def _with_workers(shop, count):
    with shop as server:
        wait_until(lambda: len(descendants(server.pid)) == count, "its workers")
        settle(server.pid)
        yield server


def flask(threads=8, workers=1):
    """With one thread, gunicorn has its default workers, which close each connection."""
    options = f"--threads {threads} --workers {workers} --keep-alive 60"
    command = f"{sys.executable} -m gunicorn --preload -b $listen {options} shop_flask:app"
    return _with_workers(_shop(workload_source("shop_flask.py"), command), workers)


def aiohttp():
    return _shop(workload_source("shop_asyncio.py"), f"{sys.executable} shop_asyncio.py $port")


def express(node="node"):
    command = f"env NODE_PATH=/usr/share/nodejs {node} shop_express.js $port"
    return _shop(workload_source("shop_express.js"), command)


def tomcat(threads=50, flags="", java="java"):
    command = (
        f"{java} -Djava.net.preferIPv4Stack=true {flags} -cp .:{TOMCAT} ShopJava $port {threads}"
    )
    return _shop(workload("ShopJava.class"), command, stop=signal.SIGTERM)


def go(program=None):
    program = program or workload("shop_go_stripped")
    return _shop(program, f"$folder/{program.name} $port")


def puma(threads=8):
    command = f"puma -q -e production -t {threads}:{threads} -b tcp://$listen shop_sinatra.ru"
    return _shop(workload_source("shop_sinatra.ru"), command)


def php_server():
    return _shop(workload_source("shop_php.php"), "php -q -S $listen shop_php.php")


FPM = """
[global]
daemonize = no
error_log = $folder/error.log
[shop]
listen = $listen
pm = static
pm.max_children = {children}
php_value[session.save_path] = $folder
php_value[opcache.enable] = {opcache}
"""
FASTCGI = """
location / {{
    fastcgi_pass {host}:{port};
    fastcgi_param SCRIPT_FILENAME {folder}/shop_php.php;
    fastcgi_param REQUEST_METHOD GET;
    fastcgi_param REQUEST_URI $request_uri;
}}
"""


@contextmanager
def php_fpm(children=4, opcache=1):
    """The Server has FPM's pid, and the port of an nginx in front of it."""
    (program,) = configured.SBIN.glob("php-fpm?.*")
    config = FPM.format(children=children, opcache=opcache)
    shop = _shop(workload_source("shop_php.php"), f"{program} -y $folder/server.conf", config)
    with _with_workers(shop, children) as fpm:
        host, port = fpm.address
        with configured.nginx(FASTCGI.format(host=host, port=port, folder=fpm.folder)) as front:
            fpm.port = front.port
            yield fpm
