"""Clips, and the senders that play them in real time on loopback, with faults on demand."""

import contextlib
import io
import itertools
import re
import shutil
import socket
import struct
import subprocess
import threading
import time
from pathlib import Path

import pytest

FPS = 10
PATTERN = f"-f lavfi -i testsrc2=size=96x64:rate={FPS}"
H264 = "-c:v libx264 -preset ultrafast -g 5 -pix_fmt yuv420p"
Y4M_HEADER = b"YUV4MPEG2 W32 H24 F%d:1 Cmono\n" % FPS
Y4M_FRAME = b"FRAME\n" + bytes(range(32)) * 24


def ffmpeg(options, folder=None, stdin=b""):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is missing")
    command = ["ffmpeg", "-v", "error", "-y", *options.split()]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=folder, check=False)
    if b"Unknown encoder" in done.stderr:
        pytest.skip(done.stderr.decode())
    assert done.returncode == 0, done.stderr
    return done.stdout


def need_videos(program):
    refusal = subprocess.run([program, "run", __file__], capture_output=True, check=False)
    if b"FFmpeg" in refusal.stderr:
        pytest.skip("the program has no FFmpeg")


def small_jpeg():
    encoded = io.BytesIO()
    pytest.importorskip("PIL.Image").radial_gradient("L").resize((96, 64)).save(encoded, "JPEG")
    return encoded.getvalue()


def move_stamp(transport_stream, frame, seconds):
    """Moves the timestamp of one frame in MPEG-TS."""
    data = bytearray(transport_stream)
    at = [found.start() for found in re.finditer(b"\0\0\1\xe0", data)][frame] + 9
    field = int.from_bytes(data[at : at + 5], "big")
    pieces = [(1, 15, 0), (17, 15, 15), (33, 3, 30)]  # place in the field, bits, place in the stamp
    stamp = sum((field >> place) % (1 << bits) << low for place, bits, low in pieces)
    stamp += seconds * 90000
    for place, bits, low in pieces:
        field += ((stamp >> low) % (1 << bits) - (field >> place) % (1 << bits)) << place
    data[at : at + 5] = field.to_bytes(5, "big")
    return bytes(data)


def ticks(fps=FPS):
    """Counts frames as they fall due. After a delay it makes up for the lost time."""
    began = time.monotonic()
    for index in itertools.count():
        time.sleep(max(0, began + index / fps - time.monotonic()))
        yield index


def in_background(work, *arguments):
    def run():
        with contextlib.suppress(OSError, ValueError):  # the reader has gone
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()


class Fault:
    """What a sender is to do wrong now: "stall", "hang-up", "damage", "jump" or nothing."""

    def __init__(self):
        self.name = None

    def take(self, name):
        """True once, for a fault that is over when it has happened."""
        taken = self.name == name
        if taken:
            self.name = None
        return taken


@contextlib.contextmanager
def listening(serve):
    """Gives a port on loopback whose every client is passed to `serve`."""

    def attend(client):
        with client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            serve(client)

    def accept(listener):
        while True:
            in_background(attend, listener.accept()[0])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(accept, listener)
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def feed_pipe(pipe, fault):
    pipe.write(Y4M_HEADER)
    for _ in ticks():
        if fault.take("hang-up"):
            pipe.close()
        if fault.take("jump"):
            pipe.write(Y4M_HEADER)  # Y4M has no timestamps: a stream that starts anew is its jump
        if fault.name != "stall":
            pipe.write(Y4M_FRAME.replace(b"FRAME", b"FRXME") if fault.take("damage") else Y4M_FRAME)
        pipe.flush()


def tidy_part(jpeg, seconds):
    headers = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\nX-Timestamp: %f\r\n"
    return b"--edge\r\n" + headers % (len(jpeg), seconds) + b"\r\n" + jpeg + b"\r\n"


@contextlib.contextmanager
def http_camera(fault, part=tidy_part, content_type=b"multipart/x-mixed-replace;boundary=edge"):
    jpeg = small_jpeg()

    def serve(client):
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n" % content_type)
        for index in ticks():
            if fault.take("hang-up"):
                return
            sent = jpeg[: len(jpeg) * 2 // 3] if fault.take("damage") else jpeg
            if fault.name != "stall":
                client.sendall(part(sent, index / FPS + 600 * (fault.name == "jump")))

    with listening(serve) as port:
        yield f"http://127.0.0.1:{port}/video"


@contextlib.contextmanager
def rtsp_server(*clips):
    """Gives the port of a real server, or None if it is not installed."""
    script = Path(__file__).with_name("rtsp_server.py")
    with subprocess.Popen(["/usr/bin/python3", script, *clips], stdout=subprocess.PIPE) as server:
        try:
            port = server.stdout.readline()
            yield int(port) if port else None
        finally:
            server.kill()


def read_rtsp(replies):
    """The next reply or interleaved packet, whole."""
    message = replies.read(4)
    if message[:1] == b"$":
        return message + replies.read(struct.unpack(">H", message[2:])[0])
    while message and not message.endswith(b"\r\n\r\n"):
        message += replies.readline() or b"\r\n\r\n"
    length = re.search(rb"Content-Length: (\d+)", message)
    return message + replies.read(int(length[1]) if length else 0)


def is_key_slice(packet):
    kind = packet[16] & 31
    return (packet[17] & 31 if kind == 28 else kind) == 5


@contextlib.contextmanager
def rtsp_camera(server_port, clip_name, fault, live=True):
    """Stands between the program and the server, where a network's faults happen."""

    def pass_requests(client, server):
        for request in iter(lambda: client.recv(4096), b""):
            server.sendall(request)

    def serve(client):
        with socket.create_connection(("127.0.0.1", server_port)) as server:
            in_background(pass_requests, client, server)
            replies = server.makefile("rb")
            for message in iter(lambda: read_rtsp(replies), b""):
                is_video = message[:2] == b"$\0"
                if live and message[:1] != b"$":  # a camera states no length
                    message = message.replace(b"a=range:", b"a=x-len:")
                if is_video and fault.take("hang-up"):
                    break
                if is_video and fault.name == "jump":
                    stamp = (struct.unpack_from(">I", message, 8)[0] + 600 * 90000) % (1 << 32)
                    message = message[:8] + struct.pack(">I", stamp) + message[12:]
                lost = is_video and is_key_slice(message) and fault.take("damage")
                if not lost and not (is_video and fault.name == "stall"):
                    client.sendall(message)
            client.shutdown(socket.SHUT_WR)
            server.shutdown(socket.SHUT_WR)
            replies.read()

    with listening(serve) as port:
        yield f"rtsp://127.0.0.1:{port}/{clip_name}"
