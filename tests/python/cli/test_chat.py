import os
import pty
import re
import select
import signal
import subprocess

import pytest

from llm import bundles
from llm.bundles import ANSWER, scripted
from llm.decoders import Transformer
from twite import LanguageModel


@pytest.fixture
def model(twite):
    return twite.file("model.litertlm", bundles.bundle(scripted()))


def said_in(twite, name="saved"):
    chat = LanguageModel(twite.folder / "model.litertlm").resume_chat(twite.folder / name)
    return [message["content"] for message in chat.messages]


def test_a_prompt_gets_only_its_answer(twite, model):
    done = twite("chat", model, "--prompt", "Hello")
    assert (done.stdout, done.stderr) == (ANSWER + "\n", "")
    assert twite("chat", model, "-p", "Hello", "--max-tokens", 2).stdout == "Hi\n"
    assert twite("chat", model, "-p", "Hello", "--stop", ", ").stdout == "Hi\n"


@pytest.mark.parametrize("text", ["a\n\n b", "a\n\n b\n", "\ufeffa\r\n\r\n b\r\n"])
def test_standard_input_is_one_message_however_it_was_saved(twite, model, text):
    assert twite.attempt("chat", model, "--save", "saved", input=text).stdout == ANSWER + "\n"
    assert said_in(twite) == ["a\n\n b", ANSWER]


def test_a_saved_chat_goes_on(twite, model):
    twite("chat", model, "--system", "Be", "-p", "1", "--save", "saved")
    twite("chat", model, "-p", "2", "--resume", "saved", "--save", "saved")
    assert said_in(twite) == ["Be", "1", ANSWER, "2", ANSWER]
    assert "model" in twite.error("chat", model, "-p", "1", "--save", model)


def test_a_seed_draws_the_same_answer(twite):
    model = twite.file("model.litertlm", bundles.bundle())
    flags = ["-p", "1", "--temperature", 2, "--top-k", 50, "--top-p", 0.95, "--max-tokens", 20]
    first, again, other = (twite("chat", model, *flags, "--seed", n).stdout for n in (1, 1, 2))
    assert first == again != other


def test_errors_name_their_cause(twite, model, digits):
    assert "108 tokens, and the model's context holds 96" in twite.error(
        "chat", model, "-p", "x" * 100
    )
    assert "neither a .litertlm" in twite.error("chat", digits, "-p", "1")
    assert "empty" in twite.error("chat", model, "-p", "")
    assert "--prompt-tokens" in twite.error("bench", digits, "--prompt-tokens", 1)


class Terminal:
    def __init__(self, twite, *arguments):
        self.end, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        self.process = subprocess.Popen(twite.line(*arguments), cwd=twite.folder, **streams)
        os.close(theirs)

    def read_until(self, mark):
        shown = b""
        while mark not in shown:
            assert select.select([self.end], [], [], 60)[0], shown
            shown += os.read(self.end, 4096)
        return shown

    def type(self, text):
        os.write(self.end, text)


def test_at_a_terminal_ctrl_c_stops_the_answer_and_not_the_chat(twite):
    source = scripted("w\x1bz", ends=False, slots=30_000)
    model = twite.file("model.litertlm", bundles.bundle(source))
    terminal = Terminal(twite, "chat", model, "--save", "saved", "--backends", "reference")
    terminal.read_until(b"> ")
    for text in (b"1\n", b"x" * 5000 + b"\n", b"2\n3\n"):
        terminal.type(text)
        if len(text) > 4096:
            assert b"cuts a line" in terminal.read_until(b"> ")
            continue
        assert b"\x1b" not in terminal.read_until(b"z")
        terminal.process.send_signal(signal.SIGINT)
        terminal.read_until(b"> ")
    terminal.type(b"\x04")
    assert terminal.process.wait(60) == 0
    os.close(terminal.end)
    assert said_in(twite)[::2] == ["1", "2\n3"]


def test_bench_gives_rates_of_tokens(twite, model):
    answer = twite.json("bench", model, "--profile")
    assert (answer["prompt_tokens"], answer["answer_tokens"]) == (72, 24)
    for key in ("prefill_tokens_per_second", "decode_tokens_per_second", "first_token_ms"):
        assert answer[key] > 0
    assert any("attention" in it["kernel"] for it in answer["decode_profile"]["kernels"])
    assert "tokens/s" in twite("bench", model, "--profile").stdout
    assert "holds 96" in twite.error("bench", model, "--prompt-tokens", 90)


def test_a_step_of_many_nodes_does_not_widen_the_table(twite, model):
    def attention_row(*arguments):
        lines = twite(*arguments).stdout.splitlines()
        return next(line for line in lines if "float32 attention" in line)

    assert re.match(r" *\S+\+\.\.\.\+\d+ +\d+ nodes ", attention_row("explain", model))
    assert "+SOFTMAX+" in attention_row("explain", model, "--all")


def test_explain_shows_a_repeated_layer_once(twite):
    source = Transformer()
    source.layers *= 15
    model = twite.file("model.litertlm", bundles.bundle(source))
    brief, whole = (twite("explain", model, *flags).stdout for flags in ([], ["--all"]))
    assert "and 29 more like it" in brief
    assert brief.count("float32 attention") <= 4
    assert whole.count("float32 attention") >= 59
    assert len(brief.splitlines()) < len(whole.splitlines()) / 5


def test_the_c_example_chats(twite, model, build_dir):
    command = [build_dir / "bin/example_chat_c", twite.folder / model]
    done = subprocess.run(
        command, input="1\n2\n" + "x" * 99, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (1, f"{ANSWER}\n{ANSWER}\n\n")
    assert "context holds 96" in done.stderr
