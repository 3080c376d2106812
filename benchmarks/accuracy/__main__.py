"""Print the scores on real traces: `python -m benchmarks.accuracy TRACES_DIR`."""

import argparse
from pathlib import Path

from benchmarks.accuracy import forecast
from benchmarks.accuracy.traces import SOURCES, load


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description="Score Sizewright on traces.")
    parser.add_argument("traces_dir", type=Path, help="the folder with the traces' .npz files")
    folder = parser.parse_args().traces_dir
    try:
        sets = [load(folder, source) for source in SOURCES]
    except OSError as error:
        parser.exit(1, f"cannot read the traces: {error}\n")

    print("## Forecast\n")
    print(*forecast.report(sets), sep="\n")
    print("\n## Sources\n")
    for source in SOURCES:
        print(f"- {source.name}: {source.credit}")


if __name__ == "__main__":
    main()
