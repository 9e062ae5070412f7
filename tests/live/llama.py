"""Real model servers on loopback. Their tiny model tests the protocol, not the writing."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .servers import (
    INSTALL_ENV,
    LOOPBACK,
    answers,
    cached,
    find_program,
    free_port,
    from_conda_forge,
    run_installer,
    start_server,
    stop_server,
)

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
OLLAMA = "ollama=0.24.0=cpu*"
MODEL = "smollm2"  # the name the server lists; it accepts any other as well


@contextmanager
def running_llama(folder: Path, window: int = 8192) -> Iterator[str]:
    """Serve the model with a context of `window` tokens and yield the OpenAI-style base URL."""
    program = find_program("llama-server")
    program = program or from_conda_forge("llama.cpp", "llama.cpp=*=cpu*") / "llama-server"
    weights = _weights()
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    root = f"http://{LOOPBACK}:{port}"
    options = {
        "--model": weights,
        "--alias": MODEL,
        "--host": LOOPBACK,
        "--port": port,
        "--ctx-size": window,
        "--parallel": 1,  # more slots would share the window
        "--threads": min(os.cpu_count() or 1, 2),  # containers report cores they cannot use
        "--cache-ram": 0,  # otherwise old prompts pile up in memory
    }
    command = [program, *(str(word) for option in options.items() for word in option)]
    # Little is inherited, because LLAMA_* variables would reconfigure the server.
    env = {name: INSTALL_ENV[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in INSTALL_ENV}
    env["HOME"] = str(folder)
    process = start_server(
        command, env, folder / "llama.log", lambda _pid: answers(f"{root}/health"), timeout=120
    )
    try:
        yield f"{root}/v1"
    finally:
        stop_server(process)


@contextmanager
def running_ollama(folder: Path) -> Iterator[str]:
    """Serve the same model under the name `MODEL`, and yield the server's address."""
    program = from_conda_forge("ollama", OLLAMA) / "ollama"
    folder.mkdir(parents=True)
    (folder / "Modelfile").write_text(f"FROM {_weights()}\nPARAMETER num_thread 2\n")
    root = f"http://{LOOPBACK}:{free_port()}"
    env = {"HOME": str(folder), "OLLAMA_HOST": root, "OLLAMA_NO_CLOUD": "1"}
    process = start_server(
        [program, "serve"], env, folder / "ollama.log", lambda _: answers(f"{root}/api/version")
    )
    try:
        subprocess.run([program, "create", MODEL], cwd=folder, env=env, check=True)
        yield root
    finally:
        stop_server(process)


def _weights() -> Path:
    return cached(f"{REPOSITORY.split('/')[1]}-q8_0", _convert) / "model.gguf"


def _convert(target: Path) -> None:
    # A child process, because huggingface_hub reads HOME and its settings from the environment,
    # which a test may have changed by now.
    script = Path(__file__).with_name("gguf_from_safetensors.py")
    run_installer([sys.executable, script, REPOSITORY, target / "model.gguf"])
