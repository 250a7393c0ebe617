"""Cameras behind URLs: their certificates, where their frames end, and what they leave out."""

import contextlib
import itertools
import json
import re
import shutil
import ssl
import subprocess
import threading
from pathlib import Path

import pytest
import rtp_camera
import senders
from adapters import sanitizers
from rtp_camera import FPS, PATTERN

LOGIN = "admin:p@ss%21"
PATIENT = ["--deadline", "1h", "--on-overload", "queue", "--backend", "cpu", "--output", "-"]
LARGER = PATTERN.replace("96x64", "128x64")
ENCODERS = {
    "H264": f"{senders.H264} -x264-params aud=1:slices=2 -f h264",
    "H265": "-c:v libx265 -preset ultrafast -x265-params "
    "log-level=none:pools=none:bframes=0:keyint=5:aud=1:repeat-headers=1:open-gop=0 -f hevc",
}


@pytest.fixture(scope="module")
def clips(program):
    senders.need_videos(program)
    return {
        codec: rtp_camera.split_frames(senders.ffmpeg(f"{PATTERN} -frames:v 5 {how} -"))
        for codec, how in ENCODERS.items()
    }


@pytest.fixture(scope="module")
def rtspsrc(program):
    if "thread" in sanitizers(program):
        pytest.skip("ThreadSanitizer cannot see GLib's locks")
    command = [program, "run", "gst:rtspsrc no-such-property=1"]
    if b"no-such-property" not in subprocess.run(command, capture_output=True, check=False).stderr:
        pytest.skip("GStreamer's RTSP client is missing")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, what it signed for this host and for another, and a camera's own."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is missing")
    folder = tmp_path_factory.mktemp("keys")
    signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext"
    for name, options in {
        "authority": "",
        "own": "",
        "signed": f"{signed} subjectAltName=IP:127.0.0.1",
        "misnamed": f"{signed} subjectAltName=DNS:other.invalid",
    }.items():
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        )
        subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
    return folder


@contextlib.contextmanager
def secured(keys, name, serve):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / f"{name}.pem", keys / f"{name}.key")

    def attend(client):
        with context.wrap_socket(client, server_side=True) as wrapped:
            serve(wrapped)

    with senders.listening(attend) as port:
        yield port


