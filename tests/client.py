"""A small front end for the tests, on a real Jupyter client."""

import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client import KernelManager

ROOT = Path(__file__).parent.parent
PREFIX = Path(os.environ.get("CUPRITE_TEST_PREFIX", ROOT / "target/tests/prefix"))
PROGRAM = PREFIX / "share/cuprite/bin/cuprite"
NO_GPU = "Arrays run on the CPU. This machine has no NVIDIA GPU (no-gpu).\n"
os.environ["JUPYTER_PATH"] = str(PREFIX / "share/jupyter")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@dataclass
class Ran:
    reply: dict
    messages: list = field(default_factory=list)

    def of(self, *kinds):
        return [message["content"] for message in self.messages if message["msg_type"] in kinds]

    def stream(self, name):
        return "".join(content["text"] for content in self.of("stream") if content["name"] == name)

    @property
    def stdout(self):
        return self.stream("stdout")

    @property
    def stderr(self):
        return self.stream("stderr")

    @property
    def displays(self):
        """All but the note that there is no GPU, which comes with whichever cell first makes an array."""
        shown = [content["data"] for content in self.of("display_data", "execute_result")]
        return [data for data in shown if not data.get("text/plain", "").startswith(NO_GPU)]

    @property
    def text(self):
        return "\n".join(data["text/plain"] for data in self.displays)

    @property
    def traceback(self):
        return re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(self.reply.get("traceback", [])))


class Notebook:
    def __init__(self, env=None, kernels=None, wrapper=(), **options):
        """`kernels` is a folder of kernelspecs, and `wrapper` a command that starts the kernel."""
        self.manager = KernelManager(kernel_name="cuprite", **options)
        if kernels:
            self.manager.kernel_spec_manager.kernel_dirs = [str(kernels)]
        self.manager.kernel_spec.argv[:0] = map(str, wrapper)
        self.manager.start_kernel(env=dict(os.environ) if env is None else env)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel()

    def collect(self, request, on_message=None):
        messages = []
        while not messages or messages[-1]["content"].get("execution_state") != "idle":
            message = self.client.get_iopub_msg(timeout=600)
            if message["parent_header"].get("msg_id") == request:
                messages.append(message)
                if on_message:
                    on_message(message)
        while (reply := self.client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != request:
            pass
        return Ran(reply["content"], messages)

    def run(self, code, **options):
        return self.collect(self.client.execute(code, **options))

    def ok(self, code):
        ran = self.run(code)
        assert ran.reply["status"] == "ok", ran.traceback
        return ran

    def value(self, code):
        return self.ok(code).text

    def error(self, code):
        ran = self.run(code)
        assert ran.reply["status"] == "error", ran.text
        assert not re.search(r"evcxr_|lib\.rs|cuprite::notebook|backtrace", ran.traceback), ran.traceback
        return ran.traceback

    def interrupted(self, code):
        """Runs code that prints `go`, and interrupts it then."""

        def on_message(message):
            if "go" in message["content"].get("text", "").split():
                time.sleep(0.2)
                self.manager.interrupt_kernel()

        ran = self.collect(self.client.execute(code), on_message)
        assert ran.reply.get("ename") == "Interrupted", ran.reply
        return ran
