"""Two users of a real JupyterHub share one read-only installation."""

import asyncio
import json
import os
import secrets
import socket
import subprocess
from pathlib import Path

import pytest
from client import until
from jupyter_client.session import Session
from tornado.httpclient import HTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

TOKEN = secrets.token_hex()
HEADERS = {"Authorization": f"token {TOKEN}"}


def call(url, body=None):
    method, body = ("GET", None) if body is None else ("POST", json.dumps(body))
    reply = HTTPClient().fetch(url, method=method, body=body, headers=HEADERS, request_timeout=120)
    return json.loads(reply.body or "null")


@pytest.fixture
def hub(prefix, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    url = f"http://127.0.0.1:{address[1]}"
    subprocess.run(["chmod", "-R", "a-w", prefix], check=True)
    command = ["jupyterhub", "--config", Path(__file__).with_name("hub_config.py")]
    with subprocess.Popen(command, cwd=tmp_path, env={**os.environ, "HUB_URL": url, "HUB_TOKEN": TOKEN}) as process:
        try:
            until(lambda: is_listening(address))
            yield f"{url}/hub/api"
        finally:
            process.terminate()
            subprocess.run(["chmod", "-R", "u+w", prefix], check=True)


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def start_kernel(hub, user):
    call(f"{hub}/users/{user}/server", {})
    until(lambda: f"/user/{user}/" in call(f"{hub}/proxy"))
    server = call(f"{hub}/proxy")[f"/user/{user}/"]["target"] + f"/user/{user}/api"
    assert call(f"{server}/kernelspecs")["kernelspecs"]["cuprite"]["spec"]["display_name"] == "Rust (GPU)"
    return f"{server}/kernels/{call(f'{server}/kernels', {'name': 'cuprite'})['id']}"


async def run(kernel, code):
    """The result's text, or the error's."""
    channel = await websocket_connect(HTTPRequest(f"ws{kernel[4:]}/channels", headers=HEADERS, request_timeout=120))
    request = {**Session().msg("execute_request", {"code": code, "silent": False}), "channel": "shell"}
    await channel.write_message(json.dumps(request, default=str))
    while (message := json.loads(await channel.read_message()))["msg_type"] not in ("execute_result", "error"):
        pass
    channel.close()
    return message["content"].get("evalue") or message["content"]["data"]["text/plain"]


def test_two_users_share_a_read_only_installation(hub, prefix, tmp_path):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in prefix.rglob("*")}

    before, users = snapshot(), ["one", "two"]
    kernels = [start_kernel(hub, user) for user in users]

    async def on_both(*cells):
        return await asyncio.wait_for(asyncio.gather(*map(run, kernels, cells)), 300)

    assert asyncio.run(on_both(*(f"let a = ones({n}); a.size()" for n in (3, 5)))) == ["3", "5"]
    refused, total = asyncio.run(on_both("ones(10_000_000)", "a.sum().item::<i32>()"))
    assert "CUPRITE_MEMORY_LIMIT" in refused and total == "5"
    for user in users:
        assert len(list((tmp_path / user / ".cache/cuprite/sessions").iterdir())) == 1
    assert snapshot() == before
