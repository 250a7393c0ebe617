"""GStreamer's RTSP server on loopback. It plays each Matroska file named, and prints its port."""

import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

Gst.init(None)
if not all(map(Gst.ElementFactory.find, ["matroskademux", "rtph264pay", "appsink"])):
    sys.exit("GStreamer's base and good plugins are missing")
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
for path in map(Path, sys.argv[1:]):
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_protocols(GstRtsp.RTSPLowerTrans.TCP)
    factory.set_launch(
        f'filesrc location="{path}" ! matroskademux ! rtph264pay name=pay0 config-interval=-1'
    )
    server.get_mount_points().add_factory(f"/{path.stem}", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
