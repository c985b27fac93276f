"""As `sitecustomize`, it notes each process, and notes and refuses look-ups of other hosts."""

import ipaddress
import os
import socket
import sys


def note(line):
    with open(os.path.join(os.path.dirname(__file__), "hosts.txt"), "a") as notes:
        notes.write(line + "\n")


def is_this_machine(host):
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost", socket.gethostname())
    return address.is_loopback or address.is_unspecified


def watch(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if not is_this_machine(host):
        note(f"outside {host} {sys.orig_argv[:3]}")
        raise OSError(f"{host} is not this machine")


note(f"process {sys.orig_argv[:3]}")
sys.addaudithook(watch)
