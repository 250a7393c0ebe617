"""A real Mosquitto on loopback, and a subscriber to all of it."""

import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading

import pytest
from live_run import Lines, eventually

JOINED = "publishing to the MQTT broker"
SEARCHED = os.environ.get("PATH", "") + ":/usr/sbin"


def tool(name):
    return shutil.which(name, path=SEARCHED) or pytest.skip(f"{name} is missing")


class Broker:
    """Its port stays the test's own while it is down."""

    def __init__(self, folder):
        self.program, self.folder = tool("mosquitto"), folder
        self.holder = socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind(("127.0.0.1", 0))
        self.port = self.holder.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None
        self.subscribers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.holder.close()

    def start(self, *settings):
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        path = self.folder / "mosquitto.conf"
        path.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
        self.process = subprocess.Popen([self.program, "-c", path], stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        for process in filter(None, [*self.subscribers, self.process]):
            process.kill()
            process.wait()
        self.process, self.subscribers = None, []

    def command(self, name, *options):
        return [tool(name), "-h", "127.0.0.1", "-p", str(self.port), *map(str, options)]

    def publish(self, topic, payload, *options):
        command = self.command("mosquitto_pub", "-q", 1, "-t", topic, "-m", payload, *options)
        subprocess.run(command, check=True)

    def subscribe(self, *options):
        """Returns once the subscription holds."""
        self.publish("test/ready", "yes", "-r", *options)
        command = self.command("mosquitto_sub", "-t", "#", "-F", "%x %t", *options)
        self.subscribers.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        messages = Messages(self.subscribers[-1].stdout)
        messages.await_last("test/ready", b"yes")
        return messages

    def retained(self):
        """By topic. They all come before any message that is published afterwards."""
        messages = self.subscribe()
        self.publish("test/ready", "again")
        messages.await_last("test/ready", b"again")
        pairs = [line.split(" ", 1) for line in messages.lines]
        return {topic: bytes.fromhex(data) for data, topic in pairs if topic != "test/ready"}


class Messages(Lines):
    def on(self, topic):
        pairs = [line.split(" ", 1) for line in self.lines]
        return [bytes.fromhex(payload) for payload, named in pairs if named == topic]

    def await_last(self, topic, payload):
        eventually(lambda: self.on(topic)[-1:] == [payload])

    def await_json(self, topic, count=1):
        eventually(lambda: len(self.on(topic)) >= count)
        return [json.loads(payload) for payload in self.on(topic)]


class Relay:
    """Stands between a run and the broker. `pause(chunk)` gives the seconds to hold a chunk up,
    or None for good."""

    def __init__(self, broker, pause):
        self.broker, self.pause = broker, pause
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self.listener.getsockname()[1]}"
        self.closed = threading.Event()
        self.sockets = [self.listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()
        for one in self.sockets:
            with contextlib.suppress(OSError), one:
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self.broker.port))
                self.sockets += [client, server]
                for ends in ((client, server, self.pause), (server, client, lambda _: 0)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target, pause):
        with contextlib.suppress(OSError):
            while (chunk := source.recv(65536)) and not self.closed.wait(pause(chunk)):
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)