def web_server(body, heard, head="200 OK"):
    def serve(client):
        heard.append(rtp_camera.read_request(client.makefile("rb")))
        client.sendall(f"HTTP/1.0 {head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)

    return serve


def rtsp_server(frames, fps=FPS, logins=None, **options):
    def serve(client):
        channel = rtp_camera.negotiate(client, logins=logins)
        rtp_camera.play(client, rtp_camera.packets(frames(), channel, **options), fps)

    return serve


TRUST = [
    ("own", None, False),
    ("own", "authority.pem", False),
    ("misnamed", "authority.pem", False),
    ("signed", "authority.pem", True),
    ("own", "own.pem", True),
    ("own", "any", True),
]


@pytest.mark.parametrize(("certificate", "authority", "trusted"), TRUST)
@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_only_a_trusted_server_hears_from_us(
    request, saccade, clips, keys, scheme, certificate, authority, trusted
):
    heard = []
    serve = web_server(senders.small_jpeg(), heard)
    if scheme == "rtsps":
        request.getfixturevalue("rtspsrc")
        serve = rtsp_server(lambda: itertools.cycle(clips["H264"]), logins=heard)
    choice = authority and ["--source-ca", "any" if authority == "any" else keys / authority]
    with secured(keys, certificate, serve) as port:
        url = f"{scheme}://{LOGIN}@127.0.0.1:{port}/a"
        run = saccade("run", url, "--frames", 1, *PATIENT, *choice or [], status=int(not trusted))
    assert bool(heard) == trusted
    assert ("certificate" in run.stderr) != trusted
    if scheme == "rtsps" and trusted:
        assert set(heard) == {"admin:p@ss!"}


def test_an_ffmpeg_that_checks_no_names_does_not_trust_the_system(
    saccade, clips, keys, monkeypatch, tmp_path
):
    """A copy of the library says that it was built without GnuTLS."""
    listed = subprocess.check_output(["ldd", shutil.which("ffmpeg")], text=True)
    if not (found := re.search(r"(libavformat\S+) => (\S+)", listed)):
        pytest.skip("ffmpeg is linked statically")
    library = Path(found[2]).read_bytes().replace(b"--enable-gnutls", b"--enable-others")
    (tmp_path / found[1]).write_bytes(library)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    heard = []
    with secured(keys, "own", web_server(senders.small_jpeg(), heard)) as port:
        url = f"https://127.0.0.1:{port}/a"
        with senders.listening(web_server(b"", [], f"302 Found\r\nLocation: {url}")) as first:
            for each in (url, f"http://127.0.0.1:{first}/a"):
                assert "without GnuTLS" in saccade("run", each, status=1).stderr
        assert not heard
        assert saccade("run", url, "--source-ca", keys / "own.pem", *PATIENT).log


@pytest.mark.parametrize("way", ["redirection", "playlist"])
@pytest.mark.parametrize("trusted", [False, True])
def test_a_server_that_another_leads_to_is_checked_too(saccade, clips, keys, way, trusted):
    heard = []
    video = senders.ffmpeg(f"{PATTERN} -frames:v 5 {senders.H264} -f mpegts -")
    with secured(keys, "own", web_server(video, heard)) as port:
        target = f"https://127.0.0.1:{port}/a.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.5,\n{target}\n#EXT-X-ENDLIST\n"
        head = f"302 Found\r\nLocation: {target}" if way == "redirection" else "200 OK"
        with senders.listening(web_server(playlist.encode(), [], head)) as first:
            options = ["--pace", "none", *PATIENT, *["--source-ca", keys / "own.pem"] * trusted]
            url = f"http://127.0.0.1:{first}/a.m3u8"
            run = saccade("run", url, *options, status=int(not trusted))
    assert (bool(heard), len(run.log)) == (trusted, 5 * trusted)
    assert ("certificate" in run.stderr) != trusted


@pytest.mark.usefixtures("rtspsrc")
def test_an_rtsp_redirection_is_checked_too(saccade, clips, keys):
    heard, trust = [], ["--source-ca", keys / "authority.pem"]

    def redirect(client):
        requests = client.makefile("rb")
        while True:
            verb, headers = rtp_camera.read_request(requests)
            answer = f"302 Moved\r\nLocation: {target}" if verb == "DESCRIBE" else "200 OK"
            client.sendall(f"RTSP/1.0 {answer}\r\nCSeq: {headers['CSeq']}\r\n\r\n".encode())

    serve = rtsp_server(lambda: itertools.cycle(clips["H264"]), logins=heard)
    with secured(keys, "own", serve) as port, secured(keys, "signed", redirect) as first:
        target, url = f"rtsps://127.0.0.1:{port}/a", f"rtsps://me:secret@127.0.0.1:{first}/a"
        assert "certificate" in saccade("run", url, *trust, status=1).stderr
        assert not heard
        saccade("run", url, "--source-ca", "any", "--frames", 1, *PATIENT)


@pytest.mark.parametrize("answer", ["401 Unauthorized", "503 Service Unavailable"])
def test_a_refusal_is_named_and_not_pressed(saccade, clips, answer):
    """Cameras lock an account after five wrong passwords."""
    heard = []

    def refuse(client):
        requests = client.makefile("rb")
        while True:
            heard.append(rtp_camera.read_request(requests)[1])
            more = f"CSeq: {heard[-1]['CSeq']}\r\nWWW-Authenticate: Basic realm=a"
            client.sendall(f"RTSP/1.0 {answer}\r\n{more}\r\n\r\n".encode())

    with senders.listening(refuse) as port:
        patience = ["--reconnect"] if "401" in answer else []
        said = saccade("run", f"rtsp://me:wrong@127.0.0.1:{port}/a", *patience, status=1).stderr
    assert re.search("401|503|5XX", said)
    assert sum("Authorization" in headers for headers in heard) <= 2


def test_rtsps_is_refused_where_it_cannot_be_checked(saccade, clips, keys, monkeypatch, tmp_path):
    monkeypatch.setenv("GST_PLUGIN_SYSTEM_PATH_1_0", str(tmp_path))
    monkeypatch.setenv("GST_REGISTRY_1_0", str(tmp_path / "registry"))
    heard = []
    serve = rtsp_server(lambda: itertools.cycle(clips["H264"]), logins=heard)
    with secured(keys, "own", serve) as port:
        url = f"rtsps://me:secret@127.0.0.1:{port}/a"
        assert "cannot check the certificate" in saccade("run", url, status=1).stderr
        assert not heard
        run = saccade("run", url, "--source-ca", "any", "--frames", 2, *PATIENT)
    assert "waits for the next" in run.stderr
    assert [line["status"] for line in run.log] == ["on_time"] * 2


@pytest.mark.usefixtures("rtspsrc")
@pytest.mark.parametrize("codec", ENCODERS)
def test_a_frame_has_its_result_before_the_next_is_sent(start, clips, codec):
    running, last = threading.Event(), senders.ffmpeg(f"{LARGER} -frames:v 2 {ENCODERS[codec]} -")

    def frames():
        while not running.is_set():
            yield from clips[codec]
        yield rtp_camera.split_frames(last)[0]

    def serve(client):
        channel = rtp_camera.negotiate(client, codec, sound=rtp_camera.SOUND)
        rtp_camera.play(client, rtp_camera.packets(frames(), channel))
        client.makefile("rb").read()

    with senders.listening(serve) as port:
        process = start("run", f"rtsp://127.0.0.1:{port}/a", "--camera-timeout", "60s", *PATIENT)
        process.stdout.readline()
        running.set()
        log = map(json.loads, process.stdout)
        answered = itertools.takewhile(lambda line: line["status"] == "on_time", log)
        assert any(line["width"] == 128 for line in answered)
        assert process.poll() is None


@pytest.mark.usefixtures("rtspsrc")
@pytest.mark.parametrize(
    ("marks", "periods"),
    [(lambda last: last, 1), (lambda _: False, 2), (lambda _: True, 2), (lambda last: not last, 2)],
    ids=["right", "never", "always", "inverted"],
)
def test_a_wrong_marker_bit_costs_only_a_period(saccade, clips, marks, periods):
    serve = rtsp_server(lambda: itertools.cycle(clips["H264"]), marks=marks)
    with senders.listening(serve) as port:
        log = saccade("run", f"rtsp://127.0.0.1:{port}/a", "--frames", 6, *PATIENT[2:]).log
    assert all(line["width"] == 96 and line["status"] != "failed" for line in log)
    assert log[0]["deadline_us"] == periods * 1e6 / FPS


def test_a_late_key_frame_is_waited_for(saccade, clips):
    frames = clips["H264"]
    serve = rtsp_server(lambda: itertools.chain(frames[1:] * 14, itertools.cycle(frames)))
    with senders.listening(serve) as port:
        options = ["--camera-timeout", "1s", "--frames", 2, *PATIENT]
        log = saccade("run", f"rtsp://127.0.0.1:{port}/a", *options).log
    assert log[-1]["status"] == "on_time"


def test_a_camera_with_no_key_frame_is_said_to_lack_one(start, clips):
    with senders.listening(rtsp_server(lambda: itertools.cycle(clips["H264"][1:]))) as port:
        process = start("run", f"rtsp://127.0.0.1:{port}/a", "--camera-timeout", "300ms")
        assert any(b"no key frame" in line for line in process.stderr)


@pytest.mark.usefixtures("clips")
def test_a_cut_jpeg_is_a_bad_frame_and_never_just_late(saccade):
    jpeg = senders.small_jpeg()

    def serve(client):
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace\r\n\r\n")
        for tick in senders.ticks(FPS):
            client.sendall(senders.tidy_part(jpeg[: -200 if tick % 3 == 1 else None], 0))

    with senders.listening(serve) as port:
        options = ["--frames", 21, "--fps", FPS, "--deadline", "1us", "--output", "-"]
        log = saccade("run", f"http://127.0.0.1:{port}/", *options).log
    came = [line.get("cause") for line in log if line.get("cause") != "source_lost"]
    bad = [index for index, cause in enumerate(came) if cause == "bad_frame"]
    assert bad == list(range(bad[0] % 3, len(came), 3))
