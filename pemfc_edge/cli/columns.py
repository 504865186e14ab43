"""The option, shared by every command that reads a recording, that names a file's columns."""

import click

columns_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="SIGNAL=COLUMN[:UNIT]",
    help="Say which column holds a signal, as in voltage_v=U2:mV or time=#1:ms. "
    "SIGNAL= leaves the signal out. May be repeated.",
)
