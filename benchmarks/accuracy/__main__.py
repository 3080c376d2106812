"""Print the scores on real traces: `python -m benchmarks.accuracy TRACES_DIR`."""

import argparse
from pathlib import Path

from benchmarks.accuracy import autoscaling, chart, forecast, guards, packed, requests, service
from benchmarks.accuracy.traces import SOURCES, load


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description="Score Sizewright on traces.")
    parser.add_argument("traces_dir", type=Path, help="the folder with the traces' .npz files")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="also draw reserved against risk")
    options = parser.parse_args(arguments)
    try:
        sets = [load(options.traces_dir, source) for source in SOURCES]
        services = autoscaling.load_services(options.traces_dir)
    except OSError as error:
        parser.exit(1, f"cannot read the traces: {error}\n")

    print("## Forecast\n")
    print(*forecast.report(sets), sep="\n")
    print("\n## Requests\n")
    results = requests.compare_all(sets)
    print(*requests.report(results), sep="\n")
    print("\n## Profiles on packed nodes\n")
    print(*packed.report(sets), sep="\n")
    print("\n## Guards\n")
    print(*guards.report(sets, results), sep="\n")
    print("\n## Autoscaling\n")
    print(*autoscaling.report(services), sep="\n")
    print("\n## Errors and latency\n")
    print(*service.report(service.SEEDS), sep="\n")
    print("\n## Sources\n")
    for name, credit in ({source.name: source.credit for source in SOURCES} | autoscaling.CREDITS).items():
        print(f"- {name}: {credit}")
    if options.svg:
        try:
            options.svg.write_text(chart.draw(results), encoding="utf-8")
        except OSError as error:
            parser.exit(1, f"cannot write the chart: {error}\n")


if __name__ == "__main__":
    main()
