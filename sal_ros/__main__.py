"""`python -m sal_ros` is `sal-ros`."""

from sal_ros.cli.main import main

if __name__ == "__main__":
    main()
