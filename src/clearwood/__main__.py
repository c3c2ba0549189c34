"""Run the command line as ``python -m clearwood``."""

from clearwood.cli import main

if __name__ == "__main__":
    main()
