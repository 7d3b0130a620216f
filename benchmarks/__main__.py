"""Runs groups of benchmarks, and prints each as a Markdown table."""

import argparse

from benchmarks import accuracy, cascades, cluster, command_line, published, races, shapes

GROUPS = {
    group.__name__: group
    for group in (
        *races.GROUPS,
        command_line.command_line,
        *accuracy.GROUPS,
        *published.GROUPS,
        *cascades.GROUPS,
        *cluster.GROUPS,
        *shapes.GROUPS,
    )
}


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        epilog="\n".join(f"{name:18}{group.__doc__}" for name, group in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="default: all")
    names = parser.parse_args().groups or GROUPS
    if unknown := set(names) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    for name in names:
        print(f"\n{GROUPS[name].__doc__}\n")
        try:
            for index, row in enumerate(GROUPS[name]()):
                if index == 0:
                    print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
                print("| " + " | ".join(row.values()) + " |", flush=True)
        except FileNotFoundError as error:
            print(f"Skipped, for want of {error.filename or error}. Set STUMPWISE_DATA.")


main()
