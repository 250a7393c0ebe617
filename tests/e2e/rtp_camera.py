"""A scripted RTSP camera on loopback, for what a real server will not do on demand."""

import base64
import re
import struct

import senders

FPS = 40
PATTERN = f"-f lavfi -i testsrc2=size=96x64:rate={FPS}"
SOUND = "m=audio 0 RTP/AVP 0\r\na=control:sound\r\n"
DESCRIPTION = (
    "v=0\r\ns=camera\r\nt=0 0\r\n{}"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 {}/90000\r\na=control:video\r\n"
)


def split_frames(annex_b):
    """The NAL units of each frame, in a stream that has delimiters."""
    frames = []
    for unit in re.split(b"\0?\0\0\1", annex_b)[1:]:
        if unit[0] in (0x09, 0x46) and len(unit) <= 3:
            frames.append([])
        else:
            frames[-1].append(unit)
    return frames


def read_request(requests):
    lines = list(iter(lambda: requests.readline().decode().strip(), ""))
    if not lines:
        raise ConnectionError
    return lines[0].split()[0], dict(line.split(": ", 1) for line in lines[1:])


def negotiate(client, codec="H264", logins=None, sound=""):
    """Answers until PLAY, and returns the video's channel. It asks for a login to add to a list."""
    requests, verb, channel = client.makefile("rb"), "", 0
    while verb != "PLAY":
        verb, headers = read_request(requests)
        status, more = "200 OK", "Session: 7\r\n"
        body = DESCRIPTION.format(sound, codec) if verb == "DESCRIBE" else ""
        if "Authorization" in headers:
            logins.append(base64.b64decode(headers["Authorization"].split()[1]).decode())
        elif logins is not None:
            status, more, body = "401 Unauthorized", 'WWW-Authenticate: Basic realm="a"\r\n', ""
        if verb == "SETUP":
            more += f"Transport: {headers['Transport']}\r\n"
            channel = int(re.search(r"interleaved=(\d+)", headers["Transport"])[1])
        head = f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\nContent-Length: {len(body)}\r\n"
        client.sendall(f"{head}{more}\r\n{body}".encode())
    return channel


def packets(frames, channel, marks=lambda is_last: is_last):
    """For each frame, its interleaved RTP packets."""
    number = 0
    for index, units in enumerate(frames):
        made = []
        for place, unit in enumerate(units, 1):
            kind = 96 | 128 * marks(place == len(units))
            stamp = (1 + index) * 90000 // FPS
            packet = struct.pack(">BBHII", 128, kind, number % 65536, stamp, 7) + unit
            made.append(struct.pack(">cBH", b"$", channel, len(packet)) + packet)
            number += 1
        yield made


def play(client, frames, fps=FPS):
    for _, frame in zip(senders.ticks(fps), frames):
        client.sendall(b"".join(frame))
