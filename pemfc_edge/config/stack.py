"""All that prediction is told about the stack."""

from typing import Literal

from pydantic import Field

from pemfc_edge.config.section import Section

LoadMode = Literal["cc", "cp", "cr", "cv"]


class Stack(Section):
    cells: int = Field(ge=1, le=1000)
    rated_current_a: float = Field(gt=0, le=2000)
