"""`overtune app`."""

import os
import shutil
import socket
import sys
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated

import typer
from joblib import cpu_count
from platformdirs import user_cache_path

from overtune.cli import flags
from overtune.cli.build import build_and_report
from overtune.cli.terminal import print_out
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_warehouse.keeping import NoWarehouseError
from overtune_warehouse.reading import Warehouse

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


def app(
    location: flags.Store = flags.DEFAULT_STORE,
    demo: Annotated[bool, typer.Option("--demo", help="Show the results that ship with overtune.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    address: Annotated[str, typer.Option(help="The address to listen on. The app has no login.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open a browser, when run from a terminal.")] = True,
    build: Annotated[
        bool, typer.Option(help="Build the warehouse as runs arrive. With --no-build, the app only reads the store.")
    ] = True,
) -> None:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        raise OvertuneError(
            f"Cannot listen on {address}:{port}: {os.strerror(error.errno or 0)}. Give another --port."
        ) from None
    store = _demo_store() if demo else Store(location)
    if (build or demo) and store.folder and (store.folder / "studies").is_dir():
        _ensure_warehouse(store, force=demo)
    settings = SETTINGS | {
        "server.address": address,
        "server.port": str(port),
        "server.headless": str(not (browser and sys.stdout.isatty())),
        # Without this, Streamlit asks a public service for this machine's address.
        "browser.serverAddress": "localhost",
    }
    print_out(f"Showing {'the demo' if demo else store} at http://{address}:{port} (Ctrl-C stops it).")
    script = str(files("overtune_app").joinpath("main.py"))
    options = [f"--{key}={value}" for key, value in settings.items()]
    arguments = [store.location, str(cpu_count()), "build" if build and not demo else "no-build"]
    # A fresh process does not hold the memory that the build used.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", script, *options, "--", *arguments])


def _demo_store() -> Store:
    # Each version has its own folder, so that no file of an earlier demo is left in it.
    folder = user_cache_path("overtune") / version("overtune") / "demo"
    shutil.copytree(str(files("overtune_app").joinpath("demo")), folder, dirs_exist_ok=True)
    return Store(folder)


def _ensure_warehouse(store: Store, force: bool) -> None:
    with suppress(NoWarehouseError):
        if not force and Warehouse(store).is_current:
            return
    build_and_report(store)
