"""The dev server speaks no TLS, so a relay on loopback does, and asks for a client certificate."""

import asyncio
import ssl
import subprocess
from contextlib import suppress

import pytest

pytest.importorskip("temporalio")

from redproof.errors import BadInput
from redproof.fleet.connection import connected
from redproof.fleet.file import load_fleet
from support import needs

KEY = "plain-words-for-temporal"


def certificate(folder, name):
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName=DNS:{name}", "-addext", "basicConstraints=CA:FALSE"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
    writer.close()


@needs("openssl")
def test_tls_checks_the_server_and_shows_our_certificate(temporal, tmp_path):
    for name in ("server.test", "client.test"):
        certificate(tmp_path, name)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.test.pem", tmp_path / "server.test.key")
    context.load_verify_locations(tmp_path / "client.test.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def relay(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection(*temporal.address.split(":"))
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    async def connect(server_name):
        server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        (tmp_path / "fleet.toml").write_text(f"""
            repository = []
            [temporal]
            address = "127.0.0.1:{server.sockets[0].getsockname()[1]}"
            api_key_variable = "OUR_KEY"
            server_name = "{server_name}"
            ca_file = "server.test.pem"
            certificate_file = "client.test.pem"
            key_file = "client.test.key"
        """)
        try:
            async with connected(load_fleet(tmp_path / "fleet.toml"), {"OUR_KEY": KEY}) as client:
                return client.api_key, await client.service_client.check_health()
        finally:
            server.close()

    assert asyncio.run(connect("server.test")) == (KEY, True)
    with pytest.raises(BadInput, match="its certificate was refused"):
        asyncio.run(connect("other.test"))
