"""Faults in redotap's own file writes, through the preloaded library that shim.c builds."""

from support.paths import BUILD


def shim_environment(path, action, at, note=""):
    """shim.c describes the arguments."""
    return {
        "LD_PRELOAD": str(BUILD / "libshim.so"),
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
        "SHIM_PATH": str(path),
        "SHIM_ACTION": action,
        "SHIM_AT": str(at),
        "SHIM_NOTE": str(note),
    }
