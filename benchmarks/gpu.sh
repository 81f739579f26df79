#!/usr/bin/env bash
# Runs the CUDA tests and the voting study from a checkout, with no install, in under ten minutes.
# Usage: [PYTHON=python3] benchmarks/gpu.sh [DIR [OPTIONS OF voting]]
set -uo pipefail
out=$(realpath -m "${1:-results/gpu}")
python=${PYTHON:-python3}
cd "$(dirname "$0")/.." || exit

# The two limits add up to the ten minutes, less what stopping and the verdicts take.
timeout --foreground -k 5 360 "$python" -m benchmarks voting --device cuda --jobs 0 --cases 6 --out "$out" "${@:2}"
study=$?
case $study in
    # Without a GPU the tests would only skip. With one, they help to explain a setting that failed.
    2) "$python" -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' || exit 2 ;;
    124 | 137) echo "The study ran out of time. The same command resumes it." >&2 ;;
esac

# On an interrupt, pytest still reports the failures so far.
timeout --foreground -s INT -k 5 210 "$python" -m pytest tests/gpu
tests=$?

if ((study == 0)); then
    "$python" -m benchmarks.gpu_targets "$out/voting.csv" || exit
fi
echo "Exit status of the study: $study; of the tests: $tests."
((study == 0 && tests == 0))
