"""`overtune app`."""

import os
import shutil
import socket
import sys
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files

from platformdirs import user_cache_path

from overtune.commands.terminal import say
from overtune_runner.errors import OvertuneError
from overtune_runner.store import Store
from overtune_warehouse.reading import NoWarehouseError, Warehouse

SETTINGS = {
    "browser.gatherUsageStats": "false",
    "server.showEmailPrompt": "false",
    "server.fileWatcherType": "none",
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "type",
    "logger.hideWelcomeMessage": "true",
    "runner.magicEnabled": "false",
    # A full collection after every page took a fifth of the server's time.
    "runner.postScriptGC": "false",
    "theme.light.primaryColor": "#0072B2",
    "theme.dark.primaryColor": "#3B9AD9",
}


def serve(location: str, demo: bool, address: str, port: int, browser: bool) -> None:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        raise OvertuneError(
            f"Cannot listen on {address}:{port}: {os.strerror(error.errno or 0)}. Give another --port."
        ) from None
    store = _demo_store() if demo else Store(location)
    if store.folder and (store.folder / "studies").is_dir():
        _ensure_warehouse(store, force=demo)
    settings = SETTINGS | {
        "server.address": address,
        "server.port": str(port),
        "server.headless": str(not (browser and sys.stdout.isatty())),
        # Without this, Streamlit asks a public service for this machine's address.
        "browser.serverAddress": "localhost",
    }
    say(f"Showing {'the demo' if demo else store} at http://{address}:{port} (Ctrl-C stops it).")
    script = str(files("overtune_app").joinpath("main.py"))
    options = [f"--{key}={value}" for key, value in settings.items()]
    # A fresh process, which holds none of what the build has loaded.
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "streamlit", "run", script, *options, "--", store.location],
    )


def _demo_store() -> Store:
    # By version, so that no file of an earlier demo stays among these.
    folder = user_cache_path("overtune") / version("overtune") / "demo"
    shutil.copytree(str(files("overtune_app").joinpath("demo")), folder, dirs_exist_ok=True)
    return Store(folder)


def _ensure_warehouse(store: Store, force: bool) -> None:
    with suppress(NoWarehouseError):
        if not force and Warehouse(store).is_current:
            return
    from overtune.commands.build import build_and_tell

    build_and_tell(store)
