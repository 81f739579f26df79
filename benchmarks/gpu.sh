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
    2) exit 2 ;; # bad input, such as no GPU, under which the tests would only skip
    124 | 137) echo "The study ran out of time. The same command resumes it." >&2 ;;
esac

timeout --foreground -k 5 210 "$python" -m pytest tests/gpu
tests=$?

if ((study == 0)); then
    "$python" -m benchmarks.gpu_targets "$out/voting.csv" || exit
fi
echo "Exit status of the study: $study; of the tests: $tests."
((study == 0 && tests == 0))
