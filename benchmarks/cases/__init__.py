"""The cases, by group. A module's docstring heads its table."""

from benchmarks.cases import python, service

GROUPS = {module.__name__.rpartition(".")[2]: module for module in (service, python)}
