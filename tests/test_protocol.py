"""Jupyter's protocol."""

import json

import jupyter_kernel_test
import pytest
import zmq
from client import Notebook


class TestJupytersOwnSuite(jupyter_kernel_test.KernelTests):
    kernel_name = "cuprite"
    language_name = "rust"
    file_extension = ".rs"
    code_hello_world = 'println!("hello, world");'
    code_stderr = 'eprintln!("oops");'
    completion_samples = [
        {"text": "linspace_e", "matches": {"linspace_endpoint"}},
        {"text": "%gpu", "matches": {"%gpuinfo"}},
    ]
    complete_code_samples = ["1", "let x = 1;", "%who"]
    incomplete_code_samples = ["fn f() {", 'let s = "open', "%%cuda\n__global__"]
    invalid_code_samples = ["let = 1;", "f(]"]
    code_generate_error = 'panic!("oops");'
    code_execute_result = [{"code": "6 * 7", "result": "42"}, {"code": '"a"', "result": '"a"'}]
    code_display_data = [{"code": "plot([1, 2], [1, 2]).show();", "mime": "image/svg+xml"}]
    code_history_pattern = "6*7"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "linspace"


class TestJupytersWelcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "cuprite"
    support_iopub_welcome = True


def test_counts_silence_and_restart_over_ipc(tmp_path):
    with Notebook(transport="ipc", ip=str(tmp_path / "k")) as nb:
        assert nb.ok("let x = 1;").reply["execution_count"] == 1
        silent = nb.run('println!("a"); x', silent=True)
        assert silent.reply["execution_count"] == 1 and {m["msg_type"] for m in silent.messages} == {"status"}
        assert nb.client.comm_info(reply=True)["content"] == {"status": "ok", "comms": {}}
        nb.manager.restart_kernel()
        nb.client.wait_for_ready(60)
        again = nb.run("x")
        assert again.reply["execution_count"] == 1 and "cannot find value" in again.traceback


def test_an_error_aborts_the_queue(nb):
    for stop, second in [(True, "aborted"), (False, "ok")]:
        requests = [nb.client.execute(code, stop_on_error=stop) for code in ["panic!()", "1"]]
        assert [nb.collect(request).reply["status"] for request in requests] == ["error", second]


def test_completion_counts_code_points(nb):
    nb.ok("let größe = ones(2);")

    def complete(code):
        content = nb.client.complete(code, reply=True)["content"]
        return content["matches"], code[content["cursor_start"] : content["cursor_end"]]

    assert complete('let s = "🦀"; grö') == (["größe"], "grö")
    assert complete('"🦀"; größe.matm') == (["matmul"], "matm")
    assert complete("%timeit_gpu -n 3 größe.argso") == (["argsort"], "argso")
    assert complete(":var") == ([":vars"], ":var")
    assert "matrix product" in nb.client.inspect("größe.matmul(&x)", 8, reply=True)["content"]["data"]["text/plain"]


def test_bad_messages_are_dropped(nb):
    nb.ok("let mut runs = 0;")
    session = nb.client.session

    def frames(code):
        return session.serialize(session.msg("execute_request", {"code": code}))

    good, forged = frames("runs += 1;"), frames("runs += 10;")
    forged[1] = b"0" * 64
    broken = good[:2] + [b"{", b"{}", b"{}", b"{}"]
    broken[1] = session.sign(broken[2:])
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(f"tcp://{nb.manager.ip}:{nb.manager.shell_port}")
        for message in [good, good, forged, [b"junk"], good[:3], broken, frames("")]:
            socket.send_multipart(message)
        for _ in range(2):
            assert socket.poll(60_000) and socket.recv_multipart()
    assert nb.value("runs") == "1"


def send(nb, msg_type, content, channel="shell"):
    message = nb.client.session.msg(msg_type, content)
    getattr(nb.client, f"{channel}_channel").send(message)
    return message["header"]["msg_id"]


@pytest.mark.parametrize("channel", ["shell", "control"])
@pytest.mark.parametrize("msg_type", ["future_request", "comm_msg", "debug_request"])
def test_an_unknown_message_gets_busy_and_idle(running, channel, msg_type):
    request = send(running, msg_type, {"comm_id": "a"}, channel)
    states = []
    while "idle" not in states:
        message = running.client.get_iopub_msg(timeout=60)
        if message["parent_header"].get("msg_id") == request:
            states.append(message["content"]["execution_state"])
    assert states == ["busy", "idle"]


@pytest.mark.parametrize(
    ("msg_type", "content", "words"),
    [
        ("execute_request", {"code": 5}, "expected a string"),
        ("execute_request", {"code": " " * 20_000_000}, "16 MiB"),
        ("complete_request", {}, "missing field `code`"),
        ("history_request", {"hist_access_type": "all"}, "unknown variant"),
    ],
)
def test_a_malformed_request_gets_an_error_reply(running, msg_type, content, words):
    reply = running.collect(send(running, msg_type, content)).reply
    assert reply["status"] == "error" and words in reply["evalue"]
    assert ("execution_count" in reply) == (msg_type == "execute_request")


@pytest.mark.parametrize("silent", [False, True])
def test_user_expressions(nb, silent):
    expressions = {"a": "x", "b": "missing", "c": "let x = 1;", "d": "x.size() * 14", "e": "plot(&x, &x)"}
    ran = nb.run("let x = ones(3);", user_expressions=expressions, silent=silent)
    assert ran.reply["status"] == "ok" and ran.displays == [] and ran.of("error") == []
    values = ran.reply["user_expressions"]
    assert values["d"] == {"status": "ok", "data": {"text/plain": "42"}, "metadata": {}}
    assert "image/svg+xml" in values["e"]["data"] and "cannot find value" in values["b"]["evalue"]
    assert (values["b"]["status"], values["c"]["ename"]) == ("error", "UsageError")
    after = nb.ok("x")
    assert after.text == values["a"]["data"]["text/plain"]
    assert after.reply["execution_count"] == ran.reply["execution_count"] + 1


def test_a_huge_error_is_cut_and_keeps_its_place(nb):
    ran = nb.run('panic!("{}", "é".repeat(25 << 20));')
    assert len(json.dumps([ran.reply, ran.of("error", "stream")], ensure_ascii=False)) < 1 << 20
    assert "cut at" in ran.reply["evalue"] and "line 1" in ran.traceback


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("fn f() {\n    if true {", {"status": "incomplete", "indent": " " * 8}),
        ("%%cuda\n__global__ void f() {\n    ", {"status": "incomplete", "indent": " " * 4}),
        ("%%profile\n", {"status": "incomplete", "indent": ""}),
        ("%%profile\n1\n  ", {"status": "complete"}),
    ],
)
def test_a_console_is_told_when_to_go_on(running, code, expected):
    assert running.collect(running.client.is_complete(code)).reply == expected
