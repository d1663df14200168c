"""`python -m surgwf_ros` is the `surgwf` command."""

from surgwf_ros.cli.main import main

main()
