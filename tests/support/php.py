"""PHP's own web server, with a few workers."""

import os
from contextlib import contextmanager

from tests.support.needs import program
from tests.support.servers import free_port, running_group

WORKERS = 4


@contextmanager
def php_server(home, env=os.environ, **process_options):
    """Serves the folder. Yields the port."""
    port = free_port()
    command = [program("php"), "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", home]
    env = env | {"PHP_CLI_SERVER_WORKERS": str(WORKERS)}
    with running_group(command, port, env=env, **process_options):
        yield port
