"""Define the base class of the models of site files and checks files."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Refuse unknown keys, and read a number as text where text is wanted (`account: 1234`)."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)
