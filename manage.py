#!/usr/bin/env python
from collector.cli import main

if __name__ == "__main__":
    main()
