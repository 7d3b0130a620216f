"""`stumpwise export`."""

import argparse

from stumpwise.cli.paths import check_output
from stumpwise.data.files import atomic_output
from stumpwise.estimators.storage import load
from stumpwise.export import to_c, to_onnx


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.model])
    model = load(options.model)
    is_c = options.to == "c"
    content = to_c(model, options.prefix).encode() if is_c else to_onnx(model).SerializeToString()
    with atomic_output(options.output) as stream:
        stream.write(content)
