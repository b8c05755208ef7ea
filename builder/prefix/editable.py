"""Written by gpuenv. It finds an editable package whose Python files are in a project's folder, and whose
compiled or generated files are in the prefix. It runs on Python 3.6 and later."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

SITE = os.path.dirname(__file__)


def looks_for_a_library(source: str) -> bool:
    with open(source, "rb") as file:
        text = file.read()
    return b"__file__" in text and any(word in text for word in (b'.so"', b".so'", b"load_library", b"CDLL"))


class Finder:
    def __init__(self, places: "dict[str, str]") -> None:
        self.places = places

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        parent, _dot, last = name.rpartition(".")
        if name not in self.places and parent not in self.places:
            return None
        from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
        from importlib.util import spec_from_file_location

        built = os.path.join(SITE, *name.split("."))
        place = self.places.get(name) or os.path.join(self.places[parent], last + ".py")
        folders = [built, place] if os.path.isdir(place) else None
        source = os.path.join(place, "__init__.py") if folders else place
        beside = os.path.join(built, "__init__.py") if folders else built + ".py"
        source = beside if os.path.isfile(beside) else source
        is_compiled = not folders and any(os.path.isfile(built + ending) for ending in EXTENSION_SUFFIXES)
        if is_compiled or not os.path.isfile(source):
            # Python itself joins the parts of a namespace, if their folders have its name.
            if not folders or os.path.basename(place) == last:
                return None
            namespace = ModuleSpec(name, None, is_package=True)
            namespace.submodule_search_locations = folders
            return namespace
        found = spec_from_file_location(name, source, submodule_search_locations=folders)
        # Such code expects the library beside its own `__file__`.
        if found and os.path.isdir(os.path.dirname(beside)) and looks_for_a_library(source):
            found.origin = beside
        return found


def install(roots: "list[str]", places: "dict[str, str]") -> None:
    sys.path.extend(root for root in roots if root not in sys.path)
    sys.meta_path.insert(0, Finder(places))
