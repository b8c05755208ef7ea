from kit import native
from kit.wheels import wheel

# It answers every name with the loopback address, and slowly enough for other connections to ask meanwhile.
NAME_SERVER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>
int getaddrinfo(const char* name, const char* port, const struct addrinfo* hints, struct addrinfo** found) {
    if (hints->ai_family != AF_INET6) dprintf(2, "looked up %s\n", name);
    usleep(100000);
    return ((__typeof__(&getaddrinfo))dlsym(RTLD_NEXT, "getaddrinfo"))("127.0.0.1", port, hints, found);
}
"""


def test_connections_that_start_together_look_their_host_up_once(project):
    names = [f"app{number}" for number in range(12)]
    project.index.add(*(wheel(name, "1") for name in names))
    (library := project.root / "names.so").write_bytes(native.library(NAME_SERVER))
    env = {
        "LD_PRELOAD": library,
        "GPUENV_INDEX_URL": project.index.url.replace("127.0.0.1", "index.test"),
        "PIP_TRUSTED_HOST": "index.test",
        "no_proxy": "127.0.0.1,index.test",
    }
    result = project.resolve(f"python: '3.11'\npackages: {names}", env=env)
    assert set(names) <= set(result.pins)
    assert result.stderr.count("looked up index.test") == 1
