"""A certificate for a test's server."""

from tests.install.programs import output


def self_signed(folder, name):
    """A certificate for `name` that is its own authority, and its key."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    command = "openssl req -x509 -noenc -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={name}"]
    output(*command.split(), *subject, "-out", certificate, "-keyout", key)
    return certificate, key
