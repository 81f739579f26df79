"""`python -m benchmarks` is the `centerbench` command."""

from centerbench.cli import main

if __name__ == "__main__":
    main()
