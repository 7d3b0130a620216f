"""Fuzzes one of our parsers with atheris: `python -m fuzz TARGET [libFuzzer options]`."""

import sys
import tempfile
from pathlib import Path

import atheris

# Only the parsers are instrumented, since Numba cannot compile instrumented code.
_PARSERS = [
    "model.file",
    "estimators.storage",
    "vision.xml_reading",
    "vision.marks",
    "vision.training.vec",
]
_LIMITS = ["-max_total_time=60", "-timeout=20", "-rss_limit_mb=2048", "-max_len=20000"]


def main():
    from fuzz import targets

    if sys.argv[1:2] not in [[name] for name in targets.TARGETS]:
        sys.exit(f"{__doc__}\nThe targets are: {', '.join(targets.TARGETS)}")
    for name in _PARSERS:
        module = sys.modules[f"stumpwise.{name}"]
        classes = [each for each in vars(module).values() if isinstance(each, type)]
        for owner in (module, *classes):
            for member in vars(owner).values():
                if getattr(member, "__module__", None) == module.__name__ and hasattr(
                    member, "__code__"
                ):
                    atheris.instrument_func(member)
    run, make_seeds = targets.TARGETS[sys.argv[1]]
    folder = Path(tempfile.mkdtemp(prefix="stumpwise-fuzz-"))
    (corpus := folder / "corpus").mkdir()
    for index, seed in enumerate(make_seeds()):
        run(seed, folder)  # Compiles, which must not count as a hang.
        (corpus / str(index)).write_bytes(seed)
    arguments = [sys.argv[0], *_LIMITS, f"-artifact_prefix={folder}/", *sys.argv[2:], str(corpus)]
    atheris.Setup(arguments, lambda data: run(data, folder))
    atheris.Fuzz()


main()
