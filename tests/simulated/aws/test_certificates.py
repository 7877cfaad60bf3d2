"""Pebble, Let's Encrypt's own test authority, checks the challenges in moto's Route 53."""

import json
import socket
import socketserver
import subprocess
import threading
import time
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import dns.message
import dns.rrset
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from kubewright.cluster import outputs
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning import public_certificates
from kubewright.errors import KubewrightError
from tests.simulated.aws.cloud import document, records


@pytest.fixture
def pebble(aws, tmp_path, monkeypatch):
    zone = aws.hosted_zone("example.com")
    aws.hosted_zone("undelegated.example")

    class Resolver(socketserver.BaseRequestHandler):
        def handle(self):
            answer = dns.message.make_response(dns.message.from_wire(self.request[0]))
            if texts := records(aws, zone).get(name := str(answer.question[0].name)):
                answer.answer.append(dns.rrset.from_text(name, 10, "IN", "TXT", *texts))
            self.request[1].sendto(answer.to_wire(), self.client_address)

    pair = {"certificate": str(tmp_path / "pebble.crt"), "privateKey": str(tmp_path / "pebble.key")}
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=pebble -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", pair["certificate"], "-keyout", pair["privateKey"]], check=True)
    (config := tmp_path / "pebble.json").write_text(
        json.dumps({"pebble": {"listenAddress": "127.0.0.1:14000", **pair}})
    )
    # Pebble would otherwise sleep, and turn nonces down, at random.
    variables = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "100"}
    for name, value in (variables | {"REQUESTS_CA_BUNDLE": pair["certificate"]}).items():
        monkeypatch.setenv(name, value)
    with socketserver.ThreadingUDPServer(("127.0.0.1", 0), Resolver) as resolver:
        threading.Thread(target=resolver.serve_forever, daemon=True).start()
        server = subprocess.Popen(
            ["pebble", "-config", config, "-dnsserver", f"127.0.0.1:{resolver.server_address[1]}"]
        )
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", 14000)) == 0:
                    break
            time.sleep(0.1)
        yield zone
        server.kill()
        server.wait()
        resolver.shutdown()


def test_a_certificate_is_obtained_renewed_and_given_out(cloud, aws, pebble):
    settings = {"names": ["@", "*"], "email": "ops@example.com", "directory": "https://127.0.0.1:14000/dir"}
    world = cloud(document(dns={"example.com": {"certificate": settings}}))

    def apply(later=timedelta()):
        provider = world.connect(world.spec)
        seen = Observation(inventory=world.runner.run(provider.observe("c")))
        layout = SimpleNamespace(spec=world.spec, secrets=world.store.secrets())
        scene = SimpleNamespace(layout=layout, seen=replace(seen, time=seen.time + later), provider=provider)
        steps = list(public_certificates.steps(scene))
        for step in steps:
            world.runner.run(step.action.run(world, lambda *_: None))
        return [step.reason for step in steps]

    def given():
        secrets = outputs.by_name_only(world.store.secrets())
        certificate = x509.load_pem_x509_certificate(secrets["certificate:example.com"].encode())
        key = load_pem_private_key(secrets["certificate-key:example.com"].encode(), None)
        assert key.public_key() == certificate.public_key()
        return certificate

    theirs = {"Name": "_acme-challenge.example.com", "Type": "TXT", "TTL": 60, "ResourceRecords": [{"Value": '"x"'}]}
    batch = {"Changes": [{"Action": "CREATE", "ResourceRecordSet": theirs}]}
    aws.client("route53").change_resource_record_sets(HostedZoneId=pebble, ChangeBatch=batch)
    assert apply() == ["there is none"]
    first = given()
    names = first.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert sorted(names.get_values_for_type(x509.DNSName)) == ["*.example.com", "example.com"]
    life = first.not_valid_after_utc - first.not_valid_before_utc
    assert apply(life * 0.6) == []
    assert apply(life * 0.7) == [f"it expires on {first.not_valid_after_utc:%Y-%m-%d}"] and given() != first
    settings["names"] = ["www"]
    assert apply() == ["its names change"] and records(aws, pebble) == {"_acme-challenge.example.com.": {'"x"'}}

    last = given()
    world.document["dns"]["undelegated.example"] = {"certificate": settings}
    with pytest.raises(KubewrightError, match=r"gave no certificate.\n.*TXT"):
        apply()
    assert given() == last
