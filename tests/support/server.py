"""What the destination servers share: one of each per test run, whichever worker asks first."""

import fcntl
import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from support.waiting import wait_until


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


@contextmanager
def locked(path, how=fcntl.LOCK_EX):
    with path.open("w") as file:
        fcntl.flock(file, how)
        yield


def is_alive(pid):
    """A process that has ended may still wait for its parent, with threads that hold its files."""
    try:
        has_ended = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
        return not has_ended or len(os.listdir(f"/proc/{pid}/task")) > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


class Server:
    """A server on loopback. All that is known of it lies in its folder, so any process can use it.

    Subclasses give NAME, PORT_COUNT, STOP_SIGNAL, missing, prepare, command and answers.
    """

    def __init__(self, root):
        self.folder = Path(root, self.NAME)
        self.folder.mkdir(exist_ok=True)
        self.pid_file = self.folder / "pid"
        self.process = None

    @property
    def ports(self):
        return json.loads((self.folder / "ports").read_text())

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")[-4000:]

    def run_options(self):
        return {}

    def start(self):
        """Does nothing if it is running."""
        with locked(self.folder / "start.lock"):
            if not (self.folder / "ports").exists():
                (self.folder / "ports").write_text(json.dumps(free_ports(self.PORT_COUNT)))
                self.prepare()
            if self.pid_file.exists():
                return self
            with (self.folder / "log").open("a") as log:
                self.process = subprocess.Popen(
                    self.command(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    **self.run_options(),
                )
            self.pid_file.write_text(str(self.process.pid))
            wait_until(lambda: self.process.poll() is not None or self.answers(), self.NAME, 180)
            if self.process.poll() is not None:
                self.pid_file.unlink()
                raise RuntimeError(f"{self.NAME} did not start:\n{self.log}")
        return self

    def stop(self):
        """As abruptly as a crash."""
        if self.pid_file.exists():
            pid = int(self.pid_file.read_text())
            with suppress(ProcessLookupError):
                os.kill(pid, self.STOP_SIGNAL)
            wait_until(lambda: not is_alive(pid), f"the end of {self.NAME}")
            self.pid_file.unlink()
        if self.process:
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def in_use(self, is_exclusive):
        """A test that stops the server has it to itself."""
        with locked(self.folder / "use.lock", fcntl.LOCK_EX if is_exclusive else fcntl.LOCK_SH):
            yield self.start()
