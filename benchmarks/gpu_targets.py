"""Says whether a voting.csv meets the speed targets for an H100. A miss is a finding, and no error."""

import sys

import pandas as pd

MOST_SECONDS = 0.5
LEAST_SPEED_UP = 20


def verdicts(summary: pd.DataFrame) -> list[str]:
    paper = summary[(summary["samples"].astype(str) == "100") & (summary["steps"] == 100)]
    seconds = dict(zip(paper["literal_loop"], paper["seconds"], strict=True))
    if len(seconds) < 2:
        return ["The H100 targets are not measured: the study needs --literal-loop."]
    batched, speed_up = seconds[False], seconds[True] / seconds[False]
    targets = {
        f"under {MOST_SECONDS} s a case: {batched:.3f} s": batched < MOST_SECONDS,
        f"at least {LEAST_SPEED_UP} times as fast as the literal loop: {speed_up:.1f} times": (
            speed_up >= LEAST_SPEED_UP
        ),
    }
    hardware = summary["hardware"].iloc[0]
    lines = [f"K = 100 at 100 steps, on {hardware}:"]
    lines += [f"  {target}, {'holds' if met else 'DOES NOT HOLD'}" for target, met in targets.items()]
    return lines + ["This is no H100, so these figures do not settle its targets."] * ("H100" not in hardware)


if __name__ == "__main__":
    print(*verdicts(pd.read_csv(sys.argv[1])), sep="\n")
